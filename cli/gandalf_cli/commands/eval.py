from collections import Counter
from pathlib import Path
from typing import Any

import click

from gandalf.change.priority.ranking import Priority
from gandalf.report.formats.text import Style
from gandalf.report.places import join_places
from gandalf_cli.bundling.configuration import Configuration, read_file
from gandalf_cli.evaluation.cases import CaseKind, Clones, read_cases, select
from gandalf_cli.evaluation.scoring import Finder, Grade, Score, try_case
from gandalf_cli.evaluation.trials import EXITS, Trials, show_finding, show_row, track, trial_options
from gandalf_cli.terminal import Exit, show, show_json, show_table

_MECHANICAL = "mechanical"
_TITLES = {
    CaseKind.DEFECT: "Defects caught",
    _MECHANICAL: "  of the mechanical ones",
    CaseKind.CLEAN: "Clean changes stopped",
    CaseKind.SKIP: "Skipped, as they should be",
    CaseKind.TRICKY: "Not skipped, as they should be",
    CaseKind.SHAPE: "Odd shapes read whole",
}
_STYLES = {Grade.RIGHT: Style.GREEN, Grade.WRONG: Style.YELLOW, Grade.UNAUDITED: Style.MAGENTA}
_REPORTED = {"verdict", "priority", "complete", "findings", "hidden", "dropped", "refused_reads", "usage"}


@click.command("eval", epilog=EXITS)
@click.argument("cases", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--repos",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder of clones, named owner+name, owner/name, name or the like.",
)
@click.option("--clone-from", metavar="URL", default="https://github.com", show_default=True, help="For what it lacks.")
@click.option("--no-clone", is_flag=True, help="Clone and fetch nothing.")
@click.option("--only", metavar="GLOB", multiple=True, help="Cases with this id, owner/name or pattern. Repeatable.")
@click.option("--kind", "kinds", type=click.Choice(CaseKind, case_sensitive=False), multiple=True, help="Repeatable.")
@click.option("--mechanical", is_flag=True, help="Leave out the defects that only a model can find.")
@click.option("--all", "everything", is_flag=True, help="List every case, not only those that went wrong.")
@trial_options
def command(
    cases: Path,
    repos: Path,
    clone_from: str,
    no_clone: bool,
    only: tuple[str, ...],
    kinds: tuple[CaseKind, ...],
    mechanical: bool,
    everything: bool,
    config: Path | None,
    as_json: bool,
    **flags: Any,
) -> Exit:
    """Score the gate on labelled commits.

    CASES holds one JSON object a line. Each is audited here, under the default settings, and nothing is put on record.
    """
    chosen = select(read_cases(cases), only, kinds, mechanical)
    trials = Trials(read_file(config) if config else Configuration(), **flags)
    clones = Clones(repos, None if no_clone else clone_from)
    scores = [try_case(case, clones, trials) for case in track(chosen, lambda case: case.id)]
    if as_json:
        show_json(trials.as_json() | {"totals": _totals(scores), "cases": list(map(_as_json, scores))})
    else:
        _show_scores(scores, everything, trials.checks_only)
        show(str(trials))
    return Exit.UNREVIEWED if any(score.grade is Grade.UNAUDITED for score in scores) else Exit.PASSED


def _totals(scores: list[Score]) -> dict[str, dict[str, Any]]:
    groups: dict[str, list[Score]] = {name: [] for name in _TITLES}
    for score in scores:
        groups[score.case.kind].append(score)
    groups[_MECHANICAL] = [score for score in groups[CaseKind.DEFECT] if score.case.mechanical]
    return {name: _add_up(group) for name, group in groups.items() if group}


def _as_json(score: Score) -> dict[str, object]:
    return {
        **score.case.model_dump(include={"id", "kind", "repo", "pattern", "mechanical"}),
        "result": score.grade,
        "remark": score.remark,
        "by": score.finders,
        "deciding": [finding.id for finding in join_places(score.deciding)],
        **(score.report.model_dump(mode="json", include=_REPORTED) if score.report else {"verdict": None}),
    }


def _show_scores(scores: list[Score], everything: bool, checks_only: bool) -> None:
    """Checks are not expected to find a defect that is not mechanical, so such a miss is counted and not listed."""
    for score in scores:
        out_of_reach = checks_only and score.case.kind is CaseKind.DEFECT and not score.case.mechanical
        if everything or score.grade is Grade.UNAUDITED or (score.grade is Grade.WRONG and not out_of_reach):
            show_row(score.case.id, (_STYLES[score.grade], score.grade), score.remark, (Style.DIM, score.case.repo))
            for finding in join_places(score.deciding):
                show_finding(finding)
    show_row()
    header = ["", "Cases", "By checks", "By model", "Not audited", "Priorities"]
    show_table([header, *(_row(name, each, checks_only) for name, each in _totals(scores).items())])
    show_row()


def _add_up(scores: list[Score]) -> dict[str, Any]:
    """`by_checks` and `by_model` count defects caught, or clean changes stopped. A case can be in both."""
    priorities = Counter(score.report.priority for score in scores if score.report)
    return {
        "cases": len(scores),
        **{grade.value: sum(score.grade is grade for score in scores) for grade in Grade},
        **{f"by_{finder}": sum(finder in score.finders for score in scores) for finder in Finder},
        "at_labelled_severity": sum(score.case.kind is CaseKind.DEFECT and score.severe_enough for score in scores),
        "priorities": {priority: priorities[priority] for priority in reversed(Priority) if priorities[priority]},
    }


def _row(name: str, totals: dict[str, Any], checks_only: bool) -> list[str]:
    has_findings, audited = name in (CaseKind.DEFECT, _MECHANICAL, CaseKind.CLEAN), totals["right"] + totals["wrong"]
    return [
        _TITLES[name],
        f"{totals['wrong']} of {audited}" if name == CaseKind.CLEAN else f"{totals['right']} of {totals['cases']}",
        str(totals["by_checks"]) if has_findings else "-",
        str(totals["by_model"]) if has_findings and not checks_only else "-",
        str(totals["unaudited"]),
        ", ".join(f"{count} {priority}" for priority, count in totals["priorities"].items()),
    ]
