"""A migration that has shipped is edited, so the edit never reaches the database.

A tool runs each migration once. An edit that changes a table, column, key, view or function reaches new databases only,
and production differs from them from then on.

It leaves alone comments, layout and `if not exists`. It gives `info` for other edits, if a new migration repeats the
edit, and for the repair of a migration that could never have run.

Already in `migrations/1_notes.sql`:
    create table notes (id int);

In `migrations/1_notes.sql`:
  - create table notes (id int, title text);

In `migrations/2_title.sql`:
  + alter table notes add column title text;
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.migrations._casts import retypings
from gandalf.database import operations as op
from gandalf.database.paths import SchemaFormat, database_key, is_versioned
from gandalf.database.readers.alembic import revisions
from gandalf.database.related_files import schema_files
from gandalf.database.schema.databases import Database, changed_databases
from gandalf.database.schema.files import SchemaFile
from gandalf.database.schema.model import Schema
from gandalf.database.script import TextSpan
from gandalf.database.sql.statements import statements_in, without_comments
from gandalf.database.sql.syntax_errors import syntax_errors_in
from gandalf.database.tools import MigrationTool, version_of

_INSIGNIFICANT = r'\bif (?:not )?exists\b|\bor replace\b|[\s";]'
_DEFAULT_SCHEMA = r'\b(?:public|extensions|pg_catalog)"? ?\.'


@project_check(Scope.DB, Category.QUALITY, Severity.WARNING, needs=schema_files, changes_only=True)
def find(project: Project) -> Iterator[Violation]:
    databases = {(each.folder, each.format): each for each in changed_databases(project)}
    files = {file.path: file for database in databases.values() for file in database.files}
    for now in filter(None, map(files.get, project.change.files)):
        if not (before := now.before) or not is_versioned(before.path):
            continue
        database = databases[database_key(before.path)]
        if not _is_same_version(database, before, now) or not (edit := _first_edit(database, before, now)):
            continue
        lost = _never_applied(database, before, now)
        if _never_ran(project, database, before):
            yield Violation(
                Location.of_statement(lost or edit),
                Message("A migration that could not run is edited"),
                Message(
                    "As it was, the database refused it, so the edit reaches each database that has yet to run it."
                ),
                Message("If a database has it marked as run all the same, repeat the edit in a new migration."),
                certain=False,
            )
        else:
            yield Violation(
                Location.of_statement(lost or edit),
                Message("A migration that has shipped is edited"),
                Message(
                    "A database that has run it does not run it again, so it never gets this edit, while a new one "
                    "does. Tools that keep checksums refuse to go on."
                ),
                Message("Put the file back as it was, and make the change in a new migration."),
                certain=lost is not None,
            )


def _is_same_version(database: Database, before: SchemaFile, now: SchemaFile) -> bool:
    """A migration that is given another version is another migration to its tool."""
    if database.format is SchemaFormat.ALEMBIC and now.is_whole:
        return revisions(before.text)[0] == revisions(now.text)[0]
    if database.journal and database.base_journal:
        return database.base_journal.get(before.path) == database.journal.get(now.path)
    old, new = (version_of(file.path, database.tool) for file in (before, now))
    # Most other tools record only the number that a name starts with.
    goes_by_number = database.format is SchemaFormat.SQL and database.tool in (MigrationTool.SQL, MigrationTool.DRIZZLE)
    return old.split("_")[0] == new.split("_")[0] if goes_by_number else old == new


def _never_ran(project: Project, database: Database, before: SchemaFile) -> bool:
    """Whether it failed in a rehearsal, or has a fault that fails on any database."""
    paths = {before.path, before.changed_by.path if before.changed_by else before.path}
    if any(paths.intersection(each.never_ran) for each in project.change.bundle.rehearsals):
        return True
    if database.format is not SchemaFormat.SQL:
        return False
    errors = (error for _, error in syntax_errors_in(before, database.dialect_of(before)))
    casts = (each for each in retypings(database, database.base) if each.at.step.span.script is before)
    return any(not error.deferred for error in errors) or any(each.is_refused for each in casts)


def _first_edit(database: Database, before: SchemaFile, now: SchemaFile) -> TextSpan | None:
    """Comments, layout and guards such as `if not exists` change nothing for a database that has run it."""
    if database.format is not SchemaFormat.SQL:
        return next((step.span for step in now.steps + before.steps if step.new or step.removed), None)
    old, new = _statements(before), _statements(now)
    edited = [span for text, span in new.items() if text not in old]
    return next(iter(edited + [span for text, span in old.items() if text not in new]), None)


def _statements(file: SchemaFile) -> dict[str, TextSpan]:
    spans = (statement.span for statement in statements_in(*file.parts()))
    return {re.sub(_INSIGNIFICANT, "", without_comments(span.text).lower()): span for span in spans}


def _never_applied(database: Database, before: SchemaFile, now: SchemaFile) -> TextSpan | None:
    """An edit that changes what the migrations build, and that no new migration repeats.

    Other edits, to data or to access, are how one repairs a migration that failed or that the gate stopped.
    """
    shipped = {file.path for file in database.base_files}
    repeated = {_subject(step.operation) for file in database.files if file.path not in shipped for step in file.steps}
    for operation, span, is_new, is_removed in now.steps + before.steps:
        is_edit = (is_new or is_removed) and span.script.is_whole and _subject(operation) not in repeated
        if is_edit and _built(database.base, operation) != _built(database.head, operation):
            return span
    return None


def _built(schema: Schema, operation: op.Operation) -> object:
    """The final definition of the object that an operation makes."""
    table = schema.tables.get(operation.table) if isinstance(operation, op.OnTable) else None
    match operation:
        case op.CreateTable() if table and table.created:
            return True
        case op.AddColumn(column=name) | op.AlterColumn(column=name) if table and name in table.columns:
            column = table.columns[name].value
            return _normalize(column.type), column.required, column.has_default
        case op.AddForeignKey(columns=columns) if table:
            keys = (key.value for key in table.foreign_keys.values() if key.value.columns == columns)
            return {(type(key), key.on_delete) for key in keys} or None
        case op.CreateView() if table and table.view:
            return _normalize(table.view.value.query)
        case op.CreateFunction(function=name):
            return {_normalize(each.value.body) for each in schema.functions.get(name, {}).values()}
    return None


def _normalize(sql: str) -> str:
    return re.sub(_INSIGNIFICANT, "", re.sub(_DEFAULT_SCHEMA, "", without_comments(sql).lower()))


def _subject(operation: op.Operation) -> tuple[op.QualifiedName | None, str]:
    match operation:
        case op.OnColumn(table, column):
            return table, column
        case op.OnTable(name) | op.OnFunction(name):
            return name, ""
    return None, ""
