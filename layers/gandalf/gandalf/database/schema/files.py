"""A migration or a schema file with its steps, and the order in which such files run."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from gandalf.database.operations import Step
from gandalf.database.paths import SchemaFormat, database_key
from gandalf.database.readers.alembic import read_alembic, revisions
from gandalf.database.readers.django import read_django
from gandalf.database.readers.prisma import read_prisma
from gandalf.database.readers.sql import read_script
from gandalf.database.script import Script
from gandalf.database.tools import MigrationTool, in_tool_order

_READERS = {
    SchemaFormat.SQL: read_script,
    SchemaFormat.PRISMA: read_prisma,
    SchemaFormat.DJANGO: read_django,
    SchemaFormat.ALEMBIC: read_alembic,
}


class SchemaFile(Script):
    # For a file of the head that the change edits or renames, the same file in the base.
    before: "SchemaFile | None" = None

    @cached_property
    def steps(self) -> list[Step]:
        return _READERS[database_key(self.path)[1]](self)


def in_run_order(
    files: Iterable[SchemaFile], schema_format: SchemaFormat, tool: MigrationTool, journal: Mapping[str, int] | None
) -> list[SchemaFile]:
    by_path = {file.path: file for file in files}
    ordered = [by_path[path] for path in in_tool_order(by_path, tool, journal)]
    return _by_revision(ordered) if schema_format is SchemaFormat.ALEMBIC else ordered


def _by_revision(files: list[SchemaFile]) -> list[SchemaFile]:
    """Alembic's file names are random, and each file says which revisions it follows."""
    links = {file: revisions(file.text) for file in files}
    named = {own: file for file, (own, _) in links.items()}
    graph = {file: [named[each] for each in earlier if each in named] for file, (_, earlier) in links.items()}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError:
        return files
