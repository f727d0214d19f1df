"""Cutting SQL into statements.

sqlglot reads under a megabyte a second, and gives up on a whole file for one psql command or row of COPY data.
So the text is cut first, at the speed of a regular expression, and only the statements that matter are tokenized.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gandalf.database.dialect import Dialect
from gandalf.database.script import Place
from gandalf.translations import Message

_ESCAPED_STRING = r"'(?:[^'\\]++|\\.|'')*+'"
_PLAIN = r"""[^;'"`$/\\#-]++|"[^"]*+"|`[^`\n]*+`|/(?!\*)|-(?!-)|--(?!> statement-breakpoint)[^\r\n]*+"""
_RUN = re.compile(rf"(?:{_PLAIN}|#|(?<=\b[eE]){_ESCAPED_STRING}|'[^']*+')*+", re.DOTALL)
_MYSQL_RUN = re.compile(rf"(?:{_PLAIN}|\$|#[^\n]*+|{_ESCAPED_STRING})*+", re.DOTALL)
_GAP = re.compile(r"(?:[\s;\ufeff]++|--[^\r\n]*+|\\[^\n]*+)*+")
_MYSQL_GAP = re.compile(r"(?:[\s;\ufeff]++|(?:--|#)[^\n]*+)*+")
_DOLLAR_TAG = re.compile(r"(?<![\w$])\$(?:[^\W\d]\w*+)?\$")
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_PSQL_SEND = re.compile(r"\\(?:g|gx|gset|gexec)\b")
_VERB = re.compile(r"\w*")
_FROM_STDIN = re.compile(r"\bfrom\s+stdin\b", re.IGNORECASE)
# How goose, dbmate, sql-migrate and others mark the part of a file that undoes it.
_MARK = (
    r"(?<![^\r\n])(?:--|#) ?"
    r"(?:(?P<tool>\+goose {0}|\+migrate {0}|migrate:{0}|[^\r\n]*!{0}s)|{0} migration|{0}(?![^\r\n]))"
)
_UP, _DOWN = (re.compile(_MARK.format(word), re.IGNORECASE) for word in ("up", "down"))


@dataclass(frozen=True, slots=True)
class Statement:
    """`unclosed` is where a quote or a comment opens that runs to the end of the text."""

    place: Place
    verb: str
    ended: bool
    unclosed: int | None = None


def split(part: Place) -> Iterator[Statement]:
    return (statement for forward in _forward_parts(part) for statement in _split(forward))


def _forward_parts(part: Place) -> Iterator[Place]:
    """A plain "down" is a mere comment unless the file also has an "up", which a hunk may not show."""
    text, at = part.script.text, part.start
    is_paired = not part.script.whole or _UP.search(text, at, part.end)
    for down in _DOWN.finditer(text, at, part.end):
        if down.start() >= at and (down["tool"] or is_paired):
            yield part.at(at, down.start())
            at = up.start() if (up := _UP.search(text, down.end(), part.end)) else part.end
            if any(_split(undoing := part.at(down.start(), at))):
                undoing.leave_out(Message("the migration's down part"))
    yield part.at(at, part.end)


def _split(part: Place) -> Iterator[Statement]:
    at = part.start
    while (at := _skip_gap(part, at)) < part.end:
        statement = _read(part, at)
        yield statement
        at = statement.place.end
        if statement.verb == "copy" and _FROM_STDIN.search(statement.place.text):
            at = _after(part, "\n\\.", at) or part.end


def _skip_gap(part: Place, at: int) -> int:
    gap = _MYSQL_GAP if part.script.dialect is Dialect.MYSQL else _GAP
    while True:
        at = _match_end(gap, part, at)
        if not part.script.text.startswith("/*", at, part.end) or not (after := _after_comment(part, at)):
            return at
        at = after


def _read(part: Place, start: int) -> Statement:
    text, at = part.script.text, start
    run = _MYSQL_RUN if part.script.dialect is Dialect.MYSQL else _RUN
    verb = text[start : _match_end(_VERB, part, start)].lower()
    while (at := _match_end(run, part, at)) < part.end:
        if text[at] in ";-" or _PSQL_SEND.match(text, at):  # the run stops at a dash only for Drizzle's breakpoint
            return Statement(part.at(start, at + (text[at] == ";")), verb, ended=True)
        if not (after := _after_quoted(part, at)):
            return Statement(part.at(start, part.end), verb, ended=False, unclosed=at)
        at = after
    return Statement(part.at(start, start + len(text[start : part.end].rstrip())), verb, ended=False)


def _after_quoted(part: Place, at: int) -> int | None:
    text = part.script.text
    if text[at] == "/":
        return _after_comment(part, at)
    if tag := _DOLLAR_TAG.match(text, at, part.end):
        return _after(part, tag[0], tag.end())
    return None if text[at] in "'\"" else at + 1


def _after_comment(part: Place, at: int) -> int | None:
    """PostgreSQL's comments nest."""
    if part.script.dialect not in (Dialect.POSTGRES, Dialect.UNKNOWN):
        return _after(part, "*/", at + 2)
    depth = 0
    for edge in _COMMENT_EDGE.finditer(part.script.text, at, part.end):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return None


def _after(part: Place, closing: str, at: int) -> int | None:
    found = part.script.text.find(closing, at, part.end)
    return None if found < 0 else found + len(closing)


def _match_end(pattern: re.Pattern[str], part: Place, at: int) -> int:
    match = pattern.match(part.script.text, at, part.end)
    return match.end() if match else at
