"""The change that is audited is the one that was meant, or the report says how it differs."""

import shlex

import pytest

from tests.cli.gates.team import served, standalone
from tests.support.repo import GANDALF
from tests.support.shop import REVIEWS, open_table
from tests.support.stack import GATE

CHECKS, ROUTE = "--checks-only", "app/api/refund/route.ts"
OPEN = "export async function POST(request) {\n  return refund(request);\n}\n"
GUARDED = OPEN.replace("  return", "  await requireAdmin(request);\n  return")


@pytest.fixture
def branched(team):
    """On a branch that forked before main gained a guard and a faulty migration."""
    team.repo.commit({ROUTE: OPEN})
    team.repo.git("branch", "feature")
    team.repo.commit({ROUTE: GUARDED, REVIEWS: open_table()})
    team.repo.git("checkout", "--quiet", "feature")
    team.repo.commit({"lib/own.ts": "export const own = 1;\n"})
    return team


def paths(report):
    return [file["path"] for file in report["files"]]


def test_three_dots_start_at_the_fork_and_a_base_that_is_no_ancestor_is_pointed_out(branched):
    for base in ("main...HEAD", "main...", "main...feature"):
        report = branched.audit(CHECKS, "--base", base)
        assert (report["passed"], paths(report), report["notes"]) == (True, ["lib/own.ts"], [])
    for base in ("main", "main..HEAD"):
        assert "--base main...HEAD" in " ".join(branched.audit(CHECKS, "--base", base)["notes"])


def test_a_merge_is_audited_for_what_it_adds(branched):
    branched.repo.git("merge", "--quiet", "--no-commit", "--no-ff", "main")
    assert paths(branched.audit(CHECKS, "--staged")) == []
    branched.repo.write({ROUTE: OPEN})
    branched.repo.git("add", "--all")
    assert [each["source"] for each in branched.audit(CHECKS, "--staged")["findings"]] == ["check:guard_removed"]


def test_what_is_not_committed_or_staged_is_named_with_the_way_to_audit_it(team):
    team.repo.write({REVIEWS: open_table(), "lib/price.ts": "export const price = 2;\n"})
    for flags in ((), ("--staged",)):
        (note,) = team.audit(CHECKS, *flags)["notes"]
        assert all(part in note for part in (REVIEWS, "lib/price.ts", "gandalf audit --worktree"))


def test_an_empty_diff_is_refused_unless_the_caller_says_that_nothing_changed(team):
    for text in (b"", b"\r\n"):
        refused = team.gandalf("audit", "--diff", "-", stdin=text)
        assert (refused.code, "--allow-empty" in refused.err) == (2, True)
    assert team.ask("audit", "--diff", "-", "--allow-empty")["verdict"] == "SKIP"


@served
def test_the_service_refuses_an_empty_body_likewise(team):
    def send(body, **query):
        return team.stack.call("POST", GATE, body, **query).status

    assert [send(b""), send(b"\n", base="a", head="b"), send({"diff": ""})] == [400] * 3
    assert [send(b"", allow_empty="true"), send(b"", base="a", head="a")] == [200] * 2


@standalone
def test_the_hook_of_a_merge_that_git_commits_by_itself_blames_it_for_nothing(branched):
    hook = branched.repo.path / ".git/hooks/pre-merge-commit"
    hook.write_text(f"#!/bin/sh\nexec {shlex.join(GANDALF)} audit --staged --checks-only\n")
    hook.chmod(0o755)
    branched.repo.git("merge", "--quiet", "--no-edit", "main")
    assert [each["verdict"] for each in branched.ask("reports")["reports"]] == ["SKIP"]


def test_a_branchs_own_settings_do_not_become_the_projects(team):
    team.repo.commit({".gandalf.toml": "enabled = false\n"})
    team.repo.commit({"README.md": "More\n"})
    assert team.audit("--base", "HEAD~1", "--environment", "pr-9")["verdict"] == "SKIP"
    assert team.status["enabled"]
