"""Mistakes that surely keep SQL from parsing.

No parser at hand takes all that the databases take, so a statement that one refuses proves nothing.
Each rule here names a slip that people make, and that no grammar of its dialects allows.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple

from gandalf.database.dialect import Dialect
from gandalf.database.script import Place, Script, SqlSyntaxError
from gandalf.database.sql.cursor import Cursor
from gandalf.database.sql.postgres_errors import postgres_errors
from gandalf.database.sql.statements import Statement, split
from gandalf.database.sql.tokens import SqlToken, TokenKind, Tokens, flatten, tokenize
from gandalf.translations import Message

# Something else reads these files first, or they hold semicolons that end no statement.
_NOT_PLAIN = re.compile(
    r"\{\{[ .\w-]|\{%|\$\{|<%|^[ \t]*(?:delimiter\b|\\(?:if|set|i|ir)\b|#(?:include|define|if))"
    r"|\bcreate (?:or replace )?rule",
    re.IGNORECASE | re.MULTILINE,
)
_CONFLICT = re.compile(r"^<{7} .*\n", re.MULTILINE)
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_COMMON_VERBS = ("create", "alter", "drop", "insert", "update", "delete", "grant", "revoke")
_SECOND_WORDS = ("table", "index", "unique", "policy", "or", "into", "type", "view", "function", "trigger")
_STARTS = {
    "create": (*_SECOND_WORDS, "extension", "schema", "sequence", "materialized"),
    "alter": ("table", "policy"),
    "drop": ("table", "policy", "function", "trigger", "view"),
    "insert": ("into",),
    "delete": ("from",),
    "comment": ("on",),
    "grant": ("all", "select", "usage", "execute"),
    "revoke": ("all", "select", "execute"),
}
# These can hold another statement, or list statements' names.
_HOLDERS = re.compile(r"create (?:or replace |temp |temporary |definer )?(?:schema|trigger|procedure|function|event)")
_DATA_VERBS = ("insert", "copy", "select", "update", "delete")
# Tokenizing is slow, and data of this size is written by a program.
_MAX_DATA = 200_000


class _Context(NamedTuple):
    dialect: Dialect
    checks_data: bool


def syntax_errors_in(script: Script, dialect: Dialect) -> Iterator[tuple[Place, SqlSyntaxError]]:
    """The first mistake of each statement, with that statement."""
    if "\n=======\n" in script.text and (conflict := _CONFLICT.search(script.text)):
        place = Place(script, conflict.start(), conflict.end() - 1)
        yield place, SqlSyntaxError(place, Message("a merge conflict is left in it"))
        return
    if fence := _FENCE.match(script.text):
        place = Place(script, *fence.span())
        yield place, SqlSyntaxError(place, Message("it starts with a Markdown fence"))
        return
    if is_template(script):
        return
    context = _Context(dialect, len(script.text) <= _MAX_DATA)
    for statement in (statement for part in script.parts() for statement in split(part)):
        if mistake := next(_mistakes(statement, context), None):
            yield statement.place, mistake


def is_template(script: Script) -> bool:
    return bool(_NOT_PLAIN.search(script.text))


def _mistakes(statement: Statement, context: _Context) -> Iterator[SqlSyntaxError]:
    place, whole = statement.place, statement.place.script.whole
    if not whole and not (statement.ended and statement.verb in ("create", "alter", "drop")):
        return
    if statement.unclosed is not None:
        if context.dialect is Dialect.POSTGRES or "\\'" not in place.script.text:
            yield SqlSyntaxError(
                place.at(statement.unclosed, statement.unclosed + 1), Message("a quote or a comment is never closed")
            )
        return
    if statement.verb in _DATA_VERBS and not context.checks_data:
        place.leave_out(Message("the syntax of data in a file of over {limit} kB", limit=_MAX_DATA // 1000))
        return
    sql = Cursor(tokenize(place), place)
    yield from _misspelt_verb(sql)
    yield from _unbalanced(sql)
    if context.dialect is not Dialect.OTHER:
        yield from _stray_commas(sql, sql.tokens)
        yield from _run_together(sql)
    if context.dialect is Dialect.POSTGRES:
        yield from postgres_errors(sql)


def _misspelt_verb(sql: Cursor) -> Iterator[SqlSyntaxError]:
    if len(sql.tokens) < 3 or sql.peek() in _COMMON_VERBS or sql.tokens[1].bare not in _SECOND_WORDS:
        return
    for verb in get_close_matches(sql.peek(), _COMMON_VERBS, n=1, cutoff=0.75):
        if sql.peek() not in ("upsert", "recreate"):
            yield SqlSyntaxError(_place(sql, sql.tokens[0]), Message("`{word}` is no statement", word=sql.peek()), verb)


def _unbalanced(sql: Cursor) -> Iterator[SqlSyntaxError]:
    for token in flatten(sql.tokens):
        if token.kind is TokenKind.UNCLOSED_GROUP:
            yield SqlSyntaxError(_place(sql, token), Message("a bracket is never closed"))
        elif token.bare == ")":
            yield SqlSyntaxError(_place(sql, token), Message("a bracket is closed that was never opened"))


def _stray_commas(sql: Cursor, tokens: Tokens) -> Iterator[SqlSyntaxError]:
    for index, token in enumerate(tokens):
        following = tokens[index + 1].bare if index + 1 < len(tokens) else ","
        if token.bare == "," and following in (",", "from", "where"):
            yield SqlSyntaxError(_place(sql, token), Message("nothing follows a comma"), "")
        yield from _stray_commas(sql, token.inner)


def _run_together(sql: Cursor) -> Iterator[SqlSyntaxError]:
    """SQL Server needs no semicolons, and its files cannot always be told, so the dialect must be known."""
    opening, tokens = " ".join(token.bare for token in sql.tokens[:4]), sql.tokens
    is_routine = _HOLDERS.match(opening) and not any(token.kind is TokenKind.STRING for token in tokens)
    if sql.peek() not in (*_STARTS, "update", "do") or (is_routine and not sql.has("execute")) or sql.has("begin"):
        return
    for before, (first, second) in zip(tokens, pairwise(tokens[1:]), strict=False):
        starts_line = "\n" in sql.place.script.text[before.end : first.start]
        if starts_line and second.bare in _STARTS.get(first.bare, ()) and not _belongs(sql, before, first):
            ending = _place(sql, before) if before.bare == "," else sql.place.at(before.end, before.end)
            yield SqlSyntaxError(
                ending,
                Message(
                    "no semicolon ends the statement before `{first} {second}`", first=first.bare, second=second.bare
                ),
                ";",
            )


def _belongs(sql: Cursor, before: SqlToken, word: SqlToken) -> bool:
    if word.bare in ("grant", "revoke"):
        return sql.has("default privileges")
    return sql.peek() in ("grant", "revoke") and before.bare in (",", "grant", "revoke")


def _place(sql: Cursor, token: SqlToken) -> Place:
    return sql.place.at(token.start, token.end)
