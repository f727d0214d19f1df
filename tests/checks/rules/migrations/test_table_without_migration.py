import pytest

from tests.support.changes import found
from tests.support.migrations import FIRST, NEW, NOTES, alembic
from tests.support.projects import Commit

CHECK, CODE = "table_without_migration", "lib/tags.ts"
BASE = {
    FIRST: NOTES + "create view recent as select * from notes;\ncreate table private.keys (id int);\n",
    "lib/notes.ts": 'supabase.from("notes").select("id");\npool.query("SELECT id FROM notes");\n',
}
TAGS = 'supabase.from("tags").select("id");'


def querying(code, base=None, writes=None, path=CODE):
    return Commit(BASE | (base or {}), {path: code + "\n"} | (writes or {}))


@pytest.mark.parametrize(
    ("path", "code"),
    [
        (CODE, TAGS),
        (CODE, "supabase.schema('private').from('tags').insert({ id });"),
        (CODE, "sql`select n.id from notes n join tags t on t.id = n.id where n.id = ${id}`;"),
        (CODE, "pool.query('INSERT INTO public.tags(id) VALUES ($1)');"),
        ("app/tags.py", 'client.table("tags").delete().execute()'),
        ("app/tags.py", 'cursor.execute("""UPDATE tags SET id = 1""")'),
    ],
)
def test_a_change_of_code_alone_stops(path, code):
    commit = querying(code, path=path)
    assert commit.stops(CHECK) == [f"{path}:1"]
    assert commit.found(CHECK)[0].title == "No migration makes the table tags"
    assert found(CHECK, commit.writes, commit.base, bare=True) == []


def test_alembic_makes_tables_too():
    base = {"db/versions/a.py": alembic('op.create_table("notes")'), "app/a.py": 'run("SELECT id FROM notes")\n'}
    assert Commit(base, {"app/b.py": 'run("SELECT id FROM notes JOIN tags USING (id)")\n'}).stops(CHECK) == [
        "app/b.py:1"
    ]


def test_types_that_the_change_writes_are_no_migration():
    assert querying(TAGS, writes={"lib/types.ts": "type T = { tags: {\n Row: {} } };\n"}).stops(CHECK)


@pytest.mark.parametrize(
    "code",
    [
        'supabase.from("recent").select("id"); supabase.from("keys").select("id");',
        'supabase.storage.from("avatars").update(path, file);',
        'Array.from("abc"); Buffer.from("abc");',
        'supabase.schema("auth").from("users").select("id");',
        "supabase.from(`notes_${year}`).select();",
        'q("SELECT * FROM auth.users JOIN pg_stat_activity ON true");',
        'q("SELECT extract(year from made) FROM notes WHERE a IS DISTINCT FROM b FOR UPDATE SKIP LOCKED");',
        "q(\"SELECT * FROM unnest($1) JOIN LATERAL f() ON true WHERE body = 'sent from home'\");",
        "q(`WITH RECURSIVE tree(id) AS (SELECT 1) SELECT * FROM tree JOIN notes_${year} USING (id)`);",
        'const part = "top as (select 1)"; q(`WITH ${part} SELECT * FROM top`);',
        'q("INSERT INTO notes VALUES (1) ON DUPLICATE KEY UPDATE body = 1");',
        'say("Select a plan from the list, or join teams where you work");',
        'q("CREATE TEMP TABLE batch (id int)"); q("SELECT * FROM batch");',
    ],
)
def test_what_is_made_or_is_no_table_passes(code):
    assert querying(code).found(CHECK) == []


@pytest.mark.parametrize(
    "sql",
    [
        'CREATE TABLE IF NOT EXISTS "public"."tags" (id int);',
        "create materialized view tags as select 1;",
        "alter table notes rename to tags;",
    ],
)
def test_a_new_migration_may_make_it(sql):
    assert querying(TAGS, writes={NEW: sql}).found(CHECK) == []


@pytest.mark.parametrize(
    "base",
    [
        {"lib/old.ts": TAGS},
        {"lib/old.ts": 'supabase.from("a").select(); supabase.from("b").select();'},
        {"crm/migrations/1_tags.sql": "create table tags (id int);"},
    ],
    ids=["queried before", "tables made by hand", "another database"],
)
def test_it_says_nothing_where_the_table_is_likely_there(base):
    assert querying(TAGS, base).found(CHECK) == []


@pytest.mark.parametrize(
    "base",
    [
        {"supabase/setup.sql": "create table tags (id int);"},
        {"lib/types.ts": "type T = { tags: {\n Row: {} } };"},
        {NEW: "do $$ begin execute format('create table %I (id int)', f()); end $$;"},
        {NEW: "alter table profiles add column age int;"},
    ],
)
def test_it_remarks_where_the_table_may_be_made_elsewhere(base):
    assert querying(TAGS, base).only_remarks(CHECK)


def test_an_ordinary_query_leaves_the_migrations_out_of_the_bundle():
    assert FIRST not in querying('supabase.from("notes").select("id");').change().texts
