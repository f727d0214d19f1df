"""Combining an audit's findings with those that are still open from earlier audits.

A finding stays open until its code is gone, a review that was shown it cites the code that mends it, or a person
decides. A later review that leaves it out proves nothing. It stops every change that would ship it, and no other.
"""

from collections.abc import Collection

from gandalf.change.change import Change
from gandalf.change.priority.classifier import Review
from gandalf.change.rehearsal import Rehearsal, RehearsalOutcome
from gandalf.change.scanners import CONFIG_EDIT, DECLARED, GIVEN, is_scanners
from gandalf.records.locations.anchors import Presence
from gandalf.records.locations.code_index import plain_rows
from gandalf.records.locations.digests import CodeDigests
from gandalf.records.rules.decisions import find_dismissal, find_shared_dismissal, separate_from_dismissed
from gandalf.records.rules.tracker import Tracker, anchor_finding
from gandalf.records.sharing import Description
from gandalf.records.state import KnownFinding, State
from gandalf.report.assessment import Assessment
from gandalf.report.finding import MODEL_SOURCE, REHEARSAL_SOURCES, Category, Finding, PlaceRole, in_scope
from gandalf.report.fingerprint import make_fingerprint
from gandalf.report.places import environment_of
from gandalf.report.report import Dropped


class CombinedFindings:
    """An audit's own findings and the known ones, sorted by what becomes of each."""

    def __init__(self, tracker: Tracker, assessment: Assessment, mended: Collection[str] = ()) -> None:
        self._tracker, self._assessment = tracker, assessment
        self._state, self._change = state, change = tracker.state, tracker.change
        recognised = _keep_causes(state, _match_known(tracker, assessment.findings))
        raised = (separate_from_dismissed(state, change, each) for each in recognised)
        self.counted = {each.fingerprint: each for each in raised}
        places = (*(each.finding for each in state.findings.values()), *self.counted.values())
        self._main_places = {f.cause: f for f in places if f.source != MODEL_SOURCE and f.role is not PlaceRole.FURTHER}
        self.dismissed: list[Dropped] = []
        self.live: list[Finding] = []
        self.unchecked: list[Finding] = []
        self.fixed: list[Finding] = []
        # Their code was rewritten, and neither the model nor their scanner has read what took its place.
        self.unconfirmed: list[Finding] = []
        # Their code is still there, so only a review that cites a mend can close them.
        self.awaiting_review: list[Finding] = []
        for key, known in state.findings.items():
            if key in mended:
                self.fixed.append(known.finding)
            elif key in tracker.rechecked and key not in self.counted and not self._is_settled(known.finding):
                (self.fixed if tracker.rechecked[key] else self.live).append(known.finding)
            elif tracker.locate(known).presence.held:
                self._add_present(known)
            elif tracker.locate(known).presence is Presence.GONE and key not in self.counted:
                self._add_gone(known)
        for finding in list(self.counted.values()):
            if (reason := self._find_dismissal(finding)) is not None:
                self.dismissed.append(Dropped(finding=self.counted.pop(finding.fingerprint), reason=reason))

    def main_place(self, place: Finding) -> Finding | None:
        """The one that a check listed this further place with, unless it was first counted without this file."""
        if place.role is not PlaceRole.FURTHER or not (main := self._main_places.get(place.cause)):
            return None
        known = self._state.findings.get(main.fingerprint)
        return main if place.file in (main.file, *(known.first_reach if known else main.impacted)) else None

    def _add_present(self, known: KnownFinding) -> None:
        presence, path, place, _ = self._tracker.locate(known)
        lines = {"line": place.line, "end_line": place.end_line} if place else {}
        finding = known.finding.copy_with(**lines, file=path, carried_from=known.raised_in, id="")
        again = self.counted.get(finding.fingerprint) or self._find_requoted(finding)
        if again and environment_of(finding) and not environment_of(again):  # nothing was listed, so nothing is known
            self.counted[again.fingerprint] = finding
            return
        ships = presence is Presence.SHIPS or self._tracker.may_be_brought(known)
        if again and not _known_wins(again, finding, ships):
            return
        if again:
            del self.counted[again.fingerprint]
            finding = finding.copy_with(cause=finding.cause or again.cause)
            finding = finding if finding.explanation else Description.of(again).given_to(finding)
        if self._tracker.matters(finding):
            is_shipped = presence is Presence.SHIPS or (again and ships)
            is_open = self._add_shipped(known, finding) if is_shipped else self._add_live(known, finding)
            if is_open and not again and not self._is_dismissed(finding):
                self.awaiting_review.append(finding)

    def _add_shipped(self, known: KnownFinding, finding: Finding) -> bool:
        """Returns whether it counts."""
        saw_as_much = known.bare or self._change.bundle.paths is not None
        saw_as_much = saw_as_much and not awaits_rehearsal(finding, self._change.bundle.rehearsals)
        saw_as_much = saw_as_much and not _awaits_scanner(finding, self._change)
        if not _is_looked_for(finding, self._change):
            self.unchecked += [] if self._is_dismissed(finding) else [finding]
        elif finding.source != MODEL_SOURCE and self._assessment.checked and saw_as_much:
            self._add_fixed(known.finding)  # its check has just passed this very code
        else:
            self.counted[finding.fingerprint] = finding
        return finding.fingerprint in self.counted

    def _add_live(self, known: KnownFinding, finding: Finding) -> bool:
        """Returns whether a review could read it. One that an audit resolved is live until its fix ships."""
        if self._is_settled(finding) or not finding.severity.reaches(self._change.settings.fail_on):
            return False
        if not known.scanned_in or finding.file in self._change.files:  # or every report would list the whole scan
            self.live.append(finding)
        return finding.file in self._change.texts

    def _add_gone(self, known: KnownFinding) -> None:
        finding = known.finding
        if not (self._state.status(finding.fingerprint).active and self._tracker.is_later_work(known)):
            return
        file = self._change.files.get(self._tracker.locate(known).path)
        reviewed = (each.path for each in self._assessment.files if each.review is Review.MODEL)
        is_read = (
            file and file.path in reviewed
            if finding.source == MODEL_SOURCE
            else not _awaits_scanner(finding, self._change)
        )
        if is_read or known.mend or not (file and file.added):
            self._add_fixed(finding)
        elif self._tracker.matters(finding):
            self.unconfirmed.append(finding)

    def _add_fixed(self, finding: Finding) -> None:
        """Taking a secret out of the code does not revoke it."""
        if self._state.status(finding.fingerprint).active and finding.category is not Category.SECRETS:
            self.fixed.append(finding)

    def _find_requoted(self, known: Finding) -> Finding | None:
        """The same finding of the model's under another fingerprint, since it quoted more or less of the code."""
        for each in self.counted.values() if known.source == MODEL_SOURCE else ():
            alike = (each.source, each.category) == (known.source, known.category)
            if alike and each.overlaps(known) and each.fingerprint not in self._state.findings:
                return each if known.severity.reaches(each.severity) else None
        return None

    def _is_settled(self, finding: Finding) -> bool:
        decided = self._state.decided.get(finding.fingerprint)
        return bool(decided and decided.settled_by_hand) or self._is_dismissed(finding)

    def _is_dismissed(self, finding: Finding) -> bool:
        return self._find_dismissal(finding) is not None

    def _find_dismissal(self, place: Finding) -> str | None:
        own, main = find_dismissal(self._state, self._change, place), self.main_place(place)
        return find_shared_dismissal(self._state, self._change, main) if own is None and main else own


def _known_wins(again: Finding, known: Finding, ships: bool) -> bool:
    """A check's new finding always wins. The model's cannot lower or rename a known one, nor count live code."""
    if again.source != MODEL_SOURCE or not known.severity.reaches(again.severity):
        return False
    return not ships or (again.fingerprint, again.severity) != (known.fingerprint, known.severity)


def awaits_rehearsal(finding: Finding, rehearsals: list[Rehearsal]) -> bool:
    """What a rehearsal found, only another that gets as far can clear."""
    if finding.source not in REHEARSAL_SOURCES:
        return False
    ended = (each for each in rehearsals if each.outcome is RehearsalOutcome.REHEARSED and each.holds(finding.file))
    return all(each.has_failed_migration for each in ended)


def _awaits_scanner(finding: Finding, change: Change) -> bool:
    """What a scanner found, only another whole run of it can clear."""
    runs = [each for each in change.bundle.scanners if finding.source.startswith(each.source)]
    return is_scanners(finding.source) and (not runs or any(each.failure for each in runs))


def _is_looked_for(finding: Finding, change: Change) -> bool:
    settings = change.settings
    if finding.source.startswith(GIVEN):
        return settings.enabled
    if finding.source.startswith(DECLARED):
        scanner = change.scanners.get(finding.source.split(":")[1])
        return scanner is not None and (scanner.reads(finding.file) or finding.source.endswith(CONFIG_EDIT))
    if finding.source == MODEL_SOURCE:
        return settings.enabled and in_scope(finding, settings)
    return settings.enabled and settings.runs(finding.source.removeprefix("check:"), finding.scope)


def _match_known(tracker: Tracker, findings: list[Finding]) -> list[Finding]:
    """Give each finding the fingerprint under which it is already known, if it is.

    Otherwise a new copy above a known finding would take over its fingerprint and the decisions on it, and a finding
    that was moved or reformatted would lose them.
    """
    legacy, known = tracker.change.bundle.former_fingerprints, tracker.state.findings
    named = [(legacy.get(each.fingerprint, each.fingerprint), each) for each in findings]
    displaced = [key in known and _stands_elsewhere(tracker, known[key], each) for key, each in named]
    taken = {key for (key, _), moved in zip(named, displaced, strict=True) if not moved}
    recognised = []
    for (key, finding), moved in zip(named, displaced, strict=True):
        if moved or not _is_decided_or_held(tracker, key):
            own = make_fingerprint(finding.file, key, anchor_finding(tracker.index, finding).scope) if moved else key
            key = next((name for name in known if name not in taken and _is_same(tracker, known[name], finding)), own)
            taken.add(key)
        recognised.append(finding.copy_with(fingerprint=key))
    return recognised


def _keep_causes(state: State, findings: list[Finding]) -> list[Finding]:
    """The model words a cause anew each time, and may leave out places. It keeps the name that it is known by."""
    again = (each for each in findings if each.source == MODEL_SOURCE and each.fingerprint in state.findings)
    known = {f.cause or f.fingerprint: cause for f in again if (cause := state.findings[f.fingerprint].finding.cause)}
    return [f.copy_with(cause=name) if (name := known.get(f.cause or f.fingerprint)) else f for f in findings]


def _is_decided_or_held(tracker: Tracker, key: str) -> bool:
    if known := tracker.state.findings.get(key):
        return tracker.locate(known).presence.held
    return key in tracker.state.decided or any(each.names(key) for each in tracker.change.settings.dismissed)


def _stands_elsewhere(tracker: Tracker, known: KnownFinding, finding: Finding) -> bool:
    """Whether the known finding is still in its function, and this one is in another."""
    located, anchor = tracker.locate(known), tracker.anchor(known)
    if not (located.presence.held and located.place and anchor.scope and located.place.scope == anchor.scope):
        return False
    return not _is_at(tracker, known, finding) and anchor_finding(tracker.index, finding).scope != anchor.scope


def _is_same(tracker: Tracker, known: KnownFinding, finding: Finding) -> bool:
    first = known.finding
    alike = (first.source, first.category) == (finding.source, finding.category) and _is_at(tracker, known, finding)
    same_code = alike and known.quoted.whole == CodeDigests.of(plain_rows(finding.evidence)).whole
    return same_code and first.severity.reaches(finding.severity)


def _is_at(tracker: Tracker, known: KnownFinding, finding: Finding) -> bool:
    presence, path, place, _ = tracker.locate(known)
    overlaps = place is not None and finding.line <= place.end_line and place.line <= finding.end_line
    return presence.held and path == finding.file and overlaps
