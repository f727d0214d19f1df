"""Syntax errors in SQL.

No available parser accepts all that the databases accept, so a parser's refusal would prove nothing.
Instead, each rule here finds one common mistake that no grammar of its dialects allows.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise

from gandalf.change.regex import lazy_regex
from gandalf.database.script import Dialect, Script, TextSpan
from gandalf.database.sql.cursor import Cursor
from gandalf.database.sql.plpgsql import block_errors, routine_body, without_control_words
from gandalf.database.sql.postgres_errors import postgres_errors
from gandalf.database.sql.statements import Statement, split, statements_in
from gandalf.database.sql.tokens import SqlSyntaxError, SqlToken, TokenKind, Tokens, flatten
from gandalf.translations import Message

# A template engine or a client reads these files first, or they hold semicolons that end no statement.
_TEMPLATE_OR_CLIENT_SCRIPT = lazy_regex(
    r"\{\{[ .\w-]|\{%|\$\{|<%|^[ \t]*(?:delimiter\b|\\(?:if|set|i|ir)\b|#(?:include|define|if))",
    re.IGNORECASE | re.MULTILINE,
)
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
_COMPOUND = lazy_regex(r"create (?:or replace |temp |temporary |definer )?(?:trigger|procedure|function|event)")
_CHECKS_BODIES = lazy_regex(
    r"(?:set\s++(?:local\s++|session\s++)?|reset\s++)check_function_bodies\W*+(?:to\W++)?(off|false|0|no)?",
    re.IGNORECASE,
)
_DATA_VERBS = ("insert", "copy", "select", "update", "delete")
# Tokenizing is slow, and data of this size is written by a program.
_MAX_DATA = 200_000


def syntax_errors_in(script: Script, dialect: Dialect) -> Iterator[tuple[TextSpan, SqlSyntaxError]]:
    """Each faulty statement, with its first error."""
    if "\n=======\n" in script.text and (conflict := re.search(r"(?m)^<{7} .*(?=\n)", script.text)):
        span = TextSpan(script, *conflict.span())
        yield span, SqlSyntaxError(span, Message("a merge conflict is left in it"))
    elif fence := re.match(r"(?m)```\w*$", script.text):
        span = TextSpan(script, *fence.span())
        yield span, SqlSyntaxError(span, Message("it starts with a Markdown fence"))
    elif not is_template(script):
        is_deferred = False
        for statement in statements_in(*script.parts()):
            if setting := _CHECKS_BODIES.match(script.text, statement.span.start, statement.span.end):
                is_deferred = bool(setting[1])
            if error := next(_errors(statement, dialect, is_deferred), None):
                yield statement.span, error


def is_template(script: Script) -> bool:
    return bool(_TEMPLATE_OR_CLIENT_SCRIPT.search(script.text))


def _errors(statement: Statement, dialect: Dialect, is_deferred: bool) -> Iterator[SqlSyntaxError]:
    span, script = statement.span, statement.span.script
    if not script.is_whole and not (statement.ended and statement.verb in ("create", "alter", "drop")):
        return
    if (opening := statement.unclosed) is not None:
        if dialect is Dialect.POSTGRES or "\\'" not in script.text:  # elsewhere, a backslash may escape a quote
            yield SqlSyntaxError(span.at(opening, opening + 1), Message("a quote or a comment is never closed"))
        return
    if statement.verb in _DATA_VERBS and len(script.text) > _MAX_DATA:
        span.leave_out(Message("the syntax of data in a file of over {limit} kB", limit=_MAX_DATA // 1000))
        return
    sql = Cursor(span)
    yield from _misspelt_verb(sql)
    yield from _unbalanced(sql)
    if dialect is not Dialect.OTHER:
        yield from _stray_commas(sql, sql.tokens)
        yield from _missing_semicolon(sql)
    if dialect is Dialect.POSTGRES:
        yield from postgres_errors(Cursor(span, tokens=sql.tokens))
        yield from (error._replace(deferred=is_deferred) for error in _body_errors(sql))


def _body_errors(routine: Cursor) -> Iterator[SqlSyntaxError]:
    """PostgreSQL parses the body of a function when it is made, and every branch of a DO block before it runs."""
    if not (found := routine_body(routine)):
        return
    body, is_plpgsql = found
    following = next((token for token in routine.tokens if token.start > body.end), None)
    if following and following.bare in (*_DATA_VERBS, "call", "with", "begin", "declare", "refresh"):
        problem = Message("a dollar quote inside the body ends it, since both have the same tag")
        yield SqlSyntaxError(body.at(body.end, body.end + 1), problem)
    pieces = []
    for piece in split(body):
        if (opening := piece.unclosed) is not None:
            yield SqlSyntaxError(body.at(opening, opening + 1), Message("a quote or a comment is never closed"))
        pieces.append(sql := Cursor(piece.span))
        yield from _unbalanced(sql)
        yield from _stray_commas(sql, sql.tokens)
        statement = Cursor(piece.span, tokens=without_control_words(sql.tokens) if is_plpgsql else sql.tokens)
        yield from _missing_semicolon(statement)
        # One that runs on into an `end` is better told of as a missing semicolon.
        if statement.peek() in ("create", "alter", "drop") and not statement.has("begin", "end"):
            yield from postgres_errors(statement)
    if is_plpgsql:
        yield from block_errors(pieces)


def _misspelt_verb(sql: Cursor) -> Iterator[SqlSyntaxError]:
    if len(sql.tokens) < 3 or sql.peek() in _COMMON_VERBS or sql.tokens[1].bare not in _SECOND_WORDS:
        return
    for verb in get_close_matches(sql.peek(), _COMMON_VERBS, n=1, cutoff=0.75):
        if sql.peek() not in ("upsert", "recreate"):
            yield SqlSyntaxError(sql.span_of(sql.tokens[0]), Message("`{word}` is no statement", word=sql.peek()), verb)


def _unbalanced(sql: Cursor) -> Iterator[SqlSyntaxError]:
    for token in flatten(sql.tokens):
        if token.kind is TokenKind.UNCLOSED_GROUP:
            yield SqlSyntaxError(sql.span_of(token), Message("a bracket is never closed"))
        elif token.bare == ")":
            yield SqlSyntaxError(sql.span_of(token), Message("a bracket is closed that was never opened"))


def _stray_commas(sql: Cursor, tokens: Tokens) -> Iterator[SqlSyntaxError]:
    for index, token in enumerate(tokens):
        following = tokens[index + 1].bare if index + 1 < len(tokens) else ","
        if token.bare == "," and following in (",", "from", "where"):
            yield SqlSyntaxError(sql.span_of(token), Message("nothing follows a comma"), "")
        if token.inner:
            yield from _stray_commas(sql, token.inner)


def _missing_semicolon(sql: Cursor) -> Iterator[SqlSyntaxError]:
    """A line that starts like a statement, in the middle of another one."""
    opening, tokens = " ".join(token.bare for token in sql.tokens[:4]), sql.tokens
    is_routine = _COMPOUND.match(opening) and not any(token.kind is TokenKind.STRING for token in tokens)
    if sql.peek() not in (*_STARTS, "update", "do") or (is_routine and not sql.has("execute")) or sql.has("begin"):
        return
    if re.match(r"create (?:or replace )?(?:rule|schema)", opening):  # these hold statements with no semicolon
        return
    for before, (first, second) in zip(tokens, pairwise(tokens[1:]), strict=False):
        if second.bare not in _STARTS.get(first.bare, ()) or _continues(sql, before, first):
            continue
        if "\n" in sql.span.at(before.end, first.start).text:
            problem = Message(
                "no semicolon ends the statement before `{first} {second}`", first=first.bare, second=second.bare
            )
            start = before.start if before.bare == "," else before.end
            yield SqlSyntaxError(sql.span.at(start, before.end), problem, ";")


def _continues(sql: Cursor, before: SqlToken, word: SqlToken) -> bool:
    """Whether a word that can start a statement is part of this one, as in `grant select, insert`."""
    if word.bare in ("grant", "revoke"):
        return sql.has("default privileges")
    if word.bare == "drop" and sql.has("alter publication", "alter extension"):
        return before is sql.tokens[2]
    return sql.peek() in ("grant", "revoke") and before.bare in (",", "grant", "revoke")
