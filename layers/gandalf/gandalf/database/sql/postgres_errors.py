"""Statements that PostgreSQL refuses, though another database or a similar statement allows their form."""

from collections.abc import Iterator
from itertools import pairwise

from gandalf.database.sql.cursor import TABLE_CONSTRAINTS, Cursor
from gandalf.database.sql.tokens import SqlSyntaxError, SqlToken, UnreadableError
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
# Every word that a statement can start with. The last two are those of the body of a `begin atomic` function.
_POSTGRES_VERBS = frozenset(
    {"abort", "alter", "analyse", "analyze", "begin", "call", "checkpoint", "close", "cluster", "comment", "commit"}
    | {"copy", "create", "deallocate", "declare", "delete", "discard", "do", "drop", "execute", "explain", "fetch"}
    | {"grant", "import", "insert", "listen", "load", "lock", "merge", "move", "notify", "prepare", "reassign"}
    | {"refresh", "reindex", "release", "reset", "revoke", "rollback", "savepoint", "security", "select", "set", "show"}
    | {"start", "table", "truncate", "unlisten", "update", "vacuum", "values", "wait", "with", "("}
    | {"repack", "end", "return"}
)
# After these, even a reserved word is a name.
_NAMING = ("as", ".")
_ACTIONS = ("add column", "drop column", "alter column", "add constraint", "drop constraint")
# The last words before `if not exists`, by the statement's first.
_BEFORE_IF_NOT_EXISTS = {
    "create": {"table", "index", "concurrently", "schema", "sequence", "extension", "view", "collation"}
    | {"statistics", "server", "mapping"},
    "alter": {"add", "column", "value"},
}
_ALTERED_IF_EXISTS = frozenset(
    {"table", "index", "sequence", "view", "statistics", "materialized view", "foreign table", "property graph"}
)
_DROPPED_IF_EXISTS = ("column", "constraint", "attribute", "identity", "expression", "mapping")
# These take a list of names, and nothing else but `cascade` or `restrict`.
_PLAIN_DROPS = tuple(
    f"drop {kind}"
    for kind in ("table", "view", "materialized view", "function", "procedure", "type", "schema", "sequence")
)


def postgres_errors(sql: Cursor) -> Iterator[SqlSyntaxError]:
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
    yield from _misplaced_guard(Cursor(sql.span, tokens=sql.tokens))
    yield from _stray_words(Cursor(sql.span, tokens=sql.tokens))


def _misplaced_guard(sql: Cursor) -> Iterator[SqlSyntaxError]:
    """Only some statements take `if exists` or `if not exists`, each in one place."""
    verb, words = sql.peek(), [token.bare for token in sql.tokens]
    for at in (at for at, word in enumerate(words) if word == "if" and at and verb != "explain"):
        if words[at + 1 : at + 3] == ["not", "exists"]:
            guard, is_allowed = "if not exists", words[at - 1] in _BEFORE_IF_NOT_EXISTS.get(verb, ())
        elif words[at + 1 : at + 2] == ["exists"]:
            is_dropped = words[at - 1] == "drop" or (words[at - 2] == "drop" and words[at - 1] in _DROPPED_IF_EXISTS)
            is_altered = is_dropped or (at < 4 and " ".join(words[1:at]) in _ALTERED_IF_EXISTS)
            guard, is_allowed = "if exists", verb == "drop" or (verb == "alter" and is_altered)
        else:
            continue
        if not is_allowed:
            span = sql.span_of(sql.tokens[at], sql.tokens[at + guard.count(" ")])
            yield SqlSyntaxError(span, Message("PostgreSQL takes no `{guard}` here", guard=guard))


def _stray_words(sql: Cursor) -> Iterator[SqlSyntaxError]:
    """What a careless paste leaves: `create` in the middle of a statement, or more than names after `drop`."""
    stray: list[SqlToken] = []
    if sql.peek() not in ("grant", "revoke", "explain") and not sql.has("default privileges", "create schema", "begin"):
        stray += [word for before, word in pairwise(sql.tokens) if word.bare == "create" and before.bare not in _NAMING]
    if sql.accept(*_PLAIN_DROPS):
        sql.accept("if exists")
        try:
            sql.names()
            sql.accept("cascade", "restrict")
            stray += [token for token in sql.rest if token.bare.isalpha()]
        except UnreadableError:
            pass
    for token in stray:
        yield SqlSyntaxError(sql.span_of(token), Message("`{word}` cannot stand here", word=token.bare))


def _create_table(sql: Cursor) -> Iterator[SqlSyntaxError]:
    sql.accept("if not exists")
    yield from _reserved(sql)
    try:
        sql.name()
    except UnreadableError:
        return
    for item in sql.items(sql.group()):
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
