import pytest

from tests.support.changes import found
from tests.support.histories import journal
from tests.support.migrations import alembic, django
from tests.support.projects import Commit

CHECK = "field_without_migration"
TABLE = 'CREATE TABLE "notes" ("id" int, "body" text);\n'
REVISION = alembic('op.create_table("notes", sa.Column("id"), sa.Column("body"))', "a", "")

# The file of models, its text with a place for one more field, and the migrations that make the others.
PRISMA = (
    "prisma/schema.prisma",
    'model Note {\n  id Int @id\n  body String\n  FIELD\n  @@map("notes")\n}\n',
    {"prisma/migrations/1_a/migration.sql": TABLE},
)
DRIZZLE = (
    "src/db/schema.ts",
    'import { pgTable, date, integer, text, timestamp, varchar } from "drizzle-orm/pg-core";\n'
    'export const notes = pgTable("notes", {\n  id: integer("id"), body: text(),\n  FIELD\n});\n',
    {"drizzle/0000_a.sql": TABLE, "drizzle/meta/_journal.json": journal({"0000_a": 1})},
)
DJANGO = (
    "shop/models.py",
    "from django.db import models\nclass Note(models.Model):\n    body = models.TextField()\n    FIELD\n",
    {"shop/migrations/0001_a.py": django('CreateModel(name="Note", fields=[("body", models.TextField())])')},
)
SQLALCHEMY = (
    "app/models.py",
    'class Note(Base):\n    __tablename__ = "notes"\n    id = Column(Integer)\n    FIELD\n',
    {"alembic/versions/a.py": REVISION},
)
SQLMODEL = (
    "app/models.py",
    "class NoteBase(SQLModel):\n    body: str\n\n    FIELD\nclass Notes(NoteBase, table=True):\n    id: int\n",
    {"alembic/versions/a.py": REVISION},
)


def adding(orm, field="", after="", writes=None, base=None):
    path, text, migrations = orm
    before = {path: text.replace("FIELD", "")} | migrations | (base or {})
    return Commit(before, {path: text.replace("FIELD", field) + after} | (writes or {}))


def prisma_sql(sql):
    return {"prisma/migrations/2_b/migration.sql": sql}


@pytest.mark.parametrize(
    ("orm", "field", "column"),
    [
        (PRISMA, 'dueAt DateTime? @map("due_at")', "notes.due_at"),
        (DRIZZLE, 'dueAt: timestamp("due_at").notNull().defaultNow(),', "notes.due_at"),
        (DRIZZLE, "title: varchar({ length: 9 }),", "notes.title"),
        (DRIZZLE, 'state: stateEnum("state"),', "notes.state"),
        (DJANGO, "name = models.TextField()", "note.name"),
        (DJANGO, "owner = models.ForeignKey(User, on_delete=models.CASCADE)", "note.owner"),
        (SQLALCHEMY, 'due = sa.Column("due_at", sa.Date)', "notes.due_at"),
        (SQLALCHEMY, "title: Mapped[str]", "notes.title"),
        (SQLMODEL, "title: str | None = Field(default=None)", "notes.title"),
    ],
)
def test_a_field_with_no_migration_stops(orm, field, column):
    commit = adding(orm, field)
    assert commit.stops(CHECK) == [f"{orm[0]}:4"]
    assert commit.found(CHECK)[0].title == f"No migration makes the column {column}"
    assert found(CHECK, commit.writes, commit.base, bare=True) == []


@pytest.mark.parametrize(
    ("orm", "model"),
    [
        (PRISMA, "model tag {\n  id Int @id\n}\n"),
        (DRIZZLE, 'export const tag = pgTable("tag", (t) => ({ id: t.integer() }));\n'),
        (DJANGO, "class Tag(models.Model):\n    text = models.TextField()\n"),
        (SQLALCHEMY, "class Tag(db.Model):\n    id = db.Column(db.Integer, primary_key=True)\n"),
        (SQLALCHEMY, 'tag = Table("tag", metadata, Column("id", Integer))\n'),
        (SQLMODEL, "class Tag(SQLModel, table=True):\n    id: int\n"),
    ],
)
def test_so_does_a_new_model(orm, model):
    commit = adding(orm, after=model)
    assert commit.stops(CHECK)
    assert [each.title for each in commit.found(CHECK)] == ["No migration makes the table tag"]


def test_a_new_file_of_models_is_judged_by_its_neighbours():
    tag = {"app/tag.py": 'class Tag(Base):\n    __tablename__ = "tags"\n    id = Column(Integer)\n'}
    assert adding(SQLALCHEMY, writes=tag).stops(CHECK) == ["app/tag.py:1"]


def test_a_migration_of_another_name_or_of_nothing_does_not_count():
    assert adding(PRISMA, "dueAt DateTime?", writes=prisma_sql("alter table notes add due_at date;")).stops(CHECK)
    empty = {"alembic/versions/b.py": '"""Add title to notes"""\n' + alembic("pass")}
    assert adding(SQLALCHEMY, "title = Column(Text)", writes=empty).stops(CHECK)


@pytest.mark.parametrize(
    "commit",
    [
        adding(PRISMA, "title String?", writes=prisma_sql('ALTER TABLE "notes" ADD COLUMN "title" TEXT;')),
        adding(PRISMA, "text String?", writes=prisma_sql("ALTER TABLE notes RENAME COLUMN body TO text;")),
        adding(PRISMA, "title String? @ignore\n  tags Tag[]\n  user User @relation(fields: [id], references: [id])"),
        adding(PRISMA, after="model Tag {\n  id Int\n  @@ignore\n}\nview Total {\n  id Int\n}\n"),
        adding(PRISMA, "title String?", base={"prisma/migrations/1_a/migration.sql": "create table other (id int);"}),
        adding((*PRISMA[:2], {}), "title String?"),
        adding(DRIZZLE, "dueAt: date(),", writes={"drizzle/0001_b.sql": "alter table notes add due_at date;"}),
        adding(DRIZZLE, "...timestamps, due: date(DUE), addedAt: createdAtField(),"),
        adding(DJANGO, "tags = GenericRelation(Tag)\n    small = ImageSpecField()\n    objects = models.Manager()"),
        adding(DJANGO, after="class A(models.Model):\n  a = models.TextField()\n  class Meta:\n    abstract = True\n"),
        adding(DJANGO, after="class A(models.Model):\n  a = models.TextField()\n  class Meta:\n    managed = False\n"),
        adding(
            DJANGO,
            'title = models.TextField(db_column="t")',
            writes={"shop/migrations/0002_b.py": django('AddField("note", "title", models.TextField())')},
        ),
        adding(
            SQLALCHEMY, 'tags: Mapped[list["Tag"]] = relationship()\n    total = column_property(id)\n    n: int = 1'
        ),
        adding(SQLALCHEMY, after="class Pinned(Note):\n    body = Column(Text)\nclass Mixin:\n    at = Column(Date)\n"),
        adding(
            SQLALCHEMY,
            "title = Column(Text)",
            writes={"alembic/versions/b.py": alembic('[op.add_column("notes", sa.Column(n)) for n in ["title"]]')},
        ),
        adding(SQLMODEL, 'tags: list["Tag"] = Relationship()\n    limit: ClassVar[int] = 1\n    _seen: bool = False'),
        adding(SQLMODEL, after="class NotePublic(NoteBase):\n    excerpt: str\n"),
    ],
)
def test_what_is_migrated_or_has_no_column_passes(commit):
    assert commit.found(CHECK) == []


def test_a_field_that_the_base_had_is_not_reported():
    commit = adding(PRISMA, "title String?")
    assert Commit(commit.head, {PRISMA[0]: "// Notes\n" + commit.head[PRISMA[0]]}).found(CHECK) == []


@pytest.mark.parametrize(
    "commit",
    [
        adding(PRISMA, "title String?", base={"package.json": '{"scripts": {"db": "prisma db push"}}'}),
        adding(
            DRIZZLE, "a: text(),", base={"package.json": '{"build": "drizzle-kit push", "g": "drizzle-kit generate"}'}
        ),
        adding(DRIZZLE, after='export const users = auth.table("users", { id: text() });\n'),
        adding(SQLMODEL, after="class A(SQLModel, table=True):\n  id: int\n", base={"db.py": "meta.create_all(e)\n"}),
    ],
)
def test_it_remarks_where_something_else_may_make_it(commit):
    assert commit.only_remarks(CHECK)


def test_a_push_for_the_laptop_is_no_excuse():
    scripts = '{"scripts": {"db:push": "prisma db push", "db:deploy": "prisma migrate deploy"}}'
    assert adding(PRISMA, "title String?", base={"package.json": scripts}).stops(CHECK)


def test_a_change_that_adds_no_field_leaves_the_migrations_out_of_the_bundle():
    assert DJANGO[2].keys().isdisjoint(adding(DJANGO, "def title(self): ...").change().texts)
