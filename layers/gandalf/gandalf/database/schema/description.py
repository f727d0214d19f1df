"""The schema in a few lines, for the model."""

import re
from collections.abc import Iterable, Iterator

from gandalf.code.project import Project
from gandalf.database import operations as op
from gandalf.database.paths import SchemaFormat, database_key, format_of
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.schema.model import Table
from gandalf.database.sql.statements import words_in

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
    databases = [each for each in project.derive(databases_of) if not own or (each.folder, each.format) in own]
    blocks, remaining = list[str](), _MAX_CHARACTERS
    for block in (block for database in databases for block in _describe_database(database, words)):
        remaining -= len(block)
        if remaining < 0:
            return "\n".join([*blocks, "More tables are left out here: read the migrations for them."])
        blocks.append(block)
    return "\n".join(blocks)


def _describe_database(database: Database, words: frozenset[str]) -> Iterator[str]:
    schema = database.head
    tables = [table for table in schema.tables.values() if table.name.name.lower() in words and not table.temporary]
    former = [name for name in schema.former_tables if name.name.lower() in words]
    if tables or former:
        yield f"As {database.folder}/ leaves it{'' if database.complete else ' (not all of its files were read)'}:"
    uses_security = database.format is SchemaFormat.SQL and any(table.security for table in schema.tables.values())
    yield from ("\n".join(_describe_table(table, uses_security)) for table in tables)
    yield from (f"{name}: dropped or renamed in {schema.former_tables[name].span.path}" for name in former)


def _describe_table(table: Table, uses_security: bool) -> Iterator[str]:
    if table.view:
        yield f"view {table.name}, with the rights of its {'caller' if table.view.value.invoker else 'owner'}"
        return
    yield f"table {table.name}" + ("" if table.created else " (made elsewhere, so this is only part of it)")
    if table.columns:
        yield "  columns: " + ", ".join(_describe_column(column.value) for column in table.columns.values())
    if table.former_columns:
        yield "  dropped or renamed columns: " + ", ".join(table.former_columns)
    for key in (each.value for each in table.foreign_keys.values()):
        yield f"  foreign key ({', '.join(key.columns)}) references {key.target} on delete {key.on_delete}"
    if uses_security and (table.created or table.security):
        yield f"  row level security: {'on' if table.secured else 'off'}"
    yield from (_describe_policy(policy.value) for policy in table.policies.values())


def _describe_column(column: op.AddColumn) -> str:
    words = (column.column, column.type, "not null" * column.required, "with default" * column.has_default)
    return " ".join(filter(None, words))


def _describe_policy(policy: op.CreatePolicy) -> str:
    clauses = {"using": policy.using, "with check": policy.check}
    conditions = "".join(f" {word} ({_shorten(each.text)})" for word, each in clauses.items() if each)
    kind = "restrictive policy" if policy.restrictive else "policy"
    return f'  {kind} "{policy.name}" for {policy.command} to {", ".join(sorted(policy.roles))}{conditions}'


def _shorten(condition: str) -> str:
    tight = _SPACED.sub(lambda match: match[1] or "", condition)
    return tight if len(tight) <= _MAX_CONDITION else tight[:_MAX_CONDITION] + "…"
