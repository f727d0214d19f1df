"""An audit's line in the history. A change's verdict, a finding, a stop and a fix each count once."""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from gandalf.change.bundle import Purpose
from gandalf.records.deploys import Deploy, Stage
from gandalf.records.findings import FindingStatus
from gandalf.records.locations.code_index import digest
from gandalf.records.reports import Ending, Entry, ReportStatus, Source
from gandalf.records.state import State, Stop
from gandalf.report.finding import Finding
from gandalf.report.report import Report

_MAX_COUNTED = 20_000
_RETRIES_SEARCHED = 20
_SAME_AUDIT = {"base", "verdict", "passed", "checks_only", "counts", "status"}


class CountedFix(NamedTuple):
    stopped_at: datetime
    rounds: int


def list_first_raised(state: State, findings: Iterable[Finding]) -> list[str]:
    counted, marks = set(state.counted), (each.fingerprint for each in findings)
    return [mark for mark in marks if mark not in state.findings and digest(mark) not in counted]


def note_counted(state: State, report: Report, endings: dict[str, Ending]) -> list[str]:
    """A finding that has come back can be fixed again."""
    marks = [_verdict_mark(report), *(digest(each.fingerprint) for each in report.counted)]
    marks += [_fix_mark(mark) for report_id in _corrected(state, endings) for mark in state.stops[report_id].findings]
    back = {_fix_mark(each.fingerprint) for each in report.stopping if _stops_anew(state, each)}
    return [mark for mark in dict.fromkeys([*state.counted, *marks]) if mark not in back][-_MAX_COUNTED:]


def make_entry(state: State, report: Report, source: Source, now: datetime, unreviewed: Iterable[Deploy]) -> Entry:
    """`unreviewed` are the environment's deploys that went out so."""
    entry = Entry.of(report, source, now)
    if source.is_experiment:
        return entry
    stops = state.stops_in(report.environment).values()
    is_new_work = source is Source.AUTO and all(stop.change != report.change for stop in stops)
    facts: dict[str, object] = {
        "repeat": _repeats(state, report),
        "correction": is_new_work and any(_corrects(report, stop) for stop in stops),
    }
    waited_for = {mark for stop in stops for mark in stop.findings}
    if source is Source.RERUN and any(each.fingerprint not in waited_for for each in report.stopping):
        facts["status"] = ReportStatus.OPEN
    if not report.passed and report.purpose is Purpose.AUDIT:
        went_out = (each for each in unreviewed if each.commit == report.head and each.stage is Stage.DONE)
        facts["shipping"] = next((each.shipping for each in went_out), None)
    return entry.model_copy(update=facts)


def find_first_try(state: State, entry: Entry, report: Report, latest: Iterable[Entry]) -> Entry | None:
    """The line that already says all that this one would. `latest` are the project's, the newest first."""
    if entry.source is not Source.AUTO or entry.new_findings:
        return None
    tries = (each for each in islice(latest, _RETRIES_SEARCHED) if each.source is Source.AUTO)
    same = (e for e in tries if (e.environment, e.change, e.head) == (entry.environment, entry.change, entry.head))
    first = next(same, None)
    if not first or first.model_dump(include=_SAME_AUDIT) != entry.model_dump(include=_SAME_AUDIT):
        return None
    if entry.purpose not in (first.purpose, Purpose.AUDIT) or (first.shipping and entry.purpose is not Purpose.AUDIT):
        return None
    if entry.passed:
        return first
    was, now = state.stops.get(first.id), Stop.of(report)
    return first if was and (was.findings, was.unreviewed.keys()) == (now.findings, now.unreviewed.keys()) else None


def find_fix(state: State, endings: dict[str, Ending], load: Callable[[str], Entry]) -> CountedFix | None:
    """An outage that ends is no fix, and findings that stopped two environments are fixed once."""
    corrected, counted = _corrected(state, endings), set(state.counted)
    if all(_fix_mark(mark) in counted for report_id in corrected for mark in state.stops[report_id].findings):
        return None
    return CountedFix(load(corrected[0]).created_at, rounds=len({state.stops[each].change for each in corrected}))


def _corrected(state: State, endings: dict[str, Ending]) -> list[str]:
    passed = (report_id for report_id, ending in endings.items() if ending.status is ReportStatus.PASSED)
    return [report_id for report_id in passed if state.stops[report_id].findings]


def _corrects(report: Report, stop: Stop) -> bool:
    """What follows a stopped deploy is its correction. What follows a shipped one, or a plain audit, need not be."""
    if any(each.fingerprint in stop.findings for each in (*report.fixed, *report.counted)):
        return True
    return not stop.shipped and (stop.purpose is not Purpose.AUDIT or stop.precedes(report))


def _repeats(state: State, report: Report) -> bool:
    is_known = (report.stopping or report.resolution) and not any(_stops_anew(state, each) for each in report.stopping)
    return bool(is_known) or _verdict_mark(report) in state.counted


def _stops_anew(state: State, finding: Finding) -> bool:
    mark = finding.fingerprint
    if (known := state.findings.get(mark)) is None or not known.finding.severity.reaches(finding.severity):
        return True
    was_fixed = state.status(mark) is FindingStatus.RESOLVED and known.fixed_in is not None
    return was_fixed and all(mark not in stop.findings for stop in state.stops.values())


def _fix_mark(fingerprint: str) -> str:
    return digest(f"fixed {fingerprint}")


def _verdict_mark(report: Report) -> str:
    return digest(f"{report.change} {report.head} {report.verdict}")
