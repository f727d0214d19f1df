"""A database file's text, and places in it."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from gandalf.change.diff import FileDiff
from gandalf.database.dialect import Dialect, dialect_of
from gandalf.translations import Message

BUILT_AT_RUN_TIME = Message("statements that are built at run time")
_UNREADABLE = Message("statements that cannot be read")


@dataclass(frozen=True, eq=False)
class Script:
    """`shown` holds the first and last line of each hunk, where a bare diff shows only part of the file.

    A file of the base has the diff that it is `changed_by`.
    """

    path: str
    text: str
    shown: tuple[tuple[int, int], ...] | None = None
    changed_by: FileDiff | None = None
    # What its readers passed over, with the offset of the first of it.
    left_out: dict[str, int] = field(default_factory=dict)

    @property
    def whole(self) -> bool:
        return self.shown is None

    @cached_property
    def dialect(self) -> Dialect:
        return dialect_of(self.path, self.text)

    def parts(self) -> list["Place"]:
        """The stretches of text that are known."""
        if self.shown is None:
            return [Place(self, 0, len(self.text))]
        return [Place(self, self.offset(first), self.offset(last + 1)) for first, last in self.shown]

    def offset(self, line: int) -> int:
        return self._line_starts[line - 1] if line <= len(self._line_starts) else len(self.text)

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]


@dataclass(frozen=True, slots=True)
class Place:
    script: Script
    start: int
    end: int

    @property
    def path(self) -> str:
        return self.script.path

    @property
    def text(self) -> str:
        return self.script.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.script.line_at(self.start)

    @property
    def end_line(self) -> int:
        return self.script.line_at(max(self.start, self.end - 1))

    def leave_out(self, what: str = _UNREADABLE) -> None:
        self.script.left_out[what] = min(self.start, self.script.left_out.get(what, self.start))

    def at(self, start: int, end: int) -> "Place":
        return Place(self.script, start, end)


class SqlSyntaxError(NamedTuple):
    """A syntax error. `correction` is what should stand at its place, where only one thing can."""

    place: Place
    problem: Message
    correction: str | None = None
