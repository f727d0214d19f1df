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


@pytest.mark.parametrize(
    "sql",
    [
        "alter publication p add table if not exists a;",
        "alter publication p drop table if exists a;",
        "alter policy if exists p on a using (true);",
        "alter table a rename column if exists b to c;",
        "revoke all on function if exists f from anon;",
        "drop function create function f;",
        "drop table a b;",
        "do $$ begin perform cron.schedule('a', '* * * * *', $$ select 1 $$); end $$;",
        "create function f() returns int language sql as $$ select a, from b $$;",
    ],
)
def test_a_form_that_postgresql_lacks_stops(sql):
    assert migrating(sql).stops(CHECK) == [f"{NEW}:1"]


@pytest.mark.parametrize(
    "sql",
    [
        "create table a as (select id::text as ref from b);",
        "alter table if exists a add if not exists b int, drop column if exists c, alter d drop identity if exists;",
        "alter type mood add value if not exists 'sad';",
        "create unique index concurrently if not exists i on a (b);",
        "alter publication p\ndrop table a;",
        "grant usage, create on schema a to b;",
        "drop function if exists a.f(int, text), g cascade;",
        "create function f() returns int language plv8 as $$ return g(1,); $$;",
    ],
)
def test_a_form_that_postgresql_has_is_fine(sql):
    assert not migrating(sql).found(CHECK)


def function(body):
    return f"create function f() returns trigger language plpgsql as $$\n{body}\n$$;"


@pytest.mark.parametrize(
    ("body", "corrected"),
    [
        ("begin x := g(a := h(1,\n)); end;", "begin x := g(a := h(1\n)); end;"),
        ("begin delete from a where b = c\nend;", "begin delete from a where b = c;\nend;"),
        ("begin if a then x := 1\nend if; end", "begin if a then x := 1;\nend if; end"),
        ("begin if a then null; end if\nend", "begin if a then null; end if;\nend"),
        ("begin new.a := now()\nreturn new; end", "begin new.a := now();\nreturn new; end"),
        ("declare a int\nbegin null; end", "declare a int;\nbegin null; end"),
    ],
)
def test_a_slip_in_a_body_stops_and_is_put_right(body, corrected):
    assert migrating(function(body)).stops(CHECK) == [f"{NEW}:2"]
    assert migrating(function(body)).corrected(CHECK) == {NEW: function(corrected) + "\n"}


@pytest.mark.parametrize(
    "body",
    [
        "begin if a then null; else if b then null; end if; end;",
        "begin for r in select 1 loop null; end; end;",
        "begin null;",
        "begin raise notice 'it's'; end;",
        "begin create policy if not exists p on a using (true); end;",
    ],
)
def test_a_body_that_cannot_be_compiled_stops(body):
    assert migrating(function(body)).stops(CHECK) == [f"{NEW}:2"]


def test_every_kind_of_block_is_fine():
    body = """#variable_conflict use_column
    <<outer>> declare a int; c cursor for select 1; begin
      if (case when a then b end) then null; elsif not exists (select 1) then a := case a when 1 then 2 end; end if;
      <<rows>> for r in select t.end, 1 as end from t loop exit rows when a; end loop rows;
      case a when 1, 2 then null; else while a loop loop exit; end loop; end loop; end case;
      begin drop table if exists a; exception when others then raise notice '%', sqlerrm; when x then null; end;
      return query
        select 1;
    end outer"""
    assert not migrating(function(body)).found(CHECK)


def test_a_body_that_postgresql_is_told_not_to_check_fails_later():
    (finding,) = migrating(f"set check_function_bodies = off;\n{function('begin null;')}").found(CHECK)
    assert (finding.severity, "fails each time it runs" in finding.explanation) == ("error", True)
