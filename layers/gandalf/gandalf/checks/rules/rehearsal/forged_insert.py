"""In a rehearsal, a stranger newly adds a row in another user's name.

The row then shows as that user's message, order or file.

It leaves alone a table with no owner, and one whose trigger sets the owner. It gives `info` for a row that only hangs
from another user's, as a vote does.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int primary key, user_id uuid, body text);
    alter table notes enable row level security;

In `supabase/migrations/2_change.sql`:
  - create policy "Write notes" on notes for insert with check (auth.uid() is not null);
  + create policy "Write notes" on notes for insert with check (user_id = (select auth.uid()));
"""

from gandalf.checks.rules import Category, Scope, Severity
from gandalf.checks.rules.rehearsal._facts import rehearsal_check

find = rehearsal_check(__name__, Scope.RLS, Category.RLS, Severity.WARNING)
