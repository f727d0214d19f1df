import pytest

from tests.support.migrations import FIRST, NEW, migrating
from tests.support.projects import Commit

CHECK = "uncommitted_transaction"
CHANGE = "alter table a add b int;\n"


@pytest.mark.parametrize(
    ("sql", "line"),
    [
        (f"\ufeffBEGIN;\r\n{CHANGE}-- COMMIT;", 1),
        (f"start transaction isolation level serializable;\n{CHANGE}savepoint s;\nrollback to s;", 1),
        (f"begin;\ncommit;\nbegin work;\n{CHANGE}do $$ begin null; end $$;", 3),
        ("begin;\ncreate function f() returns int begin atomic select 1; end;", 1),
    ],
)
def test_a_transaction_that_is_left_open_stops(sql, line):
    assert migrating(sql).stops(CHECK) == [f"{NEW}:{line}"]


@pytest.mark.parametrize("sql", [f"begin;\n{CHANGE}commit", f"begin;\n{CHANGE}END;", "do $$ begin null; end $$;"])
def test_one_that_ends_is_fine(sql):
    assert not migrating(sql).found(CHECK)


def test_drizzle_commits_its_own():
    journal = {"db/migrations/meta/_journal.json": "{}\n"}
    assert not Commit(journal, {"db/migrations/0001_a.sql": f"begin;\n{CHANGE}"}).found(CHECK)


def test_a_tool_that_wraps_the_file_may_commit_it():
    assert Commit({}, {"db/migrations/1_a.sql": f"-- migrate:up\nbegin;\n{CHANGE}"}).only_remarks(CHECK)


def test_one_that_shipped_open_is_not_this_changes():
    assert not Commit({FIRST: f"begin;\n{CHANGE}"}, {FIRST: f"-- A\nbegin;\n{CHANGE}"}).found(CHECK)


def test_a_file_that_commits_before_it_begins_counts_on_its_tools_transaction():
    assert migrating(f"commit;\ncreate index concurrently on a (id);\nbegin;\n{CHANGE}").only_remarks(CHECK)
