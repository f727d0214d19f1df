"""Sharing a change out among requests, so that editing one file leaves the other batches as they were."""

import hashlib
from collections.abc import Iterable

from gandalf.change.diff import FileDiff
from gandalf.review.requests.diff_chunks import DiffChunk

# In characters, about 25,000 tokens: few enough to be read with care, and for the findings to fit `max_tokens`.
BATCH_SIZE = 80_000

Batch = list[DiffChunk]


def make_batches(files: Iterable[FileDiff]) -> list[Batch]:
    """The largest come first, since they take longest."""
    pieces = [DiffChunk(file, file.hunks) for file in sorted(files, key=lambda file: file.path)]
    small = [piece for piece in pieces if piece.size <= BATCH_SIZE]
    parts = [[part] for piece in pieces if piece.size > BATCH_SIZE for part in piece.split(BATCH_SIZE)]
    return sorted(_group(small) + parts, key=_size, reverse=True)


def split_batch(batch: Batch) -> list[Batch]:
    """Smaller batches with the same content, or none if it cannot be made smaller."""
    if len(batch) > 1:
        return list(_cut(batch))
    parts = batch[0].halve()
    return [[part] for part in parts] if len(parts) > 1 else []


def _group(pieces: Batch) -> list[Batch]:
    if _size(pieces) <= BATCH_SIZE:
        return [pieces] if pieces else []
    return [batch for half in _cut(pieces) for batch in _group(half)]


def _cut(pieces: Batch) -> tuple[Batch, Batch]:
    """Near the middle, before the path with the lowest hash.

    Filling batches in turn would move every later boundary when one file grows. Here sizes decide only whether a
    run of files is cut, never where, and one more file seldom changes the lowest hash. Folders stay together.
    """
    margin = max(len(pieces) // 3, 1)
    at = min(range(margin, len(pieces) - margin + 1), key=lambda index: _rank(pieces[index].file.path))
    return pieces[:at], pieces[at:]


def _rank(path: str) -> bytes:
    return hashlib.sha256(path.encode(errors="replace")).digest()


def _size(batch: Batch) -> int:
    return sum(piece.size for piece in batch)
