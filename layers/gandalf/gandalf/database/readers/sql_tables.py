"""SQL that makes, alters and drops tables."""

import re
from collections.abc import Iterator

from gandalf.database import operations as op
from gandalf.database.column_types import read_type
from gandalf.database.operations import QualifiedName, Step
from gandalf.database.sql.cursor import TABLE_CONSTRAINTS, Cursor
from gandalf.database.sql.tokens import TokenKind, UnreadableError, normalize

# MySQL's and ClickHouse's, which PostgreSQL allows as the names of columns.
_INDEXES = ("index", "key", "fulltext", "spatial", "projection", "partition")
_AFTER_TYPE = frozenset(
    {"not", "null", "default", "primary", "references", "unique", "check", "constraint", "generated"}
    | {"collate", "using"}
)
_SERIALS = ("serial", "bigserial", "smallserial", "serial8")
_DEFAULTING = ("default", "generated", "identity", "auto_increment", "as", *_SERIALS)
_DELETE_ACTIONS = (op.CASCADE, "restrict", "set null", "set default")


def create_table(sql: Cursor, temporary: bool = False) -> Iterator[Step]:
    sql.accept("if not exists")
    table = _table_name(sql)
    yield sql.step(op.CreateTable(table, temporary or table.schema == "pg_temp"))
    for item in sql.items(sql.group()):
        try:
            yield from _definition(table, item, inline=True)
        except UnreadableError:
            item.span.leave_out()


def alter_table(sql: Cursor) -> Iterator[Step]:
    sql.accept("if exists")
    sql.accept("only")
    table = _table_name(sql)
    actions = sql.items(sql.rest)
    # Wherever it is written, PostgreSQL drops a column's default before it changes its type.
    for action in sorted(actions, key=lambda action: not action.has("drop default")):
        action.span = sql.span if len(actions) == 1 else action.span
        yield from _action(table, action)


def drop_tables(sql: Cursor) -> Iterator[Step]:
    if_exists = bool(sql.accept("if exists"))
    return (sql.step(op.DropTable(table, if_exists)) for table in sql.names())


def rename_tables(sql: Cursor) -> Iterator[Step]:
    for pair in sql.items(sql.rest):
        table = pair.name()
        if pair.accept("to"):
            yield pair.step(op.RenameTable(table, pair.name()))


def truncate(sql: Cursor) -> Iterator[Step]:
    sql.accept("table")
    sql.accept("if exists")
    for item in sql.items(sql.rest):
        item.accept("only")
        yield sql.step(op.EmptyTable(item.name()))


def delete(sql: Cursor) -> Iterator[Step]:
    sql.accept("only")
    table = sql.name()
    if not sql.rest:
        yield sql.step(op.EmptyTable(table))


def drop_schemas(sql: Cursor) -> Iterator[Step]:
    """Without CASCADE, only an empty one can be dropped."""
    sql.accept("if exists")
    return (sql.step(op.DropSchema(name.name)) for name in sql.names() if sql.has("cascade"))


def drop_database(sql: Cursor) -> Iterator[Step]:
    sql.accept("if exists")
    yield sql.step(op.DropDatabase(sql.identifier()))


def create_schema(sql: Cursor) -> Iterator[Step]:
    sql.accept("if not exists")
    sql.accept("authorization")
    yield sql.step(op.CreateSchema(sql.identifier()))


def create_type(sql: Cursor) -> Iterator[Step]:
    if sql.has("as enum"):
        yield sql.step(op.CreateEnum(sql.name()))


def create_cast(sql: Cursor) -> Iterator[Step]:
    yield sql.step(op.CreateCast())


def _table_name(sql: Cursor) -> QualifiedName:
    table = sql.name()
    if sql.accept("on cluster"):  # ClickHouse's, followed by the cluster's name
        sql.at += 1
    return table


def _action(table: QualifiedName, sql: Cursor) -> Iterator[Step]:
    if switch := sql.accept("enable row level security", "disable row level security"):
        yield sql.step(op.SetSecurity(table, switch.startswith("enable")))
    elif sql.accept("add"):
        yield from _definition(table, sql, inline=False)
    elif sql.accept("drop"):
        yield from _drop(table, sql)
    elif sql.accept("rename"):
        yield from _rename(table, sql)
    elif sql.accept("set schema"):
        yield sql.step(op.RenameTable(table, QualifiedName(sql.identifier(), table.name)))
    elif sql.accept("alter column", "alter"):
        yield from _alter_column(table, sql)
    elif sql.accept("change column", "change"):
        yield sql.step(op.RenameColumn(table, sql.identifier(), sql.identifier()))
    elif sql.peek() in ("set", "reset") and "security_invoker" in normalize(sql.rest):
        yield sql.step(op.SetInvoker(table, invoker_option(normalize(sql.rest)) if sql.peek() == "set" else None))


def invoker_option(options: str) -> bool | None:
    _, named, rest = options.partition("security_invoker")
    value = rest.split(",")[0].strip(" =')").lower()
    return value not in ("false", "off", "0", "no", "f", "n") if named else None


def _definition(table: QualifiedName, sql: Cursor, inline: bool) -> Iterator[Step]:
    name = sql.identifier() if not sql.has("constraint foreign key") and sql.accept("constraint") else ""
    if keys := sql.after("foreign key"):
        columns = tuple(token.text for token in keys.group() if token.is_name)
        yield from _foreign_key(table, name, columns, keys)
    elif not name and not sql.accept(*TABLE_CONSTRAINTS) and not _is_index(sql):
        sql.accept("column")
        sql.accept("if not exists")
        column = sql.identifier()
        required = sql.has("not null", "primary key")
        has_default = sql.has(*_DEFAULTING) and not sql.has("default null")
        computed = sql.has("generated always as") and not sql.has("identity")
        yield sql.step(
            op.AddColumn(table, column, _type(sql), required, has_default, inline, computed, _is_literal(sql))
        )
        named = sql.after("constraint")
        yield from _foreign_key(table, named.identifier() if named else "", (column,), sql)


def _is_literal(sql: Cursor) -> bool:
    """Whether a default follows that is a string or a truth value."""
    value = default.rest[:1] if (default := sql.after("default")) else ()
    return any(token.kind is TokenKind.STRING or token.bare in ("true", "false") for token in value)


def _is_index(sql: Cursor) -> bool:
    listed = next((token.inner for token in sql.rest[1:4] if token.inner), ())
    return sql.peek() in _INDEXES and (sql.has("type") or (bool(listed) and listed[0].is_name and not sql.has("check")))


def _type(sql: Cursor) -> str:
    rest = sql.rest
    return normalize(rest[: next((index for index, token in enumerate(rest) if token.bare in _AFTER_TYPE), len(rest))])


def _foreign_key(table: QualifiedName, name: str, columns: tuple[str, ...], sql: Cursor) -> Iterator[Step]:
    if target := sql.after("references"):
        rule = sql.after("on delete")
        on_delete = (rule and rule.accept(*_DELETE_ACTIONS)) or op.NO_ACTION
        name = name or "_".join((table.name, *columns, "fkey"))
        yield sql.step(op.AddForeignKey(table, name, columns, target.name(), on_delete))


def _drop(table: QualifiedName, sql: Cursor) -> Iterator[Step]:
    kind = sql.accept("constraint", "foreign key", "column")
    if_exists = bool(sql.accept("if exists"))
    name = sql.identifier()
    if kind in ("constraint", "foreign key"):
        yield sql.step(op.DropConstraint(table, name))
    elif kind or not sql.rest or sql.accept("cascade", "restrict"):  # not DROP INDEX x, nor DROP PRIMARY KEY
        yield sql.step(op.DropColumn(table, name, if_exists))


def _rename(table: QualifiedName, sql: Cursor) -> Iterator[Step]:
    if sql.accept("to", "as"):
        sql.schema = table.schema
        yield sql.step(op.RenameTable(table, sql.name()))
        return
    sql.accept("column")
    sql.accept("if exists")
    column = sql.identifier()
    if sql.accept("to"):
        yield sql.step(op.RenameColumn(table, column, sql.identifier()))


def _alter_column(table: QualifiedName, sql: Cursor) -> Iterator[Step]:
    column = sql.identifier()
    if change := sql.accept("set not null", "drop not null"):
        yield sql.step(op.AlterColumn(table, column, required=change.startswith("set")))
    elif change := sql.accept("set default", "drop default"):
        has_default = change.startswith("set") and sql.peek() != "null"
        is_literal = has_default and _is_literal(Cursor(sql.span, sql.schema, sql.tokens, sql.at - 1))
        yield sql.step(op.AlterColumn(table, column, has_default=has_default, has_literal_default=is_literal))
    elif sql.accept("set data type", "type"):
        yield sql.step(op.AlterColumn(table, column, type=_type(sql), conversion=_conversion(sql, column)))


def _conversion(sql: Cursor, column: str) -> op.Conversion:
    if not (using := sql.after("using")):
        return op.Conversion.AUTOMATIC
    written, target = normalize(using.rest), _type(sql)
    written = written[1:-1] if len(using.rest) == 1 and using.rest[0].inner else written
    if written == column:
        return op.Conversion.AUTOMATIC
    cast = re.fullmatch(rf"{re.escape(column)} : : (.+)|cast \({re.escape(column)} as (.+)\)", written)
    is_plain = cast and read_type(cast[1] or cast[2]) == read_type(target)
    return op.Conversion.CAST if is_plain else op.Conversion.EXPRESSION
