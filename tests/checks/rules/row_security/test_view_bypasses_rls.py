import pytest

from tests.support.migrations import NEW, SECURED, migrating

CHECK = "view_bypasses_rls"
VIEW = "create view recent as select * from notes;"


def test_a_view_of_a_protected_table_stops_and_is_made_an_invoker():
    commit = migrating(VIEW, after=SECURED)
    assert commit.stops(CHECK) == [f"{NEW}:1"]
    assert commit.corrected(CHECK) == {
        NEW: "create view recent with (security_invoker = true) as select * from notes;\n"
    }


@pytest.mark.parametrize(
    "sql",
    [
        "create view recent with (security_invoker) as select * from notes;",
        "create view recent with (security_invoker=on) as select * from notes;",
        f"{VIEW}\nalter view recent set (security_invoker = true);",
        f"{VIEW}\nrevoke all on recent from anon, authenticated;",
        f"{VIEW}\ncreate policy p on notes for select using (true);",
        "create view private.recent as select * from notes;",
    ],
)
def test_a_view_that_shows_no_more_than_its_table_is_fine(sql):
    assert not migrating(sql, after=SECURED).found(CHECK)


def test_replacing_a_view_forgets_its_option():
    shipped = SECURED + "create view recent with (security_invoker) as select id from notes;"
    assert migrating("create or replace view recent as select * from notes;", after=shipped).stops(CHECK)


def test_a_view_that_picks_its_callers_rows_is_only_pointed_out():
    sql = "create view mine as select * from notes where user_id = auth.uid();"
    assert migrating(sql, after=SECURED).only_remarks(CHECK)


def test_a_materialized_view_stops_unless_it_only_sums_up():
    assert migrating("create materialized view m as select id, email from auth.users;").stops(CHECK) == [f"{NEW}:1"]
    sql = "create materialized view m as select user_id, count(*) from notes group by 1;"
    assert migrating(sql, after=SECURED).only_remarks(CHECK)


def test_a_foreign_table_is_pointed_out_while_the_api_serves_it():
    made = "create foreign table charges (id text) server billing;\n"
    assert migrating(made).only_remarks(CHECK)
    assert not migrating(made).found("table_without_rls")
    assert not migrating("drop foreign table charges;", after=made).found("destructive_migration")
    for closing in ("revoke all on charges from anon, authenticated", "alter foreign table charges set schema private"):
        assert not migrating(f"{made}{closing};").found(CHECK)
