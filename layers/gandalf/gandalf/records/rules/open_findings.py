"""Carrying findings forward.

A finding stays open until its code is gone, a review that was shown it cites the code that mends it, or a person
decides. Silence in a later answer proves nothing. It stops every change that would ship it, and no other.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from gandalf.change.change import Change
from gandalf.change.priority.classifier import Review
from gandalf.records.locations.anchors import Presence
from gandalf.records.locations.code_index import plain_rows, unwrapped
from gandalf.records.rules.decisions import find_dismissal, tell_from_dismissed
from gandalf.records.rules.tracker import Tracker, anchor_finding
from gandalf.records.state import KnownFinding, State
from gandalf.report.assessment import Assessment
from gandalf.report.finding import MODEL_SOURCE, Category, Finding, in_scope
from gandalf.report.fingerprint import fingerprint
from gandalf.report.report import Dropped


@dataclass
class CombinedFindings:
    """An audit's own findings together with the known ones, sorted by what becomes of each."""

    counted: dict[str, Finding]
    dismissed: list[Dropped] = field(default_factory=list)
    live: list[Finding] = field(default_factory=list)
    unchecked: list[Finding] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)
    # Their code was rewritten, and no model has read what took its place.
    unconfirmed: list[Finding] = field(default_factory=list)
    # Those that only a review's citation could close.
    in_question: list[Finding] = field(default_factory=list)


def combine_findings(tracker: Tracker, assessment: Assessment, mended: Collection[str] = ()) -> CombinedFindings:
    state, change = tracker.state, tracker.change
    raised = (tell_from_dismissed(state, change, each) for each in _match_known(tracker, assessment.findings))
    carried = CombinedFindings({each.fingerprint: each for each in raised})
    reviews = {file.path: file.review for file in assessment.files}
    for mark, known in state.findings.items():
        if mark in mended:
            carried.fixed.append(known.finding)
        elif tracker.locate(known).presence.held:
            _carry_held(tracker, known, assessment, carried)
        elif tracker.locate(known).presence is Presence.GONE and mark not in carried.counted:
            _settle(tracker, known, reviews, carried)
    for finding in list(carried.counted.values()):
        if (reason := find_dismissal(state, change, finding)) is not None:
            carried.dismissed.append(Dropped(finding=carried.counted.pop(finding.fingerprint), reason=reason))
    return carried


def _carry_held(tracker: Tracker, known: KnownFinding, assessment: Assessment, carried: CombinedFindings) -> None:
    located = tracker.locate(known)
    place = {"line": located.place.line, "end_line": located.place.end_line} if located.place else {}
    finding = known.finding.model_copy(update=place | {"file": located.path, "carried_from": known.raised_in, "id": ""})
    again = carried.counted.get(finding.fingerprint) or _requoted(tracker, finding, carried)
    ships = located.presence is Presence.SHIPS
    if again and not _yields(again, finding, ships):
        return
    if again:
        del carried.counted[again.fingerprint]
    if tracker.matters(finding):
        stands = (
            _ship(tracker, known, finding, assessment, carried) if ships else _leave_live(tracker, finding, carried)
        )
        if stands and not again and find_dismissal(tracker.state, tracker.change, finding) is None:
            carried.in_question.append(finding)


def _ship(
    tracker: Tracker, known: KnownFinding, finding: Finding, assessment: Assessment, carried: CombinedFindings
) -> bool:
    """Returns whether it counts."""
    change = tracker.change
    if not _is_looked_for(finding, change):
        if find_dismissal(tracker.state, change, finding) is None:
            carried.unchecked.append(finding)
    elif finding.source != MODEL_SOURCE and assessment.checked and (known.bare or change.bundle.paths is not None):
        _list_fixed(tracker.state, known.finding, carried)  # its check has passed this very code
    else:
        carried.counted[finding.fingerprint] = finding
    return finding.fingerprint in carried.counted


def _leave_live(tracker: Tracker, finding: Finding, carried: CombinedFindings) -> bool:
    """Returns whether a review could read it. A fix that waits on another branch resolves it, and leaves it live."""
    state, change = tracker.state, tracker.change
    by_hand = finding.fingerprint in state.decided and state.decided[finding.fingerprint].settled_by_hand
    if by_hand or find_dismissal(state, change, finding) is not None:
        return False
    if finding.severity.reaches(change.settings.fail_on):
        carried.live.append(finding)
        return finding.file in change.texts
    return False


def _yields(again: Finding, known: Finding, ships: bool) -> bool:
    """A check's word is final. The model's neither lowers a finding, renames it, nor stops a change for live code."""
    if again.source != MODEL_SOURCE or not known.severity.reaches(again.severity):
        return False
    return not ships or (again.fingerprint, again.severity) != (known.fingerprint, known.severity)


def _requoted(tracker: Tracker, known: Finding, carried: CombinedFindings) -> Finding | None:
    """The same finding of the model's under another fingerprint, since it quoted more or less of the code."""
    for each in carried.counted.values() if known.source == MODEL_SOURCE else ():
        alike = (each.source, each.category) == (known.source, known.category)
        if alike and each.overlaps(known) and each.fingerprint not in tracker.state.findings:
            return each if known.severity.reaches(each.severity) else None
    return None


def _is_looked_for(finding: Finding, change: Change) -> bool:
    settings = change.settings
    if finding.source == MODEL_SOURCE:
        return settings.enabled and in_scope(finding, settings)
    return settings.enabled and settings.runs(finding.source.removeprefix("check:"), finding.scope)


def _settle(tracker: Tracker, known: KnownFinding, reviews: dict[str, Review], carried: CombinedFindings) -> None:
    finding = known.finding
    if not (tracker.state.status(finding.fingerprint).active and tracker.succeeds(known)):
        return
    file = tracker.change.files.get(tracker.locate(known).path)
    rewritten_unread = file and file.added and reviews.get(file.path) is not Review.MODEL
    if finding.source != MODEL_SOURCE or known.mend or not rewritten_unread:
        _list_fixed(tracker.state, finding, carried)
    elif tracker.matters(finding):
        carried.unconfirmed.append(finding)


def _list_fixed(state: State, finding: Finding, carried: CombinedFindings) -> None:
    """Taking a secret out of the code does not revoke it."""
    if state.status(finding.fingerprint).active and finding.category is not Category.SECRETS:
        carried.fixed.append(finding)


def _match_known(tracker: Tracker, findings: list[Finding]) -> list[Finding]:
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
