"""Splitting a diff into batches, one a request, so that editing one file leaves the other batches as they were."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gandalf.change.diff import FileDiff, Hunk, Line, LineKind
from gandalf.review.requests.long_lines import shorten_edits

_MARGIN = 8  # a line's number and sign
_HEADING = 150
# The parts of a long line overlap, so that no expression is seen only in halves.
_OVERLAP = 200
# Asking about less than this cannot be what makes an answer fit.
_MIN_TO_HALVE = 200
# In characters, about 25,000 tokens: few enough to be read with care, and for the findings to fit `max_tokens`.
BATCH_SIZE = 80_000


@dataclass(frozen=True, eq=False)
class DiffChunk:
    """A file's diff, or as much of it as one request takes."""

    file: FileDiff
    hunks: list[Hunk]

    @classmethod
    def of(cls, file: FileDiff) -> "DiffChunk":
        hunks = list(map(shorten_edits, file.hunks))
        shown = file if hunks == file.hunks else replace(file, hunks=hunks)
        return cls(shown, shown.hunks)

    @property
    def is_whole(self) -> bool:
        return self.hunks is self.file.hunks

    @cached_property
    def size(self) -> int:
        return _HEADING + len(self.file.path) + sum(map(_size, self.hunks))

    def shows(self, number: int) -> bool:
        return self.is_whole or self.hunks[0][0].new <= number <= self.hunks[-1][-1].new

    def split(self, limit: int) -> list["DiffChunk"]:
        """Between hunks where it can, else between lines, else within a line. A part with no change is left out."""
        parts: list[list[Hunk]] = []
        room = 0
        for hunk in (part for whole in self.hunks for part in _split_hunk(whole, limit)):
            if _size(hunk) > room:
                parts.append([])
                room = limit
            parts[-1].append(hunk)
            room -= _size(hunk)
        changed = (part for part in parts if any(line.kind is not LineKind.CONTEXT for each in part for line in each))
        return [DiffChunk(self.file, part) for part in changed] if len(parts) > 1 else [self]

    def halve(self) -> list["DiffChunk"]:
        size = sum(map(_size, self.hunks))
        return self.split(size * 3 // 5) if size >= _MIN_TO_HALVE else [self]


Batch = list[DiffChunk]


def make_batches(files: Iterable[FileDiff]) -> list[Batch]:
    """The largest come first, since they take longest."""
    chunks = [DiffChunk.of(file) for file in sorted(files, key=lambda file: file.path)]
    small = [chunk for chunk in chunks if chunk.size <= BATCH_SIZE]
    parts = [[part] for chunk in chunks if chunk.size > BATCH_SIZE for part in chunk.split(BATCH_SIZE)]
    return sorted(_group(small) + parts, key=_batch_size, reverse=True)


def split_batch(batch: Batch) -> list[Batch]:
    """Smaller batches with the same content, or none if it cannot be made smaller."""
    if len(batch) > 1:
        return list(_cut(batch))
    parts = batch[0].halve()
    return [[part] for part in parts] if parts != batch else []


def _group(chunks: Batch) -> list[Batch]:
    if _batch_size(chunks) <= BATCH_SIZE:
        return [chunks] if chunks else []
    return [batch for half in _cut(chunks) for batch in _group(half)]


def _cut(chunks: Batch) -> tuple[Batch, Batch]:
    """Near the middle, before the path with the lowest hash.

    Filling batches in turn would move every later boundary when one file grows. Here sizes decide only whether a
    run of files is cut, never where, and one more file seldom changes the lowest hash. Folders stay together.
    """
    margin = max(len(chunks) // 3, 1)
    hashes = [hashlib.sha256(chunk.file.path.encode(errors="replace")).digest() for chunk in chunks]
    at = min(range(margin, len(chunks) - margin + 1), key=hashes.__getitem__)
    return chunks[:at], chunks[at:]


def _batch_size(batch: Batch) -> int:
    return sum(chunk.size for chunk in batch)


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
