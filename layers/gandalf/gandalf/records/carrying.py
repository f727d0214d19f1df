"""Carrying findings forward.

A finding stays open until its code is gone, a review that was shown it cites the code that mends it, or a person
decides. Silence in a later answer proves nothing. It stops every change that would ship it, and no other.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from gandalf.change.change import Change
from gandalf.change.diff import Kind
from gandalf.change.priority import Review
from gandalf.records.anchors import Anchor, ChangeIndex, Located, Presence, Side, digest, line_digest, plain
from gandalf.records.decisions import find_dismissal, tell_from_dismissed
from gandalf.records.state import KnownFinding, State
from gandalf.report.assessment import Assessment
from gandalf.report.finding import MODEL_SOURCE, Category, Finding
from gandalf.report.report import Dropped
from gandalf.report.scope import in_scope
from gandalf.settings import Severity

_HELD = (Presence.SHIPS, Presence.STANDS)


class Tracker:
    """Where a project's known findings are in one change."""

    def __init__(self, state: State, change: Change) -> None:
        self.state, self.change, self.index = state, change, ChangeIndex(change)
        bundle = change.bundle
        self.base, self.head = commit_key(bundle.base), bundle.head and commit_key(bundle.head)
        self._located: dict[str, Located] = {}

    def locate(self, known: KnownFinding) -> Located:
        """The fault, and not only its code: that may stand mended. `AS_BASE` is left where nothing tells."""
        mark = known.finding.fingerprint
        if mark not in self._located:
            located = self._locate_code(known)
            self._located[mark] = located._replace(presence=self._weigh(known, located))
        return self._located[mark]

    def anchor(self, known: KnownFinding) -> Anchor:
        if known.anchor:
            return known.anchor
        anchor = anchor_finding(self.index, known.finding)
        # Only a change from the same base shows what the one that raised it did to the code.
        is_told = self.base in known.lacking and known.finding.file in self.change.files and anchor.code
        rows = filter(None, map(plain, known.finding.evidence.split("\n")))
        return anchor if is_told else Anchor(path=known.finding.file, code=tuple(rows))

    def succeeds(self, known: KnownFinding) -> bool:
        """Whether the change is a later state of the work that had the finding, and not someone else's."""
        if self.base in known.holding or not self._commits.isdisjoint(known.holding):
            return True
        anchor = self.anchor(known)
        if not (file := self.change.files.get(anchor.path)):
            return anchor.side is Side.AFFECTED and self.change.bundle.subject == known.subject
        # An amended or rebased commit keeps its subject, or changes the same place.
        same_place = any(abs(line.old - anchor.base_line) <= 1 for line in file.added + file.removed)
        return same_place or self.change.bundle.subject == known.subject

    def is_new(self, finding: Finding, path: str, kind: Kind, row: str) -> bool:
        """Whether a line of this change differs from what the finding was raised in spite of."""
        then = self._lines(self.state.findings[finding.fingerprint])
        if kind is Kind.CONTEXT:  # removed then, and back now
            removal = line_digest(path, Kind.REMOVED, row)
            return removal in then and removal not in self.index.lines
        return line_digest(path, kind, row) in self.index.lines - then

    def has_news(self, finding: Finding) -> bool:
        return self.index.lines != self._lines(self.state.findings[finding.fingerprint])

    def changed_since(self, finding: Finding) -> list[str]:
        news = self.index.lines - self._lines(self.state.findings[finding.fingerprint])
        return [path for path in self.change.files if any(mark in news for _, mark in self.index.changed(path))]

    def in_view(self) -> list[Finding]:
        """The open findings that this change has, or once had, in the files that it changes."""
        active = (each for mark, each in self.state.findings.items() if self.state.status(mark).active)
        near = (each for each in active if self.locate(each).path in self.change.files and self.matters(each.finding))
        kept = (each for each in near if self.locate(each).presence in _HELD or self.succeeds(each))
        return [each.finding for each in kept if each.finding.source == MODEL_SOURCE]

    def matters(self, finding: Finding) -> bool:
        return finding.severity is not Severity.INFO or finding.severity.reaches(self.change.settings.fail_on)

    def _locate_code(self, known: KnownFinding) -> Located:
        anchor = self.anchor(known)
        places = [anchor.model_copy(update={"path": path}).locate(self.index) for path in known.moved_to]
        places.insert(0, anchor.locate(self.index))
        located = next((each for each in places if each.presence in _HELD), places[-1])
        may_have_moved = located.presence not in _HELD and known.finding.source == MODEL_SOURCE
        if may_have_moved and known.raised_in in self.state.lines and self._continues(known):
            return anchor.locate_moved(self.index, self._lines(known)) or located
        return located

    def _weigh(self, known: KnownFinding, located: Located) -> Presence:
        presence, in_base = located.presence, self.base in known.holding
        mend = known.mend.locate(self.index) if known.mend else None
        if presence is Presence.GONE or (mend and mend.presence in _HELD):
            return Presence.GONE
        if presence is Presence.SHIPS:  # beside one that is live, it is a copy, and for the review to find
            return Presence.STANDS if in_base and located.in_base else presence
        if presence is Presence.STANDS and mend and mend.in_base and not in_base:
            return Presence.SHIPS
        if in_base or self.head in known.holding:
            return Presence.STANDS
        if self.base in known.lacking:
            return Presence.GONE
        return presence if self.state.status(known.finding.fingerprint).active else Presence.AS_BASE

    def _continues(self, known: KnownFinding) -> bool:
        """Short of a shared commit, the same subject with a file that has vanished is an amended rename."""
        same_subject = bool(known.subject) and known.subject == self.change.bundle.subject
        amended = same_subject and self.index.lacks(known.finding.file)
        return amended or (self.base not in known.holding and not self._commits.isdisjoint(known.holding))

    def _lines(self, known: KnownFinding) -> set[str]:
        return self._line_sets.get(known.raised_in, set())

    @cached_property
    def _line_sets(self) -> dict[str, set[str]]:
        return {report_id: set(lines) for report_id, lines in self.state.lines.items()}

    @cached_property
    def _commits(self) -> set[str]:
        return {commit_key(each) for each in (self.change.bundle.head, *self.change.bundle.commits) if each}


@dataclass
class Carried:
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


def carry(tracker: Tracker, assessment: Assessment, mended: Collection[str] = ()) -> Carried:
    state, change = tracker.state, tracker.change
    former = change.bundle.former_fingerprints
    named = (
        f.model_copy(update={"fingerprint": former.get(f.fingerprint, f.fingerprint)}) for f in assessment.findings
    )
    raised = (tell_from_dismissed(state, change, each) for each in named)
    carried = Carried({each.fingerprint: each for each in raised})
    reviews = {file.path: file.review for file in assessment.files}
    for mark, known in state.findings.items():
        if mark in mended:
            carried.fixed.append(known.finding)
        elif tracker.locate(known).presence in _HELD:
            _carry_held(tracker, known, assessment, carried)
        elif tracker.locate(known).presence is Presence.GONE and mark not in carried.counted:
            _settle(tracker, known, reviews, carried)
    for finding in list(carried.counted.values()):
        if (reason := find_dismissal(state, change, finding)) is not None:
            carried.dismissed.append(Dropped(finding=carried.counted.pop(finding.fingerprint), reason=reason))
    return carried


def anchor_finding(index: ChangeIndex, finding: Finding) -> Anchor:
    return Anchor.of(index, finding.file, finding.line, finding.end_line, finding.evidence)


def commit_key(commit: str | None) -> str:
    return digest(commit or "")


def _carry_held(tracker: Tracker, known: KnownFinding, assessment: Assessment, carried: Carried) -> None:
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


def _ship(tracker: Tracker, known: KnownFinding, finding: Finding, assessment: Assessment, carried: Carried) -> bool:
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


def _leave_live(tracker: Tracker, finding: Finding, carried: Carried) -> bool:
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


def _requoted(tracker: Tracker, known: Finding, carried: Carried) -> Finding | None:
    """The same finding of the model's under another fingerprint, since it quoted more or less of the code."""
    for each in carried.counted.values() if known.source == MODEL_SOURCE else ():
        alike = (each.source, each.file, each.category) == (known.source, known.file, known.category)
        overlaps = each.line <= known.end_line and known.line <= each.end_line
        if alike and overlaps and each.fingerprint not in tracker.state.findings:
            return each if known.severity.reaches(each.severity) else None
    return None


def _is_looked_for(finding: Finding, change: Change) -> bool:
    settings = change.settings
    if finding.source == MODEL_SOURCE:
        return settings.enabled and in_scope(finding, settings)
    return settings.enabled and settings.runs(finding.source.removeprefix("check:"), finding.scope)


def _settle(tracker: Tracker, known: KnownFinding, reviews: dict[str, Review], carried: Carried) -> None:
    finding = known.finding
    if not (tracker.state.status(finding.fingerprint).active and tracker.succeeds(known)):
        return
    file = tracker.change.files.get(tracker.locate(known).path)
    rewritten_unread = file and file.added and reviews.get(file.path) is not Review.MODEL
    if finding.source != MODEL_SOURCE or known.mend or not rewritten_unread:
        _list_fixed(tracker.state, finding, carried)
    elif tracker.matters(finding):
        carried.unconfirmed.append(finding)


def _list_fixed(state: State, finding: Finding, carried: Carried) -> None:
    """Taking a secret out of the code does not revoke it."""
    if state.status(finding.fingerprint).active and finding.category is not Category.SECRETS:
        carried.fixed.append(finding)
