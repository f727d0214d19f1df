"""Alembic's migrations, read as operations."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.database import operations as op
from gandalf.database.operations import QualifiedName, Step
from gandalf.database.readers.python_calls import MigrationCall, NotLiteralError, calls_in, strings_in
from gandalf.database.script import Script
from gandalf.database.sql.statements import words_in
from gandalf.translations import Message

_ASSIGNMENT = r"(?m)^\ufeff?{name}[ \t]*+(?::[^=\n]*+)?=[ \t]*+([(\[](?:#.*+|[^)\]])*+.?|[^#\r\n]*+)"
_STRING = r"""[uU]?["']([^"'\n]*+)["']"""
_FUNCTION = re.compile(r"^def (\w+).*(?:\n(?!def ).*+)*+", re.MULTILINE)
_ALTERING = ("create_table", "add_", "drop_", "rename_", "alter_", "create_foreign_key")
# The keyword and the position of the argument that names the table, where these are not `table_name` and the first.
_TABLE_ARGUMENT = {
    "drop_constraint": ("table_name", 1),
    "create_foreign_key": ("source_table", 1),
    "rename_table": ("old_table_name", 0),
}


def read_alembic(script: Script) -> list[Step]:
    steps, helpers = list[Step](), _helpers(script.text)
    words = frozenset().union(*map(words_in, helpers.values()))
    for call in calls_in(script):
        if not _is_in(call, "upgrade"):
            if call.receiver == "op" and not _is_in(call, "downgrade"):
                call.leave_out(Message("operations outside upgrade()"))
            continue
        if call.name in helpers and not call.receiver:  # such a function may move data
            steps.append(call.step(op.RunCode(words, writes=True)))
        try:
            steps += _read(call)
        except NotLiteralError:
            if call.name.startswith(_ALTERING):
                call.leave_out()
    return steps


class Declared(NamedTuple):
    """The strings that a variable is set to, whether those are all that it holds, and the offsets of its line."""

    names: tuple[str, ...]
    is_literal: bool
    start: int
    end: int


def declared(text: str, variable: str) -> Declared | None:
    if not (matches := list(re.finditer(_ASSIGNMENT.format(name=variable), text))):
        return None
    value, (start, end) = re.sub(r"#.*", "", matches[-1][1]), matches[-1].span()
    is_literal = not re.sub(rf"{_STRING}|None|[\s,()\[\]]", "", value)
    return Declared(tuple(filter(None, re.findall(_STRING, value))), is_literal, start, end)


def revisions(text: str) -> tuple[str, list[str]]:
    """A migration's own revision, and those that it follows."""
    own, earlier = declared(text, "revision"), declared(text, "down_revision")
    return "".join(own.names[:1]) if own else "", list(earlier.names) if earlier else []


def _helpers(text: str) -> dict[str, str]:
    return {match[1]: match[0] for match in _FUNCTION.finditer(text) if "grade" not in match[1]}


def _is_in(call: MigrationCall, direction: str) -> bool:
    """Whether it is inside a function that is named for this direction. Any other may serve either."""
    names = (node["name"].text for node in call.node.ancestors() if "function" in node.type)
    return any(direction in name for name in names)


def _read(call: MigrationCall) -> Iterator[Step]:
    if call.name in ("execute", "exec_driver_sql"):
        yield from call.sql_steps(call.argument("sqltext", 0))
        if re.search(r"(?i)\b(?:update|insert)\b", code := call.node.text):
            yield call.step(op.RunCode(words_in(code), writes=True))
    elif batch := _batch(call):
        yield from _on_table(call, _table(batch, "table_name", 0), 0)
    elif call.receiver == "op":
        yield from _on_table(call, _table(call, *_TABLE_ARGUMENT.get(call.name, ("table_name", 0))), 1)


def _batch(call: MigrationCall) -> MigrationCall | None:
    """The `op.batch_alter_table(...)` that the call's receiver is bound to."""
    clauses = (node.children[0] for node in call.node.ancestors() if node.type == "with_statement")
    for item in (item.children[0] for clause in clauses for item in clause.children if item.children):
        opened = call.inner(item.children[0]) if item.type == "as_pattern" else None
        if opened and opened.name == "batch_alter_table" and item.children[-1].text == call.receiver:
            return opened
    return None


def _table(call: MigrationCall, keyword: str, position: int) -> QualifiedName:
    schema = next((call.string(each) for each in ("schema", "source_schema") if call.has(each)), op.PUBLIC)
    return QualifiedName(schema, call.string(keyword, position))


def _on_table(call: MigrationCall, table: QualifiedName, first: int) -> Iterator[Step]:
    """`first` is where the arguments start that do not name the table, which a batch's calls leave out."""
    match call.name:
        case "create_table":
            yield call.step(op.CreateTable(table))
            for item in filter(None, map(call.inner, call.positional)):
                yield from _definition(item, table, inline=True)
        case "add_column" if column := call.inner(call.argument("column", first)):
            yield from _definition(column, table, inline=False)
        case "drop_table":
            yield call.step(op.DropTable(table, bool(call.flag("if_exists"))))
        case "rename_table":
            yield call.step(op.RenameTable(table, QualifiedName(table.schema, call.string("new_table_name", 1))))
        case "drop_column":
            yield call.step(op.DropColumn(table, call.string("column_name", first), bool(call.flag("if_exists"))))
        case "alter_column":
            yield from _alter_column(call, table, call.string("column_name", first))
        case "drop_constraint":
            yield call.step(op.DropConstraint(table, call.string("constraint_name", 0)))
        case "create_foreign_key":
            name, columns = call.argument("constraint_name", 0), strings_in(call.argument("local_cols", first + 2))
            yield _foreign_key(call, table, strings_in(name), columns, call.string("referent_table", first + 1))


def _definition(call: MigrationCall, table: QualifiedName, inline: bool) -> Iterator[Step]:
    name = strings_in(call.argument("name"))
    if call.name == "ForeignKeyConstraint" and (targets := strings_in(call.argument("refcolumns", 1))):
        yield _foreign_key(call, table, name, strings_in(call.argument("columns", 0)), targets[0].rpartition(".")[0])
    elif call.name == "Column":
        column, parts = call.string("name", 0), list(filter(None, map(call.inner, call.positional)))
        is_made = any(part.name in ("Computed", "Identity") for part in parts)
        has_default = is_made or call.gives_value("server_default")
        kind = call.argument("type_", 1).text.split("(")[0].rpartition(".")[2].lower()
        yield call.step(op.AddColumn(table, column, kind, call.flag("nullable") is False, has_default, inline))
        for key in (part for part in parts if part.name == "ForeignKey"):
            target = key.string("column", 0).rpartition(".")[0]
            yield _foreign_key(key, table, strings_in(key.argument("name")), [column], target)


def _alter_column(call: MigrationCall, table: QualifiedName, column: str) -> Iterator[Step]:
    required = None if (nullable := call.flag("nullable")) is None else not nullable
    has_default = call.gives_value("server_default") if call.argument("server_default") else None
    yield call.step(op.AlterColumn(table, column, required=required, has_default=has_default))
    if call.has("new_column_name"):
        yield call.step(op.RenameColumn(table, column, call.string("new_column_name")))


def _foreign_key(call: MigrationCall, table: QualifiedName, names: list[str], columns: list[str], target: str) -> Step:
    name = names[0] if names else "_".join((table.name, *columns, "fkey"))
    on_delete = call.string("ondelete").lower() if call.has("ondelete") else op.NO_ACTION
    schema, _, target = target.rpartition(".")
    parent = QualifiedName(schema or table.schema, target)
    return call.step(op.AddForeignKey(table, name, tuple(columns), parent, on_delete))
