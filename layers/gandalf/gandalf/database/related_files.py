"""The unchanged files that the database checks need in a bundle."""

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff
from gandalf.database.data_api import API_CONFIG, MANIFEST
from gandalf.database.paths import (
    SQL_SUFFIXES,
    SchemaFormat,
    database_key,
    format_of,
    is_migration,
)
from gandalf.database.tools import journal_path

# Enough for any monorepo's applications. The nearest to the root come first.
_MAX_MANIFESTS = 60
_DEFINING = ("create table", "alter table", "create policy", "create or replace", "create function", "create view")
_SECURING = ("enable row level security", "ENABLE ROW LEVEL SECURITY")


def schema_files(files: list[FileDiff], head: Tree, _graph: object) -> list[str]:
    """What tells whether a changed database has an API, its other files, and policies that are kept apart from it."""
    changed = {path for file in files for path in (file.path, file.old_path) if format_of(path)}
    if not changed:
        return []
    manifests = sorted(filter(MANIFEST.search, head.paths), key=lambda path: path.count("/"))[:_MAX_MANIFESTS]
    securing = filter(format_of, head.containing(_SECURING, SQL_SUFFIXES))
    journals = sorted({journal_path(database_key(path)[0]) for path in changed}.intersection(head.paths))
    return [*filter(API_CONFIG.search, head.paths), *journals, *manifests, *_same_database(changed, head), *securing]


def _same_database(changed: set[str], head: Tree) -> list[str]:
    """A Prisma schema goes with its migrations."""
    keys, known = set(map(database_key, changed)), list(filter(format_of, head.paths))
    if any(format_of(path) is SchemaFormat.PRISMA or path.endswith("/migration.sql") for path in changed):
        keys |= {database_key(path) for path in known if path.endswith((".prisma", "/migration.sql"))}
    paths = [path for path in known if database_key(path) in keys]
    irrelevant = {path for path in paths if format_of(path) is SchemaFormat.SQL and not is_migration(path)}
    if irrelevant:  # a folder of queries or data defines nothing
        irrelevant -= set(head.containing([*_DEFINING, *map(str.upper, _DEFINING)], SQL_SUFFIXES))
    return [path for path in paths if path not in irrelevant]
