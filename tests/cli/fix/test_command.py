import json

import pytest

from tests.cli.fix.shop import COUPONS, OPEN_TABLE, SECURED, SHOP, TEST, every_byte
from tests.cli.gates.team import shared_by
from tests.support.changes import stripe_key


def test_it_takes_the_last_report_with_its_base(shop, gandalf):
    shop.commit({"cart.py": SHOP["cart.py"] + "RATE = 1\n"})
    report = gandalf("audit", "--checks-only", "--base=HEAD~2", "--format=json").json

    done = gandalf("fix", "--yes", "--format=json")

    assert (done.code, done.json["proposals"][0]["report_id"]) == (0, report["id"])
    assert "these audits are checks-only too" in done.err
    assert (shop.path / COUPONS).read_text() == SECURED


def test_a_report_with_no_descriptions_gives_way_to_a_new_audit(shop, gandalf):
    in_fresh_clone = shared_by(gandalf, shop)
    report = in_fresh_clone("audit", "--checks-only", "--format=json").json
    assert in_fresh_clone("reports", report["id"], "--format=json").json["findings"][0]["explanation"] == ""

    done = in_fresh_clone("fix", "--checks-only", "--yes", "--test=true", "--format=json")

    assert done.code == 0 and done.json["proposals"][0]["report_id"] != report["id"]
    assert (shop.path / COUPONS).read_text() == SECURED


def test_it_neither_records_an_audit_nor_closes_the_report(shop, gandalf):
    gandalf("audit", "--checks-only")
    gandalf("fix", "--yes")
    assert [each["status"] for each in gandalf("reports", "--format=json").json["reports"]] == ["open"]


def test_a_report_of_older_code_gives_way_to_a_new_audit(shop, gandalf):
    gandalf("audit", "--checks-only")
    shop.commit({COUPONS: SECURED})
    done = gandalf("fix", "--checks-only", "--base=HEAD~2")
    assert (done.code, done.out) == (0, "Nothing to fix: the verdict is APPROVED (checks only).\n")


def test_a_finding_dismissed_since_the_report_is_left_alone(shop, gandalf):
    (found,) = gandalf("audit", "--checks-only", "--format=json").json["findings"]
    assert gandalf("findings", "dismiss", found["fingerprint"], "--reason", "Public data").code == 0
    assert gandalf("fix", "--yes", "--format=json").json["outcome"] == "nothing_to_fix"


def test_staged_work_is_fixed_in_the_work_tree_and_the_index_is_left_alone(repo, gandalf):
    repo.commit(SHOP)
    repo.write({COUPONS: OPEN_TABLE})
    repo.git("add", "--all")
    assert gandalf("fix", "--staged", "--checks-only", "--yes").code == 0
    assert repo.git("status", "--short") == f"AM {COUPONS}"


def test_untracked_work_is_fixed_and_stays_untracked(repo, gandalf):
    repo.commit(SHOP)
    repo.write({COUPONS: OPEN_TABLE})
    assert gandalf("fix", "--worktree", "--base=main...HEAD", "--checks-only", "--yes", "--test=true").code == 0
    assert ((repo.path / COUPONS).read_text(), repo.git("diff", "--cached")) == (SECURED, "")


def test_a_range_names_the_change_if_it_ends_at_what_is_checked_out(shop, gandalf):
    assert "check out HEAD~1 first" in gandalf("fix", "--base=HEAD...HEAD~1", "--checks-only").err
    assert gandalf("fix", "--base=HEAD~1...HEAD", "--checks-only", "--yes", "--test=true").code == 0
    assert (shop.path / COUPONS).read_text() == SECURED


def test_uncommitted_work_in_the_file_that_is_fixed_is_kept(shop, gandalf):
    shop.write({COUPONS: "-- Mine.\n" + OPEN_TABLE})
    assert "has changed since the commit" in gandalf("fix", "--checks-only", "--yes").err
    assert (shop.path / COUPONS).read_text() == "-- Mine.\n" + SECURED


@pytest.mark.parametrize(("flags", "step"), [([], "commit it"), (["--staged"], "stage it")])
def test_a_second_run_does_not_make_the_same_correction_again(shop, gandalf, flags, step):
    if flags:
        shop.git("reset", "--soft", "HEAD~1")
    shop.write({COUPONS: SECURED})
    done = gandalf("fix", "--checks-only", "--yes", *flags)
    assert (done.code, (shop.path / COUPONS).read_text()) == (2, SECURED) and step in done.err


def test_what_is_staged_for_the_first_commit_is_fixed(repo, gandalf):
    repo.write({"supabase/config.toml": "", COUPONS: OPEN_TABLE})
    repo.git("add", "--all")
    assert gandalf("fix", "--staged", "--checks-only", "--yes", "--test=true").code == 0


def test_a_work_tree_with_converted_line_ends_is_audited_as_it_would_be_committed(shop, gandalf):
    shop.git("config", "core.autocrlf", "true")
    shop.write({COUPONS: OPEN_TABLE.replace("\n", "\r\n")})
    trial = gandalf("fix", "--checks-only", "--yes", "--format=json").json["report"]
    shop.commit({})
    assert (shop.path / COUPONS).read_bytes() == SECURED.replace("\n", "\r\n").encode()
    assert gandalf("audit", "--checks-only", "--base=HEAD~2", "--format=json").json["change"] == trial["change"]


def test_a_shallow_clone_and_a_linked_work_tree_are_fixed_too(shop, gandalf, tmp_path):
    shop.commit({"a.py": ""})
    shop.commit({"supabase/migrations/0003_carts.sql": "create table carts (id int);\n"})
    shop.clone(tmp_path / "shallow", "--depth=2")
    shop.git("worktree", "add", "--quiet", str(tmp_path / "linked"))
    for folder in ("shallow", "linked"):
        assert gandalf("fix", "--checks-only", "--yes", cwd=tmp_path / folder).code == 0
        assert "enable row" in (tmp_path / folder / "supabase/migrations/0003_carts.sql").read_text()


def test_a_project_s_commands_run_beside_its_settings(repo, gandalf):
    repo.commit({f"apps/my shop/{path}": text for path, text in SHOP.items()})
    repo.commit({f"apps/my shop/{COUPONS}": OPEN_TABLE})
    done = gandalf("fix", "--checks-only", "--yes", cwd=repo.path / "apps/my shop/tests")
    assert done.code == 0 and f"cd './apps/my shop' && {TEST}: passed" in done.out


def test_the_change_cannot_choose_the_commands_that_test_its_fix(shop, gandalf):
    shop.commit({".gandalf.toml": "project = 'shop'\n[fix]\ncommands = ['true']\n"})
    done = gandalf("fix", "--checks-only", "--base=HEAD~2")
    assert f"{TEST}: passed" in done.out and "not yet in force" in done.err


def test_with_no_exact_correction_and_no_model_it_says_what_is_missing(shop, gandalf):
    shop.commit({"README.md": stripe_key()})
    done = gandalf("fix")
    assert done.code == 1 and "set ANTHROPIC_API_KEY" in done.out and "Testing" not in done.err


def test_checks_only_calls_no_model(shop, gandalf, model):
    shop.commit({"README.md": stripe_key()})
    assert "--checks-only calls no model" in gandalf("fix", "--checks-only", env=model.env).out
    assert not model.requests


def test_a_run_with_no_test_is_never_green(shop, gandalf):
    done = gandalf("fix", "--checks-only", "--yes", "--test", "echo 'no tests ran in 0.01s'")
    assert done.code == 1 and "ran no tests" in done.out


def test_with_no_test_command_it_asks_for_one(repo, gandalf):
    repo.commit({"supabase/config.toml": "", COUPONS: OPEN_TABLE})
    done = gandalf("fix", "--checks-only", "--yes")
    assert done.code == 2 and "pass --test CMD" in done.err


def test_with_no_sandbox_it_refuses_unless_told_to_do_without(shop, gandalf, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'no user namespaces' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    refused, done = (gandalf("fix", "--checks-only", "--yes", *flags) for flags in ([], ["--no-sandbox"]))
    assert refused.code == 2 and "no user namespaces" in refused.err and "--no-sandbox" in refused.err
    assert done.code == 0 and "[no sandbox]" in done.out


def test_other_formats_give_the_patched_change_s_report_and_the_patch_goes_to_standard_error(shop, gandalf, tmp_path):
    done = gandalf("fix", "--checks-only", "--advisory", "--format=sarif", "--output", str(tmp_path / "fix.sarif"))
    assert (done.code, done.out) == (0, "") and "+alter table" in done.err
    assert json.loads((tmp_path / "fix.sarif").read_text())["runs"][0]["results"] == []


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--diff", "-"], "leave out --diff"),
        (["--head", "HEAD~1"], "check out HEAD~1"),
        (["--issue", " "], "--issue takes a description"),
        (["--issue", "x" * 20_001], "20,000 characters"),
        (["--issue", "x"], "needs the model"),
        (["--loop", "--staged"], "leave out --issue, --staged and --worktree"),
        (["--test", ""], "--test needs a command"),
        (["--checks-only", "--test", "no-such-runner"], "install the project's dependencies"),
        (["aprove", "1234"], "'aprove' is unexpected"),
        (["--loop", "--", "no-such-deploy"], "no-such-deploy is not found"),
        (["--max-cost", "nan"], "--max-cost"),
        (["--output", "missing/out.txt"], "does not exist"),
        (["approve", "../.."], "has no proposal"),
        (["reject", ""], "has no proposal"),
        (["approve"], "gandalf fix approve --help"),
    ],
    ids=lambda value: " ".join(value)[:30] if isinstance(value, list) else "",
)
def test_bad_input_is_refused_with_its_cause(shop, gandalf, args, cause):
    before, done = every_byte(shop), gandalf("fix", *args)
    assert (done.code, done.out, every_byte(shop)) == (2, "", before)
    assert cause in done.err.splitlines()[-1]
