import json
import os
import pty
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.cli.fix.shop import COUPONS, OPEN_TABLE, SECURED, SHOP, every_byte
from tests.support.access import issue
from tests.support.repo import GANDALF

PROPOSALS = "/api/admin/audit/proposals"


@pytest.fixture
def busy(shop):
    """With work that is staged, unstaged, untracked and ignored."""
    shop.write({"staged.py": "a = 1\n"})
    shop.git("add", "staged.py")
    shop.write({"staged.py": "a = 2\n", "notes.txt": "mine\n", "local.txt": "ignored\n"})
    return shop


@pytest.fixture
def propose(gandalf):
    def run(env=None):
        done = gandalf("fix", "--checks-only", "--no-wait", "--format=json", env=env)
        assert (done.code, done.json["outcome"]) == (1, "pending")
        return done.json["proposals"][0]

    return run


@contextmanager
def started(repo, *flags, until, env=None, terminal=False):
    """`gandalf fix` in a process of its own, once it has said `until`. `process.terminal` can be typed on."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs if terminal else subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
    command = [*GANDALF, "fix", "--checks-only", "--timeout=120", *flags]
    with subprocess.Popen(command, cwd=repo.path, env=os.environ | (env or {}), **streams) as process:
        os.close(theirs)
        try:
            process.terminal, process.said = ours, b""
            while until.encode() not in process.said:
                process.said += os.read(ours, 65536)
            yield process
        finally:
            process.kill()
            os.close(ours)


def test_a_proposal_approved_from_a_new_process_changes_its_files_and_nothing_else(busy, propose):
    before = every_byte(busy)
    proposal = propose()
    assert every_byte(busy) == before

    assert busy.gandalf("fix", "approve", proposal["id"][:8]).code == 0

    assert every_byte(busy) == before | {COUPONS: (SECURED.encode(), before[COUPONS][1])}


def test_a_proposal_is_applied_once(shop, propose, gandalf):
    proposal = propose()
    first, second = (gandalf("fix", "approve", proposal["id"]) for _ in range(2))
    assert (first.code, second.code, (shop.path / COUPONS).read_text()) == (0, 2, SECURED)


def test_a_rejection_is_final_and_changes_nothing(busy, propose, gandalf):
    before, proposal = every_byte(busy), propose()
    assert gandalf("fix", "reject", proposal["id"], "--reason", "It needs a policy").code == 0
    assert "was rejected" in gandalf("fix", "approve", proposal["id"]).err
    assert "It needs a policy" in gandalf("fix", "show", proposal["id"]).out
    assert "rejected" in gandalf("fix", "list").out
    assert every_byte(busy) == before


@pytest.mark.parametrize("changed", [{COUPONS: OPEN_TABLE + "-- more\n"}, {"cart.py": None}, {"new.py": ""}])
def test_a_proposal_is_refused_once_the_tree_has_changed(shop, propose, gandalf, changed):
    proposal = propose()
    shop.write(changed)
    before, done = every_byte(shop), gandalf("fix", "approve", proposal["id"])
    assert (done.code, every_byte(shop)) == (2, before)
    assert f"{next(iter(changed))} changed since the patch was tested" in done.err


def test_the_command_s_own_output_does_not_make_its_proposal_stale(shop, gandalf):
    with (shop.path / "fix.log").open("w") as log:
        flags = ["--checks-only", "--format=json", "--output=fix.json"]
        subprocess.run([*GANDALF, "fix", *flags], cwd=shop.path, stdin=subprocess.DEVNULL, stderr=log, check=False)
    (proposal,) = json.loads((shop.path / "fix.json").read_text())["proposals"]
    assert gandalf("fix", "approve", proposal["id"]).code == 0


def test_a_stored_patch_that_was_altered_or_damaged_is_refused(shop, propose, gandalf, state):
    proposal, before = propose(), every_byte(shop)
    (path,) = state.rglob("binding.json")
    binding = json.loads(path.read_text())
    binding["edits"][COUPONS]["splices"][0]["data"] = "LS0K"
    for text, cause in [(json.dumps(binding), "not the one that was tested"), ("{", "is damaged")]:
        path.write_text(text)
        assert cause in gandalf("fix", "approve", proposal["id"]).err
    assert every_byte(shop) == before


def test_a_patch_that_cannot_be_written_whole_is_not_written_at_all(shop, gandalf):
    """A folder stands where the second file would be staged, which stops even root."""
    shop.commit({"web/supabase/migrations/0001_carts.sql": "create table carts (id int);\n"})
    proposal = gandalf("fix", "--checks-only", "--base=HEAD~2", "--format=json").json["proposals"][0]
    obstacle = shop.path / f"web/supabase/migrations/.gandalf-{os.getpid()}.tmp"
    obstacle.mkdir()
    before, refused = every_byte(shop), gandalf("fix", "approve", proposal["id"])
    assert (len(proposal["files"]), refused.code, every_byte(shop)) == (2, 2, before)
    obstacle.rmdir()
    assert gandalf("fix", "approve", proposal["id"]).code == 0


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_an_interrupted_run_leaves_the_repository_as_it_was_and_no_copy(busy, propose, state, sent, code):
    before = every_byte(busy)
    with started(busy, "--yes", "--test", f"! grep -q enable {COUPONS} || sleep 90", until="Attempt 1") as process:
        time.sleep(0.3)
        process.send_signal(sent)
        assert process.wait(60) == code
    assert every_byte(busy) == before
    if sent == signal.SIGKILL:
        propose()
    assert not list(state.rglob("cart.py"))


@pytest.mark.parametrize(("typed", "code", "status"), [("y", 0, "applied"), ("n", 1, "rejected"), ("", 1, "pending")])
def test_a_person_decides_at_the_terminal_on_a_coloured_diff(shop, gandalf, typed, code, status):
    with started(shop, until="Apply this patch?", terminal=True) as process:
        os.write(process.terminal, f"{typed}\n".encode())
        assert process.wait(60) == code
    assert b"\x1b[32m+alter table" in process.said
    assert gandalf("fix", "list", "--format=json").json["proposals"][0]["status"] == status
    assert (shop.path / COUPONS).read_text() == (OPEN_TABLE if code else SECURED)


def test_a_waiting_loop_goes_on_when_another_terminal_approves(shop, gandalf):
    with started(shop, "--loop", "--wait", until="Waiting for a decision") as process:
        assert gandalf("fix", "approve", gandalf("fix", "list", "--format=json").json["proposals"][0]["id"]).code == 0
        assert process.wait(60) == 0
    assert shop.git("show", f"HEAD:{COUPONS}") == SECURED.strip()


class TestBackOffice:
    def rule(self, stack, status):
        (line,) = stack.call("GET", PROPOSALS, project="shop").json()["proposals"]
        ruling = {"status": status, "patch_hash": line["patch_hash"], "by": "Admin"}
        assert stack.call("PATCH", f"{PROPOSALS}/{line['id']}", ruling).status == 200
        return line["id"]

    @pytest.mark.parametrize(("ruling", "code", "end"), [("approved", 0, "applied"), ("rejected", 1, "rejected")])
    def test_the_waiting_command_goes_on_when_an_admin_decides(self, shop, bubblewrap, stack, ruling, code, end):
        with started(shop, until="Waiting for a decision in the back office", env=stack.env) as process:
            proposal_id = self.rule(stack, ruling)
            assert process.wait(60) == code
        shown = stack.call("GET", f"{PROPOSALS}/{proposal_id}").json()
        assert (shown["status"], shown["decided_by"], shown["checks_only"]) == (end, "Admin (admin)", True)
        assert "+alter table" in shown["patch"]
        assert (shop.path / COUPONS).read_text() == (OPEN_TABLE if code else SECURED)
        assert stack.call("GET", "/api/admin/audit/reports", project="shop").json()["reports"] == []

    def test_an_admin_s_rejection_cannot_be_overruled_at_the_terminal(self, shop, propose, gandalf, stack):
        proposal = propose(stack.env)
        self.rule(stack, "rejected")
        assert "set GANDALF_URL" in gandalf("fix", "approve", proposal["id"]).err
        assert "was rejected" in gandalf("fix", "approve", proposal["id"], env=stack.env).err
        assert (shop.path / COUPONS).read_text() == OPEN_TABLE

    def test_a_french_proposal_is_withdrawn_at_the_terminal_under_a_proven_name(self, shop, propose, gandalf, stack):
        shop.commit({".gandalf.toml": f"language = 'fr'\n{SHOP['.gandalf.toml']}"})
        shop.commit({"supabase/migrations/0003_two.sql": "create table a (id int);\ncreate table b (id int);\n"})
        proposal, named = propose(stack.env), stack.env | {"GANDALF_TOKEN": issue(stack)["token"]}
        done = gandalf("fix", "reject", proposal["id"], "--reason", "Not so", env=named)
        shown = stack.call("GET", f"{PROPOSALS}/{proposal['id']}").json()
        assert (shown["status"], shown["reason"], shown["decided_by"]) == ("withdrawn", "Not so", "Grace ✓ (member)")
        assert "Rejected by Grace ✓ (member)" in done.out
        assert shown["title"].endswith("(et 1 de plus)")
        assert shown["summary"].startswith("La correction exacte de")
        assert shown["tests"]["output"].endswith("[réussi]")

    def test_the_list_follows_the_back_office_which_hears_of_a_failure(self, shop, propose, gandalf, stack):
        def listed():
            return gandalf("fix", "list", env=stack.env).out

        def shown():
            return stack.call("GET", f"{PROPOSALS}/{proposal['id']}").json()

        proposal = propose(stack.env)
        self.rule(stack, "approved")
        assert re.search(r" approved .*Approved by Admin \(admin\)", listed())
        assert (shop.path / COUPONS).read_text() == OPEN_TABLE

        shop.write({"new.py": ""})
        assert gandalf("fix", "approve", proposal["id"], env=stack.env).code == 2
        assert (shown()["status"], shown()["obstacle"]["changed"]) == ("failed", ["new.py"])
        assert re.search(r" failed .*new\.py changed since", listed())
        shop.write({"new.py": None})
        assert (" approved " in listed(), shown()["status"], shown()["obstacle"]) == (True, "approved", None)

        gandalf("fix", "reject", proposal["id"], "--reason", "Too late")
        assert " rejected " in listed()
        assert (shown()["status"], shown()["reason"]) == ("withdrawn", "Too late")
        assert shown()["decided_by"] != shown()["approval"]["by"] == "Admin (admin)"

    def test_only_an_admin_s_word_reads_as_an_approval(self, shop, propose, gandalf, stack):
        proposal = propose(stack.env)
        self.rule(stack, "applied")
        assert gandalf("fix", "show", proposal["id"], "--format=json", env=stack.env).json["standing"] == "waiting"

    def test_a_waiting_command_gives_way_to_a_newer_proposal(self, shop, propose, gandalf, stack):
        with started(shop, until="Waiting for a decision in the back office", env=stack.env) as process:
            newer = propose(stack.env)
            assert process.wait(60) == 1
            assert b"A newer proposal replaces it" in os.read(process.terminal, 65536)
        ruling = {"status": "rejected", "patch_hash": newer["patch_hash"]}
        stack.call("PATCH", f"{PROPOSALS}/{newer['id']}", ruling)
        listed = gandalf("fix", "list", "--format=json", env=stack.env).json["proposals"]
        assert [(each["status"], each["stale"]) for each in listed] == [("rejected", None), ("pending", "replaced")]


def test_with_no_service_the_list_says_why_a_proposal_is_stale(shop, propose, gandalf):
    def rows():
        return gandalf("fix", "list").out.splitlines()[1:]

    report = gandalf("deploy", "--checks-only", "--base=HEAD~1", "--format=json", "--", "true").json
    propose(), propose()
    assert [" pending " in rows()[0], "A newer proposal" in rows()[1]] == [True, True]
    shop.write({"new.py": ""})
    assert re.search(r" stale .*new\.py changed", rows()[0])
    shop.write({"new.py": None})
    assert " pending " in rows()[0]
    gandalf("close", report["id"], "--reason", "Dropped")
    assert "Its report has ended" in rows()[0]
