import pytest

from tests.support.migrations import NEW, NOTES, migrating, migrating_alembic, migrating_django
from tests.support.projects import Commit

CHECK = "destructive_migration"
MODEL = "model Note {\n  id Int @id\n  body String\n}\n"


@pytest.mark.parametrize(
    "sql",
    [
        "drop table notes;",
        'DROP TABLE IF EXISTS "public"."notes" CASCADE;',
        "alter table notes drop column body;",
        "alter table notes add column title text, drop body;",
        "alter table notes drop column body;\nalter table notes add column body jsonb;",
        "truncate notes;",
        "delete from notes;",
        "drop schema public cascade;",
    ],
)
def test_destroying_what_has_shipped_stops(sql):
    assert migrating(sql, after=NOTES).stops(CHECK) == [f"{NEW}:1"]


@pytest.mark.parametrize(
    "sql",
    [
        "alter table notes drop constraint notes_key;\nalter table notes add constraint notes_key unique (id);",
        "alter table notes alter column body drop not null, alter column body drop default;",
        "drop index notes_body;\ndrop view recent;\ndrop policy p on notes;",
        "delete from notes where body is null;",
        "create table scratch (id int);\ndrop table scratch;",
        "drop table if exists tags;\ncreate table tags (id int);",
        "alter table notes drop column if exists never_there;",
        "create materialized view totals as select 1;\ndrop table totals;",
        "-- migrate:up\nselect 1;\n-- migrate:down\ndrop table notes;",
        "-- drop table notes;\nselect 1;",
        "create table fresh (id int, body text, user_id text);\ninsert into fresh select * from notes;\n"
        "drop table notes;\nalter table fresh rename to notes;",
    ],
)
def test_what_loses_no_data_is_fine(sql):
    assert not migrating(sql, after=NOTES).found(CHECK)


def test_a_computed_column_holds_no_data_of_its_own():
    shipped = NOTES + "alter table notes add size int generated always as (length(body)) stored;\n"
    shipped += "alter table notes add number int generated always as identity;\n"
    assert migrating("alter table notes drop size;", after=shipped).only_remarks(CHECK)
    assert migrating("alter table notes drop number;", after=shipped).stops(CHECK)


def test_a_column_that_is_copied_first_is_only_pointed_out():
    sql = "alter table notes add content text;\nupdate notes set content = body;\nalter table notes drop body;"
    assert migrating(sql, after=NOTES).only_remarks(CHECK)


@pytest.mark.parametrize("path", ["db/migrations/2_x.down.sql", "supabase/seed.sql", "tests/migrations/2_x.sql"])
def test_rollbacks_seeds_and_tests_are_not_deployed(path):
    assert not Commit({"db/migrations/1_x.up.sql": NOTES}, {path: "drop table notes;\n"}).found(CHECK)


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ('op.drop_column("notes", "body")', 5),
        ('op.drop_table("notes")', 5),
        ('op.execute("drop table notes")', 5),
        ('with op.batch_alter_table("notes") as batch:\n        batch.drop_column("body")', 6),
    ],
)
def test_alembic_is_read(body, line):
    assert migrating_alembic(body).stops(CHECK) == [f"alembic/versions/new.py:{line}"]


def test_alembics_downgrade_is_not_deployed():
    assert not migrating_alembic("pass").found(CHECK)


@pytest.mark.parametrize("operation", ['RemoveField(model_name="note", name="body")', 'DeleteModel("Note")'])
def test_django_is_read(operation):
    assert migrating_django(operation).stops(CHECK) == ["shop/migrations/0002_new.py:4"]


def test_what_django_only_forgets_stays_in_the_database():
    assert not migrating_django('SeparateDatabaseAndState(state_operations=[migrations.DeleteModel("Note")])').found(
        CHECK
    )


def test_a_prisma_schema_that_is_pushed_drops_what_leaves_it():
    commit = Commit({"prisma/schema.prisma": MODEL}, {"prisma/schema.prisma": MODEL.replace("  body String\n", "")})
    assert commit.stops(CHECK) == ["prisma/schema.prisma:3"]
    commit.base["prisma/migrations/1_notes/migration.sql"] = NOTES
    assert not commit.found(CHECK)


def test_data_that_an_alembic_helper_reads_may_have_been_moved():
    commit = migrating_alembic('move()\n    op.drop_table("notes")')
    commit.writes["alembic/versions/new.py"] += 'def move():\n    save(op.get_bind().execute("select * from notes"))\n'
    assert commit.only_remarks(CHECK)


def test_dropping_a_database_stops_once_tables_have_shipped():
    sql = 'DROP DATABASE IF EXISTS "shop" WITH (FORCE);'
    assert migrating(sql, after=NOTES).stops(CHECK) == [f"{NEW}:1"]
    assert Commit({}, {NEW: f"{sql}\ncreate database shop;\n"}).only_remarks(CHECK)
