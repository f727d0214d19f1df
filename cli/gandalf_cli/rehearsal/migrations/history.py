"""A folder of migrations on both sides of a change: what has shipped, and what the deploy will run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from gandalf.change.bundle import Tree
from gandalf.change.paths import is_under_supabase
from gandalf.database.paths import database_key, is_migration, rollbacks_among
from gandalf.database.script import Dialect, Script
from gandalf.database.sql.statements import statements_in, without_comments, words_in
from gandalf.database.supabase import config_paths, read_api_config, served_schemas
from gandalf.database.tools import MigrationTool, in_tool_order, is_run, journal_path, read_journal, tool_of, version_of

# Openings, for `SqlStatement.starts` and `is_about`.
MAKES = r"create (?:\w+ ){0,3}(?:table|view)"
ADDS = "add(?: column)?"

_USES_SUPABASE = r'(?i)\bauth"?\."?(?:uid|jwt|users)\b|\bstorage"?\."?objects\b'
_MAKES_AUTH = r'(?i)create\s+(?:schema|table)\s+(?:if\s+not\s+exists\s+)?"?auth\b'
# From these versions on, a statement that cannot run in a transaction is run outside the file's.
_LEAVES_TRANSACTION = {MigrationTool.SUPABASE: (2, 109), MigrationTool.PRISMA: (7, 4)}
_EXCERPT_LINES = 12


@dataclass(frozen=True)
class SqlStatement:
    path: str
    line: int
    text: str

    @property
    def end_line(self) -> int:
        return self.line + self.text.count("\n")

    @cached_property
    def code(self) -> str:
        """In lower case and on one line, without comments or the quotes of names."""
        return " ".join(without_comments(self.text).lower().replace('"', "").split())

    @cached_property
    def words(self) -> frozenset[str]:
        return words_in(self.text)

    def starts(self, pattern: str) -> bool:
        return bool(re.match(rf"(?:{pattern})\b", self.code))

    def names(self, name: str) -> bool:
        return bool(re.search(rf"(?<![\w$]){re.escape(name.lower())}(?![\w$])", self.code))

    def is_about(self, opening: str, name: str) -> bool:
        """Whether the name follows these words, with or without its schema."""
        between = r" (?:if (?:not )?exists )?(?:only )?(?:[\w$]+\.)?"
        return bool(re.search(rf"\b(?:{opening}){between}{re.escape(name.lower())}(?![\w$.])", self.code))

    def excerpt(self, position: int) -> str:
        """All of a short one, and of a long one its first line and those around this character."""
        rows, at = self.text.split("\n"), self.text.count("\n", 0, max(position - 1, 0))
        return "\n".join(rows if at < _EXCERPT_LINES else [rows[0], "-- …", *rows[at - _EXCERPT_LINES // 2 : at + 3]])

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Migration:
    path: str
    text: str
    # Whether a comment such as `-- migrate:down` means anything to its tool.
    has_down_part: bool

    @cached_property
    def statements(self) -> list[SqlStatement]:
        script = Script(self.path, self.text)
        script.dialect = Dialect.POSTGRES
        found = statements_in(*script.parts(), has_down_part=self.has_down_part)
        return [SqlStatement(self.path, each.span.line, each.span.text) for each in found]


@dataclass(frozen=True)
class FolderHistory:
    folder: str
    tool: MigrationTool
    # Both in the order that they run.
    base: list[Migration]
    head: list[Migration]
    api_config: Mapping[str, object]
    # Whether the tool runs `concurrently` and the like outside its transaction. Nothing if its version is unknown.
    leaves_transaction: bool | None

    @cached_property
    def pending(self) -> list[Migration]:
        """A file that is only renumbered has run under its old name."""
        kept = {each.path for each in self.head}
        shipped = [each for each in self.base if each.path not in kept]
        renamed = {each.text for each in shipped} | {version_of(each.path, self.tool) for each in shipped}
        known = {each.path for each in self.base}
        new = (each for each in self.head if each.path not in known)
        return [each for each in new if renamed.isdisjoint({each.text, version_of(each.path, self.tool)})]

    @cached_property
    def renumbered(self) -> list[str]:
        versions = {version_of(each.path, self.tool) for each in self.base}
        return [m.path for m in self.head if m not in self.pending and version_of(m.path, self.tool) not in versions]

    @cached_property
    def edited(self) -> set[str]:
        """The shipped files that the change edits, renames or deletes."""
        return {each.path for each in set(self.base) - set(self.head)}

    @property
    def is_squashed(self) -> bool:
        """Shipped files are gone, so somebody must tell the tool by hand what has run."""
        return bool(self.pending) and len(self.head) - len(self.pending) < len(self.base)

    @property
    def only_appends(self) -> bool:
        return [each.text for each in self.head] == [each.text for each in self.base + self.pending]

    @property
    def served(self) -> frozenset[str]:
        """The schemas that an API serves."""
        return served_schemas(self.api_config) if self.is_supabase else frozenset()

    @cached_property
    def is_supabase(self) -> bool:
        """An ORM's migrations may run on Supabase too."""
        if is_under_supabase(self.folder):
            return True
        sides = (without_comments("\n".join(each.text for each in side)) for side in (self.head, self.base))
        return any(re.search(_USES_SUPABASE, code) and not re.search(_MAKES_AUTH, code) for code in sides)


def deciding_tree(folder: str, base: Tree, head: Tree) -> Tree:
    """The one that says what the folder's tool and database are, so that a change cannot hide from its rehearsal."""
    return base if any(path.startswith(f"{folder}/") for path in base.paths) else head


def read_history(folder: str, base: Tree, head: Tree) -> FolderHistory:
    """A change may serve more schemas, and not fewer."""
    known = deciding_tree(folder, base, head)
    tool = tool_of(folder, known.paths)
    config, proposed = (read_api_config(folder, tree.read(config_paths(folder))) for tree in (known, head))
    config |= {"enabled": True, "schemas": sorted(served_schemas(config) | served_schemas(proposed))}
    sides = (list(_migrations(folder, tool, tree)) for tree in (base, head))
    return FolderHistory(folder, tool, next(sides), next(sides), config, _leaves_transaction(folder, tool, head))


def _migrations(folder: str, tool: MigrationTool, tree: Tree) -> Iterator[Migration]:
    inside = [path for path in tree.paths if path.startswith(f"{folder}/") and path.lower().endswith("sql")]
    listed = tree.read([journal_path(folder)] if tool is MigrationTool.DRIZZLE else [])
    journal = read_journal(folder, "".join(listed.values()))
    if tool is MigrationTool.SQL:
        inside = sorted(set(filter(is_migration, inside)) - rollbacks_among(inside))
    paths = [path for path in inside if database_key(path)[0] == folder and is_run(path, tool, journal)]
    texts = tree.read(in_tool_order(paths, tool, journal))
    return (Migration(path, text, has_down_part=tool is MigrationTool.SQL) for path, text in texts.items())


def _leaves_transaction(folder: str, tool: MigrationTool, head: Tree) -> bool | None:
    if tool not in _LEAVES_TRANSACTION:
        return tool is MigrationTool.SQL
    manifests = head.read(str(parent / "package.json") for parent in PurePosixPath(folder).parents)
    wanted = re.search(rf'"{tool.lower()}"\s*:\s*"(\^?)~?(\d+)\.(\d+)', "".join(manifests.values()))
    if not wanted:
        return None if tool is MigrationTool.SUPABASE else False
    version, since = (int(wanted[2]), int(wanted[3])), _LEAVES_TRANSACTION[tool]
    may_be_later = wanted[1] and version[0] == since[0]
    return version >= since or (None if may_be_later else False)
