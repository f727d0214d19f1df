"""SQL that decides who may do what: policies, views, functions and grants."""

import re
from collections.abc import Iterator
from itertools import pairwise

from gandalf.database import operations as op
from gandalf.database.operations import QualifiedName, Step
from gandalf.database.readers.sql_tables import invoker_option
from gandalf.database.sql.cursor import Cursor
from gandalf.database.sql.tokens import TokenKind, Tokens, UnreadableError, flatten, normalize, split_at

_TRUE = re.compile(r"(?:select )?(?:true|not false|'t(?:rue)?'|(\w+) = \1)(?: : : bool(?:ean)?| is true)?")
_SETS_PATH = re.compile(r"^\s*+(?:begin\s++)?(?:set (?:local )?|perform set_config\(')search_path", re.I | re.M)
_ROUTINES = ("function", "procedure", "routine")
_NOT_TABLES = (*_ROUTINES, "sequence", "schema", "database", "type", "domain", "language", "all")


def create_policy(sql: Cursor) -> Iterator[Step]:
    sql.accept("if not exists")
    table, name = _policy(sql)
    restrictive = sql.accept("as restrictive", "as permissive") == "as restrictive"
    command = sql.identifier() if sql.accept("for") else "all"
    roles = _roles(sql) if sql.accept("to") else frozenset({op.PUBLIC})
    yield sql.step(op.CreatePolicy(table, name, command, roles, *_conditions(sql), restrictive))


def alter_policy(sql: Cursor) -> Iterator[Step]:
    table, name = _policy(sql)
    renamed = sql.identifier() if sql.accept("rename to") else name
    roles = _roles(sql) if sql.accept("to") else frozenset()
    yield sql.step(op.AlterPolicy(table, name, renamed, roles, *_conditions(sql)))


def drop_policy(sql: Cursor) -> Iterator[Step]:
    sql.accept("if exists")
    yield sql.step(op.DropPolicy(*_policy(sql)))


def create_view(sql: Cursor, materialized: bool = False) -> Iterator[Step]:
    sql.accept("if not exists")
    view = sql.name()
    sql.group()
    invoker = invoker_option(normalize(sql.group())) if sql.accept("with") else None
    yield sql.step(op.CreateView(view, frozenset(_sources(sql, sql.rest)), normalize(sql.rest), invoker, materialized))


def drop_views(sql: Cursor) -> Iterator[Step]:
    sql.accept("if exists")
    return (sql.step(op.DropView(view)) for view in sql.names())


def create_function(sql: Cursor) -> Iterator[Step]:
    function, arity = _signature(sql)
    quoted = (
        after.text for before, after in pairwise(sql.rest) if before.bare == "as" and after.kind is TokenKind.STRING
    )
    body = next(quoted, "")
    # PostgreSQL resolves the names in a body that is not quoted when the function is made.
    has_search_path = _sets_search_path(sql) or not body or bool(_SETS_PATH.search(body))
    yield sql.step(op.CreateFunction(function, arity, sql.has("security definer"), has_search_path, body))


def alter_function(sql: Cursor) -> Iterator[Step]:
    function, arity = _signature(sql)
    definer = sql.has("security definer") if sql.has("security") else None
    has_search_path = _sets_search_path(sql) or (False if sql.has("reset search_path", "reset all") else None)
    if sql.has("rename to", "set schema"):
        yield sql.step(op.DropFunction(function, arity))
    elif (definer, has_search_path) != (None, None):
        yield sql.step(op.AlterFunction(function, arity, definer, has_search_path))


def drop_functions(sql: Cursor) -> Iterator[Step]:
    sql.accept("if exists")
    return (sql.step(op.DropFunction(*_signature(each))) for each in sql.items(sql.rest))


def create_event_trigger(sql: Cursor) -> Iterator[Step]:
    if function := sql.after("execute function") or sql.after("execute procedure"):
        yield sql.step(op.CreateEventTrigger(function.name()))


def grant(sql: Cursor, allowed: bool) -> Iterator[Step]:
    target, grantees = sql.after("on"), sql.after("to" if allowed else "from")
    if not target or not grantees or sql.accept("grant option for"):
        return
    named = {token.bare for token in sql.tokens[sql.at : target.at]}
    rights = (allowed, op.PRIVILEGES if "all" in named else op.PRIVILEGES & named, _roles(grantees))
    if target.accept("all tables in schema"):
        yield sql.step(op.Grant(*rights, schemas=tuple(each.name for each in target.names())))
    elif not target.accept(*_NOT_TABLES):
        target.accept("table")
        yield sql.step(op.Grant(*rights, tables=tuple(target.names())))


def alter_default_privileges(sql: Cursor) -> Iterator[Step]:
    scope, rights = sql.after("in schema"), sql.after("grant") or sql.after("revoke")
    schemas = tuple(each.name for each in scope.names()) if scope else (op.PUBLIC,)
    if rights and (grantees := sql.after("on tables to") or sql.after("on tables from")):
        privileges = op.PRIVILEGES if rights.has("all") else frozenset(filter(rights.has, op.PRIVILEGES))
        yield sql.step(op.Grant(sql.has("on tables to"), privileges, _roles(grantees), schemas=schemas, future=True))


def _policy(sql: Cursor) -> tuple[QualifiedName, str]:
    name = sql.identifier()[:63]  # PostgreSQL cuts a longer one, and later statements may use either
    sql.accept("on")
    return sql.name(), name


def _roles(sql: Cursor) -> frozenset[str]:
    return frozenset(role.name for role in sql.names())


def _conditions(sql: Cursor) -> tuple[op.Condition | None, op.Condition | None]:
    using, check = (after.group() if (after := sql.after(phrase)) else () for phrase in ("using", "with check"))
    return _condition(using), _condition(check)


def _condition(tokens: Tokens) -> op.Condition | None:
    return op.Condition(normalize(tokens), _is_true(tokens)) if tokens else None


def _is_true(tokens: Tokens) -> bool:
    if any(token.bare in ("case", "from") for token in tokens):
        return False
    return any(all(map(_is_true_term, split_at(either, "and"))) for either in split_at(tokens, "or"))


def _is_true_term(term: Tokens) -> bool:
    return _is_true(term[0].inner) if len(term) == 1 and term[0].inner else bool(_TRUE.fullmatch(normalize(term)))


def _sources(sql: Cursor, query: Tokens) -> Iterator[QualifiedName]:
    """The tables that a query reads, with its own common table expressions left out."""
    flat = [token for token in flatten(query) if not token.inner]
    own = {name.text for name, word in pairwise(flat) if word.bare == "as"} if sql.has("with") else set()
    for index, token in enumerate(flat):
        if token.bare in ("from", "join"):
            try:
                name = Cursor(sql.span, sql.schema, flat, index + 1).name()
            except UnreadableError:
                continue
            if name.name not in {"select", "lateral", *own}:
                yield name


def _signature(sql: Cursor) -> tuple[QualifiedName, int | None]:
    function = sql.name()
    if sql.peek() != "(":
        return function, None
    return function, sum(argument.peek() != "out" for argument in sql.items(sql.group()))


def _sets_search_path(sql: Cursor) -> bool:
    return any(before.bare == "set" and after.text == "search_path" for before, after in pairwise(sql.rest))
