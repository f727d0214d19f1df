"""A policy decides by `user_metadata`, which users can write themselves.

Any user can set theirs with `auth.updateUser()`, and so give themselves the role or the tenant that the policy asks
for. A function that the policy calls counts too.

It leaves alone `app_metadata`, which only the server can write.

In `supabase/migrations/1_notes.sql`:
    create policy "Admins read" on notes for select
  -   using (auth.jwt() -> 'user_metadata' ->> 'role' = 'admin');
  +   using (auth.jwt() -> 'app_metadata' ->> 'role' = 'admin');
"""

from collections.abc import Iterator

from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.row_security._policies import USER_METADATA, metadata_functions, newly_faulty
from gandalf.database import operations as op
from gandalf.database.related_files import schema_files
from gandalf.database.schema.model import Schema, Table


@project_check(Scope.RLS, Category.RLS, Severity.CRITICAL, needs=schema_files)
def find(project: Project) -> Iterator[Violation]:
    for api, table, policy, step in newly_faulty(project, _reads_metadata):
        yield Violation(
            Location.of_statement(step.span),
            Message("A policy on {table} trusts user_metadata", table=table.name),
            Message(
                '"{policy}" decides by user_metadata. Any user can set their own with `auth.updateUser()`, and so give '
                "themselves the role or the tenant that it asks for.",
                policy=policy.name,
            ),
            Message(
                "Keep the value in `app_metadata`, which only the server can write, or in a table, and read it there."
            ),
            certain=api.certain,
        )


def _reads_metadata(schema: Schema, _: Table, policy: op.CreatePolicy) -> bool:
    return bool(USER_METADATA.search(policy.conditions) or metadata_functions(schema, policy))
