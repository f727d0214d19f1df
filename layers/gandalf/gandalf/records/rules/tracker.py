"""Where a project's known findings are in one change, by their code and by what is known of its commits."""

from collections import defaultdict
from functools import cache, cached_property
from typing import TYPE_CHECKING

from gandalf.change.change import Change
from gandalf.change.diff import LineKind
from gandalf.change.priority.ranking import Priority
from gandalf.change.unified_diff.writer import write_diff
from gandalf.records.findings import FindingStatus
from gandalf.records.locations.anchors import Anchor, AnchorKind, Located, Presence
from gandalf.records.locations.code_index import ChangeIndex, digest, plain_rows
from gandalf.records.state import KnownFinding, State, commit_key
from gandalf.report.finding import MODEL_SOURCE, Finding, PlaceRole
from gandalf.report.places import environment_of, read_cause
from gandalf.settings import Severity

if TYPE_CHECKING:
    from gandalf.records.locations.broken_imports import BrokenImports

_IMPORT_CHECKS = ("check:missing_module", "check:missing_export", "check:stale_caller")


class Tracker:
    def __init__(self, state: State, change: Change) -> None:
        self.state, self.change, self.index = state, change, ChangeIndex(change)
        self.base = None if change.bundle.is_scan else commit_key(change.bundle.base)
        self.head = commit_key(change.bundle.head) or None
        self._commits = set(map(commit_key, (change.bundle.head, *change.bundle.commits)))
        self._lines_of = cache(lambda report_id: set(state.lines.get(report_id, ())))
        self._located: dict[str, Located] = {}
        # Whether a live finding is mended, where its check and its code disagree. The audit fills this in.
        self.rechecked: dict[str, bool] = {}
        # By cause, report and role, the places that were last counted together.
        self._places = defaultdict[tuple[str, str, PlaceRole], list[KnownFinding]](list)
        for known in (each for each in state.findings.values() if each.finding.cause):
            self._places[known.finding.cause, known.report_id, known.finding.role].append(known)

    def locate(self, known: KnownFinding) -> Located:
        """Where the fault is: its code may still be there, but mended. `AS_BASE` means that nothing tells."""
        key = known.finding.fingerprint
        if key not in self._located:
            located = self._locate_code(known)
            if environment_of(known.finding) not in ("", self.change.bundle.environment):
                presence = Presence.AS_BASE
            elif self._is_live_import(known):
                presence = Presence.GONE if self._import_is_mended(known, located) else Presence.STANDS
            else:
                presence = Presence.GONE if self._goes_with_others(known) else self._presence_of_fault(known, located)
            self._located[key] = located._replace(presence=presence)
        return self._located[key]

    def live_check_findings(self) -> tuple[list[Finding], list[Finding]]:
        """Those whose code the change shows and keeps, each where it now stands, and those whose code is gone."""
        standing, rewritten = [], []
        by_checks = (each for each in self.state.findings.values() if each.finding.source != MODEL_SOURCE)
        for known in () if self.change.bundle.is_scan else (k for k in by_checks if not self._is_live_import(k)):
            presence, path, place, _ = self.locate(known)
            if presence is Presence.STANDS and place:
                standing.append(known.finding.copy_with(file=path, line=place.line, end_line=place.end_line))
            elif presence is Presence.GONE and path in self.change.texts and self._was_live(known):
                rewritten.append(known.finding.copy_with(file=path))
        return standing, rewritten

    def may_be_brought(self, known: KnownFinding) -> bool:
        """Whether a scan's review may have found in old code what this very change does to it.

        A scan has no base to tell by. So the change's own review is not told of it, and counts it if it finds it.
        """
        if not known.scanned_in or known.finding.source != MODEL_SOURCE or self.change.bundle.is_scan:
            return False
        was_scanned = known.scanned_in in self._commits and self.base not in known.holding
        return known.ahead or was_scanned or self.locate(known).path not in self.change.files

    def anchor(self, known: KnownFinding) -> Anchor:
        if known.anchor:
            return known.anchor
        anchor = anchor_finding(self.index, known.finding)
        # Only a change from the same base shows what the one that raised it did to the code.
        follows = known.finding.file in self.change.files or self._includes(known)
        is_reliable = self.base in known.lacking and follows and anchor.code
        return anchor if is_reliable else Anchor(path=known.finding.file, code=plain_rows(known.finding.evidence))

    def is_later_work(self, known: KnownFinding) -> bool:
        """Whether the change is a later state of the work that had the finding, and not someone else's."""
        if self.change.bundle.is_scan or self._was_live(known) or self._includes(known):
            return True
        listed_with = (
            self._beside(known, PlaceRole.CAUSE, PlaceRole.MAIN) if known.finding.role is PlaceRole.FURTHER else []
        )
        if any(map(self.is_later_work, listed_with)):
            return True
        if known.scanned_in:  # it came with no change, so it has neither a subject nor a place in a diff
            return False
        anchor = self.anchor(known)
        if not (file := self.change.files.get(anchor.path)):
            return anchor.side is AnchorKind.AFFECTED and self.change.bundle.subject == known.subject
        # An amended or rebased commit keeps its subject, or changes the same place.
        same_place = any(abs(line.old - anchor.base_line) <= 1 for line in file.added + file.removed)
        return same_place or self.change.bundle.subject == known.subject

    def is_new(self, finding: Finding, path: str, kind: LineKind, row: str) -> bool:
        """Whether a line has changed since the finding was raised."""
        then = self._lines_when_raised(finding)
        if kind is LineKind.CONTEXT:  # removed then, and back now
            removal = self.index.line_digest(path, LineKind.REMOVED, row)
            return removal in then and removal not in self.index.lines
        key = self.index.line_digest(path, kind, row)
        return key in self.index.lines and key not in then

    def rearranged(self, finding: Finding) -> set[int]:
        known = self.state.findings[finding.fingerprint]
        return self.anchor(known).rearranged(self.index, self.locate(known))

    def has_changed_since(self, finding: Finding) -> bool:
        then = self._lines_when_raised(finding)
        return self.index.lines != then or bool(self.rearranged(finding))

    def was_found_unmended(self, finding: Finding) -> bool:
        """Asking again about the same code could only turn a stop into a pass by chance."""
        return self.change_key in self.state.findings[finding.fingerprint].unmended_in

    @cached_property
    def change_key(self) -> str:
        """Of its code and its base. An edit of a document is no reason to ask again, and a rebase may be."""
        return digest((self.base or "") + write_diff(self.change.files[path] for path in self.index.code_paths))

    def files_changed_since(self, finding: Finding) -> list[str]:
        new_lines = self.index.lines - self._lines_when_raised(finding)
        changed = (path for path in self.change.files if any(key in new_lines for _, key in self.index.changed(path)))
        return [*changed, *([finding.file] if finding.file in self.change.files and self.rearranged(finding) else [])]

    def open_in_changed_files(self) -> list[Finding]:
        """The model's open findings in the changed files, if this work has them or once had them."""
        active = (each for key, each in self.state.findings.items() if self.state.status(key).active)
        near = (each for each in active if self.locate(each).path in self.change.files and self.matters(each.finding))
        kept = (each for each in near if self.locate(each).presence.held or self.is_later_work(each))
        return [each.finding for each in kept if each.finding.source == MODEL_SOURCE and not self.may_be_brought(each)]

    def matters(self, finding: Finding) -> bool:
        return finding.severity is not Severity.INFO or finding.severity.reaches(self.change.settings.fail_on)

    def _was_live(self, known: KnownFinding) -> bool:
        """Whether the base has it. No audit may have seen that commit, so a scan's finding goes by its code too."""
        if self.base in known.holding or not known.scanned_in:
            return self.base in known.holding
        anchor = self.anchor(known)
        return bool(self.index.base(self.index.new_name(anchor.path)).find(anchor.code))

    def _beside(self, known: KnownFinding, *roles: PlaceRole) -> list[KnownFinding]:
        return [each for role in roles for each in self._places.get((known.finding.cause, known.report_id, role), ())]

    def _goes_with_others(self, known: KnownFinding) -> bool:
        """A caller is sound again once its export is back, and a live removal once its last caller is gone."""
        if known.finding.role is PlaceRole.FURTHER:
            return any(self.locate(each).presence is Presence.GONE for each in self._beside(known, PlaceRole.CAUSE))
        is_live_cause = known.finding.role is PlaceRole.CAUSE and self.base in known.holding
        uses = self._beside(known, PlaceRole.FURTHER) if is_live_cause else []
        return bool(uses) and all(self._presence_of_fault(u, self._locate_code(u)) is Presence.GONE for u in uses)

    def _is_live_import(self, known: KnownFinding) -> bool:
        """A bare diff has no import graph to ask."""
        is_import = known.finding.source in _IMPORT_CHECKS and bool(read_cause(known.finding))
        return is_import and self.base in known.holding and self.change.bundle.paths is not None

    def _import_is_mended(self, known: KnownFinding, located: Located) -> bool:
        """An export or a signature is at fault for as long as one of its uses is broken, whatever its own text."""
        place = known.finding
        if place.role is PlaceRole.CAUSE and (uses := self._beside(known, PlaceRole.FURTHER)):
            return all(self._use_is_mended(each) for each in uses)
        if self.index.lacks(located.path):
            return True
        is_run = self.change.settings.runs(place.source.removeprefix("check:"), place.scope)
        can_ask = is_run and self.change.priority is not Priority.SKIP and place.role is not PlaceRole.CAUSE
        if can_ask and (is_sound := self._imports.is_sound(place, located.path)) is not None:
            return is_sound
        return located.presence is Presence.GONE and located.path in self.change.files

    def _use_is_mended(self, use: KnownFinding) -> bool:
        """One that is not live is judged without its cause, which is waiting for this answer."""
        presence = self.locate(use).presence if self._is_live_import(use) else None
        return (presence or self._presence_of_fault(use, self._locate_code(use))) is Presence.GONE

    @cached_property
    def _imports(self) -> "BrokenImports":
        # Imported late: a skipped change never loads the parsers.
        from gandalf.records.locations.broken_imports import BrokenImports

        return BrokenImports(self.change)

    def _locate_code(self, known: KnownFinding) -> Located:
        anchor = self.anchor(known)
        places = [anchor.copy_with(path=path).locate(self.index) for path in known.moved_to]
        places.insert(0, anchor.locate(self.index))
        located = next((each for each in places if each.presence.held), places[-1])
        return located if located.presence.held else self._locate_moved(known, located) or located

    def _locate_moved(self, known: KnownFinding, left: Located) -> Located | None:
        """Look for its code in other files. A copy counts if it is in the same work, or has the same row above it."""
        is_live, anchor = self._was_live(known), self.anchor(known)
        can_move = known.finding.source == MODEL_SOURCE and known.raised_in in self.state.lines
        continues = can_move and self._is_same_work(known)
        has_left = left.presence is Presence.GONE or self.base in known.lacking
        is_sought = has_left and self.state.status(known.finding.fingerprint) is not FindingStatus.RESOLVED
        for path, place in anchor.copies(self.index, self._lines_of(known.raised_in)) if continues or is_sought else ():
            if path != left.path and (continues or place.above == anchor.above):
                return Located(Presence.SHIPS, path, place, in_base=is_live and left.path in self.change.files)
        return None

    def _presence_of_fault(self, known: KnownFinding, located: Located) -> Presence:
        presence, in_base = located.presence, self.base in known.holding
        mend = known.mend.locate(self.index) if known.mend else None
        if presence is Presence.GONE or (mend and mend.presence.held and not self._mend_was_undone(known, located)):
            return Presence.GONE
        if presence is Presence.SHIPS:  # if the base has it too, this is a copy, for the review to find
            return Presence.STANDS if (in_base or known.scanned_in) and located.in_base else presence
        if presence is Presence.STANDS and mend and mend.in_base and not in_base:
            return Presence.SHIPS
        if in_base or self.head in known.holding:
            return Presence.STANDS
        if self.base in known.lacking:
            return Presence.GONE
        return presence if self.state.status(known.finding.fingerprint).active else Presence.AS_BASE

    def _mend_was_undone(self, known: KnownFinding, located: Located) -> bool:
        """Whether a mend that only moved lines was undone. Its cited line is there either way."""
        return known.mend_rearranged and bool(located.place) and not self.anchor(known).rearranged(self.index, located)

    def _is_same_work(self, known: KnownFinding) -> bool:
        """Whether this is the same work: it shares a commit, or it has the same subject and the file is gone."""
        same_subject = bool(known.subject) and known.subject == self.change.bundle.subject
        amended = same_subject and self.index.lacks(known.finding.file)
        return amended or (self.base not in known.holding and self._includes(known))

    def _includes(self, known: KnownFinding) -> bool:
        """Whether one of the change's commits had the finding."""
        return not self._commits.isdisjoint(known.holding)

    def _lines_when_raised(self, finding: Finding) -> set[str]:
        return self._lines_of(self.state.findings[finding.fingerprint].raised_in)


def anchor_finding(index: ChangeIndex, finding: Finding) -> Anchor:
    return Anchor.of(index, finding.file, finding.line, finding.end_line, finding.evidence)
