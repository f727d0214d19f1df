"""Telling which known finding, if any, a finding of this audit is.

A fingerprint counts the same code higher up in the file, and holds its path and its quotes. So a new copy above a
known finding would take that one's fingerprint and the decisions on it, and a moved or reformatted one would lose them.
"""

from gandalf.records.code_index import plain_rows, unwrapped
from gandalf.records.state import KnownFinding
from gandalf.records.tracker import Tracker, anchor_finding
from gandalf.report.finding import Finding
from gandalf.report.fingerprint import fingerprint


def recognise(tracker: Tracker, findings: list[Finding]) -> list[Finding]:
    """Each under the fingerprint that the gate knows it by."""
    former, known = tracker.change.bundle.former_fingerprints, tracker.state.findings
    named = [(former.get(each.fingerprint, each.fingerprint), each) for each in findings]
    displaced = [mark in known and _stands_elsewhere(tracker, known[mark], each) for mark, each in named]
    taken = {mark for (mark, _), moved in zip(named, displaced, strict=True) if not moved}
    recognised = []
    for (mark, finding), moved in zip(named, displaced, strict=True):
        if moved or not _is_decided_or_held(tracker, mark):
            own = fingerprint(finding.file, mark, anchor_finding(tracker.index, finding).scope) if moved else mark
            mark = next((name for name in known if name not in taken and _is_it(tracker, known[name], finding)), own)
            taken.add(mark)
        recognised.append(finding.model_copy(update={"fingerprint": mark}))
    return recognised


def _is_decided_or_held(tracker: Tracker, mark: str) -> bool:
    known = tracker.state.findings.get(mark)
    if known:
        return tracker.locate(known).presence.held
    return mark in tracker.state.decided or any(each.names(mark) for each in tracker.change.settings.dismissed)


def _stands_elsewhere(tracker: Tracker, known: KnownFinding, finding: Finding) -> bool:
    """Only another function is sure to be another place."""
    located, anchor = tracker.locate(known), tracker.anchor(known)
    if not (located.presence.held and located.place and anchor.scope and located.place.scope == anchor.scope):
        return False
    return not _is_at(tracker, known, finding) and anchor_finding(tracker.index, finding).scope != anchor.scope


def _is_it(tracker: Tracker, known: KnownFinding, finding: Finding) -> bool:
    first = known.finding
    alike = (first.source, first.category) == (finding.source, finding.category) and _is_at(tracker, known, finding)
    same_code = alike and unwrapped(plain_rows(first.evidence)) == unwrapped(plain_rows(finding.evidence))
    return same_code and first.severity.reaches(finding.severity)


def _is_at(tracker: Tracker, known: KnownFinding, finding: Finding) -> bool:
    presence, path, place, _ = tracker.locate(known)
    if not (presence.held and place and path == finding.file):
        return False
    return finding.line <= place.end_line and place.line <= finding.end_line
