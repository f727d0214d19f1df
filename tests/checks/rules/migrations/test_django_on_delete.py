"""Django 6.1's `DB_` values, which the database carries out."""

import pytest

from gandalf.code.project import Project
from gandalf.database.schema.description import describe_schema
from tests.support.migrations import django
from tests.support.projects import Commit

CASCADE, EDITED = "foreign_key_loses_cascade", "shipped_migration_edited"
FIRST, NEW = "shop/migrations/0001_first.py", "shop/migrations/0002_new.py"


def key(rule):
    return f'models.ForeignKey(to="auth.User", on_delete=django.db.models.deletion.{rule})'


def created(rule):
    return {FIRST: django(f'CreateModel(name="Note", fields=[("owner", {key(rule)})])')}


def altering(rule, field):
    return Commit(created(rule), {NEW: django(f'AlterField("note", "owner", {field})')})


@pytest.mark.parametrize(
    ("before", "after"), [("CASCADE", "DB_CASCADE"), ("DB_CASCADE", "CASCADE"), ("DB_SET_NULL", "DB_SET_DEFAULT")]
)
def test_no_cascade_is_lost(before, after):
    assert not altering(before, key(after)).found(CASCADE)


@pytest.mark.parametrize("after", ["DB_SET_NULL", "DB_SET_DEFAULT"])
def test_rows_that_are_now_left_behind_are_remarked_on(after):
    assert altering("DB_CASCADE", key(after)).only_remarks(CASCADE)


@pytest.mark.parametrize("field", [key("DO_NOTHING"), 'models.ForeignKey("auth.User", models.PROTECT)'])
def test_a_lost_cascade_stops_and_is_put_back_in_the_database(field):
    commit = altering("DB_CASCADE", field)
    assert commit.stops(CASCADE)
    assert ".DB_CASCADE)" in commit.corrected(CASCADE)[NEW]


@pytest.mark.parametrize(
    ("before", "after"), [("CASCADE", "DB_CASCADE"), ("SET_NULL", "DB_SET_NULL"), ("DB_SET_NULL", "DB_SET_DEFAULT")]
)
def test_a_rule_that_is_edited_into_a_shipped_migration_never_reaches_the_database(before, after):
    assert Commit(created(before), created(after)).stops(EDITED)


@pytest.mark.parametrize(
    ("rule", "told"), [("DB_CASCADE", "cascade"), ("DB_SET_NULL", "set null"), ("DB_SET_DEFAULT", "set default")]
)
def test_the_review_is_told_the_rule(rule, told):
    change = altering("PROTECT", key(rule)).change()
    assert f"on delete {told}" in describe_schema(Project(change), {NEW: change.files[NEW].added})
