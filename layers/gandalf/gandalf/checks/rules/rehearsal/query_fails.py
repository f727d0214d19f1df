"""In a rehearsal, a policy, a trigger or a function raises an error once it is used.

PostgreSQL looks into these only when they run, so the migration succeeds, and then queries or sign-ups fail.

It leaves alone an error that the base had too, and one that other values might not raise.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int primary key, user_id uuid, body text);
    alter table notes enable row level security;

In `supabase/migrations/2_change.sql`:
    create policy "Own notes" on notes for select
  -   using (user_id = (select id from auth.users where email = auth.email()));
  +   using (user_id = (select auth.uid()));
"""

from gandalf.checks.rules import Category, Scope, Severity
from gandalf.checks.rules.rehearsal._facts import rehearsal_check

find = rehearsal_check(__name__, Scope.DB, Category.QUALITY, Severity.ERROR)
