"""In a rehearsal, PostgreSQL warns of a statement, or its catalog shows something unwise.

Such as a name that is cut short, what a `cascade` takes along, a rename under the live version, or an extension in a
schema that the API serves.

It leaves alone what the base had too.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int primary key, user_id uuid, body text);
    alter table notes enable row level security;

In `supabase/migrations/2_change.sql`:
  - create extension citext;
  + create extension citext with schema extensions;
"""

from gandalf.checks.rules import Category, Scope, Severity
from gandalf.checks.rules.rehearsal._facts import rehearsal_check

find = rehearsal_check(__name__, Scope.DB, Category.QUALITY, Severity.INFO)
