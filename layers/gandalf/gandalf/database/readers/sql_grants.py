"""GRANT, REVOKE and ALTER DEFAULT PRIVILEGES."""

from collections.abc import Iterator

from gandalf.database import operations as op
from gandalf.database.operations import Step
from gandalf.database.readers.sql_access import read_roles, read_signature
from gandalf.database.sql.cursor import Cursor
from gandalf.database.sql.tokens import split_at

_NOT_READ = ("procedure", "sequence", "database", "type", "domain", "language", "all")


def grant(sql: Cursor, allowed: bool) -> Iterator[Step]:
    target, grantees = sql.after("on"), sql.after("to" if allowed else "from")
    if not target or not grantees or sql.accept("grant option for"):
        return
    targets_end = grantees.at - 1
    privileges, roles = _privileges(sql, target, allowed), read_roles(grantees)
    if target.accept("all tables in schema"):
        yield sql.step(op.Grant(allowed, privileges, roles, schemas=_schemas(target)))
    elif target.accept("all functions in schema", "all routines in schema"):
        yield sql.step(op.GrantExecute(allowed, roles, schemas=_schemas(target)))
    elif target.accept("function", "routine"):
        listed = sql.items(sql.tokens[target.at : targets_end])
        yield sql.step(op.GrantExecute(allowed, roles, tuple(map(read_signature, listed))))
    elif target.accept("schema"):
        if sql.has("usage", "all"):
            yield sql.step(op.GrantUsage(allowed, roles, _schemas(target)))
    elif not target.accept(*_NOT_READ):
        target.accept("table")
        yield sql.step(op.Grant(allowed, privileges, roles, tables=tuple(target.names())))


def alter_default_privileges(sql: Cursor) -> Iterator[Step]:
    owner, scope = sql.after("for role") or sql.after("for user"), sql.after("in schema")
    if owner and all(role.startswith("supabase_") for role in read_roles(owner)):  # no migration runs as one of these
        return
    allowed = not sql.has("revoke")
    rights, target = sql.after("grant" if allowed else "revoke"), sql.after("on")
    if not rights or not target or not (grantees := target.after("to" if allowed else "from")):
        return
    if rights.accept("grant option for"):
        return
    schemas, roles = _schemas(scope) if scope else (), read_roles(grantees)
    if target.peek() == "tables":
        yield sql.step(op.Grant(allowed, _privileges(rights, target, allowed), roles, schemas=schemas, future=True))
    elif target.peek() in ("functions", "routines"):
        yield sql.step(op.GrantExecute(allowed, roles, schemas=schemas, future=True))


def _privileges(sql: Cursor, target: Cursor, allowed: bool) -> frozenset[str]:
    """A grant on some columns lets the command through. Revoking some takes nothing from a grant on the table."""
    listed = filter(None, split_at(sql.tokens[sql.at : target.at - 1]))
    named = {item[0].bare for item in listed if allowed or not item[-1].inner}
    return op.PRIVILEGES if "all" in named else op.PRIVILEGES & named


def _schemas(sql: Cursor) -> tuple[str, ...]:
    return tuple(each.name for each in sql.names())
