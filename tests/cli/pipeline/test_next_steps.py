"""Each step is run as it is printed, where its reader is. tests/cli/test_week.py follows those of a deploy's job."""

from itertools import count

import pytest

from tests.support.printed import follow, step
from tests.support.repo import Repo
from tests.support.shop import REVIEWS, SHOP, open_table

CHECKS, CI = "--checks-only", {"CI": "true"}
BINARY = b"PK\x03\x04\0\0\x01\x02\xff"
TESTED = {".gandalf.toml": '[fix]\ncommands = ["true"]\n'}


@pytest.fixture
def job(repo, gandalf, tmp_path):
    """Pushes the laptop's branch, and runs a command in a fresh clone of it."""
    repo.commit(SHOP | TESTED)
    origin, numbers = repo.clone(tmp_path / "host/shop.git", "--bare"), count()
    repo.git("remote", "add", "origin", str(origin.path))

    def run(*words, folder="", env=None, may_push=True):
        repo.git("push", "--quiet", "--set-upstream", "origin", "HEAD")
        clone = origin.clone(tmp_path / f"job-{next(numbers)}", "--branch", repo.git("branch", "--show-current"))
        if not may_push:
            clone.git("config", "remote.origin.pushurl", str(tmp_path / "forbidden"))
        return gandalf(*words, cwd=clone.path / folder, env=CI | (env or {}))

    return run


@pytest.fixture
def fix(gandalf):
    """The command, with a patch approved at once and tested with no sandbox."""
    return lambda *words, **options: gandalf(*words, "--yes", "--no-sandbox", **options)


def test_a_job_with_no_shared_state_offers_no_decision_but_the_step_that_brings_them(repo, gandalf, job):
    repo.commit({REVIEWS: open_table()})
    stopped = job("audit", CHECKS).err
    assert "gandalf resolve" not in stopped and "dismiss" not in stopped
    assert follow(gandalf, stopped, "To decide", repo.path).code == 0
    assert follow(gandalf, job("audit", CHECKS).err, "Dismiss C-01", repo.path).code == 0
    assert job("audit", CHECKS).code == 0


def test_a_job_that_may_not_push_sends_its_reader_to_an_audit_of_their_own(repo, gandalf, job):
    gandalf("share")
    repo.commit({REVIEWS: open_table()})
    own = follow(gandalf, job("audit", CHECKS, may_push=False).err, "To decide", repo.path)
    assert follow(gandalf, own.err, "Let this", repo.path).code == 0
    assert job("audit", CHECKS, may_push=False).code == 0


def test_a_fork_is_not_told_to_share_a_state_that_its_job_could_not_use(repo, job, gitlab):
    repo.git("checkout", "--quiet", "-b", "work")
    repo.commit({REVIEWS: open_table()})
    stopped = job("pull-request", CHECKS, env=gitlab.open(repo, "work", fork=True).job()).err
    assert "gandalf fix" in stopped and "gandalf share" not in stopped


@pytest.mark.parametrize("kept_by", ["git", "the service"])
def test_a_pull_requests_waiver_reaches_the_deploy_of_its_folder_in_a_monorepo(repo, gandalf, job, kept_by, request):
    env = request.getfixturevalue("shared_stack").admin_env if kept_by == "the service" else {}
    repo.commit({"apps/web/.gandalf.toml": 'project = "web"\n'})
    assert env or gandalf("share").code == 0
    assert gandalf("deployed", cwd=repo.path / "apps/web", env=env).code == 0
    repo.commit({f"apps/web/{REVIEWS}": open_table()})
    stopped = job("audit", CHECKS, "--base", "HEAD^", "--environment", "pr-7", folder="apps/web", env=env).err
    assert "in the folder apps/web of your own clone" in stopped and ("GANDALF_URL" in stopped) == bool(env)
    assert follow(gandalf, stopped, "Let this", repo.path, env=env).code == 0
    assert job("deploy", CHECKS, "--", "true", folder="apps/web", env=env).code == 0


def test_a_laptop_that_is_behind_fixes_what_a_job_found_in_a_merge(repo, gandalf, job, fix, tmp_path):
    gandalf("share")
    repo.git("checkout", "--quiet", "-b", "work")
    repo.git("push", "--quiet", "origin", "work")
    laptop = Repo(tmp_path / "host/shop.git").clone(tmp_path / "laptop", "--branch", "work")
    repo.commit({REVIEWS: open_table()})
    repo.git("checkout", "--quiet", "main")
    target = repo.commit({"lib/tax.ts": "export const tax = 2;\n"})
    repo.git("push", "--quiet", "origin", "main", "work")
    repo.git("checkout", "--quiet", "-b", "merged")
    repo.git("merge", "--quiet", "--no-edit", "work")
    fixed = follow(fix, job("audit", CHECKS, "--base", target, "--environment", "pr-7").err, "Fix it", laptop.path)
    assert fixed.code == 0, fixed.err
    assert laptop.git("status", "--porcelain") == f"M {REVIEWS}"


def test_the_fix_is_made_on_the_branch_that_was_audited(repo, gandalf, fix):
    repo.commit(SHOP | TESTED)
    repo.git("checkout", "--quiet", "-b", "work")
    repo.commit({REVIEWS: open_table()})
    repo.git("checkout", "--quiet", "main")
    assert follow(fix, gandalf("audit", CHECKS, "--base", "main...work").err, "Fix it", repo.path).code == 0
    assert gandalf("audit", CHECKS, "--worktree", "--base", "main").code == 0


@pytest.mark.parametrize("flag", ["--staged", "--worktree"])
def test_uncommitted_work_is_fixed_from_the_same_base_and_has_no_report_to_close(repo, gandalf, fix, flag):
    repo.commit(SHOP | TESTED)
    repo.commit({REVIEWS: open_table()})
    stopped = gandalf("audit", CHECKS, flag, "--base", "HEAD^").err
    assert flag in step(stopped, "Fix it") and "gandalf close" not in stopped
    assert follow(fix, stopped, "Fix it", repo.path).code == 0
    assert "enable row level security" in (repo.path / REVIEWS).read_text()


def test_a_first_commit_is_fixed_as_printed(repo, gandalf, fix):
    repo.commit({REVIEWS: open_table()})
    stopped = gandalf("audit", CHECKS).err
    assert follow(lambda *words, **more: fix(*words, "--test=true", **more), stopped, "Fix it", repo.path).code == 0


def test_a_deploy_under_other_settings_is_dropped_as_printed(repo, gandalf, tmp_path):
    repo.commit(SHOP)
    repo.commit({REVIEWS: open_table()})
    (config := tmp_path / "trial.toml").write_text('project = "till"\n')
    assert "gandalf close" not in gandalf("audit", CHECKS, "--config", config).err
    stopped = gandalf("deploy", CHECKS, "--base", "HEAD^", "--config", config, "--environment", "qa", "--", "true")
    assert follow(gandalf, stopped.err, "Drop this", repo.path).code == 0


class TestFilesOfUnknownType:
    @pytest.mark.parametrize("folder", ["", "apps/web"])
    @pytest.mark.parametrize("name", ["intro.lottie", "it's [a] *blob"])
    def test_the_setting_ships_beside_the_waiver_and_covers_the_next_one(self, repo, gandalf, name, folder):
        def deploy():
            return gandalf("deploy", CHECKS, "--", "true", cwd=repo.path / folder)

        repo.commit({"apps/web/a.md": "", ".gandalf.toml": "[checks]"} if folder else SHOP)
        gandalf("deployed")
        repo.commit({f"apps/web/{name}": BINARY})
        stopped = deploy()
        assert stopped.code == 3
        follow(gandalf, stopped.err, "If such files", repo.path / folder)
        again = deploy().err
        assert "If such files" not in again and "let this change through as well" in again
        assert follow(gandalf, again, "Let this", repo.path / folder).code == 0
        assert deploy().code == 0
        repo.commit({f"apps/web/{name}": BINARY * 2})
        assert deploy().code == 0

    def test_a_list_that_is_there_is_added_to(self, repo, gandalf):
        repo.commit({".gandalf.toml": '[priority]\nchecks_only = ["*.riv"]\n'})
        repo.commit({"a.lottie": BINARY, "b.lottie": BINARY * 2})
        advice = step(gandalf("audit", CHECKS).err, "If such files")
        assert advice == 'under [priority] in .gandalf.toml, set checks_only = ["*.riv", "*.lottie"]'

    def test_outside_a_repository_the_setting_is_passed_and_not_committed(self, repo, gandalf, tmp_path):
        repo.commit({})
        repo.commit({"a.lottie": BINARY})
        audit, outside = ("audit", CHECKS, "--diff", "-"), {"cwd": tmp_path, "stdin": repo.git_bytes("show")}
        advice, _, setting = step(gandalf(*audit, **outside).err, "If such files").partition(", set ")
        assert advice == "under [priority] in a file that you pass with --config"
        (tmp_path / "own.toml").write_text(f"[priority]\n{setting}\n")
        assert gandalf(*audit, "--config", "own.toml", **outside).code == 0
