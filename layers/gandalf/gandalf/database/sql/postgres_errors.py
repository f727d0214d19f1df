"""What PostgreSQL refuses, though another database or a neighbouring statement allows it."""

from collections.abc import Iterator
from itertools import pairwise

from gandalf.database.readers.sql_tables import CONSTRAINTS
from gandalf.database.script import SqlSyntaxError
from gandalf.database.sql.cursor import Cursor
from gandalf.database.sql.tokens import SqlToken, TokenKind
from gandalf.translations import Message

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
_VERBS = frozenset(
    {"abort", "alter", "analyse", "analyze", "begin", "call", "checkpoint", "close", "cluster", "comment", "commit"}
    | {"copy", "create", "deallocate", "declare", "delete", "discard", "do", "drop", "execute", "explain", "fetch"}
    | {"grant", "import", "insert", "listen", "load", "lock", "merge", "move", "notify", "prepare", "reassign"}
    | {"refresh", "reindex", "release", "reset", "revoke", "rollback", "savepoint", "security", "select", "set", "show"}
    | {"start", "table", "truncate", "unlisten", "update", "vacuum", "values", "wait", "with", "("}
    | {"end", "return"}
)
_ACTIONS = ("add column", "drop column", "alter column", "add constraint", "drop constraint")


def postgres_errors(sql: Cursor) -> Iterator[SqlSyntaxError]:
    first = sql.tokens[:2]
    if form := sql.accept(*_NO_SUCH_FORM):
        yield SqlSyntaxError(
            sql.place.at(first[0].start, sql.tokens[sql.at - 1].end), Message("PostgreSQL has no `{form}`", form=form)
        )
    elif sql.accept("create table"):
        yield from _create_table(sql)
    elif sql.accept("alter table"):
        yield from _alter_table(sql)
    elif sql.accept("create policy"):
        yield from _create_policy(sql)
    elif sql.peek() == "#" or [token.bare for token in first] == ["/", "/"]:
        yield SqlSyntaxError(sql.place.at(first[0].start, first[0].end), Message("a comment starts with `--` in SQL"))
    elif len(first) > 1 and first[0].text not in _VERBS and first[0].bare != ":":  # a lone mark at the end is let be
        yield SqlSyntaxError(sql.place.at(first[0].start, first[0].end), Message("this starts no statement"))


def _create_table(sql: Cursor) -> Iterator[SqlSyntaxError]:
    sql.accept("if not exists")
    yield from _reserved(sql)
    body = next((token for token in sql.rest[:4] if token.inner), None)
    for item in sql.items(body.inner if body else ()):
        yield from _missing_comma(item)
        if not item.accept(*CONSTRAINTS):
            yield from _reserved(item)


def _alter_table(sql: Cursor) -> Iterator[SqlSyntaxError]:
    if form := sql.after("add constraint if not exists"):
        words = sql.tokens[form.at - 3 : form.at]
        yield SqlSyntaxError(
            sql.place.at(words[0].start, words[-1].end), Message("PostgreSQL has no `add constraint if not exists`")
        )
    for item in sql.items(sql.rest):
        starts = [index for index, pair in enumerate(pairwise(item.tokens)) if _words(*pair) in _ACTIONS]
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
    place = sql.place.at(verb.start, verb.end)
    if following.bare == ",":
        yield SqlSyntaxError(place, Message("a policy is for one command, or for all"))
    elif verb.bare == "insert" and sql.has("using"):
        yield SqlSyntaxError(place, Message("a policy for `insert` takes `with check`, and no `using`"))
    elif verb.bare in ("select", "delete") and sql.has("with check"):
        yield SqlSyntaxError(place, Message("a policy for `{verb}` takes `using`, and no `with check`", verb=verb.bare))


def _reserved(sql: Cursor) -> Iterator[SqlSyntaxError]:
    if (word := sql.peek()) in _RESERVED:
        token = sql.rest[0]
        yield SqlSyntaxError(
            sql.place.at(token.start, token.end), Message("`{word}` is a reserved word", word=word), f'"{word}"'
        )


def _missing_comma(item: Cursor) -> Iterator[SqlSyntaxError]:
    """A line that starts like a column or a key of the table, in the middle of another one."""
    tokens = item.tokens
    for before, (first, second) in zip(tokens[1:], pairwise(tokens[2:]), strict=False):
        is_column = first.is_name and second.bare in _TYPES and not {before.bare, first.bare} & _BEFORE_VALUE
        is_key = _words(first, second) == "foreign key" and tokens[0].bare != "constraint"
        if (is_column or is_key) and "\n" in item.place.script.text[before.end : first.start]:
            yield _comma_after(item, before)


def _comma_after(sql: Cursor, token: SqlToken) -> SqlSyntaxError:
    return SqlSyntaxError(sql.place.at(token.end, token.end), Message("a comma is missing"), ",")


def _words(first: SqlToken, second: SqlToken) -> str:
    return f"{first.bare} {second.bare}" if first.kind is second.kind is TokenKind.WORD else ""
