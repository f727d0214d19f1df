import pytest

from tests.support.migrations import NEW, migrating

REFUSED, LOSSY = "type_change_without_cast", "lossy_type_change"
TYPES = "create type mood as enum ('sad');\ncreate domain code as text;\n"


def retyping(old, new):
    return migrating(f"alter table a alter column b type {new};", after=f"{TYPES}create table a (b {old});")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("text", "timestamp with time zone"),
        ("character varying(20) not null", "public.mood"),
        ("text", "text[]"),
        ("text[]", "uuid[]"),
        ("boolean", "integer"),
        ("bigserial", "uuid using b::uuid"),
        ("text default 'sad'", "mood using b::mood"),
    ],
)
def test_a_cast_that_postgresql_refuses_stops(old, new):
    assert retyping(old, new).stops(REFUSED, LOSSY) == retyping(old, new).stops(REFUSED) == [f"{NEW}:1"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("text", "jsonb using b::jsonb"),
        ("text default 'sad'", "mood using b::mood, alter b drop default"),
        ("mood", "text"),
        ("text", "citext"),
        ("text", "code"),
        ("int", "bigint"),
        ("int", "numeric(12, 2)"),
        ("varchar(20)", "text"),
        ("date", "timestamptz"),
        ("json", "jsonb"),
        ("numeric", "integer using round(b * 100)"),
    ],
)
def test_a_change_that_works_and_loses_nothing_is_fine(old, new):
    assert not retyping(old, new).found(REFUSED, LOSSY)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("numeric", "integer"),
        ("double precision", "bigint using b::int8"),
        ("decimal(10, 4)", "decimal(10, 2)"),
        ("bigint", "real"),
        ("timestamptz", "date"),
        ("text", "varchar(10) using b::varchar(10)"),
    ],
)
def test_a_change_that_alters_values_without_a_word_stops(old, new):
    assert retyping(old, new).stops(REFUSED, LOSSY) == retyping(old, new).stops(LOSSY) == [f"{NEW}:1"]


@pytest.mark.parametrize(("old", "new"), [("bigint", "int"), ("text", "varchar(9)"), ("timestamptz", "timestamp")])
def test_a_change_that_may_do_no_harm_is_only_pointed_out(old, new):
    assert retyping(old, new).only_remarks(LOSSY)


def test_a_new_table_has_nothing_to_lose_and_still_needs_its_cast():
    sql = "create table a (b numeric, c text);\nalter table a alter b type int;\nalter table a alter c type int;"
    assert migrating(sql).stops(REFUSED, LOSSY) == [f"{NEW}:3"]


def test_the_type_is_the_one_that_the_column_has_by_then():
    sql = "alter table a rename b to c;\nalter table a alter c type text;\nalter table a alter c type int;"
    assert migrating(sql, after="create table a (b int);").stops(REFUSED) == [f"{NEW}:3"]
