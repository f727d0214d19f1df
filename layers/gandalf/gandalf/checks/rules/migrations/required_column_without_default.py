"""A required column with no default is added to a table that has shipped.

The rows that exist have no value for it, so the migration fails, though it passes on an empty local database.

It leaves alone a table that is made in the same change. It gives `info` for a column that is made required, which may
hold no nulls, and in MySQL, which makes up a value.

Already in `migrations/1_notes.sql`:
    create table notes (id int);

In `migrations/2_title.sql`:
  - alter table notes add column title text not null;
  + alter table notes add column title text not null default '';
"""

from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.database import operations as op
from gandalf.database.paths import SchemaFormat, is_migration
from gandalf.database.related_files import schema_files
from gandalf.database.schema.databases import Database, changed_databases
from gandalf.database.schema.existing_data import new_steps, pushes_schema
from gandalf.database.script import Dialect

_DEFAULTS = {
    SchemaFormat.PRISMA: "`@default(…)`",
    SchemaFormat.ALEMBIC: Message("a `server_default`"),
    SchemaFormat.DJANGO: Message("a `default`"),
    SchemaFormat.SQL: Message("a default"),
}


@project_check(Scope.DB, Category.QUALITY, Severity.ERROR, needs=schema_files, changes_only=True)
def find(project: Project) -> Iterator[Violation]:
    for database in changed_databases(project):
        for step, column, certain in _required_columns(project, database):
            yield Violation(
                Location.of_statement(step.span),
                Message("Required column {table}.{column} has no default", table=column.table, column=column.column),
                Message(
                    "The migration fails if the table has a row without a value, and so do the live version's inserts."
                ),
                Message(
                    "Give it {default}, or add it as optional, fill it in, and only then make it required.",
                    default=_DEFAULTS[database.format],
                ),
                certain=certain,
            )


def _required_columns(project: Project, database: Database) -> Iterator[tuple[op.Step, op.OnColumn, bool]]:
    is_prisma = database.format is SchemaFormat.PRISMA
    if database.dialect is Dialect.OTHER or (is_prisma and not pushes_schema(project, database)):
        return
    for step, data in new_steps(database):
        column = step.operation
        if not isinstance(column, op.AddColumn | op.AlterColumn) or not column.required or column.has_default:
            continue
        table = database.base.tables.get(column.table)
        before = table.columns.get(column.column) if table else None
        if not data.has_rows(column.table) or (before and before.value.required):
            continue
        if isinstance(column, op.AddColumn) and not column.inline and not before:
            yield step, column, database.dialect is not Dialect.MYSQL and (is_prisma or is_migration(step.span.path))
        is_tightened = isinstance(column, op.AlterColumn) and (before or database.format is not SchemaFormat.DJANGO)
        if is_tightened and not data.may_be_copied(column.table, column.column):
            yield step, column, False
