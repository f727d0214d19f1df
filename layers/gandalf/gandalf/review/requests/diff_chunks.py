"""A file's diff, or as much of it as one request takes. Every character lands in some piece."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gandalf.change.diff import FileDiff, Hunk, Line

_MARGIN = 8  # a line's number and sign
_HEADING = 150
# Stretches of a long line overlap, so that no expression is seen only in halves.
_OVERLAP = 200
# Asking about less than this cannot be what makes an answer fit.
_MIN_TO_HALVE = 200


@dataclass(frozen=True, eq=False)
class DiffChunk:
    file: FileDiff
    hunks: list[Hunk]

    @property
    def is_whole(self) -> bool:
        return self.hunks is self.file.hunks

    @cached_property
    def size(self) -> int:
        return _HEADING + len(self.file.path) + sum(map(_size, self.hunks))

    def shows(self, number: int) -> bool:
        return self.is_whole or self.hunks[0][0].new <= number <= self.hunks[-1][-1].new

    def split(self, limit: int) -> list["DiffChunk"]:
        """Between hunks where it can, else between lines, else within a line."""
        parts: list[list[Hunk]] = []
        room = 0
        for hunk in (part for whole in self.hunks for part in _split_hunk(whole, limit)):
            if _size(hunk) > room:
                parts.append([])
                room = limit
            parts[-1].append(hunk)
            room -= _size(hunk)
        return [DiffChunk(self.file, part) for part in parts] if len(parts) > 1 else [self]

    def halve(self) -> list["DiffChunk"]:
        size = sum(map(_size, self.hunks))
        return self.split(size * 3 // 5) if size >= _MIN_TO_HALVE else [self]

    def rows(self) -> Iterator[str]:
        for index, hunk in enumerate(self.hunks):
            if index or hunk[0].new > 1:
                yield "@@"
            yield from (f"{max(line.new, 1)}{line.kind} {line.text}" for line in hunk)


def _size(hunk: Hunk) -> int:
    return sum(len(line.text) + _MARGIN for line in hunk)


def _split_hunk(hunk: Hunk, limit: int) -> Iterator[Hunk]:
    part: Hunk = []
    room = limit
    for line in (stretch for whole in hunk for stretch in _split_line(whole, limit - _MARGIN)):
        if len(line.text) + _MARGIN > room:
            yield part
            part, room = [], limit
        part.append(line)
        room -= len(line.text) + _MARGIN
    if part:
        yield part


def _split_line(line: Line, width: int) -> list[Line]:
    if len(line.text) <= width:
        return [line]
    overlap = min(_OVERLAP, width // 8)
    starts = range(0, len(line.text) - overlap, width - overlap)
    return [line._replace(text=line.text[start : start + width]) for start in starts]
