"""`--worktree` audits what is on disk, as an experiment."""

from tests.cli.gates.team import FLAW, SEARCH, flaw, search, standalone
from tests.support.changes import stripe_key
from tests.support.shop import REVIEWS, open_table

CHECKS = ("--worktree", "--checks-only")
KEY = stripe_key()


def paths(report):
    return [file["path"] for file in report["files"]]


def test_untracked_and_edited_files_are_checked_and_reviewed_and_nothing_is_opened(team):
    team.repo.write({REVIEWS: open_table(), "lib/pay.ts": f'export const key = "{KEY}";\n'} | search(FLAW))
    index, objects = (team.repo.path / ".git/index").read_bytes(), team.repo.git("count-objects")
    report = team.audit("--worktree", finds=[flaw()])
    assert {each["file"] for each in report["findings"]} == {REVIEWS, SEARCH, "lib/pay.ts"}
    assert (report["head"], report["subject"], report["complete"]) == (None, "Work tree", True)
    assert KEY not in repr(team.model.requests) + repr(report)
    assert ((team.repo.path / ".git/index").read_bytes(), team.repo.git("count-objects")) == (index, objects)
    assert (team.entry(report)["source"], team.findings) == ("experiment", [])


@standalone
def test_a_base_brings_in_the_branchs_commits_and_their_secrets(team):
    team.repo.git("branch", "feature")
    team.repo.commit({"lib/theirs.ts": "export const theirs = 1;\n"})
    team.repo.git("checkout", "--quiet", "feature")
    own = team.repo.commit({"lib/pay.ts": f'export const key = "{KEY}";\n'})
    team.repo.write({"lib/pay.ts": "export const key = process.env.KEY;\n", "lib/new.ts": "export const n = 1;\n"})
    for base in ("main...HEAD", "main..."):
        report = team.audit(*CHECKS, "--base", base)
        assert (paths(report), report["commits"]) == (["lib/new.ts", "lib/pay.ts"], [own])
        assert own[:12] in report["findings"][0]["title"]
    report = team.audit(*CHECKS, "--base", "main")
    assert "lib/theirs.ts" in paths(report) and "--base main...HEAD" in report["notes"][0]

    team.repo.git("merge", "--quiet", "--no-commit", "--no-ff", "main")
    for flags in ((), ("--base", "main...")):
        assert paths(team.audit(*CHECKS, *flags)) == ["lib/new.ts", "lib/pay.ts"]


@standalone
def test_the_work_tree_cannot_relax_its_own_audit(team):
    team.repo.commit({".gitignore": "*.log\n"})
    team.repo.write({".gandalf.toml": "enabled = false\n", ".gitignore": "*.log\nhidden.ts\n"})
    team.repo.write({REVIEWS: open_table(), "lib/hidden.ts": "x\n", "debug.log": "x\n"})
    report = team.audit(*CHECKS)
    assert not report["passed"]
    assert report["notes"][0] == "Left out, since this change has git ignore it: lib/hidden.ts."
    assert "not yet in force" in report["notes"][1]


@standalone
def test_a_folder_of_a_monorepo_has_its_settings_and_the_report_is_no_part_of_the_change(team):
    team.repo.commit({"web/.gandalf.toml": 'project = "web"\n'})
    team.repo.write({"web/page.ts": "export const a = 1;\n", "lib/price.ts": "", "web/report.txt": "an earlier one\n"})
    team.gandalf("audit", *CHECKS, "--output", "report.txt", cwd=team.repo.path / "web")
    text = (team.repo.path / "web/report.txt").read_text()
    assert "web → production" in text and "2 files" in text


def test_work_before_the_first_commit_is_audited_and_bundled(repo, gandalf):
    repo.write({REVIEWS: open_table()})
    assert gandalf("audit", *CHECKS).code == 1
    bundle = gandalf("bundle", *CHECKS).json
    assert (bundle["experiment"], bundle["paths"]) == (True, [REVIEWS])
    assert not (repo.path / ".git/index").exists()


def test_flags_that_name_another_change_are_refused(repo, gandalf, tmp_path):
    repo.commit({"a.ts": ""})
    for words in ("audit --staged", "audit --head HEAD", "audit --diff -", "audit --base HEAD...main", "deploy true"):
        refused = gandalf(*words.split(), "--worktree")
        assert (refused.code, "--worktree" in refused.err) == (2, True)
    bare = repo.clone(tmp_path / "bare", "--bare")
    assert "no work tree" in gandalf("audit", "--worktree", cwd=bare.path).err
