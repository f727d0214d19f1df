"""A migration begins a transaction and never commits it.

Every statement succeeds, and all are rolled back when the connection closes. The deploy goes on, and the code meets a
database that has not changed.

It leaves alone Drizzle's migrations, since Drizzle commits them itself. It gives `info` under other tools that are
known to wrap a migration in a transaction, and in MySQL, which commits at each change of the schema.

In `migrations/2_paid.sql`:
    begin;
    alter table orders add column paid_at timestamptz;
  + commit;
"""

import re
from collections.abc import Iterator

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.database.paths import SchemaFormat, has_flyway_name, is_migration
from gandalf.database.related_files import schema_files
from gandalf.database.schema.databases import Database, changed_databases
from gandalf.database.schema.files import SchemaFile
from gandalf.database.script import Dialect, TextSpan
from gandalf.database.sql.statements import statements_in, without_comments
from gandalf.database.sql.syntax_errors import is_template
from gandalf.database.tools import MigrationTool, asks_for_transaction

# These are matched against a statement's words, in lower case with one space between them.
_BEGINS = lazy_regex(
    r"(?:begin|start transaction)(?: (?:work|transaction|deferred|immediate|exclusive))*(?: (?:isolation|read) .*)?"
    r"|(?:commit|end)(?: work| transaction)? and chain"
)
_ENDS = lazy_regex(r"(?:commit|end|abort|prepare transaction)\b.*|rollback(?!.* to ).*")
_VERBS = ("begin", "start", "commit", "end", "abort", "rollback", "prepare")


@project_check(Scope.DB, Category.QUALITY, Severity.ERROR, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for database in changed_databases(project):
        for file in database.files if database.format is SchemaFormat.SQL else ():
            if file.path not in project.change.files or not is_migration(file.path) or _is_drizzle(database, file):
                continue
            if (begin := _left_open(file)) and not (file.before and _left_open(file.before)):
                yield Violation(
                    Location.of_statement(begin),
                    Message("A transaction is never committed"),
                    Message(
                        "The statements after this one succeed, and are rolled back when the connection closes. The "
                        "deploy goes on without them."
                    ),
                    Message("End the migration with `commit;`."),
                    certain=database.dialect_of(file) not in (Dialect.MYSQL, Dialect.OTHER) and not _is_wrapped(file),
                )


def _is_drizzle(database: Database, file: SchemaFile) -> bool:
    """A bare diff may not show the journal."""
    is_named = "drizzle" in database.folder.split("/") or "--> statement-breakpoint" in file.text
    return database.tool is MigrationTool.DRIZZLE or (database.tool is MigrationTool.SQL and is_named)


def _is_wrapped(file: SchemaFile) -> bool:
    return has_flyway_name(file.path) or asks_for_transaction(file.text) or _steps_out(file)


def _steps_out(file: SchemaFile) -> bool:
    """`commit; create index concurrently …; begin;` leaves a tool's transaction, and gives it another to commit."""
    first = next((each.verb for each in statements_in(*file.parts()) if each.verb in _VERBS), None)
    return first in ("commit", "end")


def _left_open(file: SchemaFile) -> TextSpan | None:
    """A file that cannot be cut into statements may hide its `commit`."""
    begin = None
    for statement in statements_in(*file.parts()) if file.is_whole and not is_template(file) else ():
        if statement.unclosed is not None:
            return None
        if statement.verb in _VERBS:
            words = " ".join(re.findall(r"\w+", without_comments(statement.span.text).lower()))
            if _BEGINS.fullmatch(words):
                begin = begin or statement.span
            elif _ENDS.fullmatch(words):
                begin = None
    return begin
