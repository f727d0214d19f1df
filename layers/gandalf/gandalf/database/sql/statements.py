"""Cutting SQL into statements, which is much faster than tokenizing it. Only those that matter are then tokenized."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.database.operations import Protection
from gandalf.database.script import Dialect, TextSpan
from gandalf.translations import Message

ESCAPED_STRING = r"'(?:[^'\\]++|\\.|'')*+'"
_PLAIN = r"""[^;'"`$/\\#-]++|"[^"]*+"|`[^`\n]*+`|/(?!\*)|-(?!-)|--(?!> statement-breakpoint)[^\r\n]*+"""
# As much of a statement as a pattern can step over. It stops at the statement's end, a block comment or a dollar quote.
_INSIDE = rf"(?s)(?:{_PLAIN}|#|(?<=\b[eE]){ESCAPED_STRING}|'[^']*+')*+"
_MYSQL_INSIDE = rf"(?s)(?:{_PLAIN}|\$|#[^\n]*+|{ESCAPED_STRING})*+"
# White space, line comments and psql's commands.
_BETWEEN = r"(?:[\s;\ufeff]++|--[^\r\n]*+|\\[^\n]*+)*+"
_MYSQL_BETWEEN = r"(?:[\s;\ufeff]++|(?:--|#)[^\n]*+)*+"
_DOLLAR_TAG = re.compile(r"(?<![\w$])\$(?:[^\W\d]\w*+)?\$")
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_PSQL_SEND = re.compile(r"\\(?:g|gx|gset|gexec)\b")
# How goose, dbmate, sql-migrate and others mark a file's "up" and "down" parts.
_MARKER = (
    r"(?i)(?<![^\r\n])(?:--|#) ?"
    r"(?:(?P<tool>\+goose {0}|\+migrate {0}|migrate:{0}|[^\r\n]*!{0}s)|{0} migration|{0}(?![^\r\n]))"
)
_MAY_HOLD_STATEMENTS = lazy_regex(
    r"create\s++(?:or\s++replace\s++|temp(?:orary)?\s++|definer\s*+=\s*+\S++\s++)?(rule|trigger|function|procedure)\b",
    re.IGNORECASE,
)
_ENDS_BLOCK = lazy_regex(r"end\b(?!\s++(?:if|loop|while|case|repeat)\b)", re.IGNORECASE)


class Statement(NamedTuple):
    """`verb` is its first word. `unclosed` is where a quote or a comment opens that runs to the end of the text."""

    span: TextSpan
    verb: str
    ended: bool
    unclosed: int | None = None


def statements_in(*parts: TextSpan, has_down_part: bool = True) -> Iterator[Statement]:
    """All but those of a migration's down part, if its tool knows of such parts."""
    run = (up for part in parts for up in _up_parts(part)) if has_down_part else parts
    return (statement for part in run for statement in _with_bodies(split(part)))


def split(part: TextSpan) -> Iterator[Statement]:
    """At every semicolon that is not in a quote or a comment."""
    at = part.start
    while (at := _next_start(part, at)) < part.end:
        statement = _read(part, at)
        yield statement
        at = statement.span.end
        if statement.verb == "copy" and re.search(r"(?i)\bfrom\s+stdin\b", statement.span.text):  # rows of data follow
            at = _after(part, "\n\\.", at) or part.end


def without_comments(text: str) -> str:
    return re.sub(r"('[^'\n]*+')|--[^\r\n]*|/\*.*?(?:\*/|\Z)", r"\1 ", text, flags=re.DOTALL)


def words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", without_comments(text).lower()))


def protections_in(text: str) -> frozenset[Protection]:
    spaced = " ".join(without_comments(text).lower().split())
    return frozenset(each for each in Protection if each in spaced)


def end_of_comment(part: TextSpan, at: int) -> int | None:
    """Nothing if the block comment that opens there is never closed. PostgreSQL's comments nest."""
    if part.script.dialect not in (Dialect.POSTGRES, Dialect.UNKNOWN):
        return _after(part, "*/", at + 2)
    depth = 0
    for edge in _COMMENT_EDGE.finditer(part.script.text, at, part.end):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return None


def _up_parts(part: TextSpan) -> Iterator[TextSpan]:
    """A plain "down" is a mere comment unless the file also has an "up", which a hunk may not show."""
    text, at = part.script.text, part.start
    ups, downs = (re.compile(_MARKER.format(word)) for word in ("up", "down"))
    markers = list(downs.finditer(text, at, part.end))
    is_paired = markers and (not part.script.is_whole or ups.search(text, at, part.end))
    for down in markers:
        if down.start() >= at and (down["tool"] or is_paired):
            yield part.at(at, down.start())
            at = up.start() if (up := ups.search(text, down.end(), part.end)) else part.end
            if any(split(down_part := part.at(down.start(), at))):
                down_part.leave_out(Message("the migration's down part"))
    yield part.at(at, part.end)


def _with_bodies(pieces: Iterator[Statement]) -> Iterator[Statement]:
    """A rule's actions, and a routine's `begin … end` that is not quoted, are part of the statement that makes it."""
    for first in pieces:
        span, held = first.span, [first]
        kind = _MAY_HOLD_STATEMENTS.match(span.script.text, span.start, span.end)
        is_rule = kind is not None and kind[1].lower() == "rule"
        depth = kind and (_open_brackets(first) if is_rule else _opens_block(first))
        while depth and (piece := next(pieces, None)):
            held.append(piece)
            depth += _open_brackets(piece) if is_rule else -bool(_ENDS_BLOCK.match(piece.span.text))
        if depth or len(held) == 1:
            yield from held
        else:
            yield held[-1]._replace(span=span.at(span.start, held[-1].span.end), verb=first.verb)


def _open_brackets(piece: Statement) -> int:
    code = _without_quotes(piece.span.text)
    return code.count("(") - code.count(")")


def _opens_block(piece: Statement) -> bool:
    heading = _without_quotes(re.split(r"\$(?!\d)", piece.span.text, maxsplit=1)[0])
    return bool(re.search(r"(?i)\bbegin\b(?!\s++atomic\s++end\b)", heading))


def _without_quotes(text: str) -> str:
    return re.sub(r"""'[^']*+'|"[^"]*+\"""", " ", without_comments(text))


def _next_start(part: TextSpan, at: int) -> int:
    while True:
        at = _skip(_MYSQL_BETWEEN if part.script.dialect is Dialect.MYSQL else _BETWEEN, part, at)
        if not part.script.text.startswith("/*", at, part.end) or not (after := end_of_comment(part, at)):
            return at
        at = after


def _read(part: TextSpan, start: int) -> Statement:
    text, at = part.script.text, start
    inside = _MYSQL_INSIDE if part.script.dialect is Dialect.MYSQL else _INSIDE
    verb = text[start : _skip(r"\w*", part, start)].lower()
    while (at := _skip(inside, part, at)) < part.end:
        if text[at] in ";-" or _PSQL_SEND.match(text, at):  # the pattern stops at a dash only for Drizzle's breakpoint
            return Statement(part.at(start, at + (text[at] == ";")), verb, ended=True)
        if not (after := _end_of_quoted(part, at)):
            return Statement(part.at(start, part.end), verb, ended=False, unclosed=at)
        at = after
    return Statement(part.at(start, start + len(text[start : part.end].rstrip())), verb, ended=False)


def _end_of_quoted(part: TextSpan, at: int) -> int | None:
    text = part.script.text
    if text[at] == "/":
        return end_of_comment(part, at)
    if tag := _DOLLAR_TAG.match(text, at, part.end):
        return _after(part, tag[0], tag.end())
    return None if text[at] in "'\"" else at + 1


def _after(part: TextSpan, closing: str, at: int) -> int | None:
    found = part.script.text.find(closing, at, part.end)
    return None if found < 0 else found + len(closing)


def _skip(pattern: str, part: TextSpan, at: int) -> int:
    match = re.compile(pattern).match(part.script.text, at, part.end)
    return match.end() if match else at
