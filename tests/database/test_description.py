import pytest

from gandalf.code.project import Project
from gandalf.database.schema.description import describe_schema
from tests.support.changes import make_change
from tests.support.migrations import NEW, SECURED, migrating, migrating_alembic
from tests.support.projects import Commit


def described(commit, path=NEW):
    change = commit.change()
    return describe_schema(Project(change), {path: list(change.files[path].lines)}).splitlines()


def test_a_table_is_described_as_all_its_migrations_leave_it():
    sql = (
        "alter table notes rename body to content;\nalter table notes add rank int not null default 0;\n"
        "create policy mine on notes for update to authenticated using (auth.uid() = user_id and rank::int <> 1);"
    )
    assert described(migrating(sql, after=f"{SECURED}create table tags (id int);")) == [
        "As supabase/migrations/ leaves it:",
        "table notes",
        "  columns: id int, user_id uuid, content text, rank int not null with default",
        "  dropped or renamed columns: body",
        "  foreign key (user_id) references auth.users on delete cascade",
        "  row level security: on",
        "  grants: anon all; authenticated all",
        '  policy "mine" for update to authenticated using (auth.uid() = user_id and rank::int <> 1)',
    ]


def test_alembic_runs_in_the_order_of_its_revisions_and_not_of_its_names():
    rows = described(migrating_alembic('op.drop_column("notes", "body")'), "alembic/versions/new.py")
    assert "  dropped or renamed columns: body" in rows


def test_files_that_name_no_table_get_nothing():
    assert not described(migrating("select 1;", after=SECURED))


def test_the_altered_table_comes_first_and_the_others_that_the_file_names_are_left_out():
    models = "".join(f"model Table{number} {{\n  id Int @id\n}}\n\n" for number in range(200))
    last = 'model Order {{\n  id Int @id\n{}  @@map("orders")\n}}\n'
    path = "prisma/schema.prisma"
    commit = Commit({path: models + last.format("")}, {path: models + last.format("  paid Boolean\n")})
    assert described(commit, path)[1:] == ["table orders", "  columns: id Int not null, paid Boolean not null"]


def test_a_table_that_is_only_queried_follows_the_altered_one_without_its_types():
    sql = "update notes set body = '';\nalter table tags add name text;"
    rows = described(migrating(sql, after=f"{SECURED}create table tags (id int);\ncreate table other (id int);"))
    assert [row for row in rows if row.startswith("table")] == ["table tags", "table notes"]
    assert "  columns (? may be null): id?, body?, user_id?" in rows


def test_a_new_table_is_not_repeated_but_its_access_is_told():
    assert described(migrating("create table tags (id int);\nrevoke all on tags from anon;"))[1:] == [
        "table tags, as the diff makes it",
        "  row level security: off",
        "  grants: anon none; authenticated all",
    ]


def test_outside_supabase_grants_are_given_as_written():
    first = "create table notes (id int);\ngrant select on notes to reporting;\n"
    new = "db/migrations/2.sql"
    rows = described(Commit({"db/migrations/1.sql": first}, {new: "alter table notes add a int;\n"}), new)
    assert rows[-1] == "  grants: grant select to reporting"


@pytest.mark.parametrize(
    ("code", "tables"),
    [("await prisma.orderItem.findMany({ take: 1 });", ["table order_items"]), ("const orderItem = user.name;", [])],
)
def test_code_touches_the_tables_that_it_queries_and_not_those_that_share_a_word(code, tables):
    schema = 'model User {\n  id Int @id\n}\nmodel OrderItem {\n  id Int @id\n  @@map("order_items")\n}\n'
    change = make_change({"a.ts": f"{code}\n"}, {"prisma/schema.prisma": schema})
    rows = describe_schema(Project(change), {"a.ts": change.files["a.ts"].added}).splitlines()
    assert [row for row in rows if row.startswith("table")] == tables


def test_tables_that_do_not_fit_are_named():
    columns = ", ".join(f"a_column_with_a_long_name_{number} text" for number in range(70))
    made = "".join(f"create table t{number} ({columns});\n" for number in range(3))
    rows = described(migrating("".join(f"alter table t{number} add b int;\n" for number in range(3)), after=made))
    assert rows[-1] == "Left out, for you to search for: t1, t2"


def test_each_source_has_one_heading():
    head = {
        "schema.sql": "alter table a add x int;\ninsert into b values (1);\n",
        "db/1.sql": "alter table a add x int;\nalter table b add x int;\n",
    }
    change = make_change(
        head | {"schema.sql": f"create table b (id int);\n{head['schema.sql']}"},
        {"schema.sql": "create table b (id int);\n"},
    )
    text = describe_schema(Project(change), {path: list(change.files[path].lines) for path in head})
    assert [row for row in text.splitlines() if row.startswith("As ")] == [
        "As schema.sql leaves it:",
        "As db/ leaves it:",
    ]
