import pytest

from tests.support.changes import found
from tests.support.migrations import NEW, SECURED, migrating

OPEN = "alter table notes disable row level security;"
TAGS = "create table tags (id int);"


@pytest.mark.parametrize(
    "setting",
    [
        "set search_path = app, public;",
        'SET LOCAL search_path TO "$user", "app", public;',
        "set search_path to 'app', 'public';",
        "select pg_catalog.set_config('search_path', 'app, public', false);",
        "set search_path = app; reset search_path;",
    ],
)
def test_a_name_is_that_of_the_first_schema_that_has_it(setting):
    assert migrating(f"create schema app;\n{setting}\n{OPEN}", after=SECURED).stops("rls_disabled") == [f"{NEW}:3"]


def test_a_table_in_an_earlier_schema_hides_one_in_a_later():
    shipped = f"{SECURED}create schema app;\ncreate table app.notes (id int);"
    assert not migrating(f"set search_path = app, public;\n{OPEN}", after=shipped).found("rls_disabled")


def test_a_table_is_made_in_the_first_schema_that_exists():
    sql = f"set search_path = app, public;\n{TAGS}"
    assert migrating(sql).stops("table_without_rls") == [f"{NEW}:2"]
    assert not migrating(sql, after="create schema app;").found("table_without_rls")


def test_a_renamed_table_stays_in_its_schema():
    sql = f"create schema app;\nset search_path = app, public;\nalter table notes rename to memos;\n{OPEN}"
    (finding,) = migrating(sql.replace("notes disable", "memos disable"), after=SECURED).found("rls_disabled")
    assert finding.title == "Row level security is switched off on memos"


def test_a_bare_diff_knows_that_a_new_schema_is_empty():
    sql = f"create schema app;\nset search_path = app, public;\n{OPEN}\n"
    assert [each.severity for each in found("rls_disabled", {NEW: sql}, bare=True)] == ["critical"]
