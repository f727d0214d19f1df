"""The schema in a few lines, for the model."""

import re
from collections.abc import Iterable, Iterator

from gandalf.code.project import Project
from gandalf.database import operations as op
from gandalf.database.paths import SchemaFormat, database_key, format_of
from gandalf.database.readers.sql import words_in
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.schema.model import Table

# The model can read the migrations for the rest.
_MAX_CHARACTERS = 12_000
_MAX_CONDITION = 300
# Conditions are kept with a space between any two tokens, and each character of an operator is a token.
_SPACED = re.compile(r"('[^']*')|(?<=[.:]) | (?=[.:,])|(?<=[-<>=!|#@&~]) (?=[<>=|@&~])|(?<=\w) (?=\(\))")


def describe_schema(project: Project, paths: Iterable[str]) -> str:
    """The tables that these files name, as the migrations leave them. Empty where they name none."""
    change, paths = project.change, list(paths)
    if not any(map(format_of, change.texts)):
        return ""
    words = frozenset().union(*(words_in(change.texts.get(path, "")) for path in paths))
    own = {database_key(path) for path in paths if format_of(path)}
    histories = [each for each in project.derive(databases_of).histories if not own or (each.folder, each.form) in own]
    blocks, room = list[str](), _MAX_CHARACTERS
    for block in (block for history in histories for block in _describe_history(history, words)):
        room -= len(block)
        if room < 0:
            return "\n".join([*blocks, "More tables are left out here: read the migrations for them."])
        blocks.append(block)
    return "\n".join(blocks)


def _describe_history(history: Database, words: frozenset[str]) -> Iterator[str]:
    schema = history.head
    tables = [table for table in schema.tables.values() if table.name.name.lower() in words and not table.temporary]
    lost = [name for name in schema.lost_tables if name.name.lower() in words]
    if tables or lost:
        yield f"As {history.folder}/ leaves it{'' if history.complete else ' (not all of its files were read)'}:"
    uses_security = history.form is SchemaFormat.SQL and any(table.security for table in schema.tables.values())
    yield from ("\n".join(_describe_table(table, uses_security)) for table in tables)
    yield from (f"{name}: dropped or renamed in {schema.lost_tables[name].place.path}" for name in lost)


def _describe_table(table: Table, uses_security: bool) -> Iterator[str]:
    if table.view:
        yield f"view {table.name}, with the rights of its {'caller' if table.view.what.invoker else 'owner'}"
        return
    yield f"table {table.name}" + ("" if table.created else " (made elsewhere, so this is only part of it)")
    if table.columns:
        yield "  columns: " + ", ".join(_describe_column(column.what) for column in table.columns.values())
    if table.lost_columns:
        yield "  dropped or renamed columns: " + ", ".join(table.lost_columns)
    for key in (each.what for each in table.foreign_keys.values()):
        yield f"  foreign key ({', '.join(key.columns)}) references {key.target} on delete {key.on_delete}"
    if uses_security and (table.created or table.security):
        yield f"  row level security: {'on' if table.secured else 'off'}"
    yield from (_describe_policy(policy.what) for policy in table.policies.values())


def _describe_column(column: op.AddColumn) -> str:
    words = (column.column, column.type, "not null" * column.required, "with default" * column.filled)
    return " ".join(filter(None, words))


def _describe_policy(policy: op.CreatePolicy) -> str:
    clauses = {"using": policy.using, "with check": policy.check}
    conditions = "".join(f" {word} ({_shorten(each.text)})" for word, each in clauses.items() if each)
    kind = "restrictive policy" if policy.restrictive else "policy"
    return f'  {kind} "{policy.name}" for {policy.command} to {", ".join(sorted(policy.roles))}{conditions}'


def _shorten(condition: str) -> str:
    tight = _SPACED.sub(lambda match: match[1] or "", condition)
    return tight if len(tight) <= _MAX_CONDITION else tight[:_MAX_CONDITION] + "…"
