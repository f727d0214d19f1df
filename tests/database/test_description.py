from gandalf.code.project import Project
from gandalf.database.schema.description import describe_schema
from tests.support.migrations import NEW, SECURED, migrating, migrating_alembic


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
