"""In a rehearsal, a migration reads all of a shipped table under a lock that blocks writes.

Building an index and checking a constraint take as long as the table is large. Each has a form that blocks nothing.

It leaves alone a lock that is held only for a moment, which the report's table of locks lists.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int primary key, user_id uuid, body text);
    alter table notes enable row level security;

In `supabase/migrations/2_change.sql`:
  - create index on notes (user_id);
  + create index concurrently on notes (user_id);
"""

from gandalf.checks.rules import Category, Scope, Severity
from gandalf.checks.rules.rehearsal._facts import rehearsal_check

find = rehearsal_check(__name__, Scope.DB, Category.QUALITY, Severity.INFO)
