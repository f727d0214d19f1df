import pytest

from tests.support.migrations import FIRST, NEW, migrating
from tests.support.projects import Commit

CHECK = "invalid_sql"


@pytest.mark.parametrize(
    ("sql", "corrected"),
    [
        ("alter table a add b int,\nalter table a add c int;", "alter table a add b int;\nalter table a add c int;"),
        ("create table a (b int)\ncreate index i on a (b);", "create table a (b int);\ncreate index i on a (b);"),
        ("create table a (b int,\n);", "create table a (b int\n);"),
        ("create table a (b int\n  c text);", "create table a (b int,\n  c text);"),
        ("create table a (order int);", 'create table a ("order" int);'),
        ("craete table a (b int);", "create table a (b int);"),
    ],
)
def test_a_slip_stops_and_is_put_right(sql, corrected):
    assert migrating(sql).stops(CHECK) == [f"{NEW}:1"]
    assert migrating(sql).corrected(CHECK) == {NEW: f"{corrected}\n"}


@pytest.mark.parametrize(
    "sql",
    [
        "create table a (b int;",
        "insert into a values ('open);",
        "create function f() returns int as $$ select 1;",
        "create policy if not exists p on a using (true);",
        "create policy p on a for insert using (true);",
        "// a comment\nselect 1;",
        "Here is the migration:\ncreate table a (b int);",
        "```sql\nselect 1;\n```",
        "<<<<<<< HEAD\nselect 1;\n=======\nselect 2;\n>>>>>>> theirs",
    ],
)
def test_sql_that_no_database_takes_stops(sql):
    assert migrating(sql).stops(CHECK) == [f"{NEW}:1"]


@pytest.mark.parametrize(
    "sql",
    [
        "create function f() returns trigger as $body$ begin\ninsert into a values (';'); return new; end $body$;",
        "create function f() returns int begin atomic\nselect 1;\nreturn 2;\nend;",
        "create trigger t after insert\nor update on a for each row execute function f();",
        "alter default privileges in schema public\ngrant all on tables to anon;",
        "comment on table a is E'it\\'s; fine';",
        "copy a (b) from stdin;\nit's (\n\\.\nselect 1;",
        "\\restrict abc\nselect '{}'::jsonb ?| array['a'], 1 /* a /* nested */ comment */;",
        "with gone as (\ndelete from a returning *)\ninsert into b select * from gone;",
        "create table {{ schema }}.a (b int,);",
        "(select 1) union (select 2);\nnotify pgrst, 'reload schema';",
        "select 1",
        "select 1;\n\ufe0f",
    ],
)
def test_sound_sql_is_fine(sql):
    assert not migrating(sql).found(CHECK)


@pytest.mark.parametrize(
    ("path", "sql"),
    [
        ("db/mysql/migrations/1.sql", "# note\ncreate table `order` (b int auto_increment, key k (b)) engine=InnoDB;"),
        (
            "db/sqlite/migrations/1.sql",
            "pragma foreign_keys=off;\ncreate trigger t after insert on a begin\ndelete from b; end;",
        ),
        ("drizzle/0001_a.sql", "create table a (b jsonb);--> statement-breakpoint\ncreate index i on a (b);"),
    ],
)
def test_other_dialects_and_tools_are_fine(path, sql):
    assert not Commit({}, {path: sql}).found(CHECK)


def test_a_mistake_that_was_there_is_not_this_changes():
    broken = "create table a (b int,);\n"
    assert not Commit({FIRST: broken}, {FIRST: f"select 1;\n{broken}"}).found(CHECK)


def test_a_file_that_is_no_sql_at_all_gets_a_few_findings_and_not_thousands():
    assert len(migrating("var a=b(c,{d:1});" * 2000).found(CHECK)) == 5


def test_a_megabyte_of_data_in_one_statement_hides_no_mistake_after_it():
    sql = f"create view v as values {'(1),' * 250_000}(1);\ncreate table a (b int,);"
    assert migrating(sql).stops(CHECK) == [f"{NEW}:2"]
