"""A change's own steps, each with what the steps before it have done to the data."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from gandalf.code.project import Project
from gandalf.database import operations as op
from gandalf.database.operations import Name, Step
from gandalf.database.paths import is_migration
from gandalf.database.schema.databases import Database
from gandalf.database.schema.model import Schema


@dataclass
class ExistingData:
    base: Schema
    empty_tables: set[Name] = field(default_factory=set)
    empty_columns: set[tuple[Name, str]] = field(default_factory=set)
    # For each word of a statement that writes, those statements' numbers.
    written: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    writes: int = 0

    def has_rows(self, table: Name) -> bool:
        """Whether it can hold rows that were there before the deploy."""
        known = self.base.tables.get(table)
        return table not in self.empty_tables and table not in self.base.lost_tables and not (known and known.temporary)

    def has_values(self, table: Name, column: str) -> bool:
        known = self.base.tables.get(table)
        is_gone = known is not None and column in known.lost_columns
        return self.has_rows(table) and (table, column) not in self.empty_columns and not is_gone

    def has_read(self, table: Name, column: str = "") -> bool:
        """Whether one statement that writes has named both."""
        return not self.written[table.name.lower()].isdisjoint(self.written[(column or table.name).lower()])

    def follow(self, operation: op.Operation) -> None:
        known = self.base.tables.get(operation.table) if isinstance(operation, op.OnTable) else None
        match operation:
            case op.CreateTable(table) if not (known and known.created):
                self.empty_tables.add(table)
            case op.DropTable(table) | op.EmptyTable(table) | op.CreateView(table):
                self.empty_tables.add(table)
            case op.RenameTable(table, to):
                (self.empty_tables.discard if self.has_rows(table) else self.empty_tables.add)(to)
            case op.AddColumn(table, column) if not (known and column in known.columns):
                self.empty_columns.add((table, column))
            case op.Run(words, writes=True):
                self.writes += 1
                for word in words:
                    self.written[word].add(self.writes)


def new_steps(history: Database) -> Iterator[tuple[Step, ExistingData]]:
    progress = ExistingData(history.base)
    for step in history.steps:
        if step.new:
            yield step, progress
            progress.follow(step.operation)


def pushes_schema(project: Project, history: Database) -> bool:
    """Whether a Prisma schema is applied as it stands, to a database that has tables, with no migrations."""
    paths = project.change.bundle.paths
    is_mongo = any(re.search(r'provider\s*=\s*"mongodb"', file.script.text) for file in history.files)
    return paths is not None and bool(history.files) and not is_mongo and not any(map(is_migration, paths))
