"""In a rehearsal, the application's own role is refused what a new policy allows it.

A policy only narrows a grant. Without the grant, every such call fails with 42501.

It leaves alone a right that is revoked under an old policy. It gives `info` where users lose the sight of their own
rows.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int primary key, user_id uuid, body text);
    alter table notes enable row level security;

In `supabase/migrations/2_change.sql`:
    revoke all on notes from anon, authenticated;
    create policy "Own notes" on notes for select to authenticated using (user_id = (select auth.uid()));
  + grant select on notes to authenticated;
"""

from gandalf.checks.rules import Category, Scope, Severity
from gandalf.checks.rules.rehearsal._facts import rehearsal_check

find = rehearsal_check(__name__, Scope.RLS, Category.CONFIGURATION, Severity.ERROR)
