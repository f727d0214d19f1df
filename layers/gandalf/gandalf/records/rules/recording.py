"""What a gate's audit leaves on record: the findings that it saw, those that it saw fixed, and the reports it ends."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import accumulate

from gandalf.change.bundle import Purpose
from gandalf.change.change import Change
from gandalf.change.priority.classifier import Review
from gandalf.records.deploys import Deploy
from gandalf.records.findings import SYSTEM, Decision, FindingStatus, Sighting
from gandalf.records.locations.anchors import Anchor, AnchorKind, Presence
from gandalf.records.reports import Ending, Entry, ReportStatus, Source
from gandalf.records.rules.counting import note_counted
from gandalf.records.rules.decisions import file_digest
from gandalf.records.rules.deploys import blame_unreviewed
from gandalf.records.rules.tracker import Tracker, anchor_finding
from gandalf.records.state import KnownFinding, State, StateUpdate, Stop
from gandalf.report.finding import MODEL_SOURCE, Category, Finding
from gandalf.report.report import Report, Verdict
from gandalf.translations import Message

_MAX_LINES = 50_000
_CORRECTED = "corrected"
# Why a report was closed with no pass. A record joins them with commas, and the catalogue has each under `ended.`
_GONE = "its code is gone"
_TOLERATED = "no longer reaches fail_on"
_WAIVED = "let through by a later report's waiver"
_DISMISSED = "dismissed"
_UNCHECKED = "not checked"
_BY_HAND = "resolved by hand"


def record_audit(
    state: State, change: Change, report: Report, entry: Entry, unreviewed: Sequence[Deploy], now: datetime
) -> StateUpdate:
    """Made again for the same report, it changes nothing more. A retry is recorded under the `entry` of its first try.

    `unreviewed` are the environment's deploys that went out so.
    """
    if entry.source.is_experiment:
        return StateUpdate(state=state)
    if entry.id != report.id:  # a retry: what it saw is dated now, not at its first try
        entry = entry.model_copy(update={"created_at": now})
    report, tracker = report.model_copy(update={"id": entry.id, "purpose": entry.purpose}), Tracker(state, change)
    findings = blame_unreviewed(_follow(tracker, report, entry.created_at), report, unreviewed)
    decisions = list(_decide(tracker, findings, report, entry.created_at))
    endings = dict(_end_stops(tracker, report, entry.created_at)) if report.passed and report.audited else {}
    stops = _follow_stops(tracker, report, entry, endings)

    statuses = {sighting.fingerprint: decision.status for sighting, decision in decisions}
    findings = {
        mark: known
        for mark, known in findings.items()
        if tracker.matters(known.finding) or known.report_id in stops or mark in state.decided or mark in statuses
    }
    active = {known.raised_in for mark, known in findings.items() if statuses.get(mark, state.status(mark)).active}
    raising = {known.raised_in for known in findings.values()}
    lines = state.lines | ({report.id: sorted(tracker.index.lines)} if report.id in raising else {})
    lines = _trim({report_id: each for report_id, each in lines.items() if report_id in raising}, active)
    facts = {"findings": findings, "stops": stops, "lines": lines, "counted": note_counted(state, report, endings)}
    updated = _note_environment(state, entry, endings).model_copy(update=facts)
    return StateUpdate(state=updated, decisions=decisions, endings=endings)


def _follow_stops(tracker: Tracker, report: Report, entry: Entry, endings: dict[str, Ending]) -> dict[str, Stop]:
    """The reports that are open after this one."""
    stops = {report_id: stop for report_id, stop in tracker.state.stops.items() if report_id not in endings}
    for report_id, stop in stops.items():
        if stop.environment != report.environment or entry.source is not Source.AUTO or entry.purpose is Purpose.AUDIT:
            continue
        if report.passed:
            stops[report_id] = stop.model_copy(update={"overtaken": True})
        elif entry.stopped_a_deploy and stop.precedes(report):
            stops[report_id] = stop.model_copy(update={"superseded": True})
    if entry.status is ReportStatus.OPEN:
        paths = (file.path for file in report.files if file.review is Review.UNREVIEWED)
        stop = Stop.of(report, {path: file_digest(tracker.change, path) for path in paths})
        stops[report.id] = stop.model_copy(update={"shipped": entry.shipping is not None})
    return stops


def _note_environment(state: State, entry: Entry, endings: dict[str, Ending]) -> State:
    if entry.purpose is not Purpose.AUDIT:
        return state.used_in(entry.environment)
    if any(state.stops[report_id].purpose is Purpose.DEPLOY for report_id in endings):
        return state.model_copy(update={"corrections": state.corrections | {entry.environment: entry.id}})
    return state


def _trim(lines: dict[str, list[str]], needed: set[str]) -> dict[str, list[str]]:
    """Those of fixed findings are kept as far as there is room, the newest first."""
    sizes = accumulate(len(each) for each in reversed(lines.values()))
    kept = needed | {report_id for report_id, size in zip(reversed(lines), sizes, strict=True) if size <= _MAX_LINES}
    return {report_id: each for report_id, each in lines.items() if report_id in kept}


def _follow(tracker: Tracker, report: Report, now: datetime) -> dict[str, KnownFinding]:
    """Each known finding with what this audit tells of it, then the new ones."""
    counted = {each.fingerprint: each for each in report.counted}
    shown = {each.fingerprint for each in (*report.unchecked, *(each.finding for each in report.dismissed))}
    fixed, mends = {each.fingerprint for each in report.fixed}, {each.fingerprint: each for each in report.mends}
    findings = {}
    for mark, known in tracker.state.findings.items():
        presence, path, *_ = tracker.locate(known)
        update: dict[str, object] = {"fixed_in": tracker.head} if mark in fixed else {}
        if mend := mends.get(mark):
            cited = Anchor.of(tracker.index, mend.file, mend.line, mend.line, mend.evidence)
            # Code that was put back is looked for itself, as added code is.
            update["mend"] = (
                cited.model_copy(update={"side": AnchorKind.ADDED}) if cited.side is AnchorKind.AFFECTED else cited
            )
            update["mend_rearranged"] = mend.file == path and mend.line in tracker.rearranged(known.finding)
        if presence.held:
            known = _move(tracker, known, path)
            known = known.seen_in(tracker.base, holds=presence is Presence.STANDS)
        if presence is not Presence.AS_BASE and mark not in counted:
            holds = mark in shown or (presence is Presence.STANDS and mark not in fixed)
            known = known.seen_in(tracker.head, holds)
        findings[mark] = known.model_copy(update=update)
    for mark, finding in counted.items():
        known = _sight(tracker, findings.get(mark), finding, report, now)
        known = known if tracker.base in known.holding else known.seen_in(tracker.base, holds=False)
        findings[mark] = known.seen_in(tracker.head, holds=True)
    return findings


def _move(tracker: Tracker, known: KnownFinding, path: str) -> KnownFinding:
    if path == known.finding.file:
        return known
    anchor, finding = tracker.anchor(known), known.finding.model_copy(update={"file": path})
    moved_to = [*(each for each in known.moved_to if each != path), path]
    return known.model_copy(update={"anchor": anchor, "finding": finding, "moved_to": moved_to})


def _sight(
    tracker: Tracker, known: KnownFinding | None, finding: Finding, report: Report, now: datetime
) -> KnownFinding:
    seen = {"finding": finding.model_copy(update={"carried_from": None}), "report_id": report.id}
    if known and finding.carried_from:
        return known.model_copy(update=seen | {"anchor": tracker.anchor(known), "subject": report.subject})
    # Raised although its mend stands, it was not mended.
    mend = known.mend if known and tracker.locate(known).presence is not Presence.GONE else None
    raised = {
        "raised_in": report.id,
        "subject": report.subject,
        "bare": tracker.change.bundle.paths is None and (known is None or known.bare),
        "anchor": anchor_finding(tracker.index, finding),
        "mend": mend,
    }
    return KnownFinding.model_validate((dict(known) if known else {"first_seen": now}) | seen | raised)


def _decide(
    tracker: Tracker, findings: dict[str, KnownFinding], report: Report, now: datetime
) -> Iterator[tuple[Sighting, Decision]]:
    """An audit never changes a dismissal, nor a status that a person gave while it ran."""
    state = tracker.state
    mended = {
        each.fingerprint: Message(
            "mended by {place}, as audit {id} cites", place=f"{each.file}:{each.line}", id=report.id
        )
        for each in report.mends
    }
    for finding in report.fixed:
        if state.status(finding.fingerprint).active and finding.fingerprint in findings:
            reverted = _is_reverted(tracker, finding, report)
            gone = (
                Message("reverted, as audit {id} shows", id=report.id)
                if reverted
                else Message("corrected in audit {id}", id=report.id)
            )
            reason = mended.get(finding.fingerprint, gone)
            decision = Decision(status=FindingStatus.RESOLVED, by=SYSTEM, at=now, reason=reason)
            yield findings[finding.fingerprint].sighting, decision
    for finding in report.counted + report.live:
        tracked = state.decided.get(finding.fingerprint)
        if tracked and tracked.status is FindingStatus.RESOLVED and tracked.history[0].at <= report.started_at(now):
            again = Decision(
                status=FindingStatus.OPEN, by=SYSTEM, at=now, reason=Message("found again by audit {id}", id=report.id)
            )
            yield findings[finding.fingerprint].sighting, again


def _is_reverted(tracker: Tracker, finding: Finding, report: Report) -> bool:
    """Its file is as it was before the work, and nothing else is cited as mending it."""
    known = tracker.state.findings[finding.fingerprint]
    located, cited = tracker.locate(known), any(each.fingerprint == finding.fingerprint for each in report.mends)
    untouched = located.path not in tracker.change.files and tracker.anchor(known).side is not AnchorKind.AFFECTED
    return not report.files or (untouched and located.presence is Presence.GONE and not (cited or known.mend))


def _end_stops(tracker: Tracker, report: Report, now: datetime) -> Iterator[tuple[str, Ending]]:
    """A report reads `passed` only if all that stopped it was corrected."""
    in_report: dict[str, str] = {each.fingerprint: _TOLERATED for each in report.counted}
    in_report |= dict.fromkeys(report.waived, _WAIVED)
    in_report |= {each.finding.fingerprint: _DISMISSED for each in report.dismissed}
    in_report |= {each.fingerprint: _UNCHECKED for each in report.unchecked}
    in_report |= {f.fingerprint: _GONE if _is_reverted(tracker, f, report) else _CORRECTED for f in report.fixed}
    in_report |= {each.fingerprint: "" for each in report.live}
    for report_id, stop in tracker.state.stops_in(report.environment).items():
        fates = {in_report.get(mark, _fate_on_record(tracker, mark)) for mark in stop.findings}
        if "" in fates or not _covers_unreviewed(stop, report):
            continue
        reasons = sorted(fates - {_CORRECTED}) or ([_GONE] if report.verdict is Verdict.SKIP else [])
        status = ReportStatus.CLOSED if reasons else ReportStatus.PASSED
        yield report_id, Ending(status=status, at=now, audit=report.id, reason=", ".join(reasons) or None)


def _fate_on_record(tracker: Tracker, mark: str) -> str:
    """Empty for a finding that is still open."""
    status, known = tracker.state.status(mark), tracker.state.findings.get(mark)
    if status.dismisses:
        return _DISMISSED
    if known is None or not status.active:
        return _BY_HAND if known and tracker.state.decided[mark].settled_by_hand else _CORRECTED
    # A secret's finding waits for its revoking, but its report need not.
    is_secret = known.finding.category is Category.SECRETS
    passes = (Presence.GONE,) if known.finding.source == MODEL_SOURCE else (Presence.GONE, Presence.SHIPS)
    return _CORRECTED if is_secret and tracker.locate(known).presence in passes and tracker.succeeds(known) else ""


def _covers_unreviewed(stop: Stop, report: Report) -> bool:
    """Each file has been read since, no less closely than was asked for, or has left the change."""
    reviews = {path: file.review for file in report.files for path in (file.path, file.old_path)}
    for path in stop.unreviewed:
        if path not in reviews and not stop.precedes(report):
            return False
        if reviews.get(path) is Review.UNREVIEWED or (path in reviews and report.checks_only and not stop.checks_only):
            return False
    return True
