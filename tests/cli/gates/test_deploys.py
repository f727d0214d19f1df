"""Whatever lies between two live commits passed a complete audit, or is on record as unreviewed."""

import errno
import json
import os
import subprocess
import sys
import time

import pytest

from tests.cli.gates.team import SHIP, search, served, shipped, standalone
from tests.support.changes import stripe_key
from tests.support.repo import GANDALF
from tests.support.shop import REVIEWS, open_table, secured_table

pytestmark = pytest.mark.supervised

CHECKS = "--checks-only"
OVERRIDE = ("--override", "Checkout is down")


def unreviewed(team):
    return [each["reason"] for each in team.status["unreviewed"]]


def test_a_base_that_leaves_out_undeployed_work_is_refused(team):
    team.repo.commit({REVIEWS: open_table()})
    team.repo.commit({"README.md": "More\n"})
    for base in ("HEAD~1", "HEAD", "HEAD~1...HEAD", "HEAD^{tree}"):
        result = team.deploy(CHECKS, "--force", "--base", base)
        assert (result.code, "--override" in result.err) == (2, True)


def test_an_older_base_hides_nothing_that_the_head_undoes(team):
    old = team.repo.commit({REVIEWS: open_table()})
    team.repo.commit({REVIEWS: secured_table()})
    assert shipped(team.deploy(CHECKS))
    team.repo.commit({REVIEWS: open_table()})
    assert team.deploy(CHECKS, "--base", old).code == 1


def test_an_override_is_unreviewed_until_an_audit_of_its_range_passes(team, tmp_path):
    old = team.repo.commit({".gandalf.toml": "enabled = false\n"})
    assert shipped(team.deploy(CHECKS))
    team.repo.commit({REVIEWS: open_table()})
    assert shipped(team.deploy(*OVERRIDE))
    assert team.audit(CHECKS, "--base", old)["verdict"] == "SKIP"
    assert unreviewed(team) == ["Checkout is down"]

    first = team.repo.git("rev-parse", "HEAD~2")
    stopped = team.audit(CHECKS, "--base", first)
    assert (unreviewed(team), len(team.status["live_findings"])) == (["Checkout is down"], 1)
    team.do("resolve", stopped["id"])
    team.audit(CHECKS, "--base", first)
    assert unreviewed(team) == []


def test_every_other_way_round_the_audit_is_on_record_with_who_and_why(team):
    team.repo.commit({"lib/one.ts": "export const one = 1;\n"})
    team.audit(CHECKS)
    team.gandalf("deployed")
    team.repo.commit({"lib/two.ts": "export const two = 2;\n"})
    assert "unreviewed" in team.gandalf("deployed").err
    team.repo.commit({REVIEWS: open_table(), ".gandalf.toml": "enabled = false\n"})
    assert shipped(team.deploy(CHECKS, "--advisory"))
    team.repo.commit({"lib/three.ts": "export const three = 3;\n"})
    assert shipped(team.deploy())

    assert all(each["by"] for each in team.status["unreviewed"])
    assert unreviewed(team) == [
        "no audit of this range is on record",
        "it shipped although its audit was BLOCKING",
        "the auditor was switched off",
    ]


def test_a_change_cannot_take_another_projects_base(team):
    apps = {name: team.repo.path / "apps" / name for name in ("web", "admin")}

    def settings(folder, project):
        return {f"apps/{folder}/.gandalf.toml": f'project = "{project}-{id(team)}"\npaths = ["apps/{folder}/"]\n'}

    team.repo.commit(settings("web", "web") | settings("admin", "admin"))
    for folder in apps.values():
        team.gandalf("deployed", cwd=folder)
    team.repo.commit(settings("web", "admin") | {"apps/web/pay.ts": f'pay("{stripe_key()}");\n'})
    assert shipped(team.gandalf("deploy", CHECKS, *SHIP, cwd=apps["admin"]))

    team.repo.commit({"apps/web/.gandalf.toml": settings("web", "admin").popitem()[1] + "# Ours\n"})
    assert shipped(team.gandalf("deploy", CHECKS, *SHIP, cwd=apps["admin"]))
    refused = team.gandalf("deploy", CHECKS, *SHIP, cwd=apps["web"])
    assert (refused.code, "renames the project" in refused.err) == (2, True)
    base = refused.err.partition("--base ")[2][:12]
    assert team.gandalf("deploy", CHECKS, "--base", base, *SHIP, cwd=apps["web"]).code == 1


@pytest.mark.parametrize("later", [{}, {"lib/price.ts": "export const price = 3;\n"}], ids=["as it is", "edited since"])
def test_a_hotfix_that_was_squash_merged_is_in_the_head(team, later):
    team.repo.git("checkout", "--quiet", "-b", "hotfix")
    team.repo.commit({"lib/price.ts": "export const price = 2;\n"})
    team.repo.commit({"README.md": "Hotfix\n"})
    assert shipped(team.deploy(CHECKS))
    team.repo.git("checkout", "--quiet", "main")
    team.repo.commit(search("count(name);") | {"README.md": "Hotfix\n"})
    assert "lacks the live commit" in team.deploy(CHECKS).err
    team.repo.git("merge", "--quiet", "--squash", "hotfix")
    team.repo.commit({}, "Squashed")
    team.repo.commit(later)
    assert shipped(team.deploy(CHECKS))


@standalone
def test_a_hotfix_is_in_a_head_that_squashed_it_into_a_renamed_file(team):
    team.repo.git("checkout", "--quiet", "-b", "hotfix")
    team.repo.commit(search("count(name);"))
    assert shipped(team.deploy(CHECKS))
    team.repo.git("checkout", "--quiet", "main")
    team.repo.git("mv", "lib/search.ts", "lib/find.ts")
    team.repo.commit({})
    assert "lacks the live commit" in team.deploy(CHECKS).err
    team.repo.git("merge", "--quiet", "--squash", "hotfix")
    team.repo.commit({}, "Squashed")
    assert shipped(team.deploy(CHECKS))


def test_a_killed_client_lets_no_deploy_overlap_its_command_and_loses_no_record(team):
    head = team.repo.commit({"README.md": "More\n"})
    command = [*GANDALF, "deploy", "--", sys.executable, "-uc", "print('held'); input()"]
    with subprocess.Popen(command, cwd=team.repo.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        next(row for row in client.stdout if row.strip() == b"held")
        client.kill()
        client.wait()
        if team.stack:  # nobody but the supervisor is left to renew the lease
            lease = lambda: team.stack.call("GET", f"/api/deploys/{team.repo.path.name}/production").json()["lease"]  # noqa: E731
            first, give_up = lease(), time.monotonic() + 20
            while lease() == first and time.monotonic() < give_up:
                time.sleep(0.1)
            assert lease()["expires_at"] > first["expires_at"]
        waiter = team.deploy("--timeout", "0.2")
        assert (waiter.code, f"process {client.pid}" in waiter.err) == (3, True)
        client.stdin.write(b"\n")
        client.stdin.close()
        client.stdout.read()
    assert (team.status["live"], team.status["lock"]) == (head, None)


def test_an_override_is_on_record_before_its_command_runs_and_not_after_it_fails(team, tmp_path):
    live, seen, status = team.status["live"], tmp_path / "seen", [*GANDALF, "status", "--format", "json"]
    team.repo.commit({REVIEWS: open_table()})
    result = team.gandalf("deploy", *OVERRIDE, "--", "sh", "-c", '"$@" > "$0"; exit 7', seen, *status)
    (listed,) = json.loads(seen.read_text())["unreviewed"]
    assert (result.code, listed["reason"], listed["stage"]) == (7, "Checkout is down", "started")
    assert (team.status["live"], unreviewed(team)) == (live, [])


def test_with_no_room_to_write_an_override_ships_only_where_the_service_can_record_it(team, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    team.repo.commit({REVIEWS: open_table()})
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.write_bytes", no_room)
        result = team.deploy(*OVERRIDE)
    assert (shipped(result), unreviewed(team)) == ((True, ["Checkout is down"]) if team.stack else (False, []))


@standalone
def test_damaged_files_are_made_again_or_named_and_stop_no_override(team):
    blocked, folder = team.block(), team.repo.path / ".git/gandalf"
    for path in [*folder.glob("store/*/*"), *folder.glob("projects/*/reports/*")]:
        path.write_bytes(path.read_bytes()[: 20 * ("store" in path.parts)])
    assert team.audit()["verdict"] == "BLOCKING"
    named = team.gandalf("reports", blocked["id"])
    assert (named.code, f"{blocked['id']}.json is damaged" in named.err) == (2, True)

    (ledger,) = folder.glob("projects/*/ledger.json")
    ledger.write_text("")
    assert str(ledger) in team.gandalf("audit").err
    assert shipped(team.deploy(*OVERRIDE))
    ledger.unlink()
    assert (team.status["live"], unreviewed(team)) == (blocked["head"], ["Checkout is down"])


@served
def test_an_empty_outbox_file_is_named_and_stops_nothing(team):
    team.repo.write({".git/gandalf/outbox/20260101T000000000000.json": ""})
    team.repo.commit({REVIEWS: open_table()})
    result = team.deploy(*OVERRIDE)
    assert (shipped(result), "20260101T000000000000.damaged" in result.err) == (True, True)
    assert unreviewed(team) == ["Checkout is down"]


PUSH_COMMAND = "git push origin 'refs/gandalf/*:refs/gandalf/*' '^refs/gandalf/*/live'"


@pytest.fixture
def clones(team, tmp_path):
    """Two clones of an origin that has the record. Each has deployed once."""
    origin = team.repo.clone(tmp_path / "origin" / team.repo.path.name, "--mirror")
    made = [origin.clone(tmp_path / name) for name in "ab"]
    for clone in made:
        assert shipped(team.gandalf("deploy", *SHIP, cwd=clone.path))
    return made


@standalone
@pytest.mark.parametrize(
    "push", [PUSH_COMMAND, "git push origin '+refs/gandalf/*:refs/gandalf/*'"], ids=["plain", "forced"]
)
def test_the_origins_record_is_read_before_each_deploy_and_a_stale_push_loses_none_of_it(team, clones, push):
    a, b = clones
    hotfix = a.commit({"lib/price.ts": "export const price = 2;\n"})
    assert shipped(team.gandalf("deploy", CHECKS, *SHIP, cwd=a.path))
    for clone in (a, b):
        subprocess.run(push, shell=True, cwd=clone.path, check=True, capture_output=True)
    b.commit({"README.md": "More\n"})
    assert f"lacks the live commit {hotfix[:12]}" in team.gandalf("deploy", *SHIP, cwd=b.path).err


@standalone
def test_a_commit_that_another_clone_rolled_back_is_audited_again(team, clones):
    a, b = clones
    bad = a.commit({REVIEWS: open_table()})
    assert shipped(team.gandalf("deploy", *OVERRIDE, *SHIP, cwd=a.path))
    subprocess.run(PUSH_COMMAND, shell=True, cwd=a.path, check=True, capture_output=True)
    b.git("fetch", "--quiet", "origin", "+refs/gandalf/*:refs/gandalf/*")
    a.git("checkout", "--quiet", "HEAD~1")
    assert shipped(team.gandalf("deploy", "--rollback", *SHIP, cwd=a.path))
    subprocess.run(PUSH_COMMAND, shell=True, cwd=a.path, check=True, capture_output=True)
    b.git("checkout", "--quiet", bad)
    assert team.gandalf("deploy", CHECKS, *SHIP, cwd=b.path).code == 1


@standalone
def test_an_origin_that_has_the_record_and_does_not_answer_stops_all_but_an_override(team, clones, tmp_path):
    (tmp_path / "origin").rename(tmp_path / "away")
    assert team.gandalf("deploy", *SHIP, cwd=clones[0].path).code == 3
    assert shipped(team.gandalf("deploy", *OVERRIDE, *SHIP, cwd=clones[0].path))


def test_a_first_deploy_cannot_move_its_base_past_what_stopped_it(team):
    first = ("--checks-only", "--environment", "staging", "--base")
    team.repo.commit({REVIEWS: open_table()})
    assert team.deploy(*first, "HEAD~1").code == 1
    team.repo.commit({"README.md": "More\n"})
    assert [team.deploy(*first, base).code for base in ("HEAD", "HEAD~1", "HEAD~2")] == [2, 2, 1]
