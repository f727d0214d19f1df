"""What a path says about a database file: its format, its database, and whether it is a migration."""

import re
from collections.abc import Iterable
from enum import StrEnum
from pathlib import PurePosixPath
from posixpath import commonpath

from gandalf.change import paths as roles
from gandalf.change.paths import any_of, ending, folder
from gandalf.code.languages import language_of

SQL_SUFFIXES = (".sql", ".psql", ".pgsql")

_MIGRATION_FOLDER = re.compile(r"(?:.*[-_.])?(?:migrations?|migrate)(?:[-_.].*)?|drizzle|alembic|versions|changelogs?")
_VERSIONED = re.compile(r"v?\d")
_NOT_RUN = (roles.TESTS, roles.FIXTURES, roles.DOCS_FOLDERS, roles.EXAMPLES, roles.NODE_MODULES)
_is_not_deployed = any_of(
    *_NOT_RUN,
    roles.TEST_DATA,
    roles.SNIPPETS,
    roles.HIDDEN_FOLDERS,
    folder("seeds?|rollbacks?|revert|verify|down"),
    # A numbered migration's title may end in any word.
    r"(?:^|[/.]|(?:^|/)(?!v?\d)[^/]*[_-])(?:down|rollback|undo|test|spec)\.sql$",
    r"(?:^|/)(?:seed[^/]*|u\d[\d._]*__[^/]*)\.sql$",
)
_MAY_UNDO = re.compile(r"(.*?)[_-]+(?:down|rollback|undo)\.sql")
_is_not_application = any_of(
    *_NOT_RUN, roles.TEST_FILES, roles.TEST_PREFIXED, folder(r"scripts|[\w-]*migrations?|versions"), ending(r"d\.ts")
)


class SchemaFormat(StrEnum):
    SQL = "sql"
    DJANGO = "django"
    ALEMBIC = "alembic"
    PRISMA = "prisma"


def format_of(path: str) -> SchemaFormat | None:
    """Nothing for a file that shapes no deployed database: other code, a test, a seed or a rollback."""
    found = _format_by_name(path.lower())
    return None if found and _is_not_deployed(path) else found


def is_database_file(path: str) -> bool:
    return _format_by_name(path.lower()) is not None


def rollbacks_among(paths: Iterable[str]) -> set[str]:
    """`2_x_down.sql` undoes `2_x_up.sql` or `2_x.sql`, and `2_down.sql` any `2_….sql`. Alone, it is a migration."""
    names = {path: path.lower() for path in paths if path.lower().endswith(".sql")}
    stems = {path: named[1] for path, name in names.items() if (named := _MAY_UNDO.fullmatch(name))}
    forward = [name for path, name in names.items() if path not in stems] if stems else []
    undone = {re.sub(r"(?:[._-]+(?:up|forward|migrate))?\.sql$", "", name) for name in forward}
    undone |= {re.sub(r"[_-][^/]*$", "", name) for name in forward}
    return {path for path, stem in stems.items() if stem in undone}


def _format_by_name(lowered: str) -> SchemaFormat | None:
    if not lowered.endswith((*SQL_SUFFIXES, ".py", ".prisma")):
        return None
    if lowered.endswith(".py"):
        *folders, name = lowered.split("/")
        if folders[-1:] == ["migrations"] and name[0].isdigit():
            return SchemaFormat.DJANGO
        return SchemaFormat.ALEMBIC if "versions" in folders[-2:] and name != "__init__.py" else None
    return SchemaFormat.PRISMA if lowered.endswith(".prisma") else SchemaFormat.SQL


def database_key(path: str) -> tuple[str, SchemaFormat]:
    """Files with one key build one database. Prisma and others give each migration a folder of its own."""
    parent = PurePosixPath(path).parent
    return str(parent.parent if _VERSIONED.match(parent.name.lower()) else parent), format_of(path) or SchemaFormat.SQL


def is_migration(path: str) -> bool:
    """Run once by a tool, as opposed to a description of the schema or a script that someone runs by hand."""
    folders = path.lower().split("/")[:-1]
    in_folder = any(_MIGRATION_FOLDER.fullmatch(name) for name in folders[-3:])
    return format_of(path) not in (None, SchemaFormat.PRISMA) and (in_folder or has_flyway_name(path))


def has_flyway_name(path: str) -> bool:
    return bool(re.search(r"(?:^|/)V\d[\d._]*__", path))


def nearness(path: str, other: str) -> int:
    """The length of what two paths start with. Code is taken to use the database that is nearest to it."""
    return len(commonpath([f"/{path}", f"/{other}"]))


def migration_folders(paths: Iterable[str]) -> dict[str, SchemaFormat]:
    """Those that these paths are migrations of.

    Drizzle's journal decides which of its folder's files run, and Supabase runs even one that is named `….down.sql`.
    """
    named = (
        re.sub(r"meta/_journal\.json$|(?<=supabase/migrations/)[0-9]+_[^/]*\.sql$", "0.sql", path) for path in paths
    )
    return dict(sorted(database_key(path) for path in named if is_migration(path)))


def is_versioned(path: str) -> bool:
    """A tool records these as done. It runs a repeatable or a draft migration again when that changes."""
    numbered = any(_VERSIONED.match(part) for part in path.lower().split("/")[-2:])
    return is_migration(path) and (numbered or format_of(path) is SchemaFormat.ALEMBIC)


def is_application_code(path: str) -> bool:
    return bool(language_of(path)) and not _is_not_application(path)
