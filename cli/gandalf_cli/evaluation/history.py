"""A repository's past commits, each audited against its first parent."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from gandalf.change.change import Change
from gandalf.change.secrets import redact
from gandalf.errors import InputError
from gandalf.report.formats import summary
from gandalf.report.formats.text import VERDICT_STYLES, Style
from gandalf.report.report import Verdict
from gandalf_cli.evaluation.display import show_finding, show_row, track
from gandalf_cli.evaluation.trials import Trial, Trials
from gandalf_cli.git.repository import Repository

_REPORTED = {"base", "verdict", "priority", "complete", "counts", "findings", "hidden", "usage"}


class Fate(StrEnum):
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
    def fate(self) -> Fate:
        report = self.trial.report
        if report and report.stopping:
            return Fate.STOPPED
        if not report or not report.complete:
            return Fate.UNAUDITED
        return Fate.SKIPPED if report.verdict is Verdict.SKIP else Fate.PASSED


def replay(repository: Repository, head: str, last: int, trials: Trials) -> list[Replayed]:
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


def total(replayed: list[Replayed]) -> dict[str, object]:
    fates = Counter(each.fate for each in replayed)
    stopping = (finding for each in replayed if each.trial.report for finding in each.trial.report.stopping)
    return {
        "commits": len(replayed),
        **{fate.value: fates[fate] for fate in Fate},
        "stops_per_100": _stops_per_100(fates),
        "stopping_findings": dict(Counter(finding.source for finding in stopping).most_common()),
    }


def as_json(replayed: Replayed) -> dict[str, object]:
    report = replayed.trial.report
    found = report.model_dump(mode="json", include=_REPORTED) if report else {"verdict": None, "findings": []}
    known = {"commit": replayed.commit, "subject": replayed.subject, "outcome": replayed.fate}
    return {**known, "problem": replayed.trial.problem, **found}


def show(replayed: list[Replayed], everything: bool) -> None:
    shown = [each for each in replayed if everything or each.fate in (Fate.STOPPED, Fate.UNAUDITED)]
    for each in shown:
        _show_commit(each, everything)
    if shown:
        show_row()
    fates = Counter(each.fate for each in replayed)
    rate = f" ({_stops_per_100(fates):g} in 100)" if fates[Fate.STOPPED] else ""
    rest = f"{fates[Fate.PASSED]} passed, {fates[Fate.SKIPPED]} skipped, {fates[Fate.UNAUDITED]} could not be audited"
    show_row((Style.BOLD, f"{fates[Fate.STOPPED]} of {len(replayed)} commits would have been stopped{rate}; {rest}."))


def _show_commit(replayed: Replayed, everything: bool) -> None:
    report = replayed.trial.report
    verdict = (VERDICT_STYLES[report.verdict], summary.verdict(report)) if report else (Style.MAGENTA, "NOT AUDITED")
    show_row((Style.DIM, replayed.commit[:8]), verdict, replayed.subject)
    for finding in (report.counted if everything else report.stopping) if report else ():
        show_finding(finding)
    if replayed.trial.problem:
        show_row("", (Style.MAGENTA, replayed.trial.problem))


def _stops_per_100(fates: Counter[Fate]) -> float | None:
    audited = fates.total() - fates[Fate.UNAUDITED]
    return round(100 * fates[Fate.STOPPED] / audited, 1) if audited else None


def _read(repository: Repository, commit: str, trials: Trials) -> Change:
    return trials.read(repository, repository.parent(commit), commit)
