"""A table that the API serves is made without row level security.

Supabase and PostgREST serve each table of an exposed schema over HTTP, and the key is public. Without row level
security, anyone can read, change and delete every row.

It leaves alone security that is enabled in a later statement or file, a schema that is not exposed, and a table whose
rights are revoked. It gives `info` for a read-only table, and where the project only may have such an API.

In `supabase/migrations/1_notes.sql`:
    create table notes (id int, body text);
  + alter table notes enable row level security;
"""

from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.row_security import _open_tables as tables
from gandalf.database.related_files import schema_files


@project_check(Scope.RLS, Category.RLS, Severity.CRITICAL, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for api, table in tables.open_tables(project):
        if table.created and table.created.new and not table.security:
            yield Violation(
                Location.of_statement(table.created.span),
                Message("Table {table} has no row level security", table=table.name),
                tables.describe_exposure(table),
                Message(
                    "Add `{statement}` after it. Then add a policy for each thing that users may do: with none, "
                    "only the service role gets in.",
                    statement=tables.enabling_statement(table, table.created.span),
                ),
                edits=tables.enabling_edits(table),
                certain=tables.is_certain(api, table),
            )
