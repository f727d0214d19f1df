"""In a rehearsal, PostgreSQL refuses a statement of a migration.

The deploy would stop there, with the earlier files applied and the later ones not.

It gives `info` if the failure depends on the invented values, on rows that only production has, or on the version of
the tool.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int primary key, user_id uuid, body text);
    alter table notes enable row level security;

In `supabase/migrations/2_change.sql`:
  - create index on notes (owner_id);
  + create index on notes (user_id);
"""

from gandalf.checks.rules import Category, Scope, Severity
from gandalf.checks.rules.rehearsal._facts import rehearsal_check

find = rehearsal_check(__name__, Scope.DB, Category.QUALITY, Severity.ERROR)
