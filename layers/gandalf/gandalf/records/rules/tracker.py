"""Where a project's known findings are in one change, by their code and by what is known of its commits."""

from functools import cached_property

from gandalf.change.change import Change
from gandalf.change.diff import LineKind
from gandalf.records.findings import FindingStatus
from gandalf.records.locations.anchors import Anchor, AnchorKind, Located, Presence
from gandalf.records.locations.code_index import ChangeIndex, plain_rows
from gandalf.records.state import KnownFinding, State, commit_key
from gandalf.report.finding import MODEL_SOURCE, Finding
from gandalf.settings import Severity


class Tracker:
    def __init__(self, state: State, change: Change) -> None:
        self.state, self.change, self.index = state, change, ChangeIndex(change)
        self.base, self.head = commit_key(change.bundle.base), commit_key(change.bundle.head) or None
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
        follows = known.finding.file in self.change.files or self._includes(known)
        is_told = self.base in known.lacking and follows and anchor.code
        return anchor if is_told else Anchor(path=known.finding.file, code=plain_rows(known.finding.evidence))

    def succeeds(self, known: KnownFinding) -> bool:
        """Whether the change is a later state of the work that had the finding, and not someone else's."""
        if self.base in known.holding or self._includes(known):
            return True
        anchor = self.anchor(known)
        if not (file := self.change.files.get(anchor.path)):
            return anchor.side is AnchorKind.AFFECTED and self.change.bundle.subject == known.subject
        # An amended or rebased commit keeps its subject, or changes the same place.
        same_place = any(abs(line.old - anchor.base_line) <= 1 for line in file.added + file.removed)
        return same_place or self.change.bundle.subject == known.subject

    def is_new(self, finding: Finding, path: str, kind: LineKind, row: str) -> bool:
        """Whether a line of this change differs from what the finding was raised in spite of."""
        then = self._lines(self.state.findings[finding.fingerprint])
        if kind is LineKind.CONTEXT:  # removed then, and back now
            removal = self.index.line_digest(path, LineKind.REMOVED, row)
            return removal in then and removal not in self.index.lines
        mark = self.index.line_digest(path, kind, row)
        return mark in self.index.lines and mark not in then

    def rearranged(self, finding: Finding) -> set[int]:
        known = self.state.findings[finding.fingerprint]
        return self.anchor(known).rearranged(self.index, self.locate(known))

    def has_news(self, finding: Finding) -> bool:
        then = self._lines(self.state.findings[finding.fingerprint])
        return self.index.lines != then or bool(self.rearranged(finding))

    def changed_since(self, finding: Finding) -> list[str]:
        news = self.index.lines - self._lines(self.state.findings[finding.fingerprint])
        changed = (path for path in self.change.files if any(mark in news for _, mark in self.index.changed(path)))
        return [*changed, *([finding.file] if finding.file in self.change.files and self.rearranged(finding) else [])]

    def in_view(self) -> list[Finding]:
        """The open findings that this change has, or once had, in the files that it changes."""
        active = (each for mark, each in self.state.findings.items() if self.state.status(mark).active)
        near = (each for each in active if self.locate(each).path in self.change.files and self.matters(each.finding))
        kept = (each for each in near if self.locate(each).presence.held or self.succeeds(each))
        return [each.finding for each in kept if each.finding.source == MODEL_SOURCE]

    def matters(self, finding: Finding) -> bool:
        return finding.severity is not Severity.INFO or finding.severity.reaches(self.change.settings.fail_on)

    def _locate_code(self, known: KnownFinding) -> Located:
        anchor = self.anchor(known)
        places = [anchor.model_copy(update={"path": path}).locate(self.index) for path in known.moved_to]
        places.insert(0, anchor.locate(self.index))
        located = next((each for each in places if each.presence.held), places[-1])
        return located if located.presence.held else self._locate_moved(known, located) or located

    def _locate_moved(self, known: KnownFinding, left: Located) -> Located | None:
        """Its own file lacks it. The same code in another is it in the same work, or under the same row."""
        is_live, anchor = self.base in known.holding, self.anchor(known)
        continues = (
            known.finding.source == MODEL_SOURCE and known.raised_in in self.state.lines and self._continues(known)
        )
        has_left = left.presence is Presence.GONE or self.base in known.lacking
        is_sought = has_left and self.state.status(known.finding.fingerprint) is not FindingStatus.RESOLVED
        for path, place in anchor.copies(self.index, self._lines(known)) if continues or is_sought else ():
            if path != left.path and (continues or place.above == anchor.above):
                return Located(Presence.SHIPS, path, place, in_base=is_live and left.path in self.change.files)
        return None

    def _weigh(self, known: KnownFinding, located: Located) -> Presence:
        presence, in_base = located.presence, self.base in known.holding
        mend = known.mend.locate(self.index) if known.mend else None
        if presence is Presence.GONE or (mend and mend.presence.held and not self._stands_as_it_did(known, located)):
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

    def _stands_as_it_did(self, known: KnownFinding, located: Located) -> bool:
        """A mend that only rearranged the code is undone with that, though its row is still there."""
        return known.mend_rearranged and bool(located.place) and not self.anchor(known).rearranged(self.index, located)

    def _continues(self, known: KnownFinding) -> bool:
        """Short of a shared commit, the same subject with a file that has vanished is an amended rename."""
        same_subject = bool(known.subject) and known.subject == self.change.bundle.subject
        amended = same_subject and self.index.lacks(known.finding.file)
        return amended or (self.base not in known.holding and self._includes(known))

    def _includes(self, known: KnownFinding) -> bool:
        """Whether one of the change's commits had the finding."""
        return not self._commits.isdisjoint(known.holding)

    def _lines(self, known: KnownFinding) -> set[str]:
        return self._line_sets.get(known.raised_in, set())

    @cached_property
    def _line_sets(self) -> dict[str, set[str]]:
        return {report_id: set(lines) for report_id, lines in self.state.lines.items()}

    @cached_property
    def _commits(self) -> set[str]:
        return set(map(commit_key, (self.change.bundle.head, *self.change.bundle.commits)))


def anchor_finding(index: ChangeIndex, finding: Finding) -> Anchor:
    return Anchor.of(index, finding.file, finding.line, finding.end_line, finding.evidence)
