import pytest

from gandalf.checks.rules.migrations.dropped_but_still_used import find
from gandalf.code.project import Project
from tests.support.migrations import FIRST, NEW, NOTES, migrating, migrating_alembic, migrating_django
from tests.support.projects import Commit

CHECK = "dropped_but_still_used"
DROP = "alter table notes drop column body;\n"


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("app/notes.ts", 'db.from("notes").select("id, text:body");'),
        ("app/notes.ts", 'db.from("notes").select().eq("body", "");'),
        ("app/notes.ts", 'db.from("notes").insert({ id, body });'),
        ("app/notes.ts", "sql`select n.body from notes n join tags t on t.id = n.id`;"),
        ("app/notes.py", 'cursor.execute("select body from notes where id = %s", [1])'),
    ],
)
def test_code_outside_the_diff_that_names_a_dropped_column_stops(path, code):
    assert migrating(DROP, after=NOTES, files={path: f"{code}\n"}).stops(CHECK) == [f"{path}:1"]


@pytest.mark.parametrize(
    "code",
    [
        'db.from("tags").select("body"); const notes = 1;',
        'db.from("notes").select("id, tags(body)");',
        'db.from("notes").select("id").then(({ body }) => body);',
        '// db.from("notes").select("body");',
        "sql`select t.body from notes n join tags t on t.id = n.id`;",
    ],
)
def test_the_same_word_for_something_else_is_fine(code):
    assert not migrating(DROP, after=NOTES, files={"app/notes.ts": f"{code}\n"}).found(CHECK)


def test_a_rename_is_reported_in_the_migration_with_the_code_that_it_breaks():
    code = {"app/notes.ts": 'db.from("notes").select();\n'}
    (finding,) = migrating("alter table notes rename to memos;", after=NOTES, files=code).found(CHECK)
    assert (finding.file, finding.impacted, finding.fix) == (NEW, ["app/notes.ts"], "Use memos in each place.")


def test_new_code_that_names_what_an_earlier_deploy_dropped_stops():
    commit = Commit({FIRST: NOTES, NEW: DROP}, {"app/notes.ts": 'db.from("notes").select("body");\n'})
    assert commit.stops(CHECK) == ["app/notes.ts:1"]


def test_a_column_that_comes_back_is_there():
    code = {"app/notes.ts": 'db.from("notes").select("body");\n'}
    assert not migrating(f"{DROP}alter table notes add body jsonb;", after=NOTES, files=code).found(CHECK)


def test_a_function_that_names_it_is_reported():
    function = "create function first() returns text as $$ select body from notes limit 1 $$ language sql;"
    assert migrating(DROP, after=NOTES + function).found(CHECK)


def test_a_prisma_model_that_keeps_the_field_stops():
    base = {
        "prisma/migrations/1_a/migration.sql": NOTES,
        "prisma/schema.prisma": 'model Note {\n  body String\n  @@map("notes")\n}\n',
    }
    assert Commit(base, {"prisma/migrations/2_b/migration.sql": DROP}).stops(CHECK) == ["prisma/schema.prisma:2"]


def test_a_sqlalchemy_model_that_keeps_the_field_stops():
    model = {"app/models.py": 'class Note(Base):\n    __tablename__ = "notes"\n    body = Column(Text)\n'}
    assert migrating_alembic('op.drop_column("notes", "body")', model).stops(CHECK) == ["app/models.py:3"]


def test_a_django_model_that_keeps_the_field_stops():
    model = {"shop/models.py": "class Note(models.Model):\n    body = models.TextField()\n"}
    assert migrating_django('RemoveField("note", "body")', model).stops(CHECK) == ["shop/models.py:2"]


@pytest.mark.parametrize("path", ["app/Notes.vue", "app/Notes.svelte"])
def test_the_script_of_a_component_counts(path):
    code = {path: '<p>Notes</p>\n<script>\ndb.from("notes").select("body");\n</script>\n'}
    assert migrating("alter table notes drop column body;", after=NOTES, files=code).stops(CHECK) == [f"{path}:3"]


def test_no_file_is_parsed_whose_text_lacks_the_name():
    code = {"app/with.ts": 'db.from("notes").select("body");\n', "app/without.ts": 'db.from("notes").select("id");\n'}
    commit = Commit({FIRST: NOTES}, {NEW: "alter table notes drop column body;\n"} | code)
    project = Project(commit.change())
    assert len(list(find.rule(project))) == 1
    assert [path for path in code if "tree" in vars(project.head(path))] == ["app/with.ts"]


@pytest.mark.parametrize(
    ("path", "code", "stops"),
    [
        ("lib/notes.ts", 'db.query("select body from notes");', True),
        ("lib/notes.ts", "const rows = await sql`select body from notes`;", True),
        ("app/notes.py", 'NOTES_SQL = "select id, body from notes"', True),
        ("lib/notes.ts", 'toast("Select body from notes");', False),
    ],
)
def test_a_query_with_no_clause_is_told_from_prose_by_what_holds_it(path, code, stops):
    commit = migrating("alter table notes rename body to content;", after=NOTES, files={path: f"{code}\n"})
    assert bool(commit.stops(CHECK)) == stops
