"""Making an audit's entry in the history, so that the figures count each verdict, finding, stop and fix once."""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from gandalf.change.bundle import Purpose
from gandalf.records.deploys import Deploy, Stage
from gandalf.records.findings import FindingStatus
from gandalf.records.locations.code_index import digest
from gandalf.records.reports import Ending, ReportEntry, ReportStatus, Source
from gandalf.records.state import State, Stop
from gandalf.report.finding import Finding
from gandalf.report.places import each_place
from gandalf.report.report import Report

_MAX_COUNTED = 20_000
_RETRIES_SEARCHED = 20
_SAME_AUDIT = {"base", "verdict", "passed", "checks_only", "counts", "status"}


class CountedFix(NamedTuple):
    stopped_at: datetime
    rounds: int


def list_first_raised(state: State, findings: Iterable[Finding]) -> list[str]:
    counted, keys = set(state.counted), (each.fingerprint for each in findings)
    return [key for key in keys if key not in state.findings and digest(key) not in counted]


def note_counted(state: State, report: Report, endings: dict[str, Ending]) -> list[str]:
    """The new `State.counted`. A finding that has come back loses its entry as fixed, so its next fix counts too."""
    keys = [_verdict_key(report), *(digest(each.fingerprint) for each in report.counted)]
    keys += [_fix_key(key) for report_id in _corrected(state, endings) for key in state.stops[report_id].findings]
    back = {_fix_key(each.fingerprint) for each in report.stopping if _stops_anew(state, each)}
    return [key for key in dict.fromkeys([*state.counted, *keys]) if key not in back][-_MAX_COUNTED:]


def make_entry(
    state: State, report: Report, source: Source, now: datetime, unreviewed: Iterable[Deploy]
) -> ReportEntry:
    """`unreviewed` are the environment's unreviewed deploys."""
    entry = ReportEntry.of(report, source, now)
    if not source.is_counted:
        return entry
    stops = state.stops_in(report.environment).values()
    is_new_work = source is Source.AUTO and all(stop.change != report.change for stop in stops)
    is_correction = is_new_work and any(_corrects(report, stop) for stop in stops)
    entry = entry.copy_with(repeat=_repeats(state, report), correction=is_correction)
    waited_for = {key for stop in stops for key in stop.findings}
    if source is Source.RERUN and any(each.fingerprint not in waited_for for each in report.stopping):
        entry = entry.copy_with(status=ReportStatus.OPEN)
    if not report.passed and report.purpose is Purpose.AUDIT:
        went_out = (each for each in unreviewed if each.commit == report.head and each.stage is Stage.DONE)
        entry = entry.copy_with(shipping=next((each.shipping for each in went_out), None))
    return entry


def find_first_try(
    state: State, entry: ReportEntry, report: Report, latest: Iterable[ReportEntry]
) -> ReportEntry | None:
    """The entry that this one only repeats, if there is one. `latest` are the project's entries, newest first."""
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


def find_fix(state: State, endings: dict[str, Ending], load: Callable[[str], ReportEntry]) -> CountedFix | None:
    """The fix that these endings amount to. An outage that ends is none, and a fix in two environments is one."""
    corrected, counted = _corrected(state, endings), set(state.counted)
    if all(_fix_key(key) in counted for report_id in corrected for key in state.stops[report_id].findings):
        return None
    return CountedFix(load(corrected[0]).created_at, rounds=len({state.stops[each].change for each in corrected}))


def _corrected(state: State, endings: dict[str, Ending]) -> list[str]:
    passed = (report_id for report_id, ending in endings.items() if ending.status is ReportStatus.PASSED)
    return [report_id for report_id in passed if state.stops[report_id].findings]


def _corrects(report: Report, stop: Stop) -> bool:
    """Any audit after a stopped deploy corrects it. After other stops, it must be of the same findings or work."""
    if any(each.fingerprint in stop.findings for each in (*each_place(report.fixed), *report.counted)):
        return True
    return not stop.shipped and (stop.purpose is not Purpose.AUDIT or stop.precedes(report))


def _repeats(state: State, report: Report) -> bool:
    is_known = (report.stopping or report.resolution) and not any(_stops_anew(state, each) for each in report.stopping)
    return bool(is_known) or _verdict_key(report) in state.counted


def _stops_anew(state: State, finding: Finding) -> bool:
    key = finding.fingerprint
    if (known := state.findings.get(key)) is None or not known.finding.severity.reaches(finding.severity):
        return True
    was_fixed = state.status(key) is FindingStatus.RESOLVED and known.fixed_in is not None
    return was_fixed and all(key not in stop.findings for stop in state.stops.values())


def _fix_key(fingerprint: str) -> str:
    return digest(f"fixed {fingerprint}")


def _verdict_key(report: Report) -> str:
    return digest(f"{report.change} {report.head} {report.verdict}")
