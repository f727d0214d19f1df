"""Following a piece of code from one change to the next, through moved lines, comments and reformatting."""

import hashlib
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache, cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, Kind, Line, Status
from gandalf.change.priority import Review
from gandalf.report.finding import Record
from gandalf.report.fingerprint import known_rows

_COMMENT = re.compile(r"^\s*(?://|#|--|/\*|\*\s|\*/).*|\s(?://|(?:#|--)\s|/\*.*\*/\s*$).*")
_WORD = re.compile(r"\w\w")
_MAX_ROWS = 20
# Lines may be put between those of a piece of code, and it is still there.
_MAX_GAP = 10
# In a longer row, such as a minified file's, code is found wherever it stands.
_LONG_ROW = 400
_MAX_TWINS = 20
_MAX_CAUSES = 200
_NEAREST_CAUSES = 10


class Side(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    # The code was there before, and other lines of the change break it.
    AFFECTED = "affected"


class Presence(StrEnum):
    SHIPS = "ships"  # the head has it, and the base does not
    STANDS = "stands"  # both have it
    GONE = "gone"
    AS_BASE = "as base"  # the change does not show it, and so leaves it as the base has it


class Place(NamedTuple):
    line: int
    end_line: int
    # A digest of the row above, which tells it from the same code elsewhere in the file.
    above: str = ""


class Located(NamedTuple):
    presence: Presence
    path: str
    place: Place | None = None
    # Whether the base is seen to have it as often as the change that made it did.
    in_base: bool = False


class _Listing:
    """A text's rows of code, with their numbers."""

    def __init__(self, numbered: Iterable[tuple[int, str]]) -> None:
        rows = ((number, plain(row)) for number, row in numbered if row)
        self._rows = [(number, row) for number, row in rows if row]
        self._at: dict[str, list[int]] = defaultdict(list)
        for index, (_, row) in enumerate(self._rows):
            self._at[row].append(index)
        self.find = cache(self._find)

    def between(self, first: int, last: int) -> tuple[str, ...]:
        start, end = (bisect_left(self._rows, (number, "")) for number in (first, last + 1))
        return tuple(row for _, row in self._rows[start:end])

    def _find(self, code: tuple[str, ...]) -> list[Place]:
        spans = (list(self._row_by_row(code)) or list(self._rewrapped("".join(code)))) if code else []
        above = (digest(self._rows[first - 1][1]) if first else "" for first, _ in spans)
        return [Place(self._rows[a][0], self._rows[z][0], row) for (a, z), row in zip(spans, above, strict=True)]

    def _row_by_row(self, code: tuple[str, ...]) -> Iterator[tuple[int, int]]:
        for first in self._at.get(code[0], ()):
            last = first
            for row in code[1:]:
                following = [each for _, each in self._rows[last + 1 : last + 1 + _MAX_GAP]]
                if row not in following:
                    break
                last += 1 + following.index(row)
            else:
                yield first, last

    def _rewrapped(self, code: str) -> Iterator[tuple[int, int]]:
        flat, ends = self._flat
        start = flat.find(code)
        while start >= 0:
            first, last = bisect_left(ends, start + 1), bisect_left(ends, start + len(code))
            whole_rows = ends[first] - len(self._rows[first][1]) == start and ends[last] == start + len(code)
            if whole_rows or len(self._rows[first][1]) > _LONG_ROW:
                yield first, last
            start = flat.find(code, ends[first])

    @cached_property
    def _flat(self) -> tuple[str, list[int]]:
        return "".join(row for _, row in self._rows), list(accumulate(len(row) for _, row in self._rows))


class ChangeIndex:
    """A change, read once for all the anchors that are looked for in it."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.head = cache(lambda path: _Listing(known_rows(change, path)))
        self.base = cache(lambda path: _Listing(_base_rows(change, path)))
        self.changed = cache(lambda path: list(_changed_lines(change.files[path])))

    @cached_property
    def lines(self) -> set[str]:
        """A digest of each changed line of code."""
        classes = self.change.classes
        return {mark for path in classes if classes[path].review is Review.MODEL for _, mark in self.changed(path)}

    def new_name(self, path: str) -> str:
        return path if path in self.change.files else self._renamed.get(path, path)

    def lacks(self, path: str) -> bool:
        return self.change.bundle.paths is not None and path not in self._paths

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return {file.old_path: path for path, file in self.change.files.items() if file.status is Status.RENAMED}

    @cached_property
    def _paths(self) -> set[str]:
        return set(self.change.bundle.paths or ())


class Anchor(Record):
    path: str
    side: Side = Side.ADDED
    code: tuple[str, ...] = ()
    # How often the code stood in the file, the row above this one, and those above the others.
    count: int = 1
    above: str = ""
    twins: list[str] = []
    # For affected code, the changed lines that may be what breaks it.
    causes: list[str] = []
    # Where it was made, as a line of the base.
    base_line: int = 0
    deletes_file: bool = False

    @classmethod
    def of(cls, index: ChangeIndex, path: str, line: int, end_line: int, evidence: str) -> "Anchor":
        file, head = index.change.files.get(path), index.head(path)
        code = _rows_of(evidence, head.between(line, end_line))
        places, before = head.find(code), index.base(path).find(code)
        if file and len(places) < len(before):
            gone = file.status is Status.DELETED
            return cls(path=path, side=Side.REMOVED, code=code, count=len(places), deletes_file=gone)
        own = next((each for each in places[:_MAX_TWINS] if each.line >= line), Place(line, end_line))
        added = bool(file) and len(places) > len(before)
        return cls(
            path=path,
            side=Side.ADDED if added else Side.AFFECTED,
            code=code if places else (),
            count=len(places),
            above=own.above,
            twins=sorted({each.above for each in places[:_MAX_TWINS]} - {own.above}),
            causes=[] if added else _causes(index, path, line),
            base_line=next((each.old for each, _ in _nearest(index, path, line, 1)), 0),
        )

    def locate(self, index: ChangeIndex) -> Located:
        change, path = index.change, index.new_name(self.path)
        if self.side is Side.REMOVED:
            return self._locate_removal(index, path)
        if index.lacks(path):
            return Located(Presence.GONE, path)
        places = index.head(path).find(self.code) if path in change.texts else []
        place, seen = self._choose(places), change.is_whole(path) and bool(self.code)
        if self.side is Side.AFFECTED and (place or not seen):
            ships = not index.lines.isdisjoint(self.causes)
            return Located(Presence.SHIPS if ships else Presence.AS_BASE, path, place)
        before = len(index.base(path).find(self.code)) if path in change.files else len(places)
        if place and len(places) > before:
            presence = Presence.SHIPS
        elif seen:
            presence = Presence.STANDS if place else Presence.GONE
        else:
            presence = Presence.GONE if len(places) < before else Presence.AS_BASE
        return Located(presence, path, place, in_base=before >= max(self.count, 1))

    def locate_moved(self, index: ChangeIndex, known_lines: set[str]) -> Located | None:
        """Added code in another file, which did not hold it among `known_lines`."""
        for path in index.change.files if self.side is Side.ADDED and self.code else ():
            marks = {line_digest(path, Kind.ADDED, row) for row in self.code}
            if marks & index.lines and not marks <= known_lines and (places := index.head(path).find(self.code)):
                return Located(Presence.SHIPS, path, places[0])
        return None

    def _choose(self, places: list[Place]) -> Place | None:
        """Where fewer stand than did, those that are left may be its twins."""
        own = next((each for each in places[:_MAX_TWINS] if each.above == self.above), None)
        others = (each for each in places if each.above not in self.twins)
        return own or next(others, places[0] if places and len(places) >= self.count else None)

    def _locate_removal(self, index: ChangeIndex, path: str) -> Located:
        if not (file := index.change.files.get(path)):
            return Located(Presence.AS_BASE, path)
        before, after = index.base(path).find(self.code), index.head(path).find(self.code)
        if len(after) > len(before) or (file.status is Status.DELETED and not self.deletes_file):
            return Located(Presence.GONE, path)
        if len(after) == len(before):
            return Located(Presence.AS_BASE, path)
        removed = {line.old for line in file.removed}
        left = next((each for each in before if not removed.isdisjoint(range(each.line, each.end_line + 1))), before[0])
        line = max(file.head_line(left.line), 1)
        return Located(Presence.SHIPS, path, Place(line, line), in_base=len(before) <= self.count)


def plain(row: str) -> str:
    """A row without what a formatter or a comment changes."""
    return "".join(_COMMENT.sub("", row).split()).replace("'", '"').rstrip(";,")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def line_digest(path: str, kind: Kind, row: str) -> str:
    return digest(f"{path}\0{kind}{plain(row)}")


def _base_rows(change: Change, path: str) -> Iterable[tuple[int, str]]:
    if (file := change.files.get(path)) and not change.is_whole(path):
        return ((line.old, line.text) for line in file.lines if line.kind is not Kind.ADDED)
    return enumerate(change.base_text(path).split("\n"), 1)


def _rows_of(evidence: str, standing: tuple[str, ...]) -> tuple[str, ...]:
    """The file's own rows where the evidence is a part of them. Removed code and a minified row are as quoted."""
    quoted = tuple(filter(None, map(plain, evidence.split("\n"))))
    is_part = quoted and "".join(quoted) in "".join(standing) and max(map(len, standing)) <= _LONG_ROW
    return (standing if is_part else quoted)[:_MAX_ROWS]


def _changed_lines(file: FileDiff) -> Iterator[tuple[Line, str]]:
    if not file.hunks:  # a move or a new mode is its own line
        yield Line(Kind.ADDED, 1, 1, ""), digest(f"{file.path}\0{file.old_path}\0{file.new_mode}")
    for line in file.lines:
        if line.kind is not Kind.CONTEXT and _WORD.search(plain(line.text)):
            yield line, line_digest(file.path, line.kind, line.text)


def _nearest(index: ChangeIndex, path: str, line: int, most: int) -> list[tuple[Line, str]]:
    changed = index.changed(path) if path in index.change.files else []
    at = bisect_left(changed, line, key=lambda each: each[0].new)
    return sorted(changed[max(at - most, 0) : at + most], key=lambda each: abs(each[0].new - line))[:most]


def _causes(index: ChangeIndex, path: str, line: int) -> list[str]:
    """The nearest changed lines of its own file, or else those of the files that it names, or else any."""
    if nearest := _nearest(index, path, line, _NEAREST_CAUSES):
        return [mark for _, mark in nearest]
    text, classes = index.change.texts.get(path, ""), index.change.classes
    code = [each for each in classes if classes[each].review is Review.MODEL]
    named = [each for each in code if each.rpartition("/")[2].partition(".")[0] in text]
    marks: Iterable[str] = (mark for each in named or code for _, mark in index.changed(each))
    return list(islice(marks, _MAX_CAUSES))
