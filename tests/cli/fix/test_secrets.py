import base64
import hashlib
import json
import shutil

import pytest

from gandalf_cli.fix.approval.approval_lock import ApprovalLock, hash_patch
from gandalf_cli.fix.editing.draft import DraftFiles
from gandalf_cli.fix.editing.unified_diff import apply_diff
from gandalf_cli.fix.workspace.patch import EditError
from gandalf_cli.fix.workspace.worktree import tree_hash
from tests.cli.fix.editing.test_edits import edit
from tests.cli.fix.shop import BROKEN_CART, CART, COUPONS, OPEN_TABLE, SHOP, proposes, script_agent
from tests.support.changes import stripe_key
from tests.support.model import call

# Of no known form, so only its name gives it away.
SECRET = "".join(["q7Lm", "Zx92", "Rt4v", "Bn8K", "w3Hd", "Yp6S"])
WEAK, OTHER = "Summer" + "2024!", "Winter" + "2019!"
DECLARED = f'client_secret = "{SECRET}"\n'
COPY = f'print("signing with", "{SECRET}")\n'
LOOP = ("fix", "--loop", "--yes")


def everything(done, model, state):
    kept = [path.read_text() for path in state.rglob("*") if path.is_file()]
    return "\n".join([done.out, done.err, *kept, *(request.raw.decode() for request in model.requests)])


def removes_the_declaration(request):
    line = next(row for row in request.last.split("\n") if "client_secret" in row).partition("  ")[2]
    return proposes(("keys.py", line, "client_secret = None"), summary=f"Drop {SECRET}.")


class TestCopies:
    def test_a_value_that_another_file_declares_is_masked_throughout(self, repo, gandalf, model, state):
        repo.commit(SHOP | {"keys.py": DECLARED, "cart.py": BROKEN_CART + COPY})
        wrong, right = proposes(("cart.py", "max(", "min(")), proposes(("cart.py", "min(", "sum("), summary=SECRET)
        asked = script_agent(model, call("read_file", path="cart.py"), call("search", text="signing"), wrong, right)

        done = gandalf("fix", "--yes", "--format=json", "--issue", f"The total is wrong with {SECRET}", env=model.env)

        assert (done.code, (repo.path / "cart.py").read_text()) == (0, CART + COPY)
        assert SECRET not in everything(done, model, state)
        assert all("[REDACTED:copy:" in request.last for request in asked)

    @pytest.mark.parametrize("flags", [LOOP, ("fix", "--yes", "--staged")])
    def test_it_stays_masked_once_its_declaration_is_removed(self, repo, gandalf, model, state, flags):
        repo.commit(SHOP)
        (repo.write if "--staged" in flags else repo.commit)({"keys.py": DECLARED, "cart.py": CART + COPY})
        repo.git("add", "--all")
        script_agent(model, call("read_file", path="keys.py"), removes_the_declaration)

        done = gandalf(*flags, "--format=json", env=model.env)

        assert done.json["proposals"][0]["status"] == "applied"
        assert SECRET not in everything(done, model, state) + repo.git("log", "--format=%B")

    def test_the_tools_and_the_diff_mask_it_after_that_too(self, copy):
        draft = copy({"keys.py": DECLARED + COPY, "cart.py": COPY})
        draft = edit(draft, "keys.py", draft.text("keys.py").split("\n")[0] + "\n", "")
        assert SECRET not in "".join(map(DraftFiles(draft).read, DraftFiles(draft).paths)) + draft.diff
        assert draft.read("keys.py").decode() == COPY
        with pytest.raises(EditError, match="redaction marker"):
            edit(draft, "cart.py", "signing", "sealing")

    def test_a_reason_is_masked(self, shop, gandalf):
        shop.commit({"keys.py": DECLARED})
        shop.commit({COUPONS.replace("2_coupons", "3_gifts"): OPEN_TABLE.replace("coupons", "gifts")})
        (proposal,) = gandalf("fix", "--checks-only", "--format=json").json["proposals"]
        done = gandalf("fix", "reject", proposal["id"], "--reason", f"It needs {SECRET}", "--format=json")
        assert done.json["reason"].startswith("It needs [REDACTED:")

    def test_a_moved_line_is_applied_and_not_stored(self, repo, copy):
        draft = apply_diff(copy({"keys.py": f"\ufeff{DECLARED}x = 1\n"}), "rename from keys.py\nrename to vault.py\n")
        binding = ApprovalLock.of(draft.patch, draft.snapshot)
        splices = [each for file in json.loads(binding.model_dump_json())["edits"].values() for each in file["splices"]]
        assert not [each for each in splices if SECRET.encode() in base64.urlsafe_b64decode(each["data"])]
        binding.apply(
            repo.path, draft.diff, hash_patch(draft.patch, draft.diff, repo.path), tree_hash(binding.manifest)
        )
        assert (repo.path / "vault.py").read_text() == f"\ufeff{DECLARED}x = 1\n"


class TestLinesThatLookAlike:
    @pytest.fixture
    def draft(self, copy):
        return copy({"db.py": f'# a\npassword = "{WEAK}"\npassword = "{OTHER}"\n# b\n'})

    def test_the_one_that_is_not_removed_keeps_its_own_value(self, draft):
        row = draft.text("db.py").split("\n")[1]
        assert edit(draft, "db.py", f"# a\n{row}\n", "# a\n").read("db.py").decode() == (
            f'# a\npassword = "{OTHER}"\n# b\n'
        )
        assert OTHER.encode() in apply_diff(draft, f"--- db.py\n+++ db.py\n@@ -1 @@\n # a\n-{row}\n").read("db.py")

    def test_an_edit_that_could_mean_either_is_refused(self, draft):
        row = draft.text("db.py").split("\n")[1]
        with pytest.raises(EditError, match="look alike"):
            edit(draft, "db.py", f"{row}\n{row}", row)

    def test_the_diff_shows_that_a_password_was_replaced(self, draft):
        row = draft.text("db.py").split("\n")[1]
        diff = edit(draft, "db.py", f"{row}\n# b", f'password = "{WEAK}9"\n# b').diff
        assert f"-{row}\n+{row}\n" in diff


class TestGuesses:
    def test_no_digest_of_the_files_is_shown_stored_or_posted(self, repo, gandalf, stack, state):
        repo.commit(SHOP)
        repo.commit({COUPONS: f"-- password = '{WEAK}'\n{OPEN_TABLE}"})

        def propose():
            done = gandalf("fix", "--checks-only", "--no-wait", "--format=json", env=stack.env)
            return done, done.json["proposals"][0]

        done, first = propose()
        posted = stack.call("GET", f"/api/admin/audit/proposals/{first['id']}").json()
        told = done.out + done.err + json.dumps(posted) + "".join(p.read_text() for p in state.rglob("proposals/*/*"))
        digests = [repo.git("rev-parse", name) for name in (f"HEAD:{COUPONS}", "HEAD~1^{tree}")]
        digests += [hashlib.sha256(data).hexdigest() for data in (WEAK.encode(), (repo.path / COUPONS).read_bytes())]
        assert not [each for each in digests if each[:8] in told] and done.json["report"]["head"] is None

        shutil.rmtree(state)
        _, second = propose()
        assert first["patch"] == second["patch"]
        assert first["patch_hash"] != second["patch_hash"] and first["tree"] != second["tree"]

    def test_approval_tells_passwords_apart_and_needs_its_key(self, shop, gandalf, state):
        shop.write({"db.py": f'password = "{WEAK}"\n'})
        (proposal,) = gandalf("fix", "--checks-only", "--format=json").json["proposals"]
        shop.write({"db.py": f'password = "{OTHER}"\n'})
        assert "db.py changed since" in gandalf("fix", "approve", proposal["id"]).err
        next(state.rglob("binding.key")).unlink()
        assert "cannot be verified" in gandalf("fix", "approve", proposal["id"]).err

    def test_a_proposal_of_format_1_is_shown_without_its_digests_if_it_has_a_secret(self, shop, gandalf, state):
        (proposal,) = gandalf("fix", "--checks-only", "--format=json").json["proposals"]
        next(state.rglob("proposal.json")).write_text(json.dumps(proposal | {"format": 1}))
        assert gandalf("fix", "show", proposal["id"], "--format=json").json == proposal | {"format": 1}
        former = {"format": 1, "patch": "index 1234abcd..5678abcd\n [REDACTED:possible-secret:9876abcd]\n"}
        next(state.rglob("proposal.json")).write_text(json.dumps(proposal | former))
        shown = gandalf("fix", "show", proposal["id"], "--format=json").json
        assert (shown["patch"], shown["patch_hash"]) == (" [REDACTED:possible-secret:00000000]\n", "")


class TestHistory:
    def test_a_secret_that_is_only_there_is_not_offered(self, repo, gandalf, model):
        for files in (SHOP, {"pay.py": f'KEY = "{stripe_key()}"\n'}, {"pay.py": None}):
            repo.commit(files)
        asked, done = script_agent(model, proposes()), gandalf("fix", "--base=HEAD~2", env=model.env)
        assert (done.code, asked) == (1, []) and "Revoke it, then dismiss" in done.out

    def test_another_fix_does_not_count_it_as_fixed(self, shop, gandalf):
        shop.commit({"pay.py": f'KEY = "{stripe_key()}"\n'})
        shop.commit({"pay.py": None})
        done = gandalf("fix", "--yes", "--checks-only", "--base=HEAD~3", "--format=json")
        (proposal,) = done.json["proposals"]
        assert (proposal["status"], proposal["verdict"]) == ("applied", "BLOCKING")
        assert [each["file"] for each in proposal["remaining"]] == ["pay.py"] and "Revoke" in done.json["message"]

    def test_a_shallow_clone_s_commits_are_searched_as_far_as_they_go(self, shop, gandalf):
        (shop.path / ".git/shallow").write_text(shop.git("rev-parse", "HEAD~1") + "\n")
        assert gandalf("fix", "--yes", "--checks-only").code == 0

    def test_a_loop_that_removes_a_key_deploys_only_once_it_is_dismissed(self, repo, gandalf, model):
        repo.commit(SHOP)
        base = repo.git("rev-parse", "HEAD")
        repo.commit({"keys.py": f'client_secret = "{stripe_key()}"\n'})
        script_agent(model, call("read_file", path="keys.py"), removes_the_declaration)
        loop = (*LOOP, f"--base={base}", "--format=json", "--", "true")

        done = gandalf(*loop, env=model.env)

        assert (done.code, done.json["deploy_exit_code"]) == (1, None) and "APPROVED" not in done.out + done.err
        assert repo.git("show", "HEAD:keys.py") == "client_secret = None"
        advice, _, command = done.json["message"].partition(": gandalf ")
        assert "Revoke it" in advice and gandalf(*command.split()[:4], "Revoked today").code == 0
        assert gandalf(*loop, env=model.env).json["deploy_exit_code"] == 0


class TestHiddenFiles:
    HIDING = {".gandalf.toml": SHOP[".gandalf.toml"].replace("[fix]", 'hide_from_model = ["private/"]\n[fix]')}

    def test_the_agent_can_neither_read_nor_edit_one(self, repo, gandalf, model):
        repo.commit(SHOP | self.HIDING | {"private/rates.py": "MARGIN = 42\n", "cart.py": BROKEN_CART})
        looks = call("read_file", path="private/rates.py"), call("search", text="margin"), call("list_files")
        edits = proposes(("private/rates.py", "MARGIN", "M")), proposes(("cart.py", "max(", "sum("))
        asked = script_agent(model, *looks, *edits)

        assert gandalf("fix", "--yes", "--issue", "The total is wrong", env=model.env).code == 0

        assert not any("= 42" in request.raw.decode() for request in model.requests)
        assert ["hide_from_model" in request.last for request in asked[1:]] == [True, True, False, True]
        assert "private/" not in asked[3].last

    def test_a_finding_in_one_is_not_put_to_the_model(self, repo, gandalf, model):
        repo.commit(SHOP | self.HIDING)
        repo.commit({"private/keys.py": DECLARED})
        asked = script_agent(model, proposes(("cart.py", "sum(", "max(")))

        done = gandalf("fix", "--yes", env=model.env)

        assert (done.code, asked) == (1, [])
        assert "hide_from_model keeps private/keys.py from the model" in done.out + done.err
