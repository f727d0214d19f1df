"""A migration or a schema has a syntax error.

The database refuses the statement, so the migration fails and none after it runs. The check finds mistakes that no
grammar allows: a comma, semicolon, bracket or quote, a reserved word, a form that PostgreSQL lacks. It reads the
bodies of functions and DO blocks too.

It leaves alone other errors, since it is no full parser, and templates. It reports five errors a file at most, and
gives `info` in a script that is run by hand.

In `supabase/migrations/1_notes.sql`:
  - create table notes (id int, body text,);
  + create table notes (id int, body text);
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.sql_edits import replacing
from gandalf.database.paths import SchemaFormat, is_migration
from gandalf.database.related_files import schema_files
from gandalf.database.schema.databases import changed_databases
from gandalf.database.schema.files import SchemaFile
from gandalf.database.script import Dialect
from gandalf.database.sql.syntax_errors import syntax_errors_in

# For one file. The database stops at the first, and a file that is no SQL at all has one in every statement.
_MAX_ERRORS = 5


@project_check(Scope.DB, Category.QUALITY, Severity.ERROR, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for database in changed_databases(project):
        for file in database.files if database.format is SchemaFormat.SQL else ():
            if file.path in project.change.files:
                yield from islice(_new_errors(file, database.dialect_of(file)), _MAX_ERRORS)


def _new_errors(file: SchemaFile, dialect: Dialect) -> Iterator[Violation]:
    known = Counter(error.problem for _, error in (syntax_errors_in(file.before, dialect) if file.before else ()))
    is_run_by_tool = is_migration(file.path) or "schema" in file.path.lower()  # other files may be notes as much as SQL
    for statement, (span, problem, correction, is_deferred) in syntax_errors_in(file, dialect):
        known[problem] -= 1
        if known[problem] >= 0:
            continue
        may_be_sql_server = correction == ";" and dialect is Dialect.UNKNOWN and not span.text  # it needs no semicolons
        yield Violation(
            Location.of_statement(file.lines(span.line, span.line)),
            Message("The SQL does not parse: {problem}", problem=problem),
            Message("`check_function_bodies` is off, so the migration may pass, and this code fails each time it runs.")
            if is_deferred
            else Message("The database refuses the statement, so the migration fails and none after it runs."),
            Message("Correct the statement, and run the migration on a local database before it ships."),
            edits=() if correction is None else replacing(span, correction, within=statement),
            certain=file.is_whole and is_run_by_tool and not may_be_sql_server,
        )
