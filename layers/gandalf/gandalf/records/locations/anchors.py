"""An anchor stores enough of a piece of code to tell whether a later change adds it, has it already or lacks it."""

from bisect import bisect_left
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from operator import not_
from typing import NamedTuple

from pydantic import Field

from gandalf.change.diff import FileStatus, Line, LineKind
from gandalf.change.priority.classifier import Review
from gandalf.records.locations.code_index import LONG_ROW, ChangeIndex, Occurrence, plain_row, plain_rows
from gandalf.records.locations.digests import CodeDigests
from gandalf.report.finding import Record

_MAX_ROWS = 20
_MAX_TWINS = 20
_MAX_CAUSES = 200
_NEAREST_CAUSES = 10


class AnchorKind(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    # The code was there before, and other lines of the change break it.
    AFFECTED = "affected"


class Presence(StrEnum):
    SHIPS = "ships"  # the head has it, and the base does not
    STANDS = "stands"  # both have it
    GONE = "gone"
    AS_BASE = "as base"  # the change does not show it, and so leaves it as the base has it

    @property
    def held(self) -> bool:
        return self in (Presence.SHIPS, Presence.STANDS)


class Located(NamedTuple):
    presence: Presence
    path: str
    place: Occurrence | None = None
    # Whether the base has as many copies as there were when the anchor was made.
    in_base: bool = False


class Anchor(Record):
    path: str
    side: AnchorKind = AnchorKind.ADDED
    code: tuple[str, ...] = ()
    # A shared state has these in place of the code.
    digests: CodeDigests | None = Field(None, exclude_if=not_)
    # How many copies the file had. `above` and `scope` are those of this copy, and `twins` those of the others.
    count: int = 1
    above: str = ""
    scope: str = ""
    twins: list[tuple[str, str]] = []
    # See `CodeRows.layout`.
    layout: list[tuple[str, str]] = []
    # For affected code, the changed lines that may be what breaks it.
    causes: list[str] = []
    # The line of the base at which the change was made.
    base_line: int = 0
    deletes_file: bool = False

    @classmethod
    def of(cls, index: ChangeIndex, path: str, line: int, end_line: int, evidence: str) -> "Anchor":
        file, head = index.change.files.get(path), index.head(path)
        code = _rows_of(evidence, head.between(line, end_line))
        if file and not (head.find(code) or index.base(path).find(code)):
            code = _rows_of(evidence, _rows_removed_at(index, path, line, code))
        places, before = head.find(code), index.base(path).find(code)
        anchor = cls(path=path, code=code, count=len(places))
        if file and len(places) < len(before):
            left = min(_removed(index, path, before), key=lambda each: abs(file.head_line(each.line) - line))
            gone = file.status is FileStatus.DELETED
            return anchor.copy_with(side=AnchorKind.REMOVED, scope=left.scope, deletes_file=gone)
        own = next((each for each in places if each.end_line >= line), Occurrence(line, end_line))
        added = bool(file) and len(places) > len(before)
        return anchor.copy_with(
            side=AnchorKind.ADDED if added else AnchorKind.AFFECTED,
            code=code if places else (),
            above=own.above,
            scope=own.scope,
            twins=sorted({(each.scope, each.above) for each in places[:_MAX_TWINS]} - {(own.scope, own.above)}),
            layout=list(head.layout(own).values()) if places else [],
            causes=[] if added else _causes(index, path, line),
            base_line=next((each.old for each, _ in _nearest(index, path, line, 1)), 0),
        )

    def locate(self, index: ChangeIndex) -> Located:
        change, path = index.change, index.new_name(self.path)
        if self.side is AnchorKind.REMOVED:
            return self._locate_removal(index, path)
        if index.lacks(path):
            return Located(Presence.GONE, path)
        places = index.head(path).find(self.code) if path in change.texts else []
        place, seen = self._choose(places), change.is_whole(path) and bool(self.code)
        if self.side is AnchorKind.AFFECTED and (place or not seen):
            ships = not index.lines.isdisjoint(self.causes)
            return Located(Presence.SHIPS if ships else Presence.AS_BASE, path, place)
        before = index.base(path).find(self.code) if path in change.files else places
        if place and (len(places) > len(before) or self._in_scope(places) > self._in_scope(before)):
            presence = Presence.SHIPS
        elif seen:
            presence = Presence.STANDS if place else Presence.GONE
        else:
            presence = Presence.GONE if len(places) < len(before) else Presence.AS_BASE
        return Located(presence, path, place, in_base=len(before) >= max(self.count, 1))

    def copies(self, index: ChangeIndex, known_lines: set[str]) -> Iterator[tuple[str, Occurrence]]:
        """Where the change adds this code to a file that did not hold it among `known_lines`."""
        for path in index.code_paths if self.side is AnchorKind.ADDED and self.code else ():
            gained = index.added(path)
            forms = [self.code, *(gained.between(each.line, each.end_line) for each in gained.find(self.code))]
            digests = ({index.line_digest(path, LineKind.ADDED, row) for row in rows} for rows in forms)
            if any(each & index.lines and not each <= known_lines for each in digests):
                yield from ((path, each) for each in index.head(path).find(self.code))

    def rearranged(self, index: ChangeIndex, located: Located) -> set[int]:
        """The lines that were at or near it when it was made, and are now on its other side or at another depth."""
        layout = index.head(located.path).layout(located.place) if located.place and self.layout else {}
        stood = {row for row, _ in self.layout}
        return {line for line, now in layout.items() if now[0] in stood and now not in self.layout}

    def _in_scope(self, places: list[Occurrence]) -> int:
        return sum(each.scope == self.scope for each in places)

    def _choose(self, places: list[Occurrence]) -> Occurrence | None:
        """Which copy is this one. If there are fewer than there were, perhaps none is."""
        own = next((each for each in places if (each.scope, each.above) == (self.scope, self.above)), None)
        others = [each for each in places if (each.scope, each.above) not in self.twins]
        likeliest = max(others, key=lambda each: (each.scope == self.scope, each.above == self.above), default=None)
        return own or likeliest or (places[0] if places and len(places) >= self.count else None)

    def _locate_removal(self, index: ChangeIndex, path: str) -> Located:
        if not (file := index.change.files.get(path)):
            return Located(Presence.AS_BASE, path)
        before, after = index.base(path).find(self.code), index.head(path).find(self.code)
        in_base = len(before) <= self.count
        can_narrow = self.scope and index.change.is_whole(path)
        if can_narrow and index.base(path).has_scope(self.scope) and index.head(path).has_scope(self.scope):
            before, after = ([each for each in side if each.scope == self.scope] for side in (before, after))
        if len(after) > len(before) or (file.status is FileStatus.DELETED and not self.deletes_file):
            return Located(Presence.GONE, path)
        if len(after) == len(before):
            return Located(Presence.AS_BASE, path)
        line = max(file.head_line(_removed(index, path, before)[0].line), 1)
        return Located(Presence.SHIPS, path, Occurrence(line, line), in_base)


def _removed(index: ChangeIndex, path: str, places: list[Occurrence]) -> list[Occurrence]:
    """The occurrences in the base from which the diff removes a line, or else all of them."""
    removed = {line.old for line in index.change.files[path].removed}
    return [each for each in places if not removed.isdisjoint(range(each.line, each.end_line + 1))] or places


def _rows_removed_at(index: ChangeIndex, path: str, line: int, quoted: tuple[str, ...]) -> tuple[str, ...]:
    """The base's whole rows, for a quote of removed code that starts within a row, as after `export`."""
    removed = sorted(index.change.files[path].removed, key=lambda each: abs(each.new - line)) if quoted else []
    first = next((each.old for each in removed if quoted[0] in plain_row(each.text)), None)
    return index.base(path).between(first, first + 2 * _MAX_ROWS)[: len(quoted)] if first else ()


def _rows_of(evidence: str, standing: tuple[str, ...]) -> tuple[str, ...]:
    """The file's whole rows, if the evidence is part of them. For removed or minified code, the evidence's."""
    quoted = plain_rows(evidence)
    is_part = quoted and "".join(quoted) in "".join(standing) and max(map(len, standing)) <= LONG_ROW
    return (standing if is_part else quoted)[:_MAX_ROWS]


def _nearest(index: ChangeIndex, path: str, line: int, most: int) -> list[tuple[Line, str]]:
    changed = index.changed(path) if path in index.change.files else []
    at = bisect_left(changed, line, key=lambda each: each[0].new)
    return sorted(changed[max(at - most, 0) : at + most], key=lambda each: abs(each[0].new - line))[:most]


def _causes(index: ChangeIndex, path: str, line: int) -> list[str]:
    """The nearest changed lines of its own file, or else those of the files that it names, or else any."""
    if nearest := _nearest(index, path, line, _NEAREST_CAUSES):
        return [key for _, key in nearest]
    text, classes = index.change.texts.get(path, ""), index.change.classes
    code = [each for each in classes if classes[each].review is Review.MODEL]
    named = [each for each in code if each.rpartition("/")[2].partition(".")[0] in text]
    return list(islice((key for each in named or code for _, key in index.changed(each)), _MAX_CAUSES))
