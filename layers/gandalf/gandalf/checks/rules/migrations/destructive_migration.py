"""A migration drops or empties a table, or drops a column, that has shipped.

Rolling the code back does not restore the data, and the live version fails on it until the deploy has finished.

It leaves alone a dropped constraint, index or view, and rollbacks. It gives `info` if the data may have been copied
first, and for a computed column.

Already in `migrations/1_notes.sql`:
    create table notes (id int, title text not null);

In `migrations/2_title.sql`:
  - alter table notes drop column title;
  + alter table notes alter column title drop not null;
"""

from collections.abc import Iterator
from typing import NamedTuple

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.database import operations as op
from gandalf.database.paths import SchemaFormat, is_migration
from gandalf.database.related_files import schema_files
from gandalf.database.schema.databases import Database, changed_databases
from gandalf.database.schema.existing_data import ExistingData, new_steps, pushes_schema


class _Loss(NamedTuple):
    step: op.Step
    what: Message
    certain: bool = True


@project_check(Scope.DB, Category.QUALITY, Severity.WARNING, needs=schema_files, changes_only=True)
def find(project: Project) -> Iterator[Violation]:
    for database in changed_databases(project):
        is_prisma = database.format is SchemaFormat.PRISMA
        for step, what, certain in _removed_from_prisma(project, database) if is_prisma else _losses(database):
            yield Violation(
                Location.of_statement(step.span),
                Message("The migration destroys {what}", what=what),
                Message(
                    "Its data is gone for good, and a rollback of the code does not bring it back. The version that is "
                    "live fails on it until the deploy has finished."
                ),
                Message(
                    "Ship code that no longer needs it first, and copy what must be kept. If that is done and the loss "
                    "is meant, dismiss this finding with the reason."
                ),
                certain=certain,
            )


def _losses(database: Database) -> Iterator[_Loss]:
    for step, data in new_steps(database):
        for what, certain in _destroyed(database, step.operation, data):
            yield _Loss(step, what, certain and is_migration(step.span.path))


def _destroyed(database: Database, operation: op.Operation, data: ExistingData) -> Iterator[tuple[Message, bool]]:
    """What is lost, and whether that is certain. Only the review can tell whether it has been copied first."""
    match operation:
        case op.DropDatabase(name):  # a first migration often starts afresh
            yield Message("database {name}", name=name), bool(database.base.tables)
        case op.DropSchema(schema) if any(name.schema == schema for name in database.base.tables):
            yield Message("schema {schema}", schema=schema), True
        case op.EmptyTable(table) if data.has_rows(table):
            yield Message("every row of {table}", table=table), not data.may_be_copied(table)
        case op.DropTable(table) if data.has_rows(table):
            yield from _dropped_table(database, operation, data.may_be_copied(table))
        case op.DropColumn(table, column, if_exists) if data.has_values(table, column):
            before = database.base.tables.get(table)
            known = before.columns.get(column) if before else None
            is_absent = if_exists and before and before.created and not known
            if table not in database.head.former_tables and not is_absent:
                yield (
                    _column(table, column),
                    not ((known and known.value.computed) or data.may_be_copied(table, column)),
                )


def _dropped_table(database: Database, drop: op.DropTable, may_be_copied: bool) -> Iterator[tuple[Message, bool]]:
    before, after = database.base.tables.get(drop.table), database.head.tables.get(drop.table)
    if (known := before or after) and known.view:  # ClickHouse drops a view with `drop table`
        return
    if may_be_copied and before and after:  # SQLite alters a table by copying it to a new one, which takes its name
        yield from ((_column(drop.table, column), True) for column in before.columns if column not in after.columns)
    elif (has_shipped := bool(before and before.columns)) or not (drop.if_exists and after):
        exists = has_shipped or not drop.if_exists or not database.complete
        yield Message("table {table}", table=drop.table), exists and not may_be_copied


def _removed_from_prisma(project: Project, database: Database) -> Iterator[_Loss]:
    """The next `db push` drops what leaves the schema. A project with migrations is judged by those instead."""
    for name, table in database.base.tables.items() if pushes_schema(project, database) else ():
        if after := database.head.tables.get(name):
            removed = (each for column, each in table.columns.items() if column not in after.columns)
            yield from (_Loss(each.step, _column(name, each.value.column)) for each in removed)
        elif table.created and not table.temporary:
            yield _Loss(table.created, Message("table {table}", table=name))


def _column(table: op.QualifiedName, column: str) -> Message:
    return Message("column {table}.{column}", table=table, column=column)
