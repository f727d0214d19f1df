"""Which failures of a migration stop a deploy, and in what transactions each tool runs its files."""

import json

import pytest

from tests.support.postgres import Rehearsed, reused_pglite
from tests.support.projects import Commit

SHIPPED = """
create type mood as enum ('glad');
create table people (id int primary key, name text not null, nick text, mood mood);
create table pets (id int primary key, person_id int references people);
"""
FAILS = "migration_fails"


def plain(sql, shipped=SHIPPED, files=None):
    return Rehearsed(Commit({"db/migrations/1_a.sql": shipped} | (files or {}), {"db/migrations/2_b.sql": sql}))


def prisma(sql, version="6.1.0"):
    base = {"prisma/migrations/1_a/migration.sql": SHIPPED, "package.json": json.dumps({"prisma": f"^{version}"})}
    return Rehearsed(Commit(base, {"prisma/migrations/2_b/migration.sql": sql}))


def drizzle(**files):
    def journal(*tags):
        entries = [{"tag": tag, "when": when} for when, tag in enumerate(tags)]
        return {"drizzle/meta/_journal.json": json.dumps({"dialect": "postgresql", "entries": entries})}

    new = {f"drizzle/{tag}.sql": sql for tag, sql in files.items()}
    return Rehearsed(Commit({"drizzle/start.sql": SHIPPED} | journal("start"), new | journal("start", *files)))


def failures(rehearsed):
    return [(line, certain) for kind, line, certain in rehearsed.facts if kind == FAILS]


@pytest.mark.parametrize(
    "sql",
    [
        "select 1;\ncreate index on people (missing);",
        "select 1;\nupdate people set id = 'one';",
        "select 1;\ndo $$ begin raise exception 'no'; end $$;",
        "select 1;\nalter table people add column age int not null;",
        "alter table people add column age int;\nalter table people alter age set not null;",
        "select 1;\nalter table people add column slug text default '' unique;",
        "select 1;\nupdate people set name = null;",
        "create table kin (id int, name text not null);\ninsert into kin (id) select id from people;",
        "select 1;\nalter table people add column plan text default 'basic' check (plan in ('free', 'pro'));",
        "create table teams (id int primary key);\nalter table people add column team int default 1 references teams;",
        "begin;\ncreate index concurrently on people (name);\ncommit;",
    ],
)
def test_what_fails_whatever_the_rows_stops_the_deploy(sql):
    rehearsed = plain(sql + "\ndrop table pets;")
    assert failures(rehearsed) == [(2, True)]
    assert rehearsed.record.applied == []
    failure = rehearsed.record.facts[0]
    with reused_pglite() as engine:
        engine.run(SHIPPED)
        assert str(engine.run(failure.reproduce).error) == failure.answer


def test_what_depends_on_the_rows_is_told_and_the_deploy_goes_on():
    rehearsed = plain(
        "alter table people alter nick set not null;\n"
        "insert into pets values (1, 7);\n"
        "alter table people add column age int; update people set age = 1; alter table people alter age set not null;\n"
        "alter table pets add column kind text not null;\n"
        "create table homes (id int primary key); alter table pets add column home_id int;\n"
        "alter table pets alter person_id set not null;\n"
        "delete from homes; alter table pets add foreign key (home_id) references homes;"
    )
    assert [line for line, certain in failures(rehearsed) if certain] == [4]
    assert failures(rehearsed)[:2] == [(1, False), (2, False)]


def test_safe_forms_stop_nothing_on_rows_that_hold_little():
    rehearsed = plain(
        "alter table bare add constraint c check (n is not null) not valid; alter table bare validate constraint c;\n"
        "alter table bare alter seen set not null;\n"
        "grant connect on database shop to public;\n"
        "repack (concurrently) people;\n"
        "do $$ begin if exists (select from people) then raise exception 'no' using errcode = '55000'; end if; end $$;",
        SHIPPED + "create table bare (n int, seen boolean);",
    )
    assert failures(rehearsed) == [(1, False), (2, False), (5, False)]


def test_statements_are_cut_where_postgresql_cuts_them():
    rehearsed = plain(
        "\ufeffcreate rule tell as on update to people do also (notify a; notify b);\r\n"
        "create function one() returns int language sql begin atomic select case when true then 1 end; end;\r\n"
        "-- migrate:down\r\nnot even sql"
    )
    assert (rehearsed.facts, rehearsed.record.applied) == ([], ["db/migrations/2_b.sql"])


def test_each_tool_has_its_own_transactions():
    index = "create index concurrently on people (name);"
    assert failures(plain(f"select 1;\n{index}")) == failures(prisma(index)) == []
    assert failures(plain(f"-- +goose Up\n{index}")) == failures(prisma(f"select 1;\n{index}")) == [(2, True)]
    assert failures(prisma(f"select 1;\n{index}", "7.4.0")) == []
    # One transaction for both files, which run in the journal's order.
    rehearsed = drizzle(z="alter type mood add value 'sad';", a="update people set mood = 'sad';")
    assert [(each.path, each.answer[-6:-1]) for each in rehearsed.record.facts] == [("drizzle/a.sql", "55P04")]


def test_a_history_that_does_not_apply_is_not_rehearsed_and_the_other_checks_stand():
    rehearsed = plain("drop table pets;", SHIPPED + "alter table by_hand add column a int;")
    assert rehearsed.record.outcome == "not_rehearsed"
    assert 'db/migrations/1_a.sql:5: relation "by_hand" does not exist' in rehearsed.record.reason
    assert rehearsed.report.complete
    assert [each.source for each in rehearsed.report.stopping] == ["check:destructive_migration"]


def test_what_is_made_outside_the_migrations_is_no_fault_of_theirs():
    altering = "alter table orders add column note text;"
    assert failures(plain(altering)) == [(1, True)]
    for rehearsed in (plain(altering, files={"app.ts": 'db.from("orders")'}), plain("create table ${s}.a (id int);")):
        assert (rehearsed.facts, rehearsed.record.applied) == ([], [])
        assert "2_b.sql:1" in " ".join(rehearsed.record.unknown)
    assert prisma('alter table "_prisma_migrations" enable row level security;').facts == []


def test_what_the_engine_lacks_is_left_out_and_told():
    shipped = "create extension postgis; create table sites (id int, spot geography(point, 4326));\n"
    shipped += "create index on sites using gist (spot); insert into sites select 1 / count(*) from sites;"
    rehearsed = plain("grant select on sites to reporting; create view v as select st_x(spot) from sites;", shipped)
    assert rehearsed.facts == []
    assert all(word in " ".join(rehearsed.record.unknown) for word in ("postgis", "reporting", "2_b.sql:1"))


def test_the_repair_of_a_migration_that_never_ran_is_rehearsed_and_passes():
    path, broken = "db/migrations/2_b.sql", "alter table people add column age integr;"
    base = {"db/migrations/1_a.sql": SHIPPED, path: broken}
    repair = Rehearsed(Commit(base, {path: broken.replace("integr", "integer")}))
    assert (repair.record.never_ran, repair.record.applied, repair.report.passed) == ([path], [path], True)
    assert failures(Rehearsed(Commit(base, {path: broken.replace("integr", "intger")}))) == [(1, True)]


def test_an_edit_to_a_shipped_migration_is_run_on_a_new_database_only():
    first = "db/migrations/1_a.sql"
    edit = {first: SHIPPED.replace("nick", "alias"), "db/migrations/2_b.sql": "create index on people (alias);"}
    assert failures(Rehearsed(Commit({first: SHIPPED}, edit))) == [(1, True)]
    assert failures(Rehearsed(Commit({first: SHIPPED}, {first: SHIPPED.replace("nick text", "nick txt")}))) == [
        (3, True)
    ]
    assert Rehearsed(Commit({first: SHIPPED}, {first: None, "db/migrations/9_all.sql": SHIPPED})).facts == []


def test_other_databases_are_not_rehearsed():
    mysql = "create table `a` (id int auto_increment) engine=InnoDB;"
    assert Rehearsed(Commit({}, {"migrations/1_a.sql": mysql}), start=None).record.outcome == "not_rehearsed"
