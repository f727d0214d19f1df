"""The text of a database file, its dialect of SQL, and spans of it."""

import re
from bisect import bisect_right
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from gandalf.change.diff import FileDiff
from gandalf.translations import Message

BUILT_AT_RUN_TIME = Message("statements that are built at run time")
_UNREADABLE = Message("statements that cannot be read")


class Dialect(StrEnum):
    POSTGRES = "PostgreSQL"
    MYSQL = "MySQL"
    SQLITE = "SQLite"
    OTHER = "other"
    UNKNOWN = "unknown"


# In characters. Even a large dump shows its dialect long before this.
_DIALECT_SAMPLE = 100_000
_DIALECT_BY_FOLDER = {
    Dialect.OTHER: r"clickhouse|mssql|sqlserver|oracle|snowflake|bigquery|duckdb|cassandra|tinybird",
    Dialect.MYSQL: r"mysql|mariadb",
    Dialect.SQLITE: r"sqlite",
    Dialect.POSTGRES: r"supabase|postgres",
}
_DIALECT_BY_TEXT = {
    Dialect.OTHER: r"mergetree\b|\bon cluster\b|\b(?:lowcardinality|nullable)\(|^go[ \t]*$|\[dbo\]"
    r"|\b(?:nvarchar|varchar2)\b",
    Dialect.SQLITE: r"\bautoincrement\b|^pragma |\bwithout rowid\b|\bdatetime\('now'",
    Dialect.MYSQL: r"\btable (?:if (?:not )?exists )?`|\bauto_increment\b|\bengine ?=|^delimiter ",
    Dialect.POSTGRES: r"\$\$|::[a-z\"]|\b(?:jsonb|timestamptz|bigserial|plpgsql|gen_random_uuid|row level security"
    r"|create policy|create extension|with time zone|as enum)\b|\bpublic\"?\.",
}


class Script:
    """A file's text on one side of the change. Unlike a source `File`, it has offsets and no syntax tree.

    Where a bare diff shows only part of the file, `hunks` holds the first and last line of each part.
    A changed file of the base has the diff that it is `changed_by`.
    """

    def __init__(
        self, path: str, text: str, hunks: list[tuple[int, int]] | None = None, changed_by: FileDiff | None = None
    ) -> None:
        self.path, self.text, self.hunks, self.changed_by = path, text, hunks, changed_by
        self.is_whole = hunks is None
        # Each kind of thing that was not read, with the offset of the first.
        self.left_out: dict[str, int] = {}

    @cached_property
    def dialect(self) -> Dialect:
        folder = self.path.lower().rpartition("/")[0]
        for dialect, pattern in _DIALECT_BY_FOLDER.items():
            if re.search(pattern, folder):
                return dialect
        code = re.sub(r"(?s)--[^\r\n]*|/\*(?!!).*?(?:\*/|\Z)", " ", self.text[:_DIALECT_SAMPLE].lower())
        found = (dialect for dialect, pattern in _DIALECT_BY_TEXT.items() if re.search(pattern, code, re.MULTILINE))
        return next(found, Dialect.UNKNOWN)

    def parts(self) -> list["TextSpan"]:
        """The whole text, or else each hunk."""
        if self.hunks is None:
            return [TextSpan(self, 0, len(self.text))]
        return [TextSpan(self, self.offset(first), self.offset(last + 1)) for first, last in self.hunks]

    def lines(self, first: int, last: int) -> "TextSpan":
        """Without the white space at their end."""
        start = self.offset(first)
        return TextSpan(self, start, start + len(self.text[start : self.offset(last + 1)].rstrip()))

    def offset(self, line: int) -> int:
        return self._line_starts[line - 1] if line <= len(self._line_starts) else len(self.text)

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]


class TextSpan(NamedTuple):
    """The characters of a script from `start` up to `end`."""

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

    def at(self, start: int, end: int) -> "TextSpan":
        return TextSpan(self.script, start, end)

    def leave_out(self, what: str = _UNREADABLE) -> None:
        """Note that this was not read, so that the report can say so."""
        self.script.left_out[what] = min(self.start, self.script.left_out.get(what, self.start))
