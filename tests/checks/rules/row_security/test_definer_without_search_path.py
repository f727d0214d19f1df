import pytest

from tests.support.migrations import NEW, migrating

CHECK = "definer_without_search_path"
FUNCTION = "create function tidy() returns void language sql {} as $$ delete from notes $$;"


def test_a_definer_stops_and_gets_a_search_path():
    commit = migrating(FUNCTION.format("security definer"))
    assert commit.stops(CHECK) == [f"{NEW}:1"]
    assert "security definer set search_path = public, extensions, pg_temp as" in commit.corrected(CHECK)[NEW]


@pytest.mark.parametrize(
    "sql",
    [
        FUNCTION.format(""),
        FUNCTION.format("security definer set search_path = ''"),
        FUNCTION.format("SECURITY DEFINER SET \"search_path\" TO 'public'"),
        FUNCTION.format("/* security definer */"),
        FUNCTION.format("security definer") + "\nalter function tidy() set search_path = public;",
    ],
)
def test_a_function_that_is_no_definer_or_has_a_path_is_fine(sql):
    assert not migrating(sql).found(CHECK)


def test_a_definer_that_shipped_without_one_is_only_pointed_out_when_it_is_replaced():
    shipped = FUNCTION.format("security definer")
    assert migrating(shipped.replace("create", "create or replace"), after=shipped).only_remarks(CHECK)
