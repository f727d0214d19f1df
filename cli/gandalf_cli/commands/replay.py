from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

import click

from gandalf.change.change import Change
from gandalf.change.secrets import redact
from gandalf.errors import InputError
from gandalf.report.formats import summary
from gandalf.report.formats.text import VERDICT_STYLES, Style
from gandalf.report.report import Verdict
from gandalf_cli.bundling.configuration import read_working_settings
from gandalf_cli.evaluation.display import show_finding, show_row, track
from gandalf_cli.evaluation.trials import EXITS, Trial, Trials, trial_options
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
    def fate(self) -> CommitOutcome:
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
def command(
    last: int,
    head: str,
    everything: bool,
    checks_only: bool,
    config: Path | None,
    budget: float | None,
    timeout: float,
    as_json: bool,
) -> Exit:
    """Show which past commits would have been stopped.

    Each is audited here, under today's .gandalf.toml, and nothing is put on record.
    """
    repository = Repository.open()
    trials = Trials(read_working_settings(repository, config), checks_only, timeout, budget)
    trials.check_ready()
    replayed = _replay(repository, head, last, trials)
    if as_json:
        commits = [_as_json(each) for each in replayed]
        show_json(trials.as_json() | {"totals": _totals(replayed), "commits": commits})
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
    return [
        Replayed(commit, subject, trials.run(partial(_read, repository, commit, trials)))
        for commit, subject in track(commits, lambda each: f"{each[0][:8]} {each[1]}")
    ]


def _totals(replayed: list[Replayed]) -> dict[str, object]:
    fates = Counter(each.fate for each in replayed)
    stopping = (finding for each in replayed if each.trial.report for finding in each.trial.report.stopping)
    return {
        "commits": len(replayed),
        **{fate.value: fates[fate] for fate in CommitOutcome},
        "stops_per_100": _stops_per_100(fates),
        "stopping_findings": dict(Counter(finding.source for finding in stopping).most_common()),
    }


def _as_json(replayed: Replayed) -> dict[str, object]:
    report = replayed.trial.report
    found = report.model_dump(mode="json", include=_REPORTED) if report else {"verdict": None, "findings": []}
    known = {"commit": replayed.commit, "subject": replayed.subject, "outcome": replayed.fate}
    return {**known, "problem": replayed.trial.problem, **found}


def _show_all(replayed: list[Replayed], everything: bool) -> None:
    shown = [each for each in replayed if everything or each.fate in (CommitOutcome.STOPPED, CommitOutcome.UNAUDITED)]
    for each in shown:
        _show_commit(each, everything)
    if shown:
        show_row()
    fates = Counter(each.fate for each in replayed)
    rate = f" ({_stops_per_100(fates):g} in 100)" if fates[CommitOutcome.STOPPED] else ""
    rest = f"{fates[CommitOutcome.PASSED]} passed, {fates[CommitOutcome.SKIPPED]} skipped, "
    rest += f"{fates[CommitOutcome.UNAUDITED]} could not be audited"
    show_row(
        (
            Style.BOLD,
            f"{fates[CommitOutcome.STOPPED]} of {len(replayed)} commits would have been stopped{rate}; {rest}.",
        )
    )


def _show_commit(replayed: Replayed, everything: bool) -> None:
    report = replayed.trial.report
    verdict = (VERDICT_STYLES[report.verdict], summary.verdict(report)) if report else (Style.MAGENTA, "NOT AUDITED")
    show_row((Style.DIM, replayed.commit[:8]), verdict, replayed.subject)
    for finding in (report.counted if everything else report.stopping) if report else ():
        show_finding(finding)
    if replayed.trial.problem:
        show_row("", (Style.MAGENTA, replayed.trial.problem))


def _stops_per_100(fates: Counter[CommitOutcome]) -> float | None:
    audited = fates.total() - fates[CommitOutcome.UNAUDITED]
    return round(100 * fates[CommitOutcome.STOPPED] / audited, 1) if audited else None


def _read(repository: Repository, commit: str, trials: Trials) -> Change:
    return trials.read(repository, repository.parent(commit), commit)
