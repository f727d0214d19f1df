import pytest

from tests.support.changes import stripe_key
from tests.support.node import ScriptedNode
from tests.support.postgres import need_engine

ON = {".gandalf.toml": "[database]\nrehearse = true\n"}
FIRST, NEW = "supabase/migrations/20250101_a.sql", "supabase/migrations/20250201_b.sql"
NOTES = "create table notes (id int primary key, user_id uuid);\nalter table notes enable row level security;\n"
HOLE = 'create policy "Edit" on notes for update using (auth.uid() is not null);\n'
MEND = 'alter policy "Edit" on notes using (user_id = auth.uid());\n'
AUDIT = ("audit", "--checks-only", "--format", "json")


def test_what_a_rehearsal_found_stops_every_deploy_until_another_clears_it(repo, gandalf):
    need_engine()
    repo.commit({FIRST: NOTES})
    gandalf("deployed")
    repo.commit({NEW: HOLE})
    assert gandalf(*AUDIT).code == 0
    shown = gandalf("rehearse")
    assert shown.code == 1
    assert all(text in shown.out for text in ("stranger_writes", "UPDATE", "set local role authenticated"))
    assert gandalf(*AUDIT).code == 0  # that put nothing on record

    (kept,) = (repo.path / ".git/gandalf/rehearsals").glob("*.tar")
    first = gandalf(*AUDIT, "--rehearse").json
    assert [each["source"] for each in first["findings"]] == ["check:stranger_writes"]
    repo.commit({"supabase/migrations/20250301_c.sql": MEND})
    refused = gandalf("deploy", "--checks-only", "--", "true")
    assert refused.code == 1
    assert "--rehearse" in refused.out
    kept.write_bytes(kept.read_bytes()[:5000])
    assert gandalf("deploy", "--checks-only", "--rehearse", "--", "true").code == 0


def test_the_service_reaches_the_same_verdict_and_gets_no_secret(repo, gandalf, stack):
    need_engine()
    repo.commit({"db/migrations/1.sql": "create table keys (id serial primary key);\n"} | ON)
    repo.commit({"db/migrations/2.sql": f"update keys set id = '{stripe_key()}';\n"})
    bundle = gandalf("bundle", "--checks-only")
    assert "invalid input syntax for type integer" in bundle.out
    assert stripe_key()[8:20] not in bundle.out
    here, there = gandalf(*AUDIT).json, gandalf(*AUDIT, env=stack.env).json
    assert "check:migration_fails" in [each["source"] for each in here["findings"]]
    assert [here[name] for name in ("findings", "rehearsals")] == [there[name] for name in ("findings", "rehearsals")]


@pytest.mark.parametrize(("version", "cause"), [("22.14.0", "gandalf rehearse --install"), ("18.0.0", "too old")])
def test_switched_on_and_unable_to_run_it_is_incomplete(repo, gandalf, tmp_path, version, cause):
    node = ScriptedNode(tmp_path, version)
    repo.commit({FIRST: NOTES} | ON)
    repo.commit({"app.ts": "export const a = 1;\n"})
    assert (gandalf(*AUDIT, env=node.env).code, node.calls) == (0, [])
    assert "nothing to rehearse" in gandalf("rehearse", env=node.env).out
    repo.commit({NEW: HOLE, ".gandalf.toml": ""})
    audited = gandalf(*AUDIT, env=node.env)
    assert (audited.code, audited.json["verdict"]) == (3, "INCOMPLETE")
    assert cause in audited.out


def test_a_diff_cannot_be_rehearsed(repo, gandalf):
    repo.commit({FIRST: NOTES} | ON)
    repo.commit({NEW: HOLE})
    diff = repo.git_bytes("diff", "HEAD~")
    assert gandalf(*AUDIT, "--diff", "-", stdin=diff).json["verdict"] == "INCOMPLETE"
    assert gandalf(*AUDIT, "--diff", "-", "--rehearse", stdin=diff).code == 2


def test_a_failed_install_names_its_cause_and_leaves_nothing(gandalf, tmp_path):
    failed = gandalf("rehearse", "--install", env=ScriptedNode(tmp_path).env)
    assert (failed.code, "network is down" in failed.err) == (3, True)
    assert [each for each in (tmp_path / "cache").rglob("*") if each.is_file() and each.suffix != ".lock"] == []
