"""Exact corrections: from changes to nodes to an edit that finds its one place in the file."""

from collections.abc import Sequence
from typing import NamedTuple

from gandalf.change.secrets import MARKER
from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.report.finding import Edit

_MAX_CONTEXT_LINES = 30


class Patch(NamedTuple):
    start: int
    end: int
    text: str
    # Only where it is not to the file that the violation is in.
    path: str = ""


def swap(node: Node, text: str) -> Patch:
    return Patch(node.start, node.end, text)


def insert(offset: int, text: str) -> Patch:
    return Patch(offset, offset, text)


def drop(file: File, node: Node) -> Patch:
    """With the space before it and the comma after it."""
    start = node.start
    while file.data[start - 1 : start].isspace():
        start -= 1
    return Patch(start, node.end + (file.data[node.end : node.end + 1] == b","), "")


def to_edits(file: File, patches: Sequence[Patch]) -> list[Edit]:
    """Nothing where the text was redacted, since the real file holds something else there."""
    if not patches:
        return []
    ordered = sorted(patches)
    start, end = _unique_span(file.data, ordered[0].start, ordered[-1].end)
    search, parts, done = file.data[start:end], [], start
    for patch in ordered:
        parts += [file.data[done : patch.start], patch.text.encode(errors="replace")]
        done = patch.end
    edit = Edit(path=file.path, search=search.decode(), replace=b"".join([*parts, file.data[done:end]]).decode())
    return [edit] if _stands_once(file.data, search) and not MARKER.search(edit.search) else []


def _unique_span(data: bytes, start: int, end: int) -> tuple[int, int]:
    """Whole lines, and as few of them as will do."""
    start, end = data.rfind(b"\n", 0, start) + 1, _line_end(data, end)
    for _ in range(_MAX_CONTEXT_LINES):
        if _stands_once(data, data[start:end]):
            break
        start, end = data.rfind(b"\n", 0, max(start - 1, 0)) + 1, _line_end(data, end + 1)
    return start, end


def _line_end(data: bytes, offset: int) -> int:
    return found if (found := data.find(b"\n", offset)) >= 0 else len(data)


def _stands_once(data: bytes, part: bytes) -> bool:
    return data.find(part, data.find(part) + 1) < 0
