"""A migration runs no program, reaches no file or host, and cannot hang the gate or break it into a pass."""

import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from gandalf_cli.rehearsal.engine import pglite
from gandalf_cli.rehearsal.engine.connection import EngineError
from gandalf_cli.rehearsal.engine.location import cache_folder
from tests.support.changes import stripe_key
from tests.support.postgres import Rehearsed, need_engine, new_pglite, reused_pglite
from tests.support.projects import Commit

NOTES = "create table notes (id int primary key, user_id uuid); alter table notes enable row level security;"
HOLE = 'create policy "Any" on notes for delete using (auth.uid() is not null);'


def migrating(sql, **options):
    files = {"supabase/migrations/20250101_a.sql": NOTES}, {"supabase/migrations/20250201_b.sql": sql}
    return Rehearsed(Commit(*files), **options)


def test_it_reaches_no_file_and_runs_no_program(tmp_path):
    (secret := tmp_path / "secret").write_text("kept")
    with new_pglite() as engine:
        assert engine.run(f"select pg_read_file('{secret}')").error.code == "58P01"
        assert engine.run(f"copy (select 1) to '{tmp_path}/written'").error
        assert all(engine.run(f"create extension {each}").error for each in ("dblink", "file_fdw", "plpython3u"))
        with pytest.raises(EngineError, match="stopped answering"):
            engine.run(f"copy (select 1) to program 'touch {tmp_path}/ran'")
        with pytest.raises(EngineError, match="stopped answering"):
            engine.run("select 1")
    assert list(tmp_path.iterdir()) == [secret]


def test_nor_could_javascript_that_had_got_out_of_postgresql(tmp_path):
    (secret := tmp_path / "secret").write_text("kept")
    with socket.create_server(("127.0.0.1", 0)) as server:
        tries = [
            f"fs.readFileSync('{secret}')",
            f"fs.writeFileSync('{tmp_path}/written', '')",
            "child_process.execSync('true')",
            "eval('1')",
            f"net.connect({server.getsockname()[1]}, '127.0.0.1')",
            f"fetch('http://127.0.0.1:{server.getsockname()[1]}')",
        ]
        script = "import fs from 'fs'; import net from 'net'; import child_process from 'child_process';"
        script += f"await import('{need_engine().folder}/offline.mjs');"
        script += "".join(f"try {{ {each}; console.log('ran') }} catch {{ console.log('refused') }}" for each in tries)
        command = [*pglite.confined_node(need_engine()), "--input-type=module", "--eval", script]
        done = subprocess.run(command, env={}, capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == ["refused"] * len(tries), done.stderr


def test_a_migration_that_never_ends_is_incomplete_at_the_deadline():
    need_engine()
    started, hanging = time.monotonic(), {"db/migrations/1.sql": "do $$ begin loop end loop; end $$;"}
    rehearsed = Rehearsed(Commit({}, hanging), "[database]\ntimeout = 2", start=None)
    assert rehearsed.report.verdict == "INCOMPLETE"
    assert "it took over 2 s" in rehearsed.report.files[0].reason
    assert time.monotonic() - started < 30


def test_memory_has_a_cap(monkeypatch):
    monkeypatch.setattr(pglite, "MAX_MEGABYTES", 640)
    filling = "create table t (a bytea); alter table t alter a set storage external; "
    filling += "insert into t select repeat('x', 5000000)::bytea from generate_series(1, 1000)"
    with new_pglite() as engine, pytest.raises(EngineError, match="over 640 MB"):
        assert engine.run("select repeat('x', 900000000)").error is None
    with new_pglite() as engine, pytest.raises(EngineError, match="over 640 MB"):
        engine.run(filling)


def test_runaway_recursion_is_an_error_like_any_other():
    sql = "create function deep() returns boolean language plpgsql as 'begin return deep(); end';\n"
    rehearsed = migrating(sql + 'create policy "Deep" on notes for select using (deep());')
    assert "stack depth limit exceeded" in rehearsed.record.facts[0].answer


def test_an_engine_that_a_policy_breaks_is_never_read_as_no_access():
    need_engine()
    breaking = """create function run() returns boolean language plpgsql security definer set search_path = '' as $$
    begin copy (select 1) to program 'true'; return true; end $$;
    create policy "Breaks" on notes for select using (run());"""
    rehearsed = migrating(breaking + HOLE, start=None)
    assert (rehearsed.record.outcome, rehearsed.record.closed) == ("failed", [])
    assert (rehearsed.report.verdict, rehearsed.report.passed) == ("INCOMPLETE", False)


def test_nor_is_one_that_falls_silent_while_it_probes():
    class Silent:
        def __init__(self, engine):
            self.engine, self.is_broken = engine, False

        def run(self, sql):
            self.is_broken |= "delete from public.notes where" in sql
            return replace(self.engine.run(sql), rows=[]) if self.is_broken else self.engine.run(sql)

    @contextmanager
    def start(_snapshot):
        with reused_pglite() as engine:
            yield Silent(engine)

    assert migrating(HOLE, start=start).record.outcome == "failed"


def test_a_change_cannot_bring_its_own_engine():
    own = {f".cache/gandalf/rehearsal/{cache_folder().name}/server.mjs": "", "db/migrations/1.sql": "select 1;"}
    assert "PGlite's own folder" in Rehearsed(Commit({}, own), start=None).record.reason


FIRST, SECOND, NEW = (f"supabase/migrations/2025010{n}_a.sql" for n in (1, 2, 3))


@pytest.mark.parametrize(
    "writes",
    [
        {
            NEW: HOLE,
            "supabase/config.toml": "[api]\nenabled = false",
            "supabase/migrations/meta/_journal.json": '{"entries": []}',
        },
        {NEW: "-- +goose Down\n" + HOLE, SECOND: None},
        {
            NEW.replace(".sql", ".down.sql"): "alter table legacy add x int;\nalter table notes add k int not null;\n"
            + HOLE
        },
        {NEW: "create index on notes (missing);\n" + HOLE},
    ],
)
def test_nothing_in_a_change_keeps_its_hole_from_being_probed(writes):
    base = {FIRST: NOTES, SECOND: "alter table notes add y text;", "a.ts": 'db.from("legacy")'}
    assert "stranger_writes" in [kind for kind, _ in Rehearsed(Commit(base, writes)).stops]


def test_a_change_that_drops_supabases_own_tables_is_incomplete():
    assert migrating("drop schema auth cascade;").report.verdict == "INCOMPLETE"


def test_a_key_that_sql_cuts_stands_in_no_answer():
    found = migrating(f"do $$ begin perform upper(substr('{stripe_key()}', 9))::int; end $$;").record.facts[0]
    assert stripe_key()[8:].upper() not in found.title + found.answer
