"""Row level security is switched off, or the statement that switched it on is removed.

The table's policies then count for nothing, and anyone with the public key can reach every row through the API.

It leaves alone security that is switched on again. It gives `info` for a read-only table, and if security was off.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int, user_id uuid);
    alter table notes enable row level security;

In `supabase/migrations/2_access.sql`:
  - alter table notes disable row level security;
  + create policy "Own notes" on notes using ((select auth.uid()) = user_id);
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.row_security import _open_tables as tables
from gandalf.checks.sql_edits import in_case_of, replacing
from gandalf.database.related_files import schema_files


@project_check(Scope.RLS, Category.RLS, Severity.CRITICAL, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for api, table in tables.open_tables(project):
        before = api.database.base.tables.get(table.original_name)
        if table.security and table.security.step.new:
            span, was_off = table.security.step.span, before and before.created and not before.secured
            yield Violation(
                Location.of_statement(span),
                Message("Row level security is switched off on {table}", table=table.name),
                tables.describe_exposure(table),
                Message("Keep it on, and write a policy for the access that is missing. The service role needs none."),
                edits=replacing(span, re.sub(r"(?i)\bdisable(?=\s+row\b)", in_case_of(span, "enable"), span.text)),
                certain=tables.is_certain(api, table) and not was_off,
            )
        elif before and before.security and before.secured and before.security.step.removed:
            span, is_editable = (
                before.security.step.span,
                table.created and table.created.span.path in project.change.files,
            )
            yield Violation(
                Location.of_statement(span),
                Message("Row level security is no longer switched on for {table}", table=table.name),
                tables.describe_exposure(table),
                Message("Put back `{statement}`", statement=tables.enabling_statement(table, span)),
                edits=tables.enabling_edits(table) if is_editable else (),
                certain=tables.is_certain(api, table) and span.script.is_whole,
            )
