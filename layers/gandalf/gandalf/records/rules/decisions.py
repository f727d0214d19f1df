"""What people decide: dismissing a finding, letting a report's findings through, and closing a report.

A decision covers what its maker was shown, and nothing that is found later.
"""

import re
from collections.abc import Callable
from datetime import datetime

from gandalf.change.change import Change
from gandalf.change.unified_diff.writer import write_diff
from gandalf.errors import ConflictError
from gandalf.records.findings import SYSTEM, Decision, FindingStatus
from gandalf.records.locations.code_index import digest
from gandalf.records.reports import Ending, ReportEntry, ReportStatus, Source
from gandalf.records.state import State, StateUpdate, Stop, Waiver
from gandalf.report.finding import MODEL_SOURCE, Category, Finding
from gandalf.report.fingerprint import make_fingerprint
from gandalf.report.formats.escaping import one_line
from gandalf.report.report import Report, Resolution
from gandalf.settings import Severity
from gandalf.translations import Message

# What a printed command has where the reason goes.
REASON_PLACEHOLDER = "<why>"
_PLACEHOLDER = re.compile(r"""['"]*(?:<[^<>]*>|REASON|WHY|…|\.\.\.)['"]*""")
_HUNK_HEADER = re.compile(r"^@@ .*", re.MULTILINE)


def is_placeholder(reason: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(reason.strip()))


def find_dismissal(state: State, change: Change, finding: Finding) -> str | None:
    """The reason why a finding does not count, if there is one."""
    dismissals = _dismissals_of(state, change, finding)
    return next((reason for reason, shown in dismissals if _extends_to(shown, finding)), None)


def find_shared_dismissal(state: State, change: Change, main: Finding) -> str | None:
    """A dismissal of a check's main place that covers its further places, since it cannot name them.

    One in the settings does not say what its maker saw, and one from before causes had only this fingerprint.
    """
    reasons = [each.reason for each in change.settings.dismissed if each.names(main.fingerprint)]
    if (decided := state.decided.get(main.fingerprint)) and decided.status.dismisses and not decided.cause:
        reasons.append(decided.history[0].reason)
    return next(iter(reasons), None)


def separate_from_dismissed(state: State, change: Change, finding: Finding) -> Finding:
    """A graver finding on a dismissed one's code is another finding, and gets a fingerprint of its own."""
    if not _dismissals_of(state, change, finding) or find_dismissal(state, change, finding) is not None:
        return finding
    return finding.copy_with(fingerprint=make_fingerprint(finding.file, finding.severity, finding.fingerprint))


def waives(state: State, waiver: Waiver, finding: Finding) -> bool:
    """Setting a finding to `open` takes its waiver back, as it does a dismissal."""
    history = state.decided[finding.fingerprint].history if finding.fingerprint in state.decided else []
    reopened = (each.at for each in history if each.status is FindingStatus.OPEN and each.by != SYSTEM)
    shown = waiver.findings.get(finding.fingerprint)
    return bool(shown) and _extends_to(shown, finding) and all(at < waiver.resolution.resolved_at for at in reopened)


def file_digest(change: Change, path: str) -> str:
    """It leaves out the line numbers, which other work in the file shifts before this is merged."""
    return digest(_HUNK_HEADER.sub("@@", write_diff([change.files[path]]))) if path in change.files else "unread"


def make_waiver(report: Report, stop: Stop, resolution: Resolution) -> Waiver:
    findings = {each.fingerprint: each.severity for each in report.stopping}
    facts = stop.model_dump(include={"environment", "change", "unreviewed"})
    by_place = any(each.cause for each in report.stopping)
    return Waiver(resolution=resolution, findings=findings, by_place=by_place, **facts)


def resolve(
    state: State, entry: ReportEntry, report: Report, resolution: Resolution, everywhere: bool = False
) -> StateUpdate:
    """Let through what the report showed. A resolution may be repeated word for word, or widened, but not changed."""
    given = [each for each in state.waivers if each.resolution.report_id == entry.id]
    if given and (not everywhere or given[-1].environment is None):
        first = given[-1].resolution
        if (first.resolved_by, first.reason) != (resolution.resolved_by, resolution.reason):
            raise _already_resolved(first.resolved_by, one_line(first.reason))
        return StateUpdate(state=state)
    stopped_a_commit = entry.source is Source.EXPERIMENT and not entry.passed
    # A store ends the entry first, so another person's resolution may show there and not yet in the state.
    by_another = entry.resolved_by and (entry.resolved_by, entry.reason) != (resolution.resolved_by, resolution.reason)
    if not given and (by_another or not (stopped_a_commit or entry.id in state.stops)):
        _require_open(entry)
    waiver = given[-1] if given else make_waiver(report, state.stops.get(entry.id) or Stop.of(report), resolution)
    if everywhere:
        waiver = waiver.copy_with(environment=None, resolution=resolution)
    chain = _chain(state, entry, [each.fingerprint for each in report.counted], lambda stop: stop.precedes(report))
    endings = {} if given else dict.fromkeys(chain, Ending.of(resolution))
    waivers = [*state.waivers, waiver]
    return StateUpdate(state=state.without_stops(endings).copy_with(waivers=waivers), endings=endings)


def close(state: State, entry: ReportEntry, by: str, reason: str, now: datetime) -> StateUpdate:
    """End a report with no pass: its findings stop any change that still ships their code."""
    if entry.id not in state.stops:
        if entry.status is ReportStatus.CLOSED and (entry.resolved_by, entry.reason) == (by, reason):
            return StateUpdate(state=state)
        _require_open(entry)
    keys = state.stops[entry.id].findings if entry.id in state.stops else []
    ending = Ending(status=ReportStatus.CLOSED, at=now, by=by, reason=reason)
    endings = dict.fromkeys(_chain(state, entry, keys, lambda stop: stop.change == entry.change), ending)
    left = state.without_stops(endings)
    waited_for = {key for stop in left.stops.values() for key in stop.findings}
    known = (state.findings[key] for key in keys if key in state.findings and key not in waited_for)
    settled = [each.sighting for each in known if each.finding.category is not Category.SECRETS]
    why = Message("{who} closed its report: {reason}", who=by, reason=reason)
    # Closing does not judge the findings. They are resolved by the system, so a live one is still shown as live.
    decision = Decision(status=FindingStatus.RESOLVED, by=SYSTEM, at=now, reason=why)
    decisions = [(each, decision) for each in settled if state.status(each.fingerprint).active]
    return StateUpdate(state=left, decisions=decisions, endings=endings)


def _dismissals_of(state: State, change: Change, finding: Finding) -> list[tuple[str, Severity | None]]:
    """Each with the severity that its maker saw, where that is known."""
    key = finding.fingerprint
    raised = state.findings[key].finding.severity if key in state.findings else None
    found = [(each.reason, each.severity or raised) for each in change.settings.dismissed if each.names(key)]
    if state.status(key).dismisses:
        found.append((state.decided[key].history[0].reason, state.decided[key].severity))
    return found


def _extends_to(shown: Severity | None, finding: Finding) -> bool:
    """The model's fingerprint holds only code and a category, so a decision does not cover a graver finding there."""
    return finding.source != MODEL_SOURCE or shown is None or shown.reaches(finding.severity)


def _require_open(entry: ReportEntry) -> None:
    who, reason = entry.resolved_by or "", one_line(entry.reason or "")
    if entry.status is ReportStatus.RESOLVED:
        raise _already_resolved(who, reason)
    if who:
        why = Message("Already closed by {who}: “{reason}”. To ship its change, audit it again", who=who, reason=reason)
    elif entry.closed_by:
        why = Message("Already closed by the audit {id}. To ship its change, audit it again", id=entry.closed_by)
    elif entry.source is Source.SCAN:
        why = Message("A scan stops nothing. To settle one of its findings: gandalf findings set FINGERPRINT resolved")
    elif entry.status is not ReportStatus.OPEN:
        why = Message("The report {id} is not open: it stopped no deploy", id=entry.id)
    else:
        return
    raise ConflictError(why)


def _already_resolved(who: str, reason: str) -> ConflictError:
    cause = Message("Already resolved by {who}: “{reason}”. Your reason was not recorded", who=who, reason=reason)
    return ConflictError(cause)


def _chain(state: State, entry: ReportEntry, shown: list[str], precedes: Callable[[Stop], bool]) -> list[str]:
    """The reports that end with this one: earlier rounds of the same work that wait for nothing else, and itself."""
    rounds = []
    for report_id, stop in state.stops_in(entry.environment).items():
        waits = {key for key in stop.findings if state.status(key).active}
        if report_id != entry.id and waits <= set(shown) and (precedes(stop) or (waits and not stop.unreviewed)):
            rounds.append(report_id)
    return [*rounds, entry.id]
