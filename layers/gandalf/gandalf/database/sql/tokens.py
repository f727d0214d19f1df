"""One statement's tokens, with each pair of brackets folded into one.

Only sqlglot's tokenizer is used. Its parser reads policies, row level security, DO blocks and
many forms of ALTER TABLE as opaque commands, and refuses some SQL that PostgreSQL accepts.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from gandalf.database.dialect import Dialect
from gandalf.database.script import Place
from gandalf.translations import Message

if TYPE_CHECKING:
    from sqlglot.tokens import Tokenizer

# Deeper than anyone writes, and shallow enough to recurse over.
_MAX_DEPTH = 100
# Tokens take 700 bytes a character. A longer statement is data, unless it opens a quoted body, which is one token.
_MAX_STATEMENT = 200_000
_BODY = re.compile(r"\A[^$]{0,2000}+(\$\w*+\$).*?\1", re.DOTALL)


class TokenKind(Enum):
    WORD = auto()
    QUOTED = auto()
    STRING = auto()
    SYMBOL = auto()
    GROUP = auto()
    UNCLOSED_GROUP = auto()


_KINDS = {"VAR": TokenKind.WORD, "IDENTIFIER": TokenKind.QUOTED}


class SqlToken(NamedTuple):
    """`text` is without its quotes, and in lower case where it had none. A group's is its opening bracket."""

    kind: TokenKind
    text: str
    start: int
    end: int
    inner: Sequence["SqlToken"] = ()

    @property
    def bare(self) -> str:
        """What to compare with a keyword or a symbol, which nothing in quotes can be."""
        return "" if self.kind in (TokenKind.QUOTED, TokenKind.STRING) else self.text

    @property
    def is_name(self) -> bool:
        return self.kind in (TokenKind.WORD, TokenKind.QUOTED)


Tokens = Sequence[SqlToken]


def tokenize(place: Place) -> Tokens:
    """Nothing for text that cannot be read. The closing semicolon is left out."""
    from sqlglot.errors import TokenError

    if place.end - place.start > _MAX_STATEMENT and len(_BODY.sub("", place.text, count=1)) > _MAX_STATEMENT:
        place.leave_out(Message("statements of over {limit} kB", limit=_MAX_STATEMENT // 1000))
        return ()
    try:
        found = _tokenizer(place.script.dialect is Dialect.MYSQL).tokenize(place.text.removesuffix(";"))
    except TokenError:
        place.leave_out()
        return ()
    flat = []
    for each in found:
        name = each.token_type.name
        kind = TokenKind.STRING if name.endswith("STRING") else _KINDS.get(name, TokenKind.SYMBOL)
        text = each.text.lower() if kind is TokenKind.WORD else each.text
        flat.append(SqlToken(kind, text, place.start + each.start, place.start + each.end + 1))
    tokens = _fold(flat)
    if flat and not tokens:
        place.leave_out()
    return tokens


def flatten(tokens: Tokens) -> Iterator[SqlToken]:
    for token in tokens:
        yield token
        if token.inner:
            yield from flatten(token.inner)


def split_at(tokens: Tokens, separator: str = ",") -> list[Tokens]:
    parts: list[list[SqlToken]] = [[]]
    for token in tokens:
        if token.bare == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return list(parts)


def spell(tokens: Tokens) -> str:
    """One spelling for all that differ only in case, spacing and comments."""
    return " ".join(map(_spell, tokens))


def _spell(token: SqlToken) -> str:
    if token.kind is TokenKind.GROUP:
        return f"({spell(token.inner)})" if token.text == "(" else f"[{spell(token.inner)}]"
    return f"'{token.text}'" if token.kind is TokenKind.STRING else token.text


def _fold(flat: list[SqlToken]) -> Tokens:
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
            return ()
    while len(levels) > 1:
        inner = levels.pop()
        levels[-1][-1] = levels[-1][-1]._replace(kind=TokenKind.UNCLOSED_GROUP, inner=inner)
    return levels[0]


@cache
def _tokenizer(is_mysql: bool) -> "Tokenizer":
    from sqlglot.dialects.postgres import Postgres

    class Words(Postgres.Tokenizer):
        """With no keywords, none swallows the rest of its statement or the word after it."""

        KEYWORDS = {}
        IDENTIFIERS = ['"', "`"]
        COMMENTS = ["--", ("/*", "*/"), *(["#"] if is_mysql else [])]
        STRING_ESCAPES = ["'", "\\"] if is_mysql else ["'"]

    return Words(dialect="postgres")
