"""One statement's tokens, with each pair of brackets folded into one token.

No parser is used: sqlglot's reads policies, DO blocks and much of ALTER TABLE as opaque, and refuses some valid SQL.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from gandalf.database.script import Dialect, TextSpan
from gandalf.database.sql.statements import ESCAPED_STRING, end_of_comment
from gandalf.translations import Message

# Deeper than anyone writes, and shallow enough to recurse over.
_MAX_DEPTH = 100
# A longer statement is data, whose tokens would take much memory. A quoted body does not count, since it is one token.
_MAX_STATEMENT = 200_000
_BODY = r"(?s)\A[^$]{0,2000}+(\$\w*+\$).*?\1"
_PUNCTUATION = r"""\s(){}\[\]&^:,.=<>%!|+;/\\*~?@#'"`\-"""
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}


class UnreadableError(Exception):
    """The SQL holds a template's placeholder, another dialect's syntax or a mistake."""


class TokenKind(Enum):
    WORD = auto()
    QUOTED_NAME = auto()
    STRING = auto()
    SYMBOL = auto()  # or a number
    GROUP = auto()
    UNCLOSED_GROUP = auto()


class SqlToken(NamedTuple):
    """`text` is without its quotes, and in lower case where it had none. A group's is its opening bracket.

    `bare` is the same, but empty for what stood in quotes. Compare that with a keyword or a symbol.
    """

    kind: TokenKind
    text: str
    bare: str
    start: int
    end: int
    inner: Sequence["SqlToken"] = ()

    @property
    def is_name(self) -> bool:
        return self.kind in (TokenKind.WORD, TokenKind.QUOTED_NAME)


Tokens = Sequence[SqlToken]


class SqlSyntaxError(NamedTuple):
    """`correction` is what should stand in the span, where only one thing can.

    One that is `deferred` is in a body that PostgreSQL is told not to check, so the migration itself may pass.
    """

    span: TextSpan
    problem: Message
    correction: str | None = None
    deferred: bool = False


def tokenize(span: TextSpan) -> Tokens:
    """Nothing for text that cannot be read. The closing semicolon is left out."""
    text = span.text
    if len(text) > _MAX_STATEMENT and len(re.sub(_BODY, "", text, count=1)) > _MAX_STATEMENT:
        span.leave_out(Message("statements of over {limit} kB", limit=_MAX_STATEMENT // 1000))
        return ()
    try:
        return _fold(_scan(span.at(span.start, span.end - text.endswith(";"))))
    except UnreadableError:
        span.leave_out()
        return ()


def inside_quotes(span: TextSpan, string: SqlToken) -> TextSpan:
    written = span.at(string.start, string.end).text
    if written[0] == "$":
        tag = written.index("$", 1) + 1
        return span.at(string.start + tag, string.end - tag)
    return span.at(string.start + written.index("'") + 1, string.end - 1)


def flatten(tokens: Tokens) -> Iterator[SqlToken]:
    for token in tokens:
        yield token
        if token.inner:
            yield from flatten(token.inner)


def split_at(tokens: Tokens, separator: str = ",") -> list[Tokens]:
    cuts = [index for index, token in enumerate(tokens) if token.bare == separator]
    return [tokens[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(tokens)], strict=True)]


def normalize(tokens: Tokens) -> str:
    """The same text for all SQL that differs only in case, spacing and comments."""
    return " ".join(map(_normalize, tokens))


def _normalize(token: SqlToken) -> str:
    if token.kind is TokenKind.GROUP:
        return f"({normalize(token.inner)})" if token.text == "(" else f"[{normalize(token.inner)}]"
    return f"'{token.text}'" if token.kind is TokenKind.STRING else token.text


def _scan(span: TextSpan) -> Iterator[SqlToken]:
    pattern, at = _token_pattern(span.script.dialect is Dialect.MYSQL), span.start
    while (match := pattern.match(span.script.text, at, span.end)) and (group := match.lastgroup):
        text, (start, at) = match[group], match.span(group)
        if group == "word":
            yield SqlToken(TokenKind.WORD, lowered := text.lower(), lowered, start, at)
        elif group == "symbol":
            yield SqlToken(TokenKind.SYMBOL, text, text, start, at)
        elif group == "comment" and (end := end_of_comment(span, start)):
            at = end
        elif group in ("comment", "unclosed"):
            raise UnreadableError
        else:
            kind = TokenKind.QUOTED_NAME if group == "name" else TokenKind.STRING
            yield SqlToken(kind, _unquote(match), "", start, at)


@cache
def _token_pattern(is_mysql: bool) -> re.Pattern[str]:
    """MySQL has `#` comments, and backslash escapes in every string. `{# … #}` is Jinja's comment."""
    line_comment, escaping = ("--|#", "[eEnNbBxX]?") if is_mysql else ("--", "[eE]")
    tag = r"\$(?:[^\W\d]\w*+)?\$"
    groups = {
        "comment": r"/\*",
        "escaped": escaping + ESCAPED_STRING,
        "string": rf"(?!{escaping}')(?:[nNbBxX]|[uU]&)?'(?:[^']++|'')*+'",
        "name": r"""(?:[uU]&)?"(?:[^"]++|"")*+"|`(?:[^`]++|``)*+`""",
        "dollar_quoted": rf"(?P<tag>{tag})(?P<body>.*?)(?P=tag)",
        "unclosed": rf"""[eE]?'|["`]|\{{#|{tag}""",
        "word": rf"[^0-9${_PUNCTUATION}][^{_PUNCTUATION}]*+",
        "symbol": r"0[xXbB]\w++|[0-9][0-9_]*+(?:\.[0-9]*+)?(?:[eE][+-]?[0-9]++)?|.",
    }
    token = "|".join(f"(?P<{name}>{pattern})" for name, pattern in groups.items())
    return re.compile(rf"(?:\s++|(?:{line_comment})[^\r\n]*+|\{{#.*?#\}})*+(?:{token})", re.DOTALL)


def _unquote(match: re.Match[str]) -> str:
    if match["tag"]:
        return match["body"]
    quoted = match["escaped"] or match["string"] or match["name"]
    quote = quoted[-1]
    text = quoted[quoted.index(quote) + 1 : -1]
    if match["escaped"]:
        return re.sub(r"(?s)[\\'](.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)
    return text.replace(quote * 2, quote)


def _fold(flat: Iterator[SqlToken]) -> Tokens:
    levels: list[list[SqlToken]] = [[]]
    for token in flat:
        if token.bare in (")", "]") and len(levels) > 1:
            inner = levels.pop()
            levels[-1][-1] = levels[-1][-1]._replace(kind=TokenKind.GROUP, end=token.end, inner=inner)
            continue
        levels[-1].append(token)
        if token.bare in ("(", "["):
            levels.append([])
            if len(levels) > _MAX_DEPTH:
                raise UnreadableError
    while len(levels) > 1:
        inner = levels.pop()
        levels[-1][-1] = levels[-1][-1]._replace(kind=TokenKind.UNCLOSED_GROUP, inner=inner)
    return levels[0]
