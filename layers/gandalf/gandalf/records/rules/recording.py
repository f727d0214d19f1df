"""What a gate's audit leaves on record: the findings that it saw, those that it saw fixed, and the reports it ends."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import accumulate

from gandalf.change.bundle import Purpose
from gandalf.change.change import Change
from gandalf.change.priority.classifier import Review
from gandalf.records.deploys import Deploy
from gandalf.records.findings import SYSTEM, Decision, FindingStatus
from gandalf.records.locations.anchors import Anchor, AnchorKind, Presence
from gandalf.records.reports import Ending, ReportEntry, ReportStatus, Source
from gandalf.records.rules.counting import note_counted
from gandalf.records.rules.deploys import blame_unreviewed
from gandalf.records.rules.late_warnings import note_read
from gandalf.records.rules.scanning import note_scanned
from gandalf.records.rules.tracker import Tracker, anchor_finding
from gandalf.records.state import KnownFinding, State, StateUpdate, Stop
from gandalf.report.finding import MODEL_SOURCE, Category, Finding, PlaceRole
from gandalf.report.places import each_place, environment_of
from gandalf.report.report import Report, Verdict
from gandalf.translations import Message

_MAX_LINES = 50_000
_CORRECTED, _STILL_OPEN = "corrected", "still open"
# Why a report was closed with no pass. A record joins them with commas, and the catalogue has each under `ended.`
_GONE = "its code is gone"
_TOLERATED = "no longer reaches fail_on"
_WAIVED = "let through by a later report's waiver"
_DISMISSED = "dismissed"
_UNCHECKED = "not checked"
_BY_HAND = "resolved by hand"


def record_audit(
    state: State, change: Change, report: Report, entry: ReportEntry, deploys: Sequence[Deploy], now: datetime
) -> StateUpdate:
    """`deploys` are the environment's unreviewed ones. For a retry, `entry` is that of the first try.

    Recording the same report again changes nothing more.
    """
    if entry.source.is_experiment:
        return StateUpdate(state=state)
    if entry.id != report.id:  # a retry: what it saw is dated now, not at its first try
        entry = entry.copy_with(created_at=now)
    report, tracker = report.copy_with(id=entry.id, purpose=entry.purpose), Tracker(state, change)
    recorder = _Recorder(tracker, report, entry)
    if report.is_scan:
        return _record_scan(recorder)
    findings = blame_unreviewed(recorder.update_findings(), report, deploys)
    decisions = {key: decision for key, decision in recorder.change_statuses() if key in findings}
    endings = dict(recorder.end_stops()) if report.passed and report.audited else {}
    stops = recorder.list_open_stops(endings)

    kept = {
        key: known
        for key, known in findings.items()
        if tracker.matters(known.finding) or known.report_id in stops or key in state.decided or key in decisions
    }
    statuses = {key: decisions[key].status if key in decisions else state.status(key) for key in kept}
    active = {known.raised_in for key, known in kept.items() if statuses[key].active}
    raising = {known.raised_in for known in kept.values()}
    lines = state.lines | ({report.id: sorted(tracker.index.lines)} if report.id in raising else {})
    lines = _trim({report_id: each for report_id, each in lines.items() if report_id in raising}, active)
    updated = state.copy_with(findings=kept, stops=stops, lines=lines, counted=note_counted(state, report, endings))
    if entry.purpose is not Purpose.AUDIT:
        updated = updated.used_in(entry.environment)
    elif any(state.stops[report_id].purpose is Purpose.DEPLOY for report_id in endings):
        updated = updated.copy_with(corrections=state.corrections | {entry.environment: entry.id})
    decided = [(findings[key].sighting, decision) for key, decision in decisions.items()]
    return StateUpdate(state=updated, decisions=decided, endings=endings)


def _record_scan(recorder: "_Recorder") -> StateUpdate:
    """It opens and ends no report."""
    findings = note_scanned(recorder.tracker, recorder.report, recorder.update_findings())
    decided = [(findings[key].sighting, decision) for key, decision in recorder.change_statuses() if key in findings]
    return StateUpdate(state=recorder.state.copy_with(findings=findings), decisions=decided)


def _trim(lines: dict[str, list[str]], needed: set[str]) -> dict[str, list[str]]:
    """Keep the lines of the `needed` reports, and of the newest others as far as there is room."""
    sizes = accumulate(len(each) for each in reversed(lines.values()))
    kept = needed | {report_id for report_id, size in zip(reversed(lines), sizes, strict=True) if size <= _MAX_LINES}
    return {report_id: each for report_id, each in lines.items() if report_id in kept}


class _Recorder:
    def __init__(self, tracker: Tracker, report: Report, entry: ReportEntry) -> None:
        self.tracker, self.state, self.report, self.entry = tracker, tracker.state, report, entry
        self.mends = {each.fingerprint: each for each in report.mends}
        self.fixed, self.live, self.unchecked = map(each_place, (report.fixed, report.live, report.unchecked))

    def update_findings(self) -> dict[str, KnownFinding]:
        """Each known finding with what this audit tells of it, then the new ones."""
        tracker, report = self.tracker, self.report
        counted, fixed = {each.fingerprint: each for each in report.counted}, {f.fingerprint for f in self.fixed}
        shown = {each.fingerprint for each in (*self.unchecked, *self.live, *report.dismissed_places)}
        findings = {}
        for key, known in self.state.findings.items():
            presence, path, *_ = tracker.locate(known)
            if presence.held:
                known = self._move(known, path).seen_in(tracker.base, holds=presence is Presence.STANDS)
            if presence is not Presence.AS_BASE and key not in counted:
                known = known.seen_in(tracker.head, key in shown or (presence is Presence.STANDS and key not in fixed))
            if mend := self.mends.get(key):
                cited = Anchor.of(tracker.index, mend.file, mend.line, mend.line, mend.evidence)
                # Code that was put back is looked for itself, as added code is.
                cited = cited.copy_with(side=AnchorKind.ADDED) if cited.side is AnchorKind.AFFECTED else cited
                rearranged = mend.file == path and mend.line in tracker.rearranged(known.finding)
                known = known.copy_with(mend=cited, mend_rearranged=rearranged)
            was_raised_again = key in counted and not counted[key].carried_from
            if known.finding.source == MODEL_SOURCE and (key in report.unmended or was_raised_again):
                known = known.unmended_by(tracker.change_key)
            if key in fixed and presence is Presence.SHIPS and environment_of(known.finding):
                known = known.copy_with(holding=[])  # a variable that is set is so for every commit
            findings[key] = known.copy_with(fixed_in=tracker.head) if key in fixed else known
        for key, finding in counted.items():
            known = self._note_counted(findings.get(key), finding)
            known = known if tracker.base in known.holding else known.seen_in(tracker.base, holds=False)
            findings[key] = known.seen_in(tracker.head, holds=True)
        return findings

    def change_statuses(self) -> Iterator[tuple[str, Decision]]:
        """An audit never changes a dismissal, nor a status that a person gave while it ran."""
        report, now = self.report, self.entry.created_at
        for finding in self.fixed:
            if self.state.status(key := finding.fingerprint).active and key in self.state.findings:
                yield key, Decision(status=FindingStatus.RESOLVED, by=SYSTEM, at=now, reason=self._why_fixed(key))
        for finding in report.counted + self.live:
            tracked = self.state.decided.get(finding.fingerprint)
            if tracked and tracked.status is FindingStatus.RESOLVED and tracked.history[0].at <= report.started_at(now):
                reason = Message("found again by audit {id}", id=report.id)
                yield finding.fingerprint, Decision(status=FindingStatus.OPEN, by=SYSTEM, at=now, reason=reason)

    def end_stops(self) -> Iterator[tuple[str, Ending]]:
        """An open report ends as `passed` only if all that stopped it was corrected, and otherwise as `closed`."""
        report, now = self.report, self.entry.created_at
        in_report: dict[str, str] = {each.fingerprint: _TOLERATED for each in report.counted}
        in_report |= dict.fromkeys(report.waived, _WAIVED)
        in_report |= {each.fingerprint: _DISMISSED for each in report.dismissed_places}
        in_report |= {each.fingerprint: _UNCHECKED for each in self.unchecked}
        in_report |= {f.fingerprint: _GONE if self._is_reverted(f.fingerprint) else _CORRECTED for f in self.fixed}
        in_report |= {each.fingerprint: _STILL_OPEN for each in self.live}
        for report_id, stop in self.state.stops_in(report.environment).items():
            outcomes = {in_report.get(key) or self._outcome_on_record(key) for key in stop.findings}
            if _STILL_OPEN not in outcomes and _covers_unreviewed(stop, report):
                reasons = sorted(outcomes - {_CORRECTED}) or ([_GONE] if report.verdict is Verdict.SKIP else [])
                status = ReportStatus.CLOSED if reasons else ReportStatus.PASSED
                yield report_id, Ending(status=status, at=now, audit=report.id, reason=", ".join(reasons) or None)

    def list_open_stops(self, endings: dict[str, Ending]) -> dict[str, Stop]:
        """The reports that are open after this one."""
        report, entry = self.report, self.entry
        stops = self.state.without_stops(endings).stops
        is_for_deploy = entry.source is Source.AUTO and entry.purpose is not Purpose.AUDIT
        for report_id, stop in self.state.stops_in(report.environment).items() if is_for_deploy else ():
            if report_id in stops and report.passed:
                stops[report_id] = stop.copy_with(overtaken=True)
            elif report_id in stops and entry.stopped_a_deploy and stop.precedes(report):
                stops[report_id] = stop.copy_with(superseded=True)
        if entry.status is ReportStatus.OPEN:
            stops[report.id] = Stop.of(report).copy_with(
                shipped=entry.shipping is not None, read=note_read(report, self.tracker.change)
            )
        return stops

    def _move(self, known: KnownFinding, path: str) -> KnownFinding:
        if path == known.finding.file:
            return known
        anchor, moved_to = self.tracker.anchor(known), [*(each for each in known.moved_to if each != path), path]
        return known.copy_with(anchor=anchor, finding=known.finding.copy_with(file=path), moved_to=moved_to)

    def _note_counted(self, known: KnownFinding | None, finding: Finding) -> KnownFinding:
        tracker, report = self.tracker, self.report
        seen = {"finding": finding.copy_with(carried_from=None), "report_id": report.id, "subject": report.subject}
        if finding.cause and finding.source != MODEL_SOURCE and finding.role is not PlaceRole.FURTHER:
            seen["first_impacted"] = known.first_reach if known else finding.impacted
        if known and known.scanned_in and not report.is_scan and self._is_brought(known, finding):
            known = known.seen_in(tracker.base, holds=False).copy_with(scanned_in=None, ahead=False)
        if known and finding.carried_from:
            return known.copy_with(**seen, anchor=tracker.anchor(known))
        raised = {
            "raised_in": report.id,
            "quote": None,
            "bare": tracker.change.bundle.paths is None and (known is None or known.bare),
            "anchor": anchor_finding(tracker.index, finding),
            # If it is raised although its mend is there, that was no mend.
            "mend": known.mend if known and tracker.locate(known).presence is not Presence.GONE else None,
        }
        return KnownFinding.model_validate(dict(known or {"first_seen": self.entry.created_at}) | seen | raised)

    def _is_brought(self, known: KnownFinding, finding: Finding) -> bool:
        """Whether the audit shows a scan's finding to come with its change. From then on it is the audit's."""
        return self.tracker.base not in known.holding or not finding.carried_from or self.tracker.may_be_brought(known)

    def _why_fixed(self, key: str) -> str:
        if mend := self.mends.get(key):
            return Message("mended by {place}, as audit {id} cites", place=mend.location, id=self.report.id)
        if self.report.is_scan:
            return Message("no longer found by the scan {id}", id=self.report.id)
        if self._is_reverted(key):
            return Message("reverted, as audit {id} shows", id=self.report.id)
        return Message("corrected in audit {id}", id=self.report.id)

    def _is_reverted(self, key: str) -> bool:
        """Its file is as it was before the work, and nothing else is cited as mending it."""
        tracker, known = self.tracker, self.state.findings[key]
        presence, path, *_ = tracker.locate(known)
        untouched = path not in tracker.change.files and tracker.anchor(known).side is not AnchorKind.AFFECTED
        is_mended = key in self.mends or known.mend
        return not self.report.files or (untouched and presence is Presence.GONE and not is_mended)

    def _outcome_on_record(self, key: str) -> str:
        status, known = self.state.status(key), self.state.findings.get(key)
        if status.dismisses:
            return _DISMISSED
        if known is None or not status.active:
            return _BY_HAND if known and self.state.decided[key].settled_by_hand else _CORRECTED
        # A secret's finding stays open until the secret is revoked, but its report can end once it is out of the code.
        passes = (Presence.GONE,) if known.finding.source == MODEL_SOURCE else (Presence.GONE, Presence.SHIPS)
        is_removed_secret = known.finding.category is Category.SECRETS and self.tracker.locate(known).presence in passes
        return _CORRECTED if is_removed_secret and self.tracker.is_later_work(known) else _STILL_OPEN


def _covers_unreviewed(stop: Stop, report: Report) -> bool:
    """Whether each file that the stop left unreviewed has now been reviewed as closely, or has left the change."""
    reviews = {path: file.review for file in report.files for path in (file.path, file.old_path)}
    for path in stop.unreviewed:
        if path not in reviews and not stop.precedes(report):
            return False
        if reviews.get(path) is Review.UNREVIEWED or (path in reviews and report.checks_only and not stop.checks_only):
            return False
    return True
