"""The versions of a folder of SQL migrations, and what its tool makes of one that is out of line."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.code.project import Project
from gandalf.database.paths import SchemaFormat, has_flyway_name, is_migration
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.schema.files import SchemaFile
from gandalf.database.tools import MigrationTool, is_run


class Late(Enum):
    """What a tool does with a new migration that comes before one that it has run."""

    REFUSED = auto()
    SKIPPED = auto()
    APPLIED = auto()
    UNKNOWN = auto()


class Convention(NamedTuple):
    """How a tool reads a folder. The first group of `name` is a file's version."""

    tool: str
    name: str
    late: Late
    # Whether it keeps one record for each version, and not for each name.
    is_unique: bool = False
    # The options with which it applies a late migration all the same.
    switches: tuple[str, ...] = ()


SUPABASE = Convention("Supabase", r"([0-9]+)_.*\.sql", Late.REFUSED, True, ("--include-all",))
PRISMA = Convention("Prisma", r"([^/]+)/migration\.sql", Late.APPLIED)
DRIZZLE = Convention("Drizzle", r"([^/]+)\.sql", Late.SKIPPED)
FLYWAY = Convention(
    "Flyway",
    r"(?:.*/)?V([0-9]+(?:[._][0-9]+)*+)(?:__.*)?\.sql",
    Late.REFUSED,
    True,
    ("outOfOrder", "out-of-order", "OUT_OF_ORDER"),
)
GOOSE = Convention(
    "goose", r"([0-9]+)_.*\.sql", Late.REFUSED, True, ("-allow-missing", "WithAllowMissing", "WithAllowOutofOrder")
)
GOLANG_MIGRATE = Convention("golang-migrate", r"([0-9]+)_.*\.up\.sql", Late.SKIPPED, True)
DBMATE = Convention("dbmate", r"([0-9]+).*\.sql", Late.APPLIED, True)
UNKNOWN = Convention("", r"[vV]?([0-9]+(?:[._-][0-9]+(?![A-Za-z]))*+).*", Late.UNKNOWN)

SWITCHES = (*SUPABASE.switches, *FLYWAY.switches, *GOOSE.switches)

Version = tuple[tuple[int, str], ...]


class History:
    def __init__(self, database: Database, change: Change) -> None:
        self.database, self.convention = database, _convention(database, change)
        self.shipped = {file.path for file in database.base_files}

    def label(self, path: str) -> str:
        """Its version as it is written. Empty for a file that the tool passes over."""
        database, name = self.database, path.removeprefix(f"{self.database.folder}/")
        named = re.fullmatch(self.convention.name, name)
        return named[1] if named and is_run(path, database.tool, database.journal) else ""

    def version(self, path: str) -> Version:
        """Equal for two that the tool cannot tell apart. Most tools read numbers, so that `01` and `1.0` are `1`."""
        if self.database.tool is not MigrationTool.SQL:
            return ((0, self.label(path)),)
        parts = [part.lstrip("0") for part in re.findall(r"[0-9]+", self.label(path))]
        while parts and not parts[-1]:
            parts.pop()
        return tuple((len(part), part) for part in parts)

    @cached_property
    def migrations(self) -> list[SchemaFile]:
        """Those that the tool runs at the head, in its order."""
        files = [file for file in self.database.files if self.label(file.path)]
        is_numbered = self.database.tool is MigrationTool.SQL and self.convention is not UNKNOWN
        return sorted(files, key=lambda file: self.version(file.path)) if is_numbered else files

    @cached_property
    def shipped_by_version(self) -> Mapping[Version, list[str]]:
        """In the order of the base."""
        groups: dict[Version, list[str]] = {}
        for path in (file.path for file in self.database.base_files if self.label(file.path)):
            groups.setdefault(self.version(path), []).append(path)
        return groups

    @cached_property
    def went_past_duplicates(self) -> bool:
        """More has shipped after several shared versions, so whatever runs them does not mind. One is a slip."""
        return sum(len(paths) > 1 for paths in list(self.shipped_by_version.values())[:-1]) > 1

    @cached_property
    def gone(self) -> set[str]:
        """The shipped migrations that the change deletes or renames."""
        return set(filter(self.label, self.shipped)) - {file.path for file in self.database.files}

    @cached_property
    def is_rewritten(self) -> bool:
        """Shipped migrations are deleted, as in a squash, after which the tool's own records are mended by hand."""
        return bool(self.gone - set(map(self.former_path, self.database.files)))

    def former_path(self, file: SchemaFile) -> str:
        """Empty for a new file. git shows a rename with a large edit as two files, which have one title."""
        return file.before.path if file.before else self._gone_by_title.get(self._title(file.path), "")

    @cached_property
    def _gone_by_title(self) -> dict[str, str]:
        return {self._title(path): path for path in sorted(self.gone)}

    def _title(self, path: str) -> str:
        return re.sub(r"^[vV]?[0-9._-]*", "", path.removeprefix(f"{self.database.folder}/"))


def histories_of(project: Project) -> list[History]:
    """One for each folder of SQL migrations whose files or journal the change touches."""
    return [
        History(database, project.change)
        for database in project.derive(databases_of)
        if database.format is SchemaFormat.SQL
        and (database.changed or database.journal != database.base_journal)
        and any(is_migration(file.path) or file.path in (database.journal or ()) for file in database.files)
    ]


def _convention(database: Database, change: Change) -> Convention:
    if database.tool is MigrationTool.DRIZZLE:
        # From 1.0 on it has a folder for each migration and no journal, and its releases differ.
        return UNKNOWN if any(file.path.endswith("/migration.sql") for file in database.files) else DRIZZLE
    if database.tool is not MigrationTool.SQL:
        return SUPABASE if database.tool is MigrationTool.SUPABASE else PRISMA
    names = [file.path.rpartition("/")[2] for file in database.files]
    if any(map(has_flyway_name, names)):
        return FLYWAY
    for marker, convention in (("+goose Up", GOOSE), ("-- migrate:up", DBMATE)):
        if any(marker in file.text for file in database.files):
            return convention
    return GOLANG_MIGRATE if any(name.endswith(".up.sql") for name in names) and _is_go(change) else UNKNOWN


def _is_go(change: Change) -> bool:
    """Bun names its files as golang-migrate does, and so do tools of other languages."""
    modules = [text for path, text in change.texts.items() if path.rpartition("/")[2] == "go.mod"]
    return any("golang-migrate/" in text or "uptrace/bun" not in text for text in modules)
