"""In a rehearsal, a stranger newly reads what was private, another team's rows, or a secret.

It is tried on tables, views and buckets, as `anon` and as a signed-in user with rows and a team of their own.

It leaves alone what `database.public` and `database.shared` list. It gives `info` for a new table that all may read,
and for rows in one state only, such as published ones.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int primary key, user_id uuid, body text);
    alter table notes enable row level security;

In `supabase/migrations/2_change.sql`:
  - create policy "Read notes" on notes for select using (auth.role() = 'authenticated');
  + create policy "Read notes" on notes for select using (user_id = (select auth.uid()));
"""

from gandalf.checks.rules import Category, Scope, Severity
from gandalf.checks.rules.rehearsal._facts import rehearsal_check

find = rehearsal_check(__name__, Scope.RLS, Category.DATA_EXPOSURE, Severity.CRITICAL)
