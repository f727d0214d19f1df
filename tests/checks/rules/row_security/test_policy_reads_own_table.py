import pytest

from tests.support.migrations import NEW, migrating

CHECK = "policy_reads_own_table"
TABLES = "".join(f"create table {name} (id int);\nalter table {name} enable row level security;\n" for name in "ab")


def policy(table, condition, command="select", role="authenticated"):
    return f"create policy {command}_{role} on {table} for {command} to {role} using ({condition});\n"


def reading(source):
    return f"exists (select 1 from {source})"


@pytest.mark.parametrize(
    ("shipped", "new"),
    [
        ("", policy("a", reading("public.a me"))),
        ("", policy("a", reading("b, a"), "all")),
        ("", policy("a", reading("(b join a on true)"))),
        (policy("b", reading("a"), role="public"), policy("a", reading("b"))),
        ("create view v with (security_invoker) as select * from a;", policy("a", reading("v"))),
        (policy("a", "id = (select 1)"), policy("a", reading("a"), "update")),
        (policy("a", reading("a"), "update"), policy("a", "id = (select auth.uid())")),
        ("create table c (id int);" + policy("c", reading("c")), "alter table c enable row level security;"),
    ],
)
def test_a_circle_stops_at_the_statement_that_closes_it(shipped, new):
    assert migrating(new, after=TABLES + shipped).stops(CHECK) == [f"{NEW}:1"]


@pytest.mark.parametrize(
    ("shipped", "new"),
    [
        ("", policy("a", "exists (select 1 from b where b.id = a.id and b.id is distinct from a)")),
        ("", policy("a", "exists (with a as (select 1) select 1 from a)")),
        (policy("a", "id = 1"), policy("a", reading("a"), "update")),
        (policy("b", reading("a"), role="anon"), policy("a", reading("b"))),
        (policy("b", reading("a"), "delete"), policy("a", reading("b"))),
        ("create view v as select * from a;", policy("a", reading("v"))),
        ("", policy("a", reading("a"), role="service_role")),
        ("", policy("a", reading("a")) + "drop policy select_authenticated on a;"),
        (policy("a", reading("a")), policy("b", "true")),
    ],
)
def test_what_postgresql_can_expand_or_refused_before_is_fine(shipped, new):
    assert not migrating(new, after=TABLES + shipped).found(CHECK)
