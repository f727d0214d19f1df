from tests.support.postgres import Rehearsed
from tests.support.projects import Commit

SHIPPED = """
create table orders (id int primary key, price int);
create table carts (id int primary key);
create table tags (id int);
create unique index tag_ids on tags (id);
"""
SQL = """reindex schema concurrently public;
reindex schema public;
alter table orders add column tax int generated always as (price / 5) stored;
alter table carts set unlogged;
alter table tags add primary key using index tag_ids;
"""


def test_each_statement_gets_the_safer_form_that_fits_it():
    rehearsed = Rehearsed(Commit({"db/migrations/1_a.sql": SHIPPED}, {"db/migrations/2_b.sql": SQL}))
    fixes = {each.line: each.fix for each in rehearsed.record.facts if each.kind != "migration_fails"}
    assert sorted(fixes) == [2, 3, 4, 5]
    assert "`reindex schema concurrently public`" in fixes[2]
    assert "with a trigger" in fixes[3]
    assert "outside the deploy" in fixes[4]
    assert "is not null) not valid" in fixes[5]
