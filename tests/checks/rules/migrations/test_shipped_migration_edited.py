import pytest

from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.change.rehearsal import Rehearsal, RehearsalOutcome
from gandalf.checks.rules.migrations.shipped_migration_edited import find
from gandalf.code.project import Project
from gandalf.settings import Settings
from tests.support.changes import found
from tests.support.migrations import FIRST, NEW, NOTES, SECURED, alembic, django
from tests.support.projects import Commit

CHECK = "shipped_migration_edited"
BODY = "create function f() returns int language plpgsql as $$ begin {} end $$;"
FUNCTION = "create function total() returns int as $$ select count(*) from notes $$ language sql;\n"


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("body text", "body text, title text", 1),
        ("body text, ", "", 1),
        ("body text", "body jsonb", 1),
        ("body text", "body text not null", 1),
        (" on delete cascade", "", 1),
        ("count(*)", "max(id)", 2),
    ],
)
def test_an_edit_that_never_reaches_the_database_stops(old, new, line):
    shipped = NOTES + FUNCTION
    assert Commit({FIRST: shipped}, {FIRST: shipped.replace(old, new)}).stops(CHECK) == [f"{FIRST}:{line}"]


@pytest.mark.parametrize(
    "edited",
    [f"-- Notes\n{NOTES}", NOTES.upper().replace(", ", ",\n  "), NOTES.replace("table", "table if not exists")],
)
def test_comments_layout_and_guards_change_nothing(edited):
    assert not Commit({FIRST: NOTES}, {FIRST: edited}).found(CHECK)


@pytest.mark.parametrize(
    "writes",
    [
        {FIRST: SECURED + FUNCTION},
        {FIRST: NOTES + FUNCTION.replace("from notes", "from public.notes")},
        {
            FIRST: NOTES.replace("id int", "id int, tag text") + FUNCTION,
            NEW: "alter table notes add if not exists tag text;",
        },
    ],
)
def test_an_edit_that_mends_or_that_a_new_migration_repeats_is_only_pointed_out(writes):
    assert Commit({FIRST: NOTES + FUNCTION}, writes).only_remarks(CHECK)


def test_a_description_of_the_schema_is_there_to_be_edited():
    assert not Commit({"schema.sql": NOTES}, {"schema.sql": NOTES.replace("body", "content")}).found(CHECK)


def test_a_python_migration_that_has_shipped_counts():
    path, shipped = "alembic/versions/abc.py", alembic('op.add_column("notes", sa.Column("tag", sa.Text()))')
    assert Commit({path: shipped}, {path: shipped.replace("tag", "label")}).stops(CHECK) == [f"{path}:5"]


def test_an_apostrophe_in_a_python_migration_is_no_mistake_that_kept_it_from_running():
    path, shipped = "shop/migrations/0001_a.py", "# Django's\n" + django('AddField("note", "tag", models.TextField())')
    assert Commit({path: shipped}, {path: shipped.replace("tag", "label")}).stops(CHECK) == [f"{path}:5"]


@pytest.mark.parametrize(
    ("faulty", "mended"),
    [
        ("create table a (b int,);", "create table a (b int, c int);"),
        (BODY.format("return 1"), BODY.format("return 2;")),
        ("alter table notes alter body type date;", "alter table notes alter body type varchar;"),
    ],
)
def test_the_repair_of_a_migration_that_could_never_run_does_not_stop(faulty, mended):
    assert Commit({FIRST: NOTES, NEW: f"{faulty}\n"}, {NEW: f"{mended}\n"}).only_remarks(CHECK)


def test_a_faulty_body_that_postgresql_did_not_check_has_shipped():
    shipped = "set check_function_bodies = off;\n" + BODY + "\n"
    assert Commit({FIRST: shipped.format("return 1")}, {FIRST: shipped.format("return 2;")}).stops(CHECK)


@pytest.mark.parametrize(("never_ran", "severity"), [([FIRST], "info"), ([NEW], "warning")])
def test_the_rehearsal_can_tell_that_a_migration_never_ran(never_ran, severity):
    rehearsal = Rehearsal(folder="supabase/migrations", outcome=RehearsalOutcome.REHEARSED, never_ran=never_ran)
    findings = found(CHECK, {FIRST: NOTES.replace("body", "title")}, {FIRST: NOTES}, rehearsals=[rehearsal])
    assert [each.severity for each in findings] == [severity]


@pytest.mark.parametrize(
    ("old", "new", "stops"),
    [
        (FIRST, "supabase/migrations/1_renamed.sql", True),
        (FIRST, "supabase/migrations/3_first.sql", False),
        ("db/migrations/V1__a.sql", "db/migrations/V1__b.sql", True),
        ("prisma/migrations/1_a/migration.sql", "prisma/migrations/1_b/migration.sql", False),
    ],
)
def test_a_renamed_migration_is_the_same_if_its_tool_says_so(old, new, stops):
    edited = NOTES.replace("body", "title")
    diff = f"diff --git a/{old} b/{new}\nrename from {old}\nrename to {new}\n--- a/{old}\n+++ b/{new}\n"
    bundle = Bundle(diff=f"{diff}@@ -1 +1 @@\n-{NOTES}+{edited}", files={new: edited}, paths=[new])
    assert [each.certain for each in find.rule(Project(Change.read(bundle, Settings())))] == [True] * stops
