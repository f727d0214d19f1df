"""A database file, read, and the order in which such files run."""

from collections import Counter
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from gandalf.database.operations import Operation, Step
from gandalf.database.paths import SchemaFormat, format_of, natural_order
from gandalf.database.readers.alembic import read_alembic, revisions
from gandalf.database.readers.django import read_django
from gandalf.database.readers.prisma import read_prisma
from gandalf.database.readers.sql import read_script
from gandalf.database.script import Script

_READERS = {
    SchemaFormat.SQL: read_script,
    SchemaFormat.PRISMA: read_prisma,
    SchemaFormat.DJANGO: read_django,
    SchemaFormat.ALEMBIC: read_alembic,
}


@dataclass(eq=False)
class SchemaFile:
    script: Script
    steps: list[Step]

    @classmethod
    def read(cls, script: Script) -> "SchemaFile":
        form = format_of(script.path)
        return cls(script, _READERS[form](script) if form else [])

    @property
    def operations(self) -> Counter[Operation]:
        return Counter(step.operation for step in self.steps)


def in_order(files: list[SchemaFile], form: SchemaFormat | None) -> list[SchemaFile]:
    by_name = sorted(files, key=lambda file: natural_order(file.script.path))
    return _by_revision(by_name) if form is SchemaFormat.ALEMBIC else by_name


def _by_revision(files: list[SchemaFile]) -> list[SchemaFile]:
    """Alembic's names are random, and each file says which it follows."""
    links = {file: revisions(file.script.text) for file in files}
    named = {own: file for file, (own, _) in links.items()}
    graph = {file: [named[each] for each in earlier if each in named] for file, (_, earlier) in links.items()}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError:
        return files
