"""Code queries a table that no migration makes.

It works on a laptop where the table was made by hand, and fails once it is live. The check reads Supabase queries and
SQL in strings, and counts a view as a table.

It leaves alone a table that the code makes itself or queried before, schemas in which the migrations make nothing, and
a project whose migrations do not make the other tables that it queries. It gives `info` where the table may be made
elsewhere: by a script, a model or SQL that is built at run time, or in the database that the shipped types describe.

Already in `supabase/migrations/1_notes.sql`:
    create table notes (id int);

In `lib/tags.ts`:
    export const notes = () => supabase.from("notes").select("id");
    export const tags = () => supabase.from("tags").select("id");

In `supabase/migrations/2_tags.sql`:
  + create table tags (id int);
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from gandalf.change.bundle import Tree
from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, join_lines
from gandalf.checks.rules import Category, File, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.code.imports.graph import Graph
from gandalf.code.languages import SOURCE_SUFFIXES
from gandalf.database.paths import SQL_SUFFIXES, SchemaFormat, format_of, is_application_code, is_migration, nearness
from gandalf.database.queries import Query, computes_a_table, created_in, declared_in, guess_tables, queries_in
from gandalf.database.references import TABLE_METHODS
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.schema.touched import is_supabase
from gandalf.database.script import Script

_MAY_DEFINE = (*SQL_SUFFIXES, *SOURCE_SUFFIXES, ".prisma", ".go", ".rb", ".php", ".java", ".sh", ".yml", ".yaml")
_QUERYING = [f".{method}({quote}" for method in TABLE_METHODS for quote in "\"'`"] + ["SELECT ", "select "]
# The files that are read to see whether the migrations make the project's other tables, and the share that they must.
_MAX_SAMPLE, _MOSTLY = 40, 0.9
_MAX_QUOTED_LINES = 40
_OTHER_STORE = r"(?i)clickhouse|duckdb|bigquery|snowflake|athena|hogql|influx|cosmos|salesforce|analytics_engine"

# By a table's name in lower case, the files and the queries that name it.
_Uses = dict[str, list[tuple[str, Query]]]


def _needed_files(files: list[FileDiff], head: Tree, graph: Graph) -> list[str]:
    """Nothing, unless the change queries a new name that a quick search of the migrations does not find."""
    edited = {file.path: file for file in files if _is_edited_code(file)}
    if not edited or not (migrations := _migrations(head.paths)):
        return []
    texts = graph.revision.load(edited)
    names = {query.table for path, text in texts.items() for query in _new_queries(File(path, text), edited[path])}
    if not (names := _not_created(names, migrations, head)):
        return []
    lowered, naming = _lower(names), head.read(head.containing(_spellings(names), _MAY_DEFINE))
    defining = [path for path, text in naming.items() if lowered & (created_in(text) | declared_in(text))]
    using = [path for path, text in naming.items() if lowered & _lower(guess_tables(text, text))]
    others = [path for path, text in head.read(head.containing(_QUERYING, SOURCE_SUFFIXES)).items() if _queries(text)]
    return [*defining, *_nearest(using, min(edited)), *_nearest(others, min(edited)), *sorted(migrations)]


@project_check(Scope.DB, Category.QUALITY, Severity.ERROR, needs=_needed_files)
def find(project: Project) -> Iterator[Violation]:
    change = project.change
    edited = [file for file in change.files.values() if _is_edited_code(file) and change.is_whole(file.path)]
    migrations = _migrations(change.bundle.paths or ()) if edited else set()
    if not migrations or not migrations <= change.texts.keys():
        return
    new = [(file.path, query) for file in edited for query in _new_queries(project.head(file.path), file)]
    made = {name for path in migrations for name in created_in(change.texts[path])} if new else set()
    unmade: _Uses = defaultdict(list)
    for path, query in new:
        if query.table.lower() not in made:
            unmade[query.table.lower()].append((path, query))
    if unmade:
        databases = [each for each in project.derive(databases_of) if any(f.path in migrations for f in each.files)]
        yield from _judge(project, unmade, made, databases)


def _judge(project: Project, unmade: _Uses, made: set[str], databases: list[Database]) -> Iterator[Violation]:
    change, tables = project.change, [table for each in databases for table in each.head.tables.values()]
    made = made | {table.name.name.lower() for table in tables if table.created or table.view}
    schemas = {"", *(table.name.schema for table in tables if table.created)}
    code = [path for path in {*change.texts, *change.files} if is_application_code(path) and change.is_whole(path)]
    # Code that makes a table keeps a store of its own, or a temporary table.
    own = {name for path in code for name in created_in(change.texts.get(path, ""))} - made
    older = [query for path in code for query in queries_in(project.base(path))]
    new = unmade.keys() - made - own - _lower(query.table for query in older)
    others = older + [query for path in code if path in change.files for query in queries_in(project.head(path))]
    shares = {
        is_sql: _share(_lower(q.table for q in others if q.is_sql == is_sql and q.schema in schemas) - own - new, made)
        for is_sql in (True, False)
    }
    # Supabase's client has no other database than that of the project's migrations.
    if shares[False] is None and made and any(map(is_supabase, databases)):
        shares[False] = 1
    elsewhere = _made_elsewhere(new, databases, change)
    scripts = {path: Script(path, change.texts[path]) for uses in unmade.values() for path, _ in uses}
    other_stores = {path for path, script in scripts.items() if re.search(_OTHER_STORE, script.text)}
    for name in sorted(new):
        uses = [(path, query) for path, query in unmade[name] if query.schema in schemas]
        if not uses or (share := shares[uses[0][1].is_sql] or 0) <= 0.5:
            continue
        path, query = uses[0]
        certain = share >= _MOSTLY and not (query.is_sql and path in other_stores) and name not in elsewhere
        places = [_violation(scripts[path], query, certain) for path, query in uses]
        yield from places[0].with_places(name, places)


def _share(queried: set[str], made: set[str]) -> float | None:
    return len(queried & made) / len(queried) if queried else None


def _made_elsewhere(names: set[str], databases: list[Database], change: Change) -> set[str]:
    """Those that may be. A migration that adds columns to a table that none makes shows that some are made by hand."""
    found = set[str]()
    for database in databases:
        own = {table.name.schema for table in database.head.tables.values() if table.created}
        foreign = [table for table in database.head.tables.values() if not (table.created or table.view)]
        if any(table.columns and table.name.schema in own for table in foreign):
            return names
        if any(computes_a_table(file.text) for file in database.files):
            return names
        found |= _lower(table.name.name for table in foreign)
        found |= _lower(name for file in database.files for name in re.findall(r"'(\w++)'", file.text))
    # Types that the change itself writes describe the author's database, and not the live one.
    return names & found.union(*(created_in(t) | declared_in(change.base_text(p)) for p, t in change.texts.items()))


def _violation(script: Script, query: Query, certain: bool) -> Violation:
    span = script.lines(query.line, min(query.end_line, query.line + _MAX_QUOTED_LINES))
    return Violation(
        Location.of_statement(span),
        Message("No migration makes the table {name}", name=query.table),
        Message("The project's tables come from its migrations, and this one is in none, so the query fails."),
        Message("Commit the migration that makes it, or correct the name."),
        certain=certain,
    )


def _is_edited_code(file: FileDiff) -> bool:
    return bool(file.added) and is_application_code(file.path) and not format_of(file.path)


def _new_queries(file: File, diff: FileDiff) -> list[Query]:
    """Those of a table that the file did not query before. It is parsed only if its new lines may name one."""
    if names := guess_tables(join_lines(diff.added), file.text):
        before = diff.undo(file.text)
        names -= guess_tables(before, before)
    return [query for query in queries_in(file) if query.table in names] if names else []


def _not_created(names: set[str], migrations: set[str], head: Tree) -> set[str]:
    """A table is made in one of the first files that name it, so few are read to the end."""
    suffixes, left = {f".{path.rpartition('.')[2]}" for path in migrations}, _lower(names)
    naming = sorted(migrations.intersection(head.containing(_spellings(names), suffixes))) if names else []
    for text in head.read(naming).values():
        if left:
            left -= created_in(text)
    return {name for name in names if name.lower() in left}


def _migrations(paths: Iterable[str]) -> set[str]:
    """Django's name models, and not tables."""
    likely = (path for path in paths if path.lower().endswith(SQL_SUFFIXES) or "versions/" in path)
    return {path for path in likely if is_migration(path) and format_of(path) is not SchemaFormat.DJANGO}


def _queries(text: str) -> bool:
    return bool(guess_tables(text, text))


def _lower(names: Iterable[str]) -> set[str]:
    return {name.lower() for name in names}


def _spellings(names: set[str]) -> set[str]:
    return {spelling for name in names for spelling in (name, name.lower(), name.upper())}


def _nearest(paths: Iterable[str], to: str) -> list[str]:
    code = filter(is_application_code, paths)
    return sorted(code, key=lambda path: -nearness(path, to))[:_MAX_SAMPLE]
