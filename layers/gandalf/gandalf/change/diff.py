"""One file's change, line by line."""

import codecs
import io
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from gandalf.change.limits import MAX_FILE_GAPS

LINK_MODE = "120000"
SUBMODULE_MODE = "160000"
EXECUTABLE_MODE = "100755"
UTF16_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}

# Read as UTF-16, ASCII turns into Chinese, and a line that another tool appended would be hidden.
_ASCII_RUN = re.compile(rb"[\t\n\r -~]{32}")


class FileStatus(StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"
    RENAMED = "renamed"
    COPIED = "copied"


class LineKind(StrEnum):
    ADDED = "+"
    REMOVED = "-"
    CONTEXT = " "


# For the loops over every line, where looking up an enum's member would take half of the time.
_ADDED, _REMOVED = LineKind.ADDED, LineKind.REMOVED


class Line(NamedTuple):
    """On the side where a line does not stand, its number is that of the line that comes next there."""

    kind: LineKind
    old: int
    new: int
    text: str


Hunk = list[Line]


@dataclass
class FileDiff:
    """`path` is the file's name at the head, or the name that a deleted file had."""

    path: str
    old_path: str
    status: FileStatus = FileStatus.MODIFIED
    hunks: list[Hunk] = field(default_factory=list)
    old_mode: str = ""
    new_mode: str = ""
    binary: bool = False
    blobs: str = ""  # git's `old..new` ids, which are all that tells one binary change from another
    abridged: str = ""  # where `hunks` hold only a few of a huge file's lines, a digest of them all

    @classmethod
    def adding(cls, path: str, text: str) -> "FileDiff":
        rows = text.removesuffix("\n").split("\n")
        return cls(path, path, FileStatus.ADDED, [[Line(_ADDED, 1, at, row) for at, row in enumerate(rows, 1)]])

    @property
    def lines(self) -> Iterator[Line]:
        return chain.from_iterable(self.hunks)

    @property
    def base_side(self) -> list[Line]:
        return [line for line in self.lines if line.kind is not _ADDED]

    @property
    def head_side(self) -> list[Line]:
        return [line for line in self.lines if line.kind is not _REMOVED]

    @cached_property
    def added(self) -> list[Line]:
        return [line for line in self.lines if line.kind is _ADDED]

    @cached_property
    def removed(self) -> list[Line]:
        return [line for line in self.lines if line.kind is _REMOVED]

    @cached_property
    def added_numbers(self) -> frozenset[int]:
        return frozenset(line.new for line in self.added)

    @property
    def changed_text(self) -> str:
        return join_lines(self.added + self.removed)

    @property
    def gaps(self) -> int:
        """How many lines the diff passes over, above its hunks and between them."""
        shown = sum(map(len, self.hunks))
        return max(self.hunks[-1][-1].old, self.hunks[-1][-1].new, shown) - shown if shown else 0

    @property
    def is_command(self) -> bool:
        """Executable, with no ending to its name."""
        return self.new_mode == EXECUTABLE_MODE and "." not in self.path.rpartition("/")[2]

    @property
    def changes_extension(self) -> bool:
        return posixpath.splitext(self.old_path)[1] != posixpath.splitext(self.path)[1]

    @property
    def is_far(self) -> bool:
        """Whether its hunks lie too far down the file to pad the lines above them."""
        return self.gaps > MAX_FILE_GAPS

    def head_fragments(self) -> str:
        """The head's lines that the diff shows, at their own numbers, with blank lines between. Empty if `is_far`."""
        return self._lay_out((line.new, line.text) for line in self.head_side)

    def base_fragments(self) -> str:
        return self._lay_out((line.old, line.text) for line in self.base_side)

    def undo(self, head: str) -> str:
        """The whole file as it stood in the base."""
        rows, base, done = head.split("\n"), [], 0
        for line in self.lines:
            base += rows[done : line.new - 1]
            done = line.new - (line.kind is LineKind.REMOVED)
            if line.kind is not LineKind.ADDED:
                base.append(line.text)
        return "\n".join(base + rows[done:])

    def head_line(self, old: int) -> int:
        """Where a line of the base stands at the head, or the place that it left."""
        shift = 0
        for line in self.lines:
            if line.kind is not LineKind.ADDED and line.old == old:
                return line.new
            if line.old > old:
                break
            shift += (line.kind is LineKind.ADDED) - (line.kind is LineKind.REMOVED)
        return old + shift

    def _lay_out(self, numbered: Iterable[tuple[int, str]]) -> str:
        parts, previous = [], 0
        for number, text in () if self.is_far else numbered:
            parts.append("\n" * (number - previous - 1) + text + "\n")
            previous = number
        return "".join(parts)


def to_text(data: bytes) -> str:
    """Bytes as the audit reads them. Dropping NULs keeps a file that git calls binary readable and searchable."""
    text = from_utf16(data) or (data[2:] if data[:2] in UTF16_MARKS else data).decode("utf-8", "backslashreplace")
    return text.replace("\0", "").removeprefix("\ufeff").replace("\r\n", "\n")


def from_utf16(data: bytes) -> str | None:
    """The text, with its byte order mark, of bytes that have one and are UTF-16 throughout."""
    if data[:2] not in UTF16_MARKS or _ASCII_RUN.search(data):
        return None
    try:
        return data.decode(UTF16_MARKS[data[:2]])
    except UnicodeDecodeError:
        return None


def number_lines(rows: Iterable[tuple[LineKind, str]], old: int, new: int) -> Iterator[Line]:
    """`old` and `new` are the first one's numbers."""
    for kind, text in rows:
        yield tuple.__new__(Line, (kind, old, new, text))  # twice as fast as `Line(…)`
        old, new = old if kind is _ADDED else old + 1, new if kind is _REMOVED else new + 1


def join_lines(lines: Iterable[Line]) -> str:
    return "\n".join([line.text for line in lines])


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, and like git, only a line feed ends one."""
    return io.StringIO(text, newline="\n").readlines()


def common_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many rows two texts start with alike, and how many of the rest they end with."""

    def count(one: list[str], other: list[str]) -> int:
        pairs = enumerate(zip(one, other, strict=False))
        return next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))

    start = count(old, new)
    return start, count(old[start:][::-1], new[start:][::-1])


def unescape_latin1(text: str) -> str:
    """JSON may write any character as `\\u00XX`, which would hide it from a search."""
    return re.sub(r"\\u(00[0-9a-fA-F]{2})", lambda escape: chr(int(escape[1], 16)), text)


def indent_of(row: str) -> int:
    return len(row) - len(row.lstrip())


class Versions(NamedTuple):
    """A file's text before and after. Unless `whole`, only the lines that the diff shows, with the head's `numbers`."""

    base: str
    head: str
    whole: bool
    numbers: Sequence[int] = ()

    def head_line(self, row: int) -> int:
        return self.numbers[min(row, len(self.numbers)) - 1] if self.numbers else row


def versions_of(file: FileDiff, texts: Mapping[str, str]) -> Versions:
    is_new = file.status in (FileStatus.ADDED, FileStatus.COPIED)
    if file.path in texts and file.status is not FileStatus.DELETED and not file.abridged:
        return Versions("" if is_new else file.undo(texts[file.path]), texts[file.path], True)
    whole, head = file.status in (FileStatus.ADDED, FileStatus.DELETED), file.head_side
    return Versions("" if is_new else join_lines(file.base_side), join_lines(head), whole, [line.new for line in head])


def link_target(file: FileDiff) -> str:
    """Where a symbolic link leads after the change, from the root. Empty for any other file."""
    return resolve_link(file.path, file.added[0].text) if file.new_mode == LINK_MODE and file.added else ""


def resolve_link(link: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
