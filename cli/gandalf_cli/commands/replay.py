from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any

import click

from gandalf.change.change import Change
from gandalf.change.secrets import redact
from gandalf.errors import InputError
from gandalf.report.formats import summary
from gandalf.report.formats.text import VERDICT_STYLES, Style
from gandalf.report.places import join_places
from gandalf.report.report import Verdict
from gandalf_cli.bundling.configuration import read_working_settings
from gandalf_cli.evaluation.trials import EXITS, Trial, Trials, show_finding, show_row, track, trial_options
from gandalf_cli.git.repository import Repository
from gandalf_cli.terminal import Exit, show, show_json

_REPORTED = {"base", "verdict", "priority", "complete", "counts", "findings", "hidden", "usage"}


class CommitOutcome(StrEnum):
    STOPPED = "stopped"
    UNAUDITED = "unaudited"
    PASSED = "passed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Replayed:
    commit: str
    subject: str
    trial: Trial

    @property
    def outcome(self) -> CommitOutcome:
        report = self.trial.report
        if report and report.stopping:
            return CommitOutcome.STOPPED
        if not report or not report.complete:
            return CommitOutcome.UNAUDITED
        return CommitOutcome.SKIPPED if report.verdict is Verdict.SKIP else CommitOutcome.PASSED


@click.command("replay", epilog=EXITS)
@click.option(
    "--last", type=click.IntRange(1, 100_000), default=20, metavar="N", help="How many commits.  [default: 20]"
)
@click.option("--head", metavar="REV", default="HEAD", show_default=True, help="The newest of them.")
@click.option("--all", "everything", is_flag=True, help="List every commit and finding, not only what stops a deploy.")
@trial_options
def command(last: int, head: str, everything: bool, config: Path | None, as_json: bool, **flags: Any) -> Exit:
    """Show which past commits would have been stopped.

    Each is audited here, under today's .gandalf.toml, and nothing is put on record.
    """
    repository = Repository.open()
    trials = Trials(read_working_settings(repository, config), **flags)
    replayed = _replay(repository, head, last, trials)
    if as_json:
        show_json(trials.as_json() | {"totals": _totals(replayed), "commits": list(map(_as_json, replayed))})
    else:
        _show_all(replayed, everything)
        show(str(trials))
    return Exit.UNREVIEWED if any(each.trial.problem for each in replayed) else Exit.PASSED


def _replay(repository: Repository, head: str, last: int, trials: Trials) -> list[Replayed]:
    """Newest first. A merge is one change: all that it brought to the branch."""
    listing = ("rev-list", "--first-parent", f"--max-count={last}", "--encoding=UTF-8", "--pretty=oneline")
    rows = repository.git(*listing, repository.resolve(head), "--").split("\n")
    commits = [redact(row).partition(" ")[::2] for row in rows if row]
    if not commits:
        raise InputError(f"{head} has no history: give --head a commit or a branch")

    def read(commit: str) -> Change:
        return trials.read(repository, repository.parent(commit), commit)

    tracked = track(commits, lambda each: f"{each[0][:8]} {each[1]}")
    return [Replayed(commit, subject, trials.run(partial(read, commit))) for commit, subject in tracked]


def _totals(replayed: list[Replayed]) -> dict[str, Any]:
    outcomes = Counter(each.outcome for each in replayed)
    audited = len(replayed) - outcomes[CommitOutcome.UNAUDITED]
    reports = (each.trial.report for each in replayed if each.trial.report)
    stopping = (finding for report in reports for finding in join_places(report.stopping))
    return {
        "commits": len(replayed),
        **{outcome.value: outcomes[outcome] for outcome in CommitOutcome},
        "stops_per_100": round(100 * outcomes[CommitOutcome.STOPPED] / audited, 1) if audited else None,
        "stopping_findings": dict(Counter(finding.source for finding in stopping).most_common()),
    }


def _as_json(replayed: Replayed) -> dict[str, object]:
    report = replayed.trial.report
    found = report.model_dump(mode="json", include=_REPORTED) if report else {"verdict": None, "findings": []}
    known = {"commit": replayed.commit, "subject": replayed.subject, "outcome": replayed.outcome}
    return {**known, "problem": replayed.trial.problem, **found}


def _show_all(replayed: list[Replayed], everything: bool) -> None:
    notable = (CommitOutcome.STOPPED, CommitOutcome.UNAUDITED)
    shown = [each for each in replayed if everything or each.outcome in notable]
    for each in shown:
        _show_commit(each, everything)
    if shown:
        show_row()
    totals = _totals(replayed)
    rate = f" ({totals['stops_per_100']:g} in 100)" if totals["stopped"] else ""
    rest = "{passed} passed, {skipped} skipped, {unaudited} could not be audited".format_map(totals)
    show_row((Style.BOLD, f"{totals['stopped']} of {len(replayed)} commits would have been stopped{rate}; {rest}."))


def _show_commit(replayed: Replayed, everything: bool) -> None:
    report = replayed.trial.report
    verdict = (VERDICT_STYLES[report.verdict], summary.verdict(report)) if report else (Style.MAGENTA, "NOT AUDITED")
    show_row((Style.DIM, replayed.commit[:8]), verdict, replayed.subject)
    for finding in join_places(report.counted if everything else report.stopping) if report else ():
        show_finding(finding)
    if replayed.trial.problem:
        show_row("", (Style.MAGENTA, replayed.trial.problem))
