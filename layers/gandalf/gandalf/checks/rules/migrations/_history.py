"""What the checks on the order of migrations share."""

import re
from collections.abc import Iterable

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff, FileStatus
from gandalf.checks.rules import Location, Project
from gandalf.database.history.versions import SWITCHES
from gandalf.database.paths import SchemaFormat, database_key, format_of, is_migration
from gandalf.database.script import Script
from gandalf.database.sql.statements import statements_in
from gandalf.database.tools import journal_path

ALL_HEADS = ("upgrade heads", ', "heads")', ", 'heads')", 'revision="heads"')

# Where a project writes the command that runs its migrations, or that command's options.
_COMMAND_FILES = (
    ".yml",
    ".yaml",
    ".json",
    ".toml",
    ".sh",
    ".conf",
    ".properties",
    ".xml",
    ".gradle",
    ".kts",
    ".go",
    "akefile",
    "ustfile",
    "ockerfile",
    "rocfile",
    ".mk",
    ".py",
)
_MAX_COMMAND_FILES = 10


def history_files(files: list[FileDiff], head: Tree, _graph: object) -> list[str]:
    """Beside `schema_files`: what a changed journal lists, Alembic's other folders, and the tools' options."""
    changed = {file.path for file in files}
    formats = {format_of(file.path) for file in files if file.status is not FileStatus.DELETED}
    if not (formats - {None} or any(path.endswith(journal_path("")) for path in changed)):
        return []
    known = list(filter(format_of, head.paths))
    needed = [path for path in known if journal_path(database_key(path)[0]) in changed]
    words = [*SWITCHES] if any(_may_be_late(file, known) for file in files) else []
    if SchemaFormat.ALEMBIC in formats:
        needed += [path for path in known if format_of(path) is SchemaFormat.ALEMBIC]
        words += ALL_HEADS
    commands = head.read(head.containing(words, _COMMAND_FILES)) if words else {}
    return needed + [path for path, text in commands.items() if _passes(text, words)][:_MAX_COMMAND_FILES]


def is_passed(project: Project, options: Iterable[str]) -> bool:
    """Whether a script or a configuration of the project gives its tool one of these options."""
    texts = (text for path, text in project.change.texts.items() if path.endswith(_COMMAND_FILES))
    return any(_passes(text, options) for text in texts)


def start_of(file: Script) -> Location:
    """The fault is in a file's name, so its first statement stands for it."""
    first = next((each.span for each in statements_in(*file.parts())), None)
    return Location.of_statement(first) if first else Location(file.path, 1, 1, file.path.rpartition("/")[2])


def name_of(path: str) -> str:
    return path.removeprefix(f"{database_key(path)[0]}/")


def _may_be_late(file: FileDiff, known: list[str]) -> bool:
    """A quick test by name, which spares most changes a search. Where numbers differ in length, names cannot tell."""
    if file.status in (FileStatus.MODIFIED, FileStatus.DELETED) or not is_migration(file.path):
        return False
    folder, shape = file.path.rpartition("/")[0], _shape(file.path)
    return any(path > file.path or _shape(path) != shape for path in known if path.startswith(f"{folder}/"))


def _shape(path: str) -> int:
    return len(re.split(r"[^V0-9._]", path.rpartition("/")[2], maxsplit=1)[0])


def _passes(text: str, options: Iterable[str]) -> bool:
    rows = (row for option in options if option in text for row in text.split("\n") if option in row)
    return any(not re.match(r"\s*+(?:#|//)", row) and not re.search(r"(?i)order\W{0,5}false", row) for row in rows)
