"""Migrations that will not run: they do not parse, or they have run already."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from gandalf.checks.check import Hit, check
from gandalf.checks.database_hits import hit_at, replacing
from gandalf.code.project import Project
from gandalf.database import operations as op
from gandalf.database.dialect import Dialect
from gandalf.database.operations import Step
from gandalf.database.paths import SchemaFormat, database_key, is_migration, is_versioned
from gandalf.database.readers.sql import without_comments
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.schema.files import SchemaFile
from gandalf.database.schema.model import Schema
from gandalf.database.script import Place, Script, SqlSyntaxError
from gandalf.database.sql.statements import split
from gandalf.database.sql.syntax_errors import syntax_errors_in
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

# For one file. The database stops at the first, and a file that is no SQL at all has one in every statement.
_MAX_MISTAKES = 5
_GUARDS = re.compile(r'\bif (?:not )?exists\b|\bor replace\b|[\s";]')
_SCHEMA_PREFIX = re.compile(r'\b(?:public|extensions|pg_catalog)"? ?\.')


@check("invalid_sql", Scope.DB, Category.QUALITY, Severity.ERROR)
def invalid_sql(project: Project) -> Iterator[Hit]:
    """A migration or a schema has a syntax error."""
    databases = project.derive(databases_of)
    earlier = {now: before for before, now in databases.rewritten}
    for history in (each for each in databases.changed if each.form is SchemaFormat.SQL):
        for file in (each for each in history.files if each.script.path in project.change.files):
            dialect = _dialect(history, file.script)
            before = syntax_errors_in(earlier[file].script, dialect) if file in earlier else ()
            known = Counter(mistake.problem for _, mistake in before)
            new = _beyond(known, syntax_errors_in(file.script, dialect))
            yield from (_invalid(statement, mistake, dialect) for statement, mistake in islice(new, _MAX_MISTAKES))


@check("shipped_migration_edited", Scope.DB, Category.QUALITY, Severity.WARNING)
def shipped_migration_edited(project: Project) -> Iterator[Hit]:
    """A migration that has shipped is edited, so the edit never reaches the database."""
    databases = project.derive(databases_of)
    histories = {(history.folder, history.form): history for history in databases.histories}
    for before, now in databases.rewritten:
        path = before.script.path
        if not now or not is_versioned(path) or _version(path) != _version(now.script.path):
            continue
        history = histories[database_key(path)]
        if place := _first_edit(history, before, now):
            lost = _never_applied(history, before, now)
            yield hit_at(
                lost.place if lost else place,
                Message("A migration that has shipped is edited"),
                Message(
                    "A database that has run it does not run it again, so it never gets this edit, while a new one "
                    "does. Tools that keep checksums refuse to go on."
                ),
                Message("Put the file back as it was, and make the change in a new migration."),
                certain=lost is not None and not _never_ran(history, before.script),
            )


def _dialect(history: Database, script: Script) -> Dialect:
    return history.dialect if script.dialect is Dialect.UNKNOWN else script.dialect


def _beyond(
    known: Counter[Message], mistakes: Iterator[tuple[Place, SqlSyntaxError]]
) -> Iterator[tuple[Place, SqlSyntaxError]]:
    for statement, mistake in mistakes:
        known[mistake.problem] -= 1
        if known[mistake.problem] < 0:
            yield statement, mistake


def _never_ran(history: Database, script: Script) -> bool:
    return history.form is SchemaFormat.SQL and any(syntax_errors_in(script, _dialect(history, script)))


def _invalid(statement: Place, mistake: SqlSyntaxError, dialect: Dialect) -> Hit:
    place, script = mistake.place, statement.script
    line = place.at(script.offset(place.line), place.end)
    line = line.at(line.start, line.start + len(script.text[line.start : script.offset(place.line + 1)].rstrip()))
    # SQL Server needs no semicolons, and a file that is run by hand may be notes as much as SQL.
    is_optional = mistake.correction == ";" and dialect is Dialect.UNKNOWN and not place.text
    is_run = is_migration(place.path) or "schema" in place.path.lower()
    return hit_at(
        line,
        Message("The SQL does not parse: {problem}", problem=mistake.problem),
        Message("The database refuses the statement, so the migration fails and none after it runs."),
        Message("Correct the statement, and run the migration on a local database before it ships."),
        edits=() if mistake.correction is None else replacing(place, mistake.correction, within=statement),
        certain=script.whole and is_run and not is_optional,
    )


def _version(path: str) -> str:
    """A migration that is given another number is another migration to its tool."""
    return "/".join(path.split("/")[-2:] if path.endswith("/migration.sql") else path.split("/")[-1:]).split("_")[0]


def _first_edit(history: Database, before: SchemaFile, now: SchemaFile) -> Place | None:
    """Comments, layout and guards such as `if not exists` change nothing for a database that has run it."""
    if history.form is not SchemaFormat.SQL:
        return next((step.place for step in now.steps + before.steps if step.new or step.removed), None)
    old, new = _statements(before.script), _statements(now.script)
    edited = [place for text, place in new.items() if text not in old]
    return next(iter(edited + [place for text, place in old.items() if text not in new]), None)


def _statements(script: Script) -> dict[str, Place]:
    places = (statement.place for part in script.parts() for statement in split(part))
    return {_GUARDS.sub("", without_comments(place.text).lower()): place for place in places}


def _never_applied(history: Database, before: SchemaFile, now: SchemaFile) -> Step | None:
    """An edit that changes what the migrations build, and that no new migration repeats.

    Edits to data, guards and access are how a migration is mended that failed, or that the gate stopped,
    so those are only pointed out.
    """
    anew = _made_anew(history)
    for step in (step for step in now.steps + before.steps if (step.new or step.removed) and step.place.script.whole):
        operation = step.operation
        if _built(history.base, operation) != _built(history.head, operation) and _subject(operation) not in anew:
            return step
    return None


def _built(schema: Schema, operation: op.Operation) -> object:
    """What the thing that an operation makes has come to in the end."""
    table = schema.tables.get(operation.table) if isinstance(operation, op.OnTable) else None
    match operation:
        case op.CreateTable() if table and table.created:
            return True
        case op.AddColumn(column=name) | op.AlterColumn(column=name) if table and name in table.columns:
            column = table.columns[name].what
            return _essence(column.type), column.required, column.filled
        case op.AddForeignKey(columns=columns) if table:
            keys = (key.what for key in table.foreign_keys.values() if key.what.columns == columns)
            return {(type(key), key.on_delete) for key in keys} or None
        case op.CreateView() if table and table.view:
            return _essence(table.view.what.query)
        case op.CreateFunction(function=name):
            return {_essence(each.what.body) for each in schema.functions.get(name, {}).values()}
    return None


def _essence(sql: str) -> str:
    return _GUARDS.sub("", _SCHEMA_PREFIX.sub("", without_comments(sql).lower()))


def _made_anew(history: Database) -> set[tuple[op.Name | None, str]]:
    shipped = {file.script.path for file in history.base_files}
    return {
        _subject(step.operation) for file in history.files if file.script.path not in shipped for step in file.steps
    }


def _subject(operation: op.Operation) -> tuple[op.Name | None, str]:
    match operation:
        case op.OnColumn(table, column):
            return table, column
        case op.OnTable(name) | op.OnFunction(name):
            return name, ""
    return None, ""
