"""What a rehearsal adds to an audit: 150 shipped Supabase migrations and a new one, with the base cached and without.

    python -m benchmarks.rehearsal

It needs the engine: `gandalf rehearse --install`. It exits 1 if a limit is passed.
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.repo import Repo

SHIPPED, RUNS = 150, 5
LIMITS = {"cached": 5, "not_cached": 15}

FIRST = """
create table teams (id uuid primary key default gen_random_uuid(), name text not null);
create table members (team_id uuid references teams, user_id uuid references auth.users);
create function is_member(team uuid) returns boolean language sql stable security definer set search_path = ''
  as 'select exists (select from public.members where team_id = team and user_id = auth.uid())';
create function touch() returns trigger language plpgsql as 'begin new.updated_at = now(); return new; end';
alter table teams enable row level security;
alter table members enable row level security;
create policy "Team" on teams for select using (is_member(id));
create policy "Team" on members for select using (is_member(team_id));
"""
TABLE = """
create table t{n} (
  id uuid primary key default gen_random_uuid(), team_id uuid not null references teams,
  user_id uuid not null references auth.users, title text not null check (char_length(title) < 200),
  status text not null default 'draft' check (status in ('draft', 'done')), updated_at timestamptz default now()
);
create index on t{n} (team_id);
create trigger touch before update on t{n} for each row execute function touch();
alter table t{n} enable row level security;
create policy "Read" on t{n} for select using (is_member(team_id));
create policy "Add" on t{n} for insert with check (user_id = auth.uid() and is_member(team_id));
create policy "Edit" on t{n} for update using (user_id = auth.uid());
create policy "Remove" on t{n} for delete using (user_id = auth.uid());
"""
LATER = """
alter table t{n} add column note text, add column rank int not null default 0;
create function finish_t{n}(row_id uuid) returns void language plpgsql security definer set search_path = '' as $$
begin update public.t{n} set status = 'done' where id = row_id and user_id = auth.uid(); end $$;
"""
HOLE = 'create policy "Any member" on t1 for update using (exists (select from members where user_id = auth.uid()));\n'


def migration(number, sql):
    return {f"supabase/migrations/{20250101000000 + number}_step.sql": sql}


def measure(repo):
    """Every second migration makes a table, and every other one adds columns and a function."""
    files = migration(0, FIRST)
    for number in range(1, SHIPPED):
        files |= migration(number, TABLE.format(n=number) if number % 2 else LATER.format(n=number - 1))
    repo.commit(files)
    repo.commit(migration(SHIPPED, TABLE.format(n=SHIPPED) + HOLE))

    def seconds(*flags, forget):
        for name in forget:
            shutil.rmtree(repo.path / ".git/gandalf" / name, ignore_errors=True)
        started = time.monotonic()
        report = repo.gandalf("audit", "--checks-only", "--format", "json", *flags).json
        assert [each["source"] for each in report["findings"]] == ["check:stranger_writes"] * len(flags), report
        return time.monotonic() - started

    plain = statistics.median(seconds(forget=["."]) for _ in range(RUNS))
    cold = statistics.median(seconds("--rehearse", forget=["."]) for _ in range(RUNS))
    warm = statistics.median(seconds("--rehearse", forget=["store", "projects"]) for _ in range(RUNS))
    return {"audit_alone": round(plain, 2), "not_cached": round(cold - plain, 2), "cached": round(warm - plain, 2)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        figures = measure(Repo.create(Path(scratch, "shop")))
    print(json.dumps(figures))
    sys.exit(any(figures[name] > limit for name, limit in LIMITS.items()))
