import pytest

from tests.support.migrations import NEW, SECURED, migrating

CHECK = "definer_open_to_anyone"
DELETE = "delete from notes where user_id = target;"
CLOSED = "revoke execute on function clear(uuid) from public, anon;"


def function(body=DELETE, name="clear", heading="(target uuid) returns void security definer"):
    return f"create or replace function {name}{heading} language plpgsql as $$ begin {body} end $$;\n"


@pytest.mark.parametrize(
    "sql",
    [
        function(),
        function('UPDATE "public"."notes" AS n SET body = null; -- auth.uid()\n'),
        function("delete from auth.users where id = target;"),
        function("perform private.wipe(target);") + function(name="private.wipe"),
        function() + "revoke all on function clear(uuid) from public;",
        function() + "revoke all on function clear from anon;",
        function() + "revoke all on function clear(uuid, int) from public, anon;",
    ],
)
def test_a_function_that_anyone_can_call_stops(sql):
    assert migrating(sql, after=SECURED).stops(CHECK) == [f"{NEW}:1"]


@pytest.mark.parametrize(
    "sql",
    [
        function() + CLOSED,
        function() + "revoke all on all functions in schema public from public, anon;",
        function() + CLOSED + function(),
        "alter default privileges revoke execute on functions from public;\n"
        "alter default privileges in schema public revoke execute on functions from anon;\n" + function(),
        function() + "do $$ begin for f in select oid::regprocedure from pg_proc loop\n"
        "execute format('revoke execute on function %s from public, anon', f); end loop; end $$;",
        function(DELETE.replace("target", "(select auth.uid())")),
        function(f"perform guard(); {DELETE}") + function("assert auth.jwt() is not null;", "guard"),
        function(name="private.clear"),
        function(heading="() returns trigger security definer"),
        function(heading="(target uuid) returns void"),
        function("insert into notes (id) values (1); perform 1 from notes for update;"),
    ],
)
def test_one_that_is_closed_guarded_or_harmless_is_fine(sql):
    assert not migrating(sql, after=SECURED).found(CHECK)


def test_taking_the_guard_out_of_what_it_calls_stops_there():
    shipped = SECURED + function(f"perform guard(); {DELETE}") + function("assert auth.uid() = target;", "guard")
    assert migrating(function("null;", "guard"), after=shipped).stops(CHECK) == [f"{NEW}:1"]


def test_a_default_for_one_schema_does_not_take_away_the_right_that_postgresql_gives_everyone():
    shipped = f"{SECURED}alter default privileges in schema public revoke execute on functions from public, anon;"
    assert migrating(function(), after=shipped).stops(CHECK) == [f"{NEW}:1"]


@pytest.mark.parametrize(
    "sql", ["grant execute on function clear to anon;", "drop function clear; " + function()], ids=["grant", "remade"]
)
def test_opening_one_that_shipped_closed_stops_there(sql):
    assert migrating(f"select 1;\n{sql}", after=SECURED + function() + CLOSED).stops(CHECK) == [f"{NEW}:2"]


@pytest.mark.parametrize(
    ("shipped", "sql"),
    [
        ("", function(heading="(p_token text) returns void security definer")),
        ("", function("update notes set view_count = view_count + 1 where id = target;")),
        ("", function(f"perform made_elsewhere(); {DELETE}")),
        ("", function() + "revoke all on function clear from public; grant all on function clear to service_role;"),
        (function(), function(f"null; {DELETE}")),
    ],
)
def test_one_that_may_be_meant_or_was_open_is_only_pointed_out(shipped, sql):
    assert migrating(sql, after=SECURED + shipped).only_remarks(CHECK)
