"""Showing an edit of a very long line as its own hunks. Whole, its two versions would not even share a request."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from zlib import crc32

from gandalf.change.diff import Hunk, Line, LineKind
from gandalf.change.regex import lazy_regex

# In characters. A shorter line is shown whole.
_LONG = 8_000
_PIECE = lazy_regex(r"[^,;>} ]{0,200}.", re.DOTALL)
# This bounds the time that the comparison takes.
_SEGMENTS = 1_500
_MIN_PIECES = 8
_CONTEXT_SEGMENTS = 1


def shorten_edits(hunk: Hunk) -> Hunk:
    """The same hunk if it has no such line."""
    if all(len(line.text) < _LONG for line in hunk):
        return hunk
    shown: Hunk = []
    for _, group in groupby(hunk, lambda line: line.kind is LineKind.CONTEXT):
        run = list(group)
        long = [line for line in run if len(line.text) >= _LONG]
        is_edit = [line.kind for line in long] == [LineKind.REMOVED, LineKind.ADDED]
        shorter = dict(zip(long, _shorten(*long), strict=True)) if is_edit else {}
        shown += [shorter.get(line, line) for line in run]
    return shown


def _shorten(old: Line, new: Line) -> tuple[Line, Line]:
    pieces = [_PIECE.findall(line.text) for line in (old, new)]
    size = max(max(map(len, pieces)) // _SEGMENTS, _MIN_PIECES)
    before, after = (list(_segments(each, size)) for each in pieces)
    if max(len(before), len(after)) > 2 * _SEGMENTS:
        return old, new
    if not (edits := list(SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT_SEGMENTS))):
        return old, new
    return (
        old._replace(text=_only(before, [(edit[0][1], edit[-1][2]) for edit in edits])),
        new._replace(text=_only(after, [(edit[0][3], edit[-1][4]) for edit in edits])),
    )


def _segments(pieces: list[str], size: int) -> Iterator[str]:
    """Of about `size` pieces. The text decides where each ends, so an edit moves no later end."""
    start = 0
    for end in range(1, len(pieces) + 1):
        if end == len(pieces) or not crc32("".join(pieces[max(end - 3, 0) : end]).encode(errors="replace")) % size:
            yield "".join(pieces[start:end])
            start = end


def _only(segments: list[str], spans: list[tuple[int, int]]) -> str:
    parts, done = [], 0
    for start, end in [*spans, (len(segments), len(segments))]:
        if skipped := sum(map(len, segments[done:start])):
            parts.append(f" [… {skipped} unchanged characters …] ")
        parts += segments[start:end]
        done = end
    return "".join(parts)
