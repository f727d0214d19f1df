"""Code, a function or a Prisma model names a table or a column that a migration drops or renames.

The migration succeeds, and each query on the old name then fails. The check reads Supabase queries, SQL in strings and
in functions, and the models of Prisma, SQLAlchemy and Django.

It leaves alone the same name in another table. It gives `info` in the body of a function that has shipped.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int, title text);

In `supabase/migrations/2_title.sql`:
    alter table notes drop column title;

In `lib/notes.ts`:
  - export const notes = () => supabase.from("notes").select("id, title");
  + export const notes = () => supabase.from("notes").select("id");
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff, join_lines
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.code.imports.graph import Graph
from gandalf.code.languages import SOURCE_SUFFIXES
from gandalf.database import operations as op
from gandalf.database.paths import SQL_SUFFIXES, SchemaFormat, database_key, is_application_code, is_migration, nearness
from gandalf.database.references import named_in_sql, references_in
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.schema.files import SchemaFile
from gandalf.database.script import Script, TextSpan
from gandalf.report.finding import PlaceRole

_MAX_USERS = 200
# Up to this many names, searching a text for each is faster than listing its words.
_FEW_NAMES = 40
_MAY_DROP = r"(?i)drop|rename|RemoveField|DeleteModel|new_column_name"
_QUERIED = r"""\.(?:from_?|table)\(\s*["'`](\w+)["'`]"""
_DROPPED = (
    r'(?i)\b(?:drop\s+(?:column|table)|rename\s+column)\s+(?:if\s+exists\s+)?(?:"?\w+"?\.)?"?(\w+)'
    r'|\b(\w++)"?\s+rename\s+to\b'
)

# A table, and one of its columns or else nothing.
_Name = tuple[op.QualifiedName, str]


class _Use(NamedTuple):
    name: _Name
    span: TextSpan
    new: bool
    certain: bool


def _needed_files(files: list[FileDiff], head: Tree, graph: Graph) -> list[str]:
    """Beside the other checks' `schema_files`: the users of what is dropped, and the drops of what is used."""
    return [*_users_of_dropped(files, head), *_earlier_drops(files, head, graph)]


@project_check(Scope.DB, Category.QUALITY, Severity.ERROR, needs=_needed_files)
def find(project: Project) -> Iterator[Violation]:
    for database, dropped in project.derive(_dropped_names).items():
        found: dict[_Name, dict[str, _Use]] = defaultdict(dict)
        for use in chain(_in_code(project, database), _in_functions(database), _in_prisma(project, database)):
            if use.name in dropped and (dropped[use.name].new or use.new):
                found[use.name].setdefault(f"{use.span.path}:{use.span.line}", use)
        for (table, column), uses in found.items():
            step = dropped[table, column]
            alone = ((_violation(table, column, step, {query: use}), use) for query, use in uses.items())
            places = (replace(each, at=Location.of_statement(use.span)) for each, use in alone)
            yield from _violation(table, column, step, uses).with_places(f"{database.folder} {table} {column}", places)


def _violation(table: op.QualifiedName, column: str, step: op.Step, uses: dict[str, _Use]) -> Violation:
    """It is reported at the use, since a drop has a finding of its own. A rename of what old code uses has none."""
    operation, what, migration = step.operation, f"{table}.{column}" if column else str(table), step.span.path
    renamed = operation.to if isinstance(operation, op.RenameColumn | op.RenameTable) else None
    query, first = max(uses.items(), key=lambda item: (item[1].certain, item[1].new))
    if renamed:
        title = Message("{what} is still used after it is renamed", what=what)
        explanation = Message(
            "{migration} renames it to {renamed}, so the query at {query} fails.",
            migration=migration,
            renamed=renamed,
            query=query,
        )
        fix = Message("Use {renamed} in each place.", renamed=renamed)
    else:
        title = Message("{what} is still used after it is dropped", what=what)
        explanation = Message("{migration} drops it, so the query at {query} fails.", migration=migration, query=query)
        fix = Message("Remove each use, or keep it in the database.")
    span, role = (step.span, PlaceRole.CAUSE) if renamed and not first.new else (first.span, PlaceRole.MAIN)
    at = Location.of_statement(span)
    impacted = sorted({use.span.path for use in uses.values()})
    return Violation(at, title, explanation, fix, impacted=impacted, certain=first.certain, role=role)


def _dropped_names(project: Project) -> dict[Database, dict[_Name, op.Step]]:
    found: dict[Database, dict[_Name, op.Step]] = defaultdict(dict)
    for database in project.derive(databases_of):
        names = {(name, ""): step for name, step in database.head.former_tables.items()}
        for name, table in database.head.tables.items():
            names |= {(name, column): step for column, step in table.former_columns.items()}
        for each, step in names.items():
            if is_migration(step.span.path) and step.span.script.is_whole:
                found[database][each] = step
    return dict(found)


def _files_by_name(project: Project) -> dict[tuple[str, str], list[str]]:
    """Only these files are parsed."""
    names = {(table.name, column) for each in project.derive(_dropped_names).values() for table, column in each}
    return _files_naming(names, project.change.texts)


def _in_code(project: Project, database: Database) -> Iterator[_Use]:
    """Of several databases, a file is taken to use the one whose migrations are nearest to it."""
    change, naming = project.change, project.derive(_files_by_name)
    others = project.derive(_migration_folders) - {database.folder}
    dropped = project.derive(_dropped_names)[database].items()
    paths = {
        path
        for (table, column), step in dropped
        for path in naming.get((table.name, column), ())
        if step.new or path in change.files
    }
    for path in sorted(paths):
        margin = nearness(path, database.folder) - max((nearness(path, other) for other in others), default=-1)
        script, before = Script(path, change.texts[path]), change.base_text(path)
        added = change.files[path].added_numbers if path in change.files else frozenset()
        for schema, table, column, line, end_line in references_in(project.head(path)) if margin >= 0 else ():
            is_new = not added.isdisjoint(range(line, end_line + 1)) and (column or table) not in before
            yield _Use(_name(database, schema, table, column), script.lines(line, end_line), is_new, margin > 0)


def _migration_folders(project: Project) -> set[str]:
    return {database_key(path)[0] for path in project.change.bundle.paths or project.change.texts if is_migration(path)}


def _in_functions(database: Database) -> Iterator[_Use]:
    """PostgreSQL lets a table be dropped that a function's body names. The function fails when it is next called."""
    for function, step in database.head.all_functions():
        body = function.body
        declarations = re.split(r"(?i)\bbegin\b", body)[0] if "begin" in body.lower() else ""
        variables = set(re.findall(r"\w+", step.span.text.replace(body, "") + declarations))
        for schema, table, column in chain.from_iterable(map(named_in_sql, body.split(";"))):
            if column not in variables:
                yield _Use(_name(database, schema, table, column), step.span, step.new, step.new)


def _in_prisma(project: Project, database: Database) -> Iterator[_Use]:
    """The client selects every field of a model, so each query on it fails."""
    beside = database.folder.rpartition("/")[0] or "."
    schemas = (each for each in project.derive(databases_of) if each.format is SchemaFormat.PRISMA)
    for step in (step for each in schemas if each.folder in (beside, f"{beside}/schema") for step in each.steps):
        if isinstance(operation := step.operation, op.CreateTable | op.AddColumn):
            yield _Use((operation.table, getattr(operation, "column", "")), step.span, new=False, certain=True)


def _name(database: Database, schema: str, table: str, column: str) -> _Name:
    """A Django app's name stands for the schema."""
    default = database.folder.split("/")[-2:][0] if database.format is SchemaFormat.DJANGO else op.PUBLIC
    return op.QualifiedName(schema or default, table), column


def _users_of_dropped(files: list[FileDiff], head: Tree) -> list[str]:
    dropping = [file.path for file in files if is_migration(file.path) and re.search(_MAY_DROP, join_lines(file.added))]
    dropped = {
        (operation.table.name, getattr(operation, "column", ""))
        for path, text in head.read(dropping).items()
        for operation, *_ in SchemaFile(path, text).steps
        if isinstance(operation, op.DropTable | op.DropView | op.RenameTable | op.DropColumn | op.RenameColumn)
    }
    words = {column or table for table, column in dropped}
    texts = head.read(filter(is_application_code, head.containing(words, SOURCE_SUFFIXES))) if words else {}
    users = {path for paths in _files_naming(dropped, texts).values() for path in paths}
    return [path for path in texts if path in users][:_MAX_USERS]


def _earlier_drops(files: list[FileDiff], head: Tree, graph: Graph) -> list[str]:
    """The migrations of the tables that changed code queries, if one of them drops a name that the code adds."""
    code = [file for file in files if file.added and is_application_code(file.path)]
    if not code or not any(path.endswith(SQL_SUFFIXES) for path in head.paths):
        return []
    texts = graph.revision.load(file.path for file in code).values()
    tables = {name for text in texts for name in re.findall(_QUERIED, text)}
    migrations = head.read(filter(is_migration, head.containing(tables, SQL_SUFFIXES))) if tables else {}
    dropped = {name or renamed for text in migrations.values() for name, renamed in re.findall(_DROPPED, text)}
    return list(migrations) if any(dropped & _words(join_lines(file.added), dropped) for file in code) else []


def _files_naming(names: set[tuple[str, str]], texts: Mapping[str, str]) -> dict[tuple[str, str], list[str]]:
    """For each table and column, the application's files that hold both as words. The column may be empty."""
    by_table, found = defaultdict(list), defaultdict(list)
    for table, column in names:
        by_table[table.lower()].append(((table, column), set(re.findall(r"\w+", column.lower()))))
    sought = {(column or table).lower() for table, column in names}
    for path, text in texts.items():
        words = _words(text.lower(), sought) if is_application_code(path) else set()
        for name, column_words in (each for table in words & by_table.keys() for each in by_table[table]):
            if column_words <= words:
                found[name].append(path)
    return found


def _words(text: str, sought: set[str]) -> set[str]:
    """All of the text's words, or none if a quick search shows that it lacks each of those sought."""
    may_match = len(sought) > _FEW_NAMES or any(name in text for name in sought)
    return set(re.findall(r"\w+", text)) if may_match else set()
