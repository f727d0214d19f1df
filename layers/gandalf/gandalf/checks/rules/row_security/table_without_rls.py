"""A table that the API serves is made without row level security.

Supabase and PostgREST serve each table of an exposed schema over HTTP, and the key is public. Without row level
security, anyone can read, change and delete every row.

It leaves alone security that is enabled in a later statement or file, a schema that is not exposed, and a table whose
rights are revoked. It gives `info` for a read-only table, and where the project only may have such an API.

It reports a grant that opens a table which shipped closed. A table that has grants of its own is taken at its word:
what default grants alone would open is `info`, unless the project is known to have them.

In `supabase/migrations/1_notes.sql`:
    create table notes (id int, body text);
  + alter table notes enable row level security;
"""

from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.row_security import _open_tables as tables
from gandalf.checks.rules.row_security._grants import opening_step
from gandalf.database.data_api import DataApi
from gandalf.database.operations import Step
from gandalf.database.related_files import schema_files
from gandalf.database.schema.model import Table


@project_check(Scope.RLS, Category.RLS, Severity.CRITICAL, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for api, table in tables.open_tables(project):
        if table.created and (step := _opening(api, table, table.created)):
            yield Violation(
                Location.of_statement(step.span),
                Message("Table {table} has no row level security", table=table.name),
                tables.describe_exposure(table),
                Message(
                    "Add `{statement}` after it. Then add a policy for each thing that users may do: with none, "
                    "only the service role gets in.",
                    statement=tables.enabling_statement(table, table.created.span),
                ),
                edits=tables.enabling_edits(table) if step is table.created else (),
                certain=tables.is_certain(api, table),
            )


def _opening(api: DataApi, table: Table, created: Step) -> Step | None:
    """The step that makes it, or the grant that opens one that shipped closed. `rls_disabled` reports the others."""
    if created.new:
        return None if table.security else created
    before, step = api.database.base.tables.get(table.original_name), opening_step(created, table.grants)
    if not step.new or not before or before.secured or (table.security and table.security.step.new):
        return None
    return step if not before.rights or tables.is_writable(table) > tables.is_writable(before) else None
