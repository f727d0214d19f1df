"""The scores of an evaluation, added up."""

from collections import Counter
from dataclasses import dataclass

from gandalf.change.priority.ranking import Priority
from gandalf.report.formats.text import Style
from gandalf_cli.evaluation.cases import Kind
from gandalf_cli.evaluation.display import show_finding, show_row
from gandalf_cli.evaluation.scoring import Finder, Mark, Score
from gandalf_cli.terminal import show_table

MECHANICAL = "mechanical"
_TITLES = {
    Kind.DEFECT: "Defects caught",
    MECHANICAL: "  of the mechanical ones",
    Kind.CLEAN: "Clean changes stopped",
    Kind.SKIP: "Skipped, as they should be",
    Kind.TRICKY: "Not skipped, as they should be",
    Kind.SHAPE: "Odd shapes read whole",
}
_INKS = {Mark.RIGHT: Style.GREEN, Mark.WRONG: Style.YELLOW, Mark.UNAUDITED: Style.MAGENTA}
_REPORTED = {"verdict", "priority", "complete", "findings", "hidden", "dropped", "usage"}


@dataclass(frozen=True)
class Tally:
    """`by_checks` and `by_model` count defects caught, or clean changes stopped. A case can be in both."""

    cases: int
    right: int
    wrong: int
    unaudited: int
    by_checks: int
    by_model: int
    at_labelled_severity: int
    priorities: dict[Priority, int]


def tally(scores: list[Score]) -> dict[str, Tally]:
    groups: dict[str, list[Score]] = {name: [] for name in _TITLES}
    for score in scores:
        groups[score.case.kind].append(score)
    groups[MECHANICAL] = [score for score in groups[Kind.DEFECT] if score.case.mechanical]
    return {name: _add_up(group) for name, group in groups.items() if group}


def as_json(score: Score) -> dict[str, object]:
    return {
        **score.case.model_dump(include={"id", "kind", "repo", "pattern", "mechanical"}),
        "result": score.mark,
        "remark": score.remark,
        "by": score.finders,
        "deciding": [finding.id for finding in score.deciding],
        **(score.report.model_dump(mode="json", include=_REPORTED) if score.report else {"verdict": None}),
    }


def show(scores: list[Score], everything: bool, checks_only: bool) -> None:
    """Checks are not expected to find a defect that is not mechanical, so such a miss is counted and not listed."""
    for score in scores:
        out_of_reach = checks_only and score.case.kind is Kind.DEFECT and not score.case.mechanical
        if everything or score.mark is Mark.UNAUDITED or (score.mark is Mark.WRONG and not out_of_reach):
            show_row(score.case.id, (_INKS[score.mark], score.mark), score.remark, (Style.DIM, score.case.repo))
            for finding in score.deciding:
                show_finding(finding)
    show_row()
    header = ["", "Cases", "By checks", "By model", "Not audited", "Priorities"]
    show_table([header, *(_row(name, each, checks_only) for name, each in tally(scores).items())])
    show_row()


def _add_up(scores: list[Score]) -> Tally:
    marks = Counter(score.mark for score in scores)
    finders = Counter(finder for score in scores for finder in score.finders)
    priorities = Counter(score.report.priority for score in scores if score.report)
    return Tally(
        cases=len(scores),
        right=marks[Mark.RIGHT],
        wrong=marks[Mark.WRONG],
        unaudited=marks[Mark.UNAUDITED],
        by_checks=finders[Finder.CHECKS],
        by_model=finders[Finder.MODEL],
        at_labelled_severity=sum(score.case.kind is Kind.DEFECT and score.grave_enough for score in scores),
        priorities={priority: priorities[priority] for priority in reversed(Priority) if priorities[priority]},
    )


def _row(name: str, each: Tally, checks_only: bool) -> list[str]:
    has_findings = name in (Kind.DEFECT, MECHANICAL, Kind.CLEAN)
    return [
        _TITLES[name],
        f"{each.wrong} of {each.cases - each.unaudited}" if name == Kind.CLEAN else f"{each.right} of {each.cases}",
        str(each.by_checks) if has_findings else "-",
        str(each.by_model) if has_findings and not checks_only else "-",
        str(each.unaudited),
        ", ".join(f"{count} {priority}" for priority, count in each.priorities.items()),
    ]
