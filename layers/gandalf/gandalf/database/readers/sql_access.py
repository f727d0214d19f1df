"""SQL that decides who may do what: policies, views and functions."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from gandalf.database import operations as op
from gandalf.database.operations import QualifiedName, Step
from gandalf.database.readers.sql_tables import invoker_option
from gandalf.database.sql.cursor import Cursor
from gandalf.database.sql.tokens import TokenKind, Tokens, UnreadableError, flatten, normalize, split_at

_TRUE = re.compile(r"(?:select )?(?:true|not false|'t(?:rue)?'|(\w+) = \1)(?: : : bool(?:ean)?| is true)?")
_SETS_PATH = re.compile(r"^\s*+(?:begin\s++)?(?:set (?:local )?|perform set_config\(')search_path", re.I | re.M)
_ENDS_FROM = ("select", "with", "values", "where", "group", "having", "window", "order", "limit", "offset", "for")
_NOT_CALLABLE = ("trigger", "event_trigger")


def create_policy(sql: Cursor) -> Iterator[Step]:
    sql.accept("if not exists")
    table, name = _policy(sql)
    restrictive = sql.accept("as restrictive", "as permissive") == "as restrictive"
    command = sql.identifier() if sql.accept("for") else "all"
    roles = read_roles(sql) if sql.accept("to") else frozenset({op.PUBLIC})
    yield sql.step(op.CreatePolicy(table, name, command, roles, *_conditions(sql), restrictive))


def alter_policy(sql: Cursor) -> Iterator[Step]:
    table, name = _policy(sql)
    renamed = sql.identifier() if sql.accept("rename to") else name
    roles = read_roles(sql) if sql.accept("to") else frozenset()
    yield sql.step(op.AlterPolicy(table, name, renamed, roles, *_conditions(sql)))


def drop_policy(sql: Cursor) -> Iterator[Step]:
    sql.accept("if exists")
    yield sql.step(op.DropPolicy(*_policy(sql)))


def create_view(sql: Cursor, materialized: bool = False) -> Iterator[Step]:
    sql.accept("if not exists")
    view = sql.name()
    sql.group()
    invoker = invoker_option(normalize(sql.group())) if sql.accept("with") else None
    yield sql.step(op.CreateView(view, _sources(sql, sql.rest), normalize(sql.rest), invoker, materialized))


def create_foreign_table(sql: Cursor) -> Iterator[Step]:
    sql.accept("if not exists")
    table = sql.name()
    yield sql.step(op.CreateView(table, frozenset(), normalize(sql.rest), None, materialized=False, foreign=True))


def drop_views(sql: Cursor) -> Iterator[Step]:
    sql.accept("if exists")
    return (sql.step(op.DropView(view)) for view in sql.names())


def create_function(sql: Cursor, is_procedure: bool = False) -> Iterator[Step]:
    listed = next((token.inner for token in sql.rest if token.kind is TokenKind.GROUP), ())
    arguments = tuple(map(normalize, filter(None, split_at(listed))))
    function, arity = read_signature(sql)
    quoted = (
        after.text for before, after in pairwise(sql.rest) if before.bare == "as" and after.kind is TokenKind.STRING
    )
    body = next(quoted, "")
    # PostgreSQL resolves the names in a body that is not quoted when the function is made.
    has_search_path = _sets_search_path(sql) or not body or bool(_SETS_PATH.search(body))
    if not body and (atomic := sql.after("begin atomic")) and atomic.rest:
        body = sql.span_of(atomic.rest[0], atomic.rest[-1]).text
    returned = [token.text for token in returns.rest[:3]] if (returns := sql.after("returns")) else []
    is_callable = not is_procedure and not any(each in _NOT_CALLABLE for each in returned)
    definer = sql.has("security definer")
    yield sql.step(op.CreateFunction(function, arity, definer, has_search_path, body, is_callable, arguments))


def alter_function(sql: Cursor) -> Iterator[Step]:
    function, arity = read_signature(sql)
    definer = sql.has("security definer") if sql.has("security") else None
    has_search_path = _sets_search_path(sql) or (False if sql.has("reset search_path", "reset all") else None)
    if sql.has("rename to", "set schema"):
        yield sql.step(op.DropFunction(function, arity))
    elif (definer, has_search_path) != (None, None):
        yield sql.step(op.AlterFunction(function, arity, definer, has_search_path))


def drop_functions(sql: Cursor) -> Iterator[Step]:
    sql.accept("if exists")
    return (sql.step(op.DropFunction(*read_signature(each))) for each in sql.items(sql.rest))


def create_event_trigger(sql: Cursor) -> Iterator[Step]:
    if function := sql.after("execute function") or sql.after("execute procedure"):
        yield sql.step(op.CreateEventTrigger(function.name()))


def _policy(sql: Cursor) -> tuple[QualifiedName, str]:
    name = sql.identifier()[:63]  # PostgreSQL cuts a longer one, and later statements may use either
    sql.accept("on")
    return sql.name(), name


def read_roles(sql: Cursor) -> frozenset[str]:
    return frozenset(role.name for role in sql.names())


def _conditions(sql: Cursor) -> tuple[op.Condition | None, op.Condition | None]:
    using, check = (after.group() if (after := sql.after(phrase)) else () for phrase in ("using", "with check"))
    return _condition(sql, using), _condition(sql, check)


def _condition(sql: Cursor, tokens: Tokens) -> op.Condition | None:
    has_subquery = any(token.bare == "select" for token in flatten(tokens))
    return op.Condition(normalize(tokens), _is_true(tokens), _sources(sql, tokens), has_subquery) if tokens else None


def _is_true(tokens: Tokens) -> bool:
    if any(token.bare in ("case", "from") for token in tokens):
        return False
    return any(all(map(_is_true_term, split_at(either, "and"))) for either in split_at(tokens, "or"))


def _is_true_term(term: Tokens) -> bool:
    return _is_true(term[0].inner) if len(term) == 1 and term[0].inner else bool(_TRUE.fullmatch(normalize(term)))


def _sources(sql: Cursor, query: Tokens) -> frozenset[QualifiedName]:
    """The tables that a query reads, with its own common table expressions left out."""
    flat = [token for token in flatten(query) if not token.inner]
    has_own = any(token.bare == "with" for token in flat)
    own = {name.text for name, word in pairwise(flat) if word.bare == "as"} if has_own else set()
    return frozenset(name for name in _named_after_from(sql, query, is_from=False) if name.name not in own)


def _named_after_from(sql: Cursor, tokens: Tokens, is_from: bool) -> Iterator[QualifiedName]:
    """Brackets in a `from` hold a subquery or a join. The `from` of `extract` or `is distinct from` names no table."""
    is_query, before = False, ","
    for index, token in enumerate(tokens):
        starts_item = is_from and before in ("from", "join", "only", ",")
        if token.inner:
            yield from _named_after_from(sql, token.inner, starts_item)
        elif token.bare == "from":
            is_from = is_from or (is_query and before != "distinct")
        elif token.bare in _ENDS_FROM:
            is_query, is_from = is_query or token.bare == "select", False
        elif (starts_item or before == "table") and token.is_name and token.bare not in ("lateral", "only"):
            item = Cursor(sql.span, sql.schema, tokens, index)
            with suppress(UnreadableError):
                name = item.name()
                if item.peek() != "(":  # a function's rows
                    yield name
        before = token.bare


def read_signature(sql: Cursor) -> tuple[QualifiedName, int | None]:
    function = sql.name()
    if sql.peek() != "(":
        return function, None
    return function, sum(argument.peek() != "out" for argument in sql.items(sql.group()))


def _sets_search_path(sql: Cursor) -> bool:
    return any(before.bare == "set" and after.text == "search_path" for before, after in pairwise(sql.rest))
