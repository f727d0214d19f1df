from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.shop import REVIEWS, SHOP, open_table, secured_table

pytestmark = pytest.mark.supervised

DEPLOY = ("deploy", "--checks-only")
SHIP = ("--", "echo", "shipped")


@pytest.fixture
def shop(repo, gandalf):
    repo.commit(SHOP)
    assert gandalf("deployed").code == 0
    return repo


def state(gandalf):
    return gandalf("status", "--format", "json").json


def test_a_pass_runs_the_command_and_moves_the_base(shop, gandalf):
    commits = [shop.commit({REVIEWS: open_table()}), shop.commit({REVIEWS: secured_table()})]
    assert state(gandalf)["waiting"] == commits[::-1]
    result = gandalf(*DEPLOY, *SHIP)
    assert (result.code, result.out.endswith("shipped\n")) == (0, True)
    assert (state(gandalf)["live"], state(gandalf)["waiting"]) == (commits[-1], [])


def test_a_blocked_commit_stays_blocked_behind_a_readme_in_a_fresh_clone_too(shop, gandalf, tmp_path):
    shop.commit({REVIEWS: open_table()})
    assert gandalf(*DEPLOY, *SHIP).code == 1
    shop.commit({"README.md": "More\n"})
    for folder in (shop.path, shop.clone(tmp_path / "fresh").path):
        result = gandalf(*DEPLOY, *SHIP, cwd=folder)
        assert (result.code, "shipped" in result.out) == (1, False)


def test_with_no_record_it_asks_for_a_base(shop, gandalf):
    result = gandalf(*DEPLOY, "--environment", "staging", *SHIP)
    assert (result.code, "--base" in result.err, "gandalf deployed" in result.err) == (2, True, True)


@pytest.mark.parametrize("words", [("--", "sh", "-c", "exit 7"), ("--build", "exit 7", *SHIP)])
def test_a_failed_command_or_build_records_nothing(shop, gandalf, words):
    live = state(gandalf)["live"]
    shop.commit({"README.md": "More\n"})
    result = gandalf(*DEPLOY, *words)
    assert (result.code, "shipped" in result.out, state(gandalf)["live"]) == (7, False, live)


@pytest.mark.parametrize("path", ["README.md", "untracked.ts"])
def test_a_dirty_tree_is_refused(shop, gandalf, path):
    shop.git("config", "status.showUntrackedFiles", "no")
    shop.write({path: "Edited\n"})
    result = gandalf(*DEPLOY, *SHIP)
    assert (result.code, result.out, path in result.err) == (2, "", True)


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook_is_refused(shop, gandalf, mark):
    shop.git("update-index", mark, "lib/price.ts")
    assert gandalf(*DEPLOY, *SHIP).code == 0
    shop.write({"lib/price.ts": "Edited\n"})
    result = gandalf(*DEPLOY, *SHIP)
    assert (result.code, result.out, "lib/price.ts" in result.err) == (2, "", True)


def test_a_change_cannot_leave_its_base_behind_by_renaming_its_project(shop, gandalf):
    live = state(gandalf)["live"]
    blocked = shop.commit({REVIEWS: open_table()})
    shop.commit({".gandalf.toml": 'project = "admin"\n'})
    assert gandalf("audit", "--checks-only").code == 2
    gandalf("deployed", blocked)
    result = gandalf(*DEPLOY, *SHIP)
    assert (result.code, result.out, f"--base {live[:12]}" in result.err) == (2, "", True)
    gandalf("deployed", live)
    assert gandalf(*DEPLOY, *SHIP).code == 1


@pytest.mark.parametrize("build", ["git commit -q --allow-empty -m Moved", "echo more >> lib/price.ts"])
def test_a_head_or_file_that_changes_under_the_lock_is_refused(shop, gandalf, build):
    result = gandalf(*DEPLOY, "--build", build, *SHIP)
    assert (result.code, result.out) == (2, "")


def test_a_head_that_lacks_the_live_commit_needs_force(shop, gandalf):
    shop.commit({"README.md": "Live\n"})
    gandalf("deployed")
    shop.git("checkout", "--quiet", "HEAD~1")
    assert (gandalf(*DEPLOY, *SHIP).code, gandalf(*DEPLOY, "--force", *SHIP).code) == (2, 0)


def test_the_command_inherits_no_variable_of_gandalfs_own(shop):
    assert shop.gandalf(*DEPLOY, "--", "sh", "-c", "! env | grep -e ^GANDALF_ -e ^PYDANTIC_").code == 0


def test_five_at_once_take_turns(shop, tmp_path):
    log = tmp_path / "log"
    command = ("--", "sh", "-c", 'echo in >> "$0"; sleep 0.3; echo out >> "$0"', str(log))
    with ThreadPoolExecutor(5) as pool:
        results = list(pool.map(lambda _: shop.gandalf(*DEPLOY, *command), range(5)))
    assert ([each.code for each in results], log.read_text().split()) == ([0] * 5, ["in", "out"] * 5)


def test_a_rollback_needs_no_model_and_warns_of_migrations(shop, gandalf):
    old = state(gandalf)["live"]
    never_live = shop.commit({REVIEWS: secured_table()})
    shop.commit({"README.md": "More\n"})
    gandalf("deployed")
    shop.git("checkout", "--quiet", never_live)
    assert gandalf("deploy", "--rollback", *SHIP).code == 2
    shop.git("checkout", "--quiet", old)
    result = gandalf("deploy", "--rollback", *SHIP)
    assert (result.code, REVIEWS in result.err, state(gandalf)["live"]) == (0, True, old)


def test_json_output_is_not_mixed_with_the_commands(shop, gandalf):
    result = gandalf(*DEPLOY, "--format", "json", *SHIP)
    assert (result.json["verdict"], "shipped" in result.err) == ("SKIP", True)
