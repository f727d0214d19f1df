"""What a bundle must hold for the database to be understood."""

import re
from collections.abc import Iterator

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff
from gandalf.database import operations as op
from gandalf.database.data_api import API_CONFIG, MANIFEST
from gandalf.database.paths import (
    SQL_SUFFIXES,
    SchemaFormat,
    database_key,
    format_of,
    is_application_code,
    is_migration,
)
from gandalf.database.schema.files import SchemaFile
from gandalf.database.script import Script

_CODE_SUFFIXES = (".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs", ".py")
# Enough for any monorepo's applications. The nearest to the root come first.
_MAX_MANIFESTS = 60
_MAX_USERS = 200
_DEFINING = ("create table", "alter table", "create policy", "create or replace", "create function", "create view")
_SECURING = ("enable row level security", "ENABLE ROW LEVEL SECURITY")
_MAY_DROP = re.compile(r"drop|rename|RemoveField|DeleteModel|new_column_name", re.IGNORECASE)
_QUERIED = re.compile(r"""\.(?:from_?|table)\(\s*["'`](\w+)["'`]""")
_DROPPED = re.compile(
    r'\b(?:drop\s+(?:column|table)|rename\s+column)\s+(?:if\s+exists\s+)?(?:"?\w+"?\.)?"?(\w+)|\b(\w++)"?\s+rename\s+to\b',
    re.IGNORECASE,
)


def needed_paths(files: list[FileDiff], head: Tree) -> list[str]:
    """Paths at the head, the most needed first."""
    changed = {path for file in files for path in (file.path, file.old_path) if format_of(path)}
    needed = [*_api_evidence(head), *_histories(changed, head), *_users(files, head)] if changed else []
    return list(dict.fromkeys([*needed, *_earlier_drops(files, head)]))


def _api_evidence(head: Tree) -> list[str]:
    manifests = sorted(filter(MANIFEST.search, head.paths), key=lambda path: path.count("/"))
    return [*filter(API_CONFIG.search, head.paths), *manifests[:_MAX_MANIFESTS]]


def _histories(changed: set[str], head: Tree) -> list[str]:
    """The changed files' neighbours, a Prisma schema with its migrations, and policies that are kept apart."""
    keys, known = set(map(database_key, changed)), [path for path in head.paths if format_of(path)]
    if any(format_of(path) is SchemaFormat.PRISMA or path.endswith("/migration.sql") for path in changed):
        keys |= {database_key(path) for path in known if path.endswith((".prisma", "/migration.sql"))}
    siblings = [path for path in known if database_key(path) in keys]
    loose = {path for path in siblings if format_of(path) is SchemaFormat.SQL and not is_migration(path)}
    if loose:  # a folder of queries or data defines nothing
        loose -= set(head.containing([*_DEFINING, *map(str.upper, _DEFINING)], SQL_SUFFIXES))
    return [
        *(path for path in siblings if path not in loose),
        *filter(format_of, head.containing(_SECURING, SQL_SUFFIXES)),
    ]


def _users(files: list[FileDiff], head: Tree) -> list[str]:
    """The code that names a table or a column which the change drops or renames."""
    dropping = [file.path for file in files if is_migration(file.path) and _MAY_DROP.search(_added(file))]
    lost = {name for path, text in head.read(dropping).items() for name in _lost(SchemaFile.read(Script(path, text)))}
    words = {column or table for table, column in lost}
    texts = head.read(filter(is_application_code, head.containing(words, _CODE_SUFFIXES))) if words else {}
    return [path for path, text in texts.items() if _names_any(text, lost)][:_MAX_USERS]


def _lost(file: SchemaFile) -> Iterator[tuple[str, str]]:
    for step in file.steps:
        match step.operation:
            case op.DropTable(table) | op.DropView(table) | op.RenameTable(table):
                yield table.name, ""
            case op.DropColumn(table, column) | op.RenameColumn(table, column):
                yield table.name, column


def _names_any(text: str, lost: set[tuple[str, str]]) -> bool:
    words = set(re.findall(r"\w+", text.lower()))
    return any(table.lower() in words and (column or table).lower() in words for table, column in lost)


def _earlier_drops(files: list[FileDiff], head: Tree) -> list[str]:
    """The migrations of the tables that changed code queries, if one of them drops a name that the code adds."""
    code = [file for file in files if file.added and is_application_code(file.path)]
    if not code or not any(path.endswith(SQL_SUFFIXES) for path in head.paths):
        return []
    tables = {name for text in head.read(file.path for file in code).values() for name in _QUERIED.findall(text)}
    migrations = head.read(filter(is_migration, head.containing(tables, SQL_SUFFIXES))) if tables else {}
    dropped = {name or renamed for text in migrations.values() for name, renamed in _DROPPED.findall(text)}
    return list(migrations) if any(dropped.intersection(re.findall(r"\w+", _added(file))) for file in code) else []


def _added(file: FileDiff) -> str:
    return "\n".join(line.text for line in file.added)
