"""Columns and keys that the rows which exist cannot meet."""

import re
from collections.abc import Iterator

from gandalf.checks.check import Hit, check
from gandalf.checks.database_hits import hit_at, in_case_of, replacing
from gandalf.code.project import Project
from gandalf.database import operations as op
from gandalf.database.dialect import Dialect
from gandalf.database.operations import Step
from gandalf.database.paths import SchemaFormat, is_migration
from gandalf.database.readers.django import DatabaseLevelKey
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.schema.existing_data import new_steps, pushes_schema
from gandalf.database.schema.model import Table
from gandalf.database.script import Place
from gandalf.report.finding import Category, Edit
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_DEFAULTS = {
    SchemaFormat.PRISMA: "`@default(…)`",
    SchemaFormat.ALEMBIC: Message("a `server_default`"),
    SchemaFormat.DJANGO: Message("a `default`"),
}
# For each form, what to replace so that a key cascades: its present rule, or else the place for one.
_CASCADING = {
    SchemaFormat.PRISMA: [
        (r"onDelete: *\w+", "onDelete: Cascade"),
        (r"(?<=\])(?=[^\[\]]*\)[^\])]*$)", ", onDelete: Cascade"),
    ],
    SchemaFormat.DJANGO: [(r"\b(?:PROTECT|RESTRICT|DO_NOTHING)\b", "CASCADE")],
    SchemaFormat.ALEMBIC: [
        (r"""ondelete=(?:None|["'][\w ]+["'])""", 'ondelete="CASCADE"'),
        (r"(?=,?\s*\)$)", ', ondelete="CASCADE"'),
    ],
    SchemaFormat.SQL: [
        (r"(?i)on\s+delete\s+(?:restrict|no\s+action)", "on delete cascade"),
        (r'(?i)references\s+[\w."`]++(?:\s*\([^)]*\))?+(?!\s+match\b)', r"\g<0> on delete cascade"),
    ],
}


@check("required_column_without_default", Scope.DB, Category.QUALITY, Severity.ERROR)
def required_column_without_default(project: Project) -> Iterator[Hit]:
    """A required column with no default is added to a table that has shipped."""
    for history in project.derive(databases_of).changed:
        for step, column, certain in _required_columns(project, history):
            default = _DEFAULTS.get(history.form or SchemaFormat.SQL, Message("a default"))
            yield hit_at(
                step.place,
                Message("Required column {table}.{column} has no default", table=column.table, column=column.column),
                Message(
                    "The migration fails if the table has a row without a value, and so do the live version's inserts."
                ),
                Message(
                    "Give it {default}, or add it as optional, fill it in, and only then make it required.",
                    default=default,
                ),
                certain=certain,
            )


@check("foreign_key_loses_cascade", Scope.DB, Category.QUALITY, Severity.WARNING)
def foreign_key_loses_cascade(project: Project) -> Iterator[Hit]:
    """A foreign key that deleted its rows with their parent no longer does."""
    for history in project.derive(databases_of).changed:
        for table in history.head.tables.values():
            before = history.base.tables.get(table.first_name) or history.base.tables.get(table.name)
            for key in before.foreign_keys.values() if before else ():
                if key.what.on_delete == op.CASCADE:
                    yield from _lost_cascade(history, table, key.what)


def _required_columns(project: Project, history: Database) -> Iterator[tuple[Step, op.OnColumn, bool]]:
    """MySQL makes up a value for the rows that exist, and a column that is made required may have no nulls."""
    is_prisma = history.form is SchemaFormat.PRISMA
    if history.dialect is Dialect.OTHER or (is_prisma and not pushes_schema(project, history)):
        return
    for step, progress in new_steps(history):
        column = step.operation
        if not isinstance(column, op.AddColumn | op.AlterColumn) or not column.required or column.filled:
            continue
        table = history.base.tables.get(column.table)
        before = table.columns.get(column.column) if table else None
        if not progress.has_rows(column.table) or (before and before.what.required):
            continue
        if isinstance(column, op.AddColumn) and not column.inline and not before:
            yield step, column, history.dialect is not Dialect.MYSQL and (is_prisma or is_migration(step.place.path))
        is_tightened = isinstance(column, op.AlterColumn) and (before or history.form is not SchemaFormat.DJANGO)
        if is_tightened and not progress.has_read(column.table, column.column):
            yield step, column, False


def _lost_cascade(history: Database, table: Table, old: op.AddForeignKey) -> Iterator[Hit]:
    keys = [key for key in table.foreign_keys.values() if key.what.columns == old.columns]
    if any(key.what.on_delete == op.CASCADE for key in keys):
        return
    title = Message(
        "Foreign key {table}({columns}) no longer cascades", table=table.name, columns=", ".join(old.columns)
    )
    fix = Message("Keep the cascade, or delete those rows in the code that deletes their parent.")
    if keys and (step := keys[-1].step).new:
        refuses = keys[-1].what.on_delete in ("restrict", op.NO_ACTION)
        edits = _cascade(history.form or SchemaFormat.SQL, step.place, old) if refuses else ()
        explanation = (
            Message(
                "Deleting from {parent} deleted these rows too. It now fails while such a row points at it.",
                parent=old.target,
            )
            if refuses
            else Message("Deleting from {parent} deleted these rows too. It now leaves them behind.", parent=old.target)
        )
        yield hit_at(step.place, title, explanation, fix, edits=edits, certain=refuses)
    elif (dropped := table.lost_keys.get(old.name)) and dropped.new and old.target not in history.head.lost_tables:
        is_replaced = any(key.step.new for key in table.foreign_keys.values())
        if not any(column in table.lost_columns for column in old.columns):
            explanation = Message(
                "The key is dropped and not added again, so deleting from {parent} leaves orphans.", parent=old.target
            )
            yield hit_at(dropped.place, title, explanation, fix, certain=not is_replaced)


def _cascade(form: SchemaFormat, place: Place, old: op.AddForeignKey) -> list[Edit]:
    in_python = form in (SchemaFormat.ALEMBIC, SchemaFormat.DJANGO) and not place.text.endswith(")")
    is_sql = form is SchemaFormat.SQL or in_python or re.match(r"(?i)alter\s", place.text)
    for pattern, replacement in _CASCADING[SchemaFormat.SQL if is_sql else form]:
        if match := re.search(pattern, place.text):
            text = match.expand(replacement).replace("on delete cascade", in_case_of(place, "on delete cascade"))
            text = "DB_CASCADE" if text == "CASCADE" and isinstance(old, DatabaseLevelKey) else text
            return replacing(place.at(place.start + match.start(), place.start + match.end()), text, within=place)
    return []
