import pytest

from tests.support.changes import found
from tests.support.migrations import NEW, SECURED, migrating
from tests.support.projects import Commit

CHECKS = ("table_without_rls", "rls_disabled")
TAGS = "create table tags (id int);\n"


def test_the_one_table_that_is_forgotten_is_reported_at_its_own_lines():
    (finding,) = migrating(f"{SECURED}-- Tags\ncreate table public.tags (\n  id int\n);\n").found(*CHECKS)
    assert (finding.line, finding.end_line, finding.severity, finding.category) == (4, 6, "critical", "RLS")


def test_a_comment_ends_at_a_lone_carriage_return_as_it_does_for_postgresql():
    sql = "-- Tags\rcreate table tags ( -- one a row\r  id int\r);\r"
    assert [finding.line for finding in migrating(sql).found(*CHECKS)] == [1]
    assert not migrating(f"{sql}-- Closed\ralter table tags enable row level security;\r").found(*CHECKS)


@pytest.mark.parametrize(
    ("sql", "added"),
    [
        (TAGS, "alter table tags enable row level security;\n"),
        (
            'CREATE TABLE IF NOT EXISTS "public"."Tags" (id int);\n',
            'ALTER TABLE "public"."Tags" ENABLE ROW LEVEL SECURITY;\n',
        ),
    ],
)
def test_the_correction_switches_it_on_in_the_files_own_style(sql, added):
    assert migrating(sql).corrected(*CHECKS) == {NEW: sql + added}


@pytest.mark.parametrize(
    "sql",
    [
        f"{TAGS}-- alter table tags enable row level security;",
        f"{TAGS}/* alter table tags enable row level security; */",
        f"{TAGS}create policy mine on tags using (true);",
        f"{TAGS}alter table tags force row level security;",
        f"{TAGS}alter table private.tags enable row level security;",
        'create table "Tags" (id int);\nalter table tags enable row level security;',
        "create table tags as select 1;",
        "do $$ begin create table tags (id int); end $$;",
        f"\ufeff{TAGS}",
    ],
)
def test_what_only_looks_like_security_stops(sql):
    assert migrating(sql).stops(*CHECKS) == [f"{NEW}:1"]


@pytest.mark.parametrize(
    "sql",
    [
        f'{TAGS}ALTER TABLE ONLY "public"."tags"\n  ENABLE ROW LEVEL SECURITY;',
        f"{TAGS}alter table tags rename to labels;\nalter table labels enable row level security;",
        f"{TAGS}revoke all on tags from anon, authenticated;",
        f"{TAGS}drop table tags;",
        f"{TAGS}do $$ declare t text; begin foreach t in array array['tags'] loop\n"
        "execute format('alter table %I enable row level security', t); end loop; end $$;",
        "create table private.tags (id int);",
        "set search_path to private;\ncreate table tags (id int);",
        "create temp table tags (id int);",
        "-- create table tags (id int);\nselect 'create table tags (id int);';",
    ],
)
def test_a_table_that_is_protected_or_out_of_reach_is_fine(sql):
    assert not migrating(sql).found(*CHECKS)


def test_security_in_a_later_file_counts():
    later = {"supabase/migrations/10_security.sql": "alter table tags enable row level security;\n"}
    assert not Commit({}, {NEW: TAGS} | later).found(*CHECKS)


def test_an_earlier_event_trigger_secures_every_new_table():
    trigger = (
        "create function secure() returns event_trigger as $$ begin\n"
        "execute format('alter table %s enable row level security', name); end $$ language plpgsql;\n"
        "create event trigger secure on ddl_command_end execute function secure();"
    )
    assert not migrating(TAGS, after=trigger).found(*CHECKS)


def test_a_table_that_shipped_without_it_is_not_this_changes():
    assert not migrating("alter table tags add column name text;", after=TAGS).found(*CHECKS)


def test_the_configuration_says_which_schemas_are_served():
    config = {"supabase/config.toml": '[api]\nschemas = ["api"]\n'}
    assert Commit(config, {NEW: f"{TAGS}create table api.tags (id int);\ngrant all on api.tags to anon;"}).stops(
        *CHECKS
    ) == [f"{NEW}:2"]


def test_a_supabase_client_makes_any_folder_of_sql_count():
    base = {"package.json": '{"dependencies": {"@supabase/supabase-js": "2"}}'}
    assert Commit(base, {"db/schema.sql": TAGS}).stops(*CHECKS) == ["db/schema.sql:1"]


def test_a_database_that_only_its_application_reaches_needs_none():
    base = {"package.json": '{"dependencies": {"@prisma/client": "6"}}'}
    assert not Commit(base, {"prisma/migrations/1_tags/migration.sql": TAGS}).found(*CHECKS)


def test_a_bare_diff_is_enough():
    assert [each.severity for each in found("table_without_rls", {NEW: TAGS}, bare=True)] == ["critical"]


@pytest.mark.parametrize("sql", ["create table pgmq.q_mail (id int);", "select pgmq.create('mail');"])
def test_a_queue_is_served_where_its_functions_are(sql):
    sql += "\ngrant all on all tables in schema pgmq to anon;"
    config = {"supabase/config.toml": '[api]\nschemas = ["public", "pgmq_public"]\n'}
    assert migrating(sql, files=config).stops(*CHECKS) == [f"{NEW}:1"]
    assert not migrating(sql).found(*CHECKS)
