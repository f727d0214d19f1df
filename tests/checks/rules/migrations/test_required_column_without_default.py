import pytest

from tests.support.migrations import NEW, NOTES, migrating, migrating_alembic, migrating_django

CHECK = "required_column_without_default"


def test_a_required_column_with_no_default_stops_at_its_own_line():
    sql = "alter table notes\n  add column tag text,\n  add column title text not null;"
    assert migrating(sql, after=NOTES).stops(CHECK) == [f"{NEW}:3"]


@pytest.mark.parametrize(
    "sql",
    [
        "alter table notes add column title text not null default '';",
        "alter table notes add column number bigserial not null;",
        "alter table notes add column number int not null generated always as identity;",
        "alter table notes add column title text check (title is not null or id = 1);",
        "create table tags (id int not null);\nalter table tags add column name text not null;",
        "alter table notes add tag text;\nupdate notes set tag = body;\nalter table notes alter tag set not null;",
    ],
)
def test_a_column_that_every_row_can_have_is_fine(sql):
    assert not migrating(sql, after=NOTES).found(CHECK)


def test_a_column_that_is_made_required_may_have_no_nulls():
    assert migrating("alter table notes alter body set not null;", after=NOTES).only_remarks(CHECK)


@pytest.mark.parametrize(("default", "stops"), [("", 1), (', default=""', 1), (', server_default=""', 0)])
def test_alembic_needs_a_default_that_the_database_knows(default, stops):
    commit = migrating_alembic(f'op.add_column("notes", sa.Column("title", sa.Text(), nullable=False{default}))')
    assert len(commit.stops(CHECK)) == stops


@pytest.mark.parametrize(("options", "stops"), [("", 1), ("default=0", 0), ("null=True", 0)])
def test_django_needs_a_default_or_null(options, stops):
    commit = migrating_django(f'AddField("note", "rank", models.IntegerField({options}))')
    assert len(commit.stops(CHECK)) == stops


@pytest.mark.parametrize("default", ["db_default=None", "default=None", "db_default=models.Value(None)"])
def test_a_default_of_null_is_none(default):
    assert migrating_django(f'AddField("note", "points", models.IntegerField({default}))').stops(CHECK)
