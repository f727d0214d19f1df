"""What sets a scan apart from an audit: it stops nothing, and what it finds is on record as live if it is.

It has no base, so it cannot judge what an audit found in a change. It closes only findings of its own, and
the checks' live ones whose code is gone.
"""

from gandalf.change.bundle import LiveCommit
from gandalf.change.priority.classifier import Review
from gandalf.records.locations.anchors import Presence
from gandalf.records.rules.tracker import Tracker
from gandalf.records.state import KnownFinding, commit_key
from gandalf.report.finding import MODEL_SOURCE, Finding
from gandalf.report.places import each_place, join_places
from gandalf.report.report import Report
from gandalf.translations import Message, Translator, list_first

_MAX_NAMED = 10


def as_scan(report: Report, tracker: Tracker) -> Report:
    """The report of a scan, from the one that an audit of the same files would get."""
    known, live = tracker.state.findings, tracker.change.bundle.live
    unread = {each.path for each in report.files if each.review in (Review.SKIPPED, Review.UNREVIEWED)}
    fixed = (f for f in each_place(report.fixed) if _may_close(known[f.fingerprint], tracker) and f.file not in unread)
    not_live = [f for f in report.counted if tracker.matters(f) and not _is_live(f, known.get(f.fingerprint), tracker)]
    notes = []
    if not_live:
        ids = list_first(list(dict.fromkeys(each.id for each in not_live)), _MAX_NAMED)
        waits = Message("Not known to be live, so these may stop the deploy that ships them: {ids}.", ids=ids)
        raised = Message("An audit has raised these too, and they stay as it left them: {ids}.", ids=ids)
        notes.append(Translator(report.language).tell(waits if live else raised))
    return report.copy_with(
        passed=report.complete and report.audited,
        fixed=join_places(fixed),
        live=[],
        not_live=[each.fingerprint for each in not_live],
        notes=report.notes + notes,
    )


def note_scanned(tracker: Tracker, report: Report, updated: dict[str, KnownFinding]) -> dict[str, KnownFinding]:
    """The known findings after a scan. `updated` has them as an audit with that report would leave them."""
    findings, live, not_live = dict(tracker.state.findings), tracker.change.bundle.live, set(report.not_live)
    counted, fixed = {each.fingerprint for each in report.counted}, {f.fingerprint for f in each_place(report.fixed)}
    for key, now in updated.items():
        before = findings.get(key)
        is_own = before is None or bool(before.scanned_in)
        if key in counted and is_own and (before or tracker.matters(now.finding)):
            first = before.scanned_in if before else tracker.head
            findings[key] = now.copy_with(scanned_in=first, ahead=key in not_live and (not before or before.ahead))
        elif before and (key in fixed or (is_own and not tracker.state.status(key).active)):
            findings[key] = now
        if key in counted and key in findings and key not in not_live and live:
            findings[key] = findings[key].seen_in(commit_key(live.commit), holds=True)
    return findings


def _may_close(known: KnownFinding, tracker: Tracker) -> bool:
    live = tracker.change.bundle.live
    is_live_check = (
        live is not None and commit_key(live.commit) in known.holding and known.finding.source != MODEL_SOURCE
    )
    return bool(known.scanned_in) or (is_live_check and tracker.locate(known).presence is Presence.GONE)


def _is_live(finding: Finding, known: KnownFinding | None, tracker: Tracker) -> bool:
    bundle = tracker.change.bundle
    if not (live := bundle.live):
        return known is None or bool(known.scanned_in)
    if known and commit_key(live.commit) in known.holding:
        return True
    # The audit of a change has shown that the live commit lacks it.
    if known and not known.scanned_in and (commit_key(live.commit) in known.lacking or finding.carried_from):
        return False
    return live.commit == bundle.head or _is_in(live, finding)


def _is_in(live: LiveCommit, finding: Finding) -> bool:
    """The checks have run on the live commit too. The model has not, so its finding must rest on the same files."""
    if finding.source == MODEL_SOURCE:
        return {finding.file, *finding.impacted}.isdisjoint(live.changed)
    return finding.fingerprint in live.fingerprints
