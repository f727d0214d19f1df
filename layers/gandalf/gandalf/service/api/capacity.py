"""What fits the functions' memory. Lambda kills one that outgrows it without a word, so that is refused beforehand.

The weights are above what `benchmarks/service_memory.py` measures, for real ranges of commits and for the densest code.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, pairwise

from gandalf.change.limits import MAX_DIFF_LINES, MEGABYTE
from gandalf.errors import TooLargeError
from gandalf.translations import Message

# Lambda gives CPU in proportion to memory, so this also keeps the redaction of a body within a request's 29 seconds.
_MEMORY_PER_BODY_BYTE = 25
_AT_REST = 190 * MEGABYTE
_PER_BYTE, _PER_DIFF_LINE = 4, 300
# Syntax trees follow the punctuation of code, and not its length. An unchanged file keeps its own only for a while,
# or if the change breaks it.
_MARKS, _PER_CHANGED_MARK, _PER_UNCHANGED_MARK = "([{<,;:=.+-*", 700, 300
_PARSED = re.compile(r"\.(?:[cm]?[jt]sx?|vue|svelte|py|sql|prisma)\W*$", re.IGNORECASE)
_NEW_PATH = re.compile(r"^\+\+\+ (?:b/)?([^\t\r\n]*)", re.MULTILINE)


def largest_body(memory_mb: int) -> int:
    return memory_mb * MEGABYTE // _MEMORY_PER_BODY_BYTE


def check_body(size: int, memory_mb: int) -> None:
    if size > (limit := largest_body(memory_mb)):
        raise TooLargeError(
            Message(
                "the body is over the {limit} MB that a stack with {memory} MB takes: raise its MemorySize parameter, "
                "or send less at a time",
                limit=limit // MEGABYTE,
                memory=memory_mb,
            )
        )


def check_change(diff: str, files: Mapping[str, str], memory_mb: int) -> None:
    if (needed := memory_for(diff, files)) > memory_mb:
        raise TooLargeError(
            Message(
                "auditing this change may take {needed} MB, and the stack has {memory}: raise its MemorySize "
                "parameter, or deploy in smaller steps",
                needed=needed,
                memory=memory_mb,
            )
        )


def memory_for(diff: str, files: Mapping[str, str]) -> int:
    """The megabytes that an audit may take."""
    in_files = {path: _count_marks(text) for path, text in files.items() if _PARSED.search(path)}
    changed = sum(max(marks, in_files.pop(path, 0)) for path, marks in _marks_by_path(diff))
    texts = _PER_BYTE * (len(diff) + sum(map(len, files.values())))
    lines = _PER_DIFF_LINE * min(diff.count("\n"), MAX_DIFF_LINES)
    trees = _PER_CHANGED_MARK * changed + _PER_UNCHANGED_MARK * sum(in_files.values())
    return (_AT_REST + texts + lines + trees) // MEGABYTE


def _marks_by_path(diff: str) -> Iterator[tuple[str, int]]:
    """Less the signs that start the diff's own lines."""
    for header, following in pairwise(chain(_NEW_PATH.finditer(diff), [None])):
        if header and _PARSED.search(header[1]):
            rows = diff[header.end() : following.start() if following else None]
            yield header[1], _count_marks(rows) - rows.count("\n+") - rows.count("\n-")


def _count_marks(text: str) -> int:
    return sum(map(text.count, _MARKS))
