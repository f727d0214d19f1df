"""Migrations that destroy data."""

from collections.abc import Iterator
from dataclasses import dataclass

from gandalf.checks.check import Hit, check
from gandalf.checks.database_hits import hit_at
from gandalf.code.project import Project
from gandalf.database import operations as op
from gandalf.database.operations import Name, Step
from gandalf.database.paths import SchemaFormat, is_migration
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.schema.existing_data import ExistingData, new_steps, pushes_schema
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message


@dataclass(frozen=True)
class _Loss:
    step: Step
    what: Message
    certain: bool


@check("destructive_migration", Scope.DB, Category.QUALITY, Severity.WARNING)
def destructive_migration(project: Project) -> Iterator[Hit]:
    """A migration drops or empties a table, or drops a column, that has shipped."""
    for history in project.derive(databases_of).changed:
        for loss in _undeclared(project, history) if history.form is SchemaFormat.PRISMA else _losses(history):
            yield hit_at(
                loss.step.place,
                Message("The migration destroys {what}", what=loss.what),
                Message(
                    "Its data is gone for good, and a rollback of the code does not bring it back. The version that is "
                    "live fails on it until the deploy has finished."
                ),
                Message(
                    "Ship code that no longer needs it first, and copy what must be kept. If that is done and the loss "
                    "is meant, dismiss this finding with the reason."
                ),
                certain=loss.certain,
            )


def _losses(history: Database) -> Iterator[_Loss]:
    for step, progress in new_steps(history):
        for what, certain in _destroyed(history, step.operation, progress):
            yield _Loss(step, what, certain and is_migration(step.place.path))


def _destroyed(history: Database, operation: op.Operation, progress: ExistingData) -> Iterator[tuple[Message, bool]]:
    """Data that an earlier statement reads may have been moved, which only the review can tell."""
    match operation:
        case op.DropSchema(schema) if any(name.schema == schema for name in history.base.tables):
            yield Message("schema {schema}", schema=schema), True
        case op.EmptyTable(table) if progress.has_rows(table):
            yield Message("every row of {table}", table=table), not progress.has_read(table)
        case op.DropTable(table, if_exists) if progress.has_rows(table) and not _is_view(history, table):
            if progress.has_read(table) and (lost := _lost_in_rebuild(history, table)) is not None:
                yield from ((Message("column {table}.{column}", table=table, column=column), True) for column in lost)
            elif (known := _has_shipped(history, table)) or not (if_exists and table in history.head.tables):
                yield (
                    Message("table {table}", table=table),
                    not progress.has_read(table) and (known or not if_exists or not history.complete),
                )
        case op.DropColumn(table, column, if_exists) if progress.has_values(table, column):
            before = history.base.tables.get(table)
            is_absent = before and before.created and column not in before.columns and if_exists
            if table not in history.head.lost_tables and not is_absent:
                is_computed = before and column in before.columns and before.columns[column].what.computed
                yield (
                    Message("column {table}.{column}", table=table, column=column),
                    not (is_computed or progress.has_read(table, column)),
                )


def _is_view(history: Database, name: Name) -> bool:
    """ClickHouse drops a view with `drop table`."""
    table = history.base.tables.get(name) or history.head.tables.get(name)
    return bool(table and table.view)


def _has_shipped(history: Database, table: Name) -> bool:
    return table in history.base.tables and bool(history.base.tables[table].columns)


def _lost_in_rebuild(history: Database, name: Name) -> list[str] | None:
    """SQLite alters a table by copying it to a new one, which then takes its name."""
    before, after = history.base.tables.get(name), history.head.tables.get(name)
    return [column for column in before.columns if column not in after.columns] if before and after else None


def _undeclared(project: Project, history: Database) -> Iterator[_Loss]:
    """What leaves a Prisma schema is dropped by the next `db push`. With migrations, it is they that drop it."""
    if not pushes_schema(project, history):
        return
    for name, table in history.base.tables.items():
        after = history.head.tables.get(name)
        if not after and table.created and not table.temporary:
            yield _Loss(table.created, Message("table {table}", table=name), True)
        for column, defined in table.columns.items() if after else ():
            if after and column not in after.columns:
                yield _Loss(defined.step, Message("column {table}.{column}", table=name, column=column), True)
