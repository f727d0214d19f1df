"""A model gains a field, or a new model comes, that no migration makes.

The ORM selects every field, so each query on that model fails once the code is live. The check reads the models of
Prisma, Drizzle, Django, SQLAlchemy and SQLModel.

It leaves alone relations, models that are ignored, abstract or unmanaged, and a project whose migrations do not make
its other columns. It gives `info` where a script pushes the schema or creates the tables, and where a migration that
cannot be read in full may make the column.

Already in `prisma/migrations/1_notes/migration.sql`:
    CREATE TABLE "Note" ("id" INTEGER NOT NULL);

Already in `prisma/schema.prisma`:
    model Note {
      id Int @id
    }

In `prisma/schema.prisma`:
    model Note {
      id Int @id
      title String?
    }

In `prisma/migrations/2_title/migration.sql`:
  + ALTER TABLE "Note" ADD COLUMN "title" TEXT;
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff, FileStatus
from gandalf.checks.rules import (
    Category,
    File,
    Location,
    Message,
    Node,
    Project,
    Scope,
    Severity,
    Violation,
    project_check,
)
from gandalf.code.imports.graph import Graph
from gandalf.code.revision import folder_of, join, upwards
from gandalf.database import operations as op
from gandalf.database.models.model import Orm, OrmModel
from gandalf.database.models.reading import MigrationFolders, format_for, may_hold_models, models_in
from gandalf.database.paths import is_application_code
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.schema.files import SchemaFile
from gandalf.database.schema.narrowing import plain_name
from gandalf.database.script import TextSpan
from gandalf.database.sql.statements import words_in

_COMMANDS = {
    Orm.PRISMA: "prisma migrate dev",
    Orm.DRIZZLE: "drizzle-kit generate",
    Orm.DJANGO: "manage.py makemigrations",
    Orm.SQLALCHEMY: "alembic revision --autogenerate",
}
# The files beside a model's that show whether the project's migrations keep up with its models.
_MAX_NEIGHBOURS = 20
# The share of the older columns that the migrations must make. The readers miss a few.
_KEPT_UP = 0.9
_PUSHES = r"(?:prisma db|drizzle-kit) push"
_PUSHES_ON_DEPLOY = rf'"(?:[\w:-]{{0,30}}(?:build|start|deploy|release)|postinstall)": *"[^"\n]{{0,300}}{_PUSHES}'
_MIGRATES = r"prisma migrate|drizzle-kit (?:migrate|generate)"
_CREATES_ALL = r"(?m)^[^#\n]{0,200}\.create_all\b"


def _needed_files(files: list[FileDiff], head: Tree, graph: Graph) -> list[str]:
    """Only for a change that adds a field: its migrations, the models beside it, and what may push a schema."""
    edited, gaining, has_new_table = {file.path: file for file in files if file.added}, {}, False
    for path, text in graph.revision.load(edited).items():
        if models := models_in(path, text):
            is_new = edited[path].status in (FileStatus.ADDED, FileStatus.COPIED)
            older = [] if is_new else models_in(path, edited[path].undo(text))
            if _columns(models) - _columns(older):
                gaining[path] = models[0].orm
                has_new_table |= gaining[path] is Orm.SQLALCHEMY and not _tables(models) <= _tables(older)
    if not gaining:
        return []
    migrations, needed = MigrationFolders(head.paths), list[str]()
    for path, orm in gaining.items():
        needed += (each for folder in migrations.of(orm, path) for each in migrations.files[folder])
        needed += _manifests(path) if orm in (Orm.PRISMA, Orm.DRIZZLE) and needed else ()
    for folder in sorted(set(map(folder_of, gaining))) if needed else ():
        names = (name for name in graph.revision.folders[folder] if name.endswith(_suffixes(gaining)))
        beside = graph.revision.load(join(folder, name) for name in names)
        needed += [path for path, text in beside.items() if may_hold_models(path, text)][:_MAX_NEIGHBOURS]
    if needed and has_new_table:
        needed += filter(is_application_code, head.containing([".create_all"], [".py"]))
    return needed


@project_check(Scope.DB, Category.QUALITY, Severity.ERROR, needs=_needed_files)
def find(project: Project) -> Iterator[Violation]:
    change, groups = project.change, defaultdict[tuple[Orm, frozenset[str]], list[OrmModel]](list)
    edited = (path for path, file in change.files.items() if file.added and change.is_whole(path))
    found = [models for path in edited if (models := models_in(path, change.texts[path]))]
    if not found or change.bundle.paths is None:
        return
    migrations = MigrationFolders(change.bundle.paths)
    for models in found:
        groups[models[0].orm, migrations.of(models[0].orm, models[0].span.path)] += models
    for (orm, folders), models in groups.items():
        older = _older_models(project, {each.span.path for each in models}) if folders else models
        if not _columns(models) - _columns(older):
            continue
        databases = [d for d in project.derive(databases_of) if d.folder in folders and d.format is format_for(orm)]
        if databases and all(each.complete for each in databases):
            yield from _unmade(project, models, older, _Migrations(orm, databases))


class _Migrations:
    """What the migrations of an ORM make. Case is set aside, and for Drizzle underscores, which its `casing` adds."""

    def __init__(self, orm: Orm, databases: list[Database]) -> None:
        self.key, self.databases = plain_name if orm is Orm.DRIZZLE else str.lower, databases
        tables = [table for each in databases for table in each.head.tables.values()]
        self.shipped = {file.path for each in databases for file in each.base_files}
        self.schemas = {self.key(table.name.schema) for table in tables if table.created}
        self.views = {self.key(table.name.name) for table in tables if table.view}
        self.tables = {self.key(table.name.name) for table in tables}
        self.columns = {(self.key(table.name.name), self.key(name)) for table in tables for name in table.columns}

    def makes(self, table: str, column: str) -> bool:
        return (self.key(table), self.key(column)) in self.columns or self.key(table) in self.views

    def share(self, columns: Iterable[tuple[str, str]]) -> float:
        made = [self.makes(*each) for each in columns]
        return sum(made) / len(made) if made else 0

    def may_make(self, table: str, name: str) -> list[SchemaFile]:
        """The files that hold the name, where no statement that was read accounts for it."""
        table, name = self.key(table), self.key(name)
        return [
            file
            for file, (words, read) in self._words.items()
            if name in words and (name not in read or self._hides(file)) and (file.left_out or table in words)
        ]

    def _hides(self, file: SchemaFile) -> bool:
        return bool(file.left_out) and file.path not in self.shipped

    @cached_property
    def _words(self) -> Mapping[SchemaFile, tuple[set[str], set[str]]]:
        files = (file for each in self.databases for file in each.files)
        return {file: (set(map(self.key, _words(file))), set(map(self.key, _named(file)))) for file in files}


def _words(file: SchemaFile) -> frozenset[str]:
    """In Python a name stands in a string. The docstring only says what the author meant to do."""
    if not file.path.endswith(".py"):
        return words_in(file.text)
    strings = (each for each in File(file.path, file.text).root.find("string") if not _is_docstring(each))
    return words_in(" ".join(each.text for each in strings))


def _is_docstring(string: Node) -> bool:
    return string.parent.type == "expression_statement"


def _named(file: SchemaFile) -> Iterator[str]:
    for step in file.steps:
        match step.operation:
            case op.OnColumn(table, column):
                yield from (table.name, column, getattr(step.operation, "to", ""))
            case op.OnTable(table):
                yield table.name


def _unmade(project: Project, models: list[OrmModel], older: list[OrmModel], made: _Migrations) -> Iterator[Violation]:
    orm, old, by_table = models[0].orm, _columns(older), defaultdict(list)
    for table, column in old:
        by_table[table].append((table, column))
    # A Django app's migrations are for its own models alone.
    overall = made.share(old) if old or orm is not Orm.DJANGO else 1
    is_kept_up = overall >= _KEPT_UP and not _is_pushed(project, models[0].span.path)
    creates_tables = orm is Orm.SQLALCHEMY and _creates_all(project)
    for model in models:
        share = made.share(by_table[model.table]) if model.table in by_table else overall
        is_sure, spans = is_kept_up and share >= _KEPT_UP, model.columns
        if is_new_table := made.key(model.table) not in made.tables:
            is_foreign = bool(model.schema) and made.key(model.schema) not in made.schemas
            is_sure, spans = is_sure and not (is_foreign or creates_tables), {model.table: model.span}
        for name, span in spans.items() if share > 0.5 else ():
            if (model.table, name) in old or made.makes(model.table, name):
                continue
            doubts = made.may_make(model.table, name)
            if all(file.path in made.shipped for file in doubts):
                yield _violation(model, "" if is_new_table else name, span, is_sure and not doubts)


def _violation(model: OrmModel, column: str, span: TextSpan, certain: bool) -> Violation:
    if column:
        title = Message("No migration makes the column {name}", name=f"{model.table}.{column}")
    else:
        title = Message("No migration makes the table {name}", name=model.table)
    return Violation(
        Location.of_statement(span),
        title,
        Message("The model has it and the database will not, so the queries on this model fail."),
        Message("Run `{command}`, and commit the migration.", command=_COMMANDS[model.orm]),
        certain=certain,
        cause=f"{model.span.path} {model.table}",
    )


def _columns(models: Iterable[OrmModel]) -> set[tuple[str, str]]:
    return {(model.table, column) for model in models for column in model.columns}


def _tables(models: Iterable[OrmModel]) -> set[str]:
    return {model.table for model in models}


def _older_models(project: Project, paths: set[str]) -> list[OrmModel]:
    """Those of the base, in the files beside these and in any that the change takes lines from."""
    change, folders = project.change, set(map(folder_of, paths))
    near = {path for path in change.texts if folder_of(path) in folders}
    near |= {path for path, file in change.files.items() if file.removed and path.endswith(_suffixes(paths))}
    return [
        model for path in sorted(near) if change.is_whole(path) for model in models_in(path, change.base_text(path))
    ]


def _suffixes(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple({f".{path.rpartition('.')[2]}" for path in paths})


def _manifests(path: str) -> list[str]:
    return [join(folder, "package.json") for folder in upwards(folder_of(path))]


def _is_pushed(project: Project, path: str) -> bool:
    """Most projects have a script that pushes, for a laptop. It counts if a deploy runs it, or none migrates."""
    scripts = "\n".join(project.change.texts.get(each, "") for each in _manifests(path))
    is_only_way = re.search(_PUSHES, scripts) and not re.search(_MIGRATES, scripts)
    return not path.endswith(".py") and bool(is_only_way or re.search(_PUSHES_ON_DEPLOY, scripts))


def _creates_all(project: Project) -> bool:
    """That makes a missing table when the application starts, and never a missing column."""
    texts = (text for path, text in project.change.texts.items() if ".create_all" in text and is_application_code(path))
    return any(re.search(_CREATES_ALL, text) for text in texts)
