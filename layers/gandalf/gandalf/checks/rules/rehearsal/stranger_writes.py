"""In a rehearsal, a stranger newly changes or deletes another user's row or file.

It is tried as `anon` and as a signed-in user with rows and a team of their own, with a filter and without.

It leaves alone what `database.shared` lists. It gives `info` if the stranger got in only by an invented row that may
have made an admin of them.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int primary key, user_id uuid, body text);
    alter table notes enable row level security;

In `supabase/migrations/2_change.sql`:
  - create policy "Edit notes" on notes for update using (auth.uid() is not null);
  + create policy "Edit notes" on notes for update using (user_id = (select auth.uid()));
"""

from gandalf.checks.rules import Category, Scope, Severity
from gandalf.checks.rules.rehearsal._facts import rehearsal_check

find = rehearsal_check(__name__, Scope.RLS, Category.RLS, Severity.CRITICAL)
