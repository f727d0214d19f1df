"""In a rehearsal, a user newly makes an admin of themselves, or joins a team that is hidden from them.

A policy that lets users write their own row lets them write all its columns, such as `is_admin` or `team_id`.

It leaves alone a column that a grant, a trigger or the policy guards. It gives `info` for joining a group that all can
see.

Already in `supabase/migrations/1_profiles.sql`:
    create table profiles (id uuid primary key references auth.users, name text);
    alter table profiles enable row level security;
    create policy "Own profile" on profiles using (id = (select auth.uid()));

In `supabase/migrations/2_change.sql`:
    alter table profiles add column is_admin boolean not null default false;
  + revoke insert, update on profiles from anon, authenticated;
  + grant insert (id, name), update (name) on profiles to authenticated;
"""

from gandalf.checks.rules import Category, Scope, Severity
from gandalf.checks.rules.rehearsal._facts import rehearsal_check

find = rehearsal_check(__name__, Scope.RLS, Category.AUTH, Severity.CRITICAL)
