from tests.support.migrations import FIRST, NEW, NOTES, SECURED, migrating
from tests.support.projects import Commit

CHECKS = ("table_without_rls", "rls_disabled")


def test_switching_it_off_stops_and_is_undone():
    commit = migrating("alter table notes disable row level security;", after=SECURED)
    assert commit.stops("rls_disabled") == [f"{NEW}:1"]
    assert commit.corrected("rls_disabled") == {NEW: "alter table notes enable row level security;\n"}


def test_switching_it_off_for_the_length_of_a_migration_is_fine():
    sql = "alter table notes disable row level security;\nalter table notes enable row level security;"
    assert not migrating(sql, after=SECURED).found(*CHECKS)


def test_deleting_the_statement_that_switched_it_on_stops():
    assert Commit({FIRST: SECURED}, {FIRST: NOTES}).stops(*CHECKS) == [f"{FIRST}:2"]


def test_deleting_the_migration_that_switched_it_on_stops():
    assert Commit({FIRST: NOTES, NEW: SECURED.removeprefix(NOTES)}, {NEW: None}).stops(*CHECKS) == [f"{NEW}:1"]
