"""Whether a folder of SQL migrations is for PostgreSQL: by what its tool records, its SQL, or the project's drivers."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from gandalf.change.paths import is_installed
from gandalf.database.data_api import MANIFEST
from gandalf.database.paths import SchemaFormat, database_key, format_of, is_migration
from gandalf.database.script import Dialect, Script
from gandalf.database.tools import MigrationTool, journal_path, tool_of

# From paths to the texts of those that are files, as `Tree.read` gives them.
Read = Callable[[Iterable[str]], Mapping[str, str]]

_MAX_SCRIPTS = 60
_MAX_MANIFESTS = 60
_POSTGRES_NAMES = ("postgresql", "postgres", "pg")
# A Prisma schema's generators have a `provider` too.
_PRISMA_PROVIDER = r'(?m)^[\ufeff \t]*+provider\s*+=\s*+"(postgres(?:ql)?|mysql|sqlite|sqlserver|cockroachdb|mongodb)"'
_DRIZZLE_DIALECT = r'"dialect"\s*:\s*"(\w+)"'
_POSTGRES_DRIVER = (
    r"(?<![a-z0-9])(?:pg|pq|pgx|pg8000|pglite|pgvector|postgres(?:ql)?|postgis|postgrex|psycopg2?|asyncpg|npgsql|slonik"
    r"|neondatabase)(?![a-z0-9])"
)
_OTHER_DRIVER = r"mysql|mariadb|sqlite|libsql|planetscale|mssql|sqlserver|oracledb|clickhouse|duckdb|wrangler"


def is_postgres(folder: str, paths: Sequence[str], read: Read) -> bool | None:
    """Nothing if it cannot be told. `paths` are all those of the repository."""
    for ask in (_as_its_tool_says, _as_its_sql_reads, _as_the_drivers_say):
        if (answer := ask(folder, paths, read)) is not None:
            return answer
    return None


def _is_sql_migration(path: str) -> bool:
    return format_of(path) is SchemaFormat.SQL and is_migration(path)


def _as_its_tool_says(folder: str, paths: Sequence[str], read: Read) -> bool | None:
    match tool_of(folder, paths):
        case MigrationTool.SUPABASE:
            return True
        case MigrationTool.DRIZZLE:
            snapshots = [path for path in paths if path.startswith(f"{folder}/") and path.endswith("snapshot.json")]
            pattern, records = _DRIZZLE_DIALECT, [journal_path(folder), *snapshots[:1]]
        case MigrationTool.PRISMA:
            home = PurePosixPath(folder).parent
            schemas = [path for path in paths if path.endswith(".prisma") and home in PurePosixPath(path).parents[:2]]
            pattern, records = _PRISMA_PROVIDER, [f"{folder}/migration_lock.toml", *schemas]
        case MigrationTool.SQL:
            return None
    texts = read(records)
    named = [set(re.findall(pattern, texts.get(path, ""))) for path in records]
    # The first is the folder's own record. Schemas for several databases may stand side by side.
    return _agreed(name in _POSTGRES_NAMES for name in named[0] or set().union(*named))


def _as_its_sql_reads(folder: str, paths: Sequence[str], read: Read) -> bool | None:
    """Most files decide, since one may mislead: `where engine = 'v8'` reads as MySQL's."""
    own = [path for path in paths if _is_sql_migration(path) and database_key(path)[0] == folder]
    dialects = [Script(path, text).dialect for path, text in read(own[:_MAX_SCRIPTS]).items()]
    votes = Counter(dialect is Dialect.POSTGRES for dialect in dialects if dialect is not Dialect.UNKNOWN)
    return votes[True] > votes[False] if votes[True] != votes[False] else None


def _as_the_drivers_say(folder: str, paths: Sequence[str], read: Read) -> bool | None:
    """The nearest manifests above the folder that name a driver decide, and else all of the repository's."""
    manifests = [PurePosixPath(path) for path in paths if MANIFEST.search(path) and not is_installed(path)]
    homes = (PurePosixPath(folder), *PurePosixPath(folder).parents)
    above = [[each for each in manifests if each.parent == home] for home in homes]
    for group in filter(None, [*above, sorted(manifests, key=lambda each: len(each.parts))[:_MAX_MANIFESTS]]):
        text = "\n".join(read(map(str, group)).values()).lower()
        drivers = {True: re.search(_POSTGRES_DRIVER, text), False: re.search(_OTHER_DRIVER, text)}
        if any(drivers.values()):
            return _agreed(answer for answer, found in drivers.items() if found)
    return None


def _agreed(answers: Iterable[bool]) -> bool | None:
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None
