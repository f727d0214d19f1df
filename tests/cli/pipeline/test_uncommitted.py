"""What is said of work that is not committed is true of it."""

from tests.cli.gates.team import printed
from tests.support.changes import stripe_key
from tests.support.shop import REVIEWS, SHOP, open_table

WORKTREE = ("audit", "--worktree", "--checks-only")


def test_an_untracked_secret_or_key_store_is_not_said_to_be_committed(repo, gandalf):
    repo.commit(SHOP)
    repo.write({"lib/pay.ts": f'export const key = "{stripe_key()}";\n', "certs/live.p12": b"0\0\1"})
    found = gandalf(*WORKTREE, "--format=json").json["findings"]
    assert len(found) == 2
    assert all("commit" not in each["title"] and "If it has been committed, revoke" in each["fix"] for each in found)


def test_the_command_for_what_was_left_out_keeps_the_base_and_calls_no_model(repo, gandalf):
    repo.commit(SHOP)
    repo.commit({REVIEWS: open_table()})
    repo.write({"lib/price.ts": "export const price = 2;\n"})
    notes = gandalf("audit", "--base=HEAD~1...HEAD", "--checks-only", "--format=json").json["notes"]
    again = gandalf(*printed("\n".join(notes), "To audit it"), "--format=json").json
    assert (again["complete"], [each["file"] for each in again["findings"]]) == (True, [REVIEWS])


def test_a_stray_file_is_first_of_all_one_to_ignore(repo, gandalf):
    repo.commit(SHOP)
    repo.write({"lib/.price.ts.swp": b"b0VIM\0\1"})
    assert "lib/.price.ts.swp. If it is no part of the work" in gandalf(*WORKTREE, "--format=json").json["notes"][0]


def test_before_the_first_commit_the_base_is_what_to_leave_out(repo, gandalf):
    repo.write(SHOP)
    assert "no --base" in gandalf(*WORKTREE, "--base=main...HEAD").err


def test_a_change_that_names_the_project_says_where_its_report_is(repo, gandalf):
    repo.commit({"a.ts": "export const a = 1;\n"})
    repo.commit({".gandalf.toml": 'project = "outlet"\n'})
    report = gandalf("audit", "--checks-only", "--format=json").json
    assert any(f"named outlet. This report is filed under {report['project']}," in each for each in report["notes"])
