"""Syntax errors in SQL.

No available parser accepts all that the databases accept, so a parser's refusal would prove nothing.
Instead, each rule here finds one common mistake that no grammar of its dialects allows.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.database.script import Dialect, Script, TextSpan
from gandalf.database.sql.cursor import TABLE_CONSTRAINTS, Cursor
from gandalf.database.sql.statements import Statement, statements_in
from gandalf.database.sql.tokens import SqlToken, TokenKind, Tokens, flatten
from gandalf.translations import Message

# A template engine or a client reads these files first, or they hold semicolons that end no statement.
_TEMPLATE_OR_CLIENT_SCRIPT = lazy_regex(
    r"\{\{[ .\w-]|\{%|\$\{|<%|^[ \t]*(?:delimiter\b|\\(?:if|set|i|ir)\b|#(?:include|define|if))"
    r"|\bcreate (?:or replace )?rule",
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
_COMPOUND = lazy_regex(r"create (?:or replace |temp |temporary |definer )?(?:schema|trigger|procedure|function|event)")
_DATA_VERBS = ("insert", "copy", "select", "update", "delete")
# Tokenizing is slow, and data of this size is written by a program.
_MAX_DATA = 200_000

# What PostgreSQL refuses, though another database or a similar statement allows it.
_NO_SUCH_FORM = (
    *(f"create {kind} if not exists" for kind in ("policy", "trigger", "type", "function", "view", "domain", "role")),
    *(f"create or replace {kind}" for kind in ("policy", "table", "type", "index", "materialized view")),
)
_RESERVED = frozenset(
    {"user", "order", "group", "desc", "asc", "limit", "offset", "from", "to", "end", "default", "table", "column"}
    | {"references", "select", "where", "when", "case", "window", "left", "right", "full", "array", "analyze", "only"}
)
_TYPES = frozenset(
    {"text", "uuid", "int", "integer", "bigint", "smallint", "boolean", "jsonb", "json", "varchar", "numeric"}
    | {"timestamptz", "timestamp", "date", "serial", "bigserial"}
)
# After these, a word and a type can follow each other without a comma.
_BEFORE_VALUE = frozenset({"default", "references", "constraint", "collate", "column", "exists", "add", "."})
# Every word that a statement can start with. The last row's are those of the body of a `begin atomic` function.
_POSTGRES_VERBS = frozenset(
    {"abort", "alter", "analyse", "analyze", "begin", "call", "checkpoint", "close", "cluster", "comment", "commit"}
    | {"copy", "create", "deallocate", "declare", "delete", "discard", "do", "drop", "execute", "explain", "fetch"}
    | {"grant", "import", "insert", "listen", "load", "lock", "merge", "move", "notify", "prepare", "reassign"}
    | {"refresh", "reindex", "release", "reset", "revoke", "rollback", "savepoint", "security", "select", "set", "show"}
    | {"start", "table", "truncate", "unlisten", "update", "vacuum", "values", "wait", "with", "("}
    | {"end", "return"}
)
_ACTIONS = ("add column", "drop column", "alter column", "add constraint", "drop constraint")


class SqlSyntaxError(NamedTuple):
    """`correction` is what should stand in the span, where only one thing can."""

    span: TextSpan
    problem: Message
    correction: str | None = None


def syntax_errors_in(script: Script, dialect: Dialect) -> Iterator[tuple[TextSpan, SqlSyntaxError]]:
    """Each faulty statement, with its first error."""
    if "\n=======\n" in script.text and (conflict := re.search(r"(?m)^<{7} .*(?=\n)", script.text)):
        span = TextSpan(script, *conflict.span())
        yield span, SqlSyntaxError(span, Message("a merge conflict is left in it"))
    elif fence := re.match(r"(?m)```\w*$", script.text):
        span = TextSpan(script, *fence.span())
        yield span, SqlSyntaxError(span, Message("it starts with a Markdown fence"))
    elif not is_template(script):
        for statement in statements_in(*script.parts()):
            if error := next(_errors(statement, dialect), None):
                yield statement.span, error


def is_template(script: Script) -> bool:
    return bool(_TEMPLATE_OR_CLIENT_SCRIPT.search(script.text))


def _errors(statement: Statement, dialect: Dialect) -> Iterator[SqlSyntaxError]:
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
        yield from _postgres_errors(sql)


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
    return sql.peek() in ("grant", "revoke") and before.bare in (",", "grant", "revoke")


def _postgres_errors(sql: Cursor) -> Iterator[SqlSyntaxError]:
    first = sql.tokens[:2]
    if form := sql.accept(*_NO_SUCH_FORM):
        problem = Message("PostgreSQL has no `{form}`", form=form)
        yield SqlSyntaxError(sql.span_of(first[0], sql.tokens[sql.at - 1]), problem)
    elif sql.accept("create table"):
        yield from _create_table(sql)
    elif sql.accept("alter table"):
        yield from _alter_table(sql)
    elif sql.accept("create policy"):
        yield from _create_policy(sql)
    elif sql.peek() == "#" or [token.bare for token in first] == ["/", "/"]:
        yield SqlSyntaxError(sql.span_of(first[0]), Message("a comment starts with `--` in SQL"))
    elif len(first) > 1 and first[0].text not in _POSTGRES_VERBS and first[0].bare != ":":  # a lone token is tolerated
        yield SqlSyntaxError(sql.span_of(first[0]), Message("this starts no statement"))


def _create_table(sql: Cursor) -> Iterator[SqlSyntaxError]:
    sql.accept("if not exists")
    yield from _reserved(sql)
    body = next((token for token in sql.rest[:4] if token.inner), None)
    for item in sql.items(body.inner if body else ()):
        yield from _missing_comma(item)
        if not item.accept(*TABLE_CONSTRAINTS):
            yield from _reserved(item)


def _alter_table(sql: Cursor) -> Iterator[SqlSyntaxError]:
    if form := sql.after("add constraint if not exists"):
        span = sql.span_of(sql.tokens[form.at - 3], sql.tokens[form.at - 1])
        yield SqlSyntaxError(span, Message("PostgreSQL has no `add constraint if not exists`"))
    for item in sql.items(sql.rest):
        starts = [at for at, (a, b) in enumerate(pairwise(item.tokens)) if f"{a.bare} {b.bare}" in _ACTIONS]
        if len(starts) > 1:
            yield _comma_after(item, item.tokens[starts[1] - 1])
        if column := item.after("add column"):
            column.accept("if not exists")
            yield from _reserved(column)


def _create_policy(sql: Cursor) -> Iterator[SqlSyntaxError]:
    command = sql.after("for")
    if not command or len(command.rest) < 2:
        return
    verb, following = command.rest[:2]
    span = sql.span_of(verb)
    if following.bare == ",":
        yield SqlSyntaxError(span, Message("a policy is for one command, or for all"))
    elif verb.bare == "insert" and sql.has("using"):
        yield SqlSyntaxError(span, Message("a policy for `insert` takes `with check`, and no `using`"))
    elif verb.bare in ("select", "delete") and sql.has("with check"):
        yield SqlSyntaxError(span, Message("a policy for `{verb}` takes `using`, and no `with check`", verb=verb.bare))


def _reserved(sql: Cursor) -> Iterator[SqlSyntaxError]:
    if (word := sql.peek()) in _RESERVED:
        yield SqlSyntaxError(sql.span_of(sql.rest[0]), Message("`{word}` is a reserved word", word=word), f'"{word}"')


def _missing_comma(item: Cursor) -> Iterator[SqlSyntaxError]:
    """A line that starts like a column or a key of the table, in the middle of another one."""
    tokens = item.tokens
    for before, (first, second) in zip(tokens[1:], pairwise(tokens[2:]), strict=False):
        is_column = first.is_name and second.bare in _TYPES and not {before.bare, first.bare} & _BEFORE_VALUE
        is_key = (first.bare, second.bare) == ("foreign", "key") and tokens[0].bare != "constraint"
        if (is_column or is_key) and "\n" in item.span.script.text[before.end : first.start]:
            yield _comma_after(item, before)


def _comma_after(sql: Cursor, token: SqlToken) -> SqlSyntaxError:
    return SqlSyntaxError(sql.span.at(token.end, token.end), Message("a comma is missing"), ",")
