"""In a rehearsal, a stranger newly gets past the policies through a `security definer` function.

It writes or returns another user's rows without looking at its caller, or the migration tries to revoke it and `anon`
can still call it.

It leaves alone what `database.public` lists. It gives `info` for a counter, for a function that looks at its caller,
and where the call showed nothing.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int primary key, user_id uuid, body text);
    alter table notes enable row level security;

In `supabase/migrations/2_change.sql`:
    create function notes_of(owner uuid) returns setof notes language sql security definer set search_path = ''
      as $$ select * from public.notes where user_id = owner $$;
  - revoke execute on function notes_of from public;
  + revoke execute on function notes_of from public, anon, authenticated;
"""

from gandalf.checks.rules import Category, Scope, Severity
from gandalf.checks.rules.rehearsal._facts import rehearsal_check

find = rehearsal_check(__name__, Scope.RLS, Category.AUTH, Severity.CRITICAL)
