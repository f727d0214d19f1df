"""Alembic's migrations, read as operations."""

import re
from collections.abc import Iterator

from gandalf.database import operations as op
from gandalf.database.operations import Name, Step
from gandalf.database.readers.python_calls import Call, NotLiteralError, calls_in, strings_in
from gandalf.database.readers.sql import words_in
from gandalf.database.script import Script
from gandalf.translations import Message

_REVISION = re.compile(r"^(down_)?revision\b[^=\n]*=\s*(\([^)]*|[^\n]*)", re.MULTILINE)
_FUNCTION = re.compile(r"^def (\w+).*(?:\n(?!def ).*+)*+", re.MULTILINE)
_ALTERING = ("create_table", "add_", "drop_", "rename_", "alter_", "create_foreign_key")
_WRITES = re.compile(r"\b(?:update|insert)\b", re.IGNORECASE)


def read_alembic(script: Script) -> list[Step]:
    steps, helpers = list[Step](), _helpers(script.text)
    words = frozenset().union(*map(words_in, helpers.values()))
    for call in calls_in(script):
        if not _is_in(call, "upgrade"):
            if call.receiver == "op" and not _is_in(call, "downgrade"):
                call.leave_out(Message("operations outside upgrade()"))
            continue
        if call.name in helpers and not call.receiver:  # data is moved in functions of the migration's own
            steps.append(call.step(op.Run(words, writes=True)))
        try:
            steps += _read(call)
        except NotLiteralError:
            if call.name.startswith(_ALTERING):
                call.leave_out()
    return steps


def revisions(text: str) -> tuple[str, list[str]]:
    """A migration's own revision, and those that it follows."""
    found = {bool(match[1]): re.findall(r"""["']([^"']+)["']""", match[2]) for match in _REVISION.finditer(text)}
    return "".join(found.get(False, [])[:1]), found.get(True, [])


def _helpers(text: str) -> dict[str, str]:
    return {match[1]: match[0] for match in _FUNCTION.finditer(text) if "grade" not in match[1]}


def _is_in(call: Call, direction: str) -> bool:
    """A function with another name may serve either direction."""
    names = (node["name"].text for node in call.node.ancestors() if "function" in node.type)
    return any(direction in name for name in names)


def _read(call: Call) -> Iterator[Step]:
    if call.name in ("execute", "exec_driver_sql"):
        yield from call.sql_steps(call.argument("sqltext", 0))
        if _WRITES.search(code := call.node.text):
            yield call.step(op.Run(words_in(code), writes=True))
    elif batch := _batch(call):
        yield from _on_table(call, _table(batch, "table_name", 0), 0)
    elif call.receiver == "op" and call.name in ("drop_constraint", "create_foreign_key"):
        yield from _on_table(call, _table(call, "table_name" if call.name[0] == "d" else "source_table", 1), 1)
    elif call.receiver == "op":
        yield from _on_table(
            call, _table(call, "old_table_name" if call.name == "rename_table" else "table_name", 0), 1
        )


def _batch(call: Call) -> Call | None:
    """The `op.batch_alter_table(...)` that the call's receiver is bound to."""
    clauses = (node.children[0] for node in call.node.ancestors() if node.type == "with_statement")
    for item in (item.children[0] for clause in clauses for item in clause.children if item.children):
        opened = call.inner(item.children[0]) if item.type == "as_pattern" else None
        if opened and opened.name == "batch_alter_table" and item.children[-1].text == call.receiver:
            return opened
    return None


def _table(call: Call, keyword: str, position: int) -> Name:
    schema = next((call.string(each) for each in ("schema", "source_schema") if call.has(each)), op.PUBLIC)
    return Name(schema, call.string(keyword, position))


def _on_table(call: Call, table: Name, first: int) -> Iterator[Step]:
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
            yield call.step(op.RenameTable(table, Name(table.schema, call.string("new_table_name", 1))))
        case "drop_column":
            yield call.step(op.DropColumn(table, call.string("column_name", first), bool(call.flag("if_exists"))))
        case "alter_column":
            yield from _alter_column(call, table, call.string("column_name", first))
        case "drop_constraint":
            yield call.step(op.DropConstraint(table, call.string("constraint_name", 0)))
        case "create_foreign_key":
            name, columns = call.argument("constraint_name", 0), strings_in(call.argument("local_cols", first + 2))
            yield _foreign_key(call, table, strings_in(name), columns, call.string("referent_table", first + 1))


def _definition(call: Call, table: Name, inline: bool) -> Iterator[Step]:
    name = strings_in(call.argument("name"))
    if call.name == "ForeignKeyConstraint" and (targets := strings_in(call.argument("refcolumns", 1))):
        yield _foreign_key(call, table, name, strings_in(call.argument("columns", 0)), targets[0].rpartition(".")[0])
    elif call.name == "Column":
        column, parts = call.string("name", 0), list(filter(None, map(call.inner, call.positional)))
        filled = call.has("server_default") or any(part.name in ("Computed", "Identity") for part in parts)
        kind = call.argument("type_", 1).text.split("(")[0].rpartition(".")[2].lower()
        yield call.step(op.AddColumn(table, column, kind, call.flag("nullable") is False, filled, inline))
        for key in (part for part in parts if part.name == "ForeignKey"):
            target = key.string("column", 0).rpartition(".")[0]
            yield _foreign_key(key, table, strings_in(key.argument("name")), [column], target)


def _alter_column(call: Call, table: Name, column: str) -> Iterator[Step]:
    nullable = call.flag("nullable")
    filled = call.has("server_default") if call.argument("server_default") else None
    yield call.step(op.AlterColumn(table, column, required=None if nullable is None else not nullable, filled=filled))
    if call.has("new_column_name"):
        yield call.step(op.RenameColumn(table, column, call.string("new_column_name")))


def _foreign_key(call: Call, table: Name, names: list[str], columns: list[str], target: str) -> Step:
    name = names[0] if names else "_".join((table.name, *columns, "fkey"))
    on_delete = call.string("ondelete").lower() if call.has("ondelete") else op.NO_ACTION
    schema, _, target = target.rpartition(".")
    return call.step(op.AddForeignKey(table, name, tuple(columns), Name(schema or table.schema, target), on_delete))
