"""In a rehearsal, a migration rewrites a table that has shipped.

PostgreSQL copies every row under a lock that blocks reads and writes, so a large table is down for minutes.

It leaves alone a table that is made in the same change, and `truncate`.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int primary key, user_id uuid, body text);
    alter table notes enable row level security;

In `supabase/migrations/2_change.sql`:
  - alter table notes add column key uuid default gen_random_uuid();
  + alter table notes add column key uuid;
  + alter table notes alter column key set default gen_random_uuid();
"""

from gandalf.checks.rules import Category, Scope, Severity
from gandalf.checks.rules.rehearsal._facts import rehearsal_check

find = rehearsal_check(__name__, Scope.DB, Category.QUALITY, Severity.WARNING)
