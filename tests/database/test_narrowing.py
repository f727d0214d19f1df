import pytest

from gandalf.database.paths import SchemaFormat
from gandalf.database.schema.databases import Database, Runner
from gandalf.database.schema.files import SchemaFile
from gandalf.database.schema.narrowing import narrowed

NOTES, OTHER = "create table my_notes (id int);", "create table tags (id int);"
SECURE_ALL = (
    "declare t text; begin for t in select tablename from pg_tables loop "
    "execute format('alter table %I enable row level security', t); end loop; end"
)


def database(*texts):
    files = [SchemaFile(f"supabase/migrations/{number}.sql", text) for number, text in enumerate(texts)]
    return Database("supabase/migrations", SchemaFormat.SQL, files, files, True, Runner())


def test_a_migration_of_other_tables_is_not_replayed():
    assert [file.text for file in narrowed(database(NOTES, OTHER), {"mynotes", "id"}).files] == [NOTES]


@pytest.mark.parametrize(
    "texts",
    [
        (NOTES, "revoke all on all tables in schema public from anon;"),
        ("alter default privileges in schema public revoke all on tables from anon;", NOTES),
        (NOTES, f"do $$ {SECURE_ALL} $$;"),
        (f"create function lock() returns void as $$ {SECURE_ALL} $$ language plpgsql;", NOTES, "select lock();"),
        ("create table drafts (body text);", "alter table drafts rename to my_notes;"),
    ],
    ids=["a whole schema", "defaults", "a loop", "a function", "a former name"],
)
def test_what_bears_on_a_table_without_naming_it_is_replayed(texts):
    assert set(texts) <= {file.text for file in narrowed(database(*texts, OTHER), {"mynotes"}).files}
