import pytest

from tests.support.migrations import FIRST, NEW, NOTES, SECURED, alembic, django
from tests.support.projects import Commit

CHECK = "shipped_migration_edited"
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
