"""Which tables and columns can hold data at each new step of a change."""

import re
from collections import defaultdict
from collections.abc import Iterator

from gandalf.code.project import Project
from gandalf.database import operations as op
from gandalf.database.operations import QualifiedName, Step
from gandalf.database.paths import is_migration
from gandalf.database.schema.databases import Database
from gandalf.database.schema.model import Schema
from gandalf.database.script import TextSpan


class ExistingData:
    def __init__(self, base: Schema) -> None:
        self.base = base
        self.empty_tables: set[QualifiedName] = set()
        self.empty_columns: set[tuple[QualifiedName, str]] = set()
        # For each word, the writing statements that hold it.
        self.written: dict[str, set[TextSpan]] = defaultdict(set)

    def has_rows(self, table: QualifiedName) -> bool:
        """Whether it can hold rows that were there before the deploy."""
        known = self.base.tables.get(table)
        is_absent = table in self.base.former_tables or (known and known.temporary)
        return not is_absent and table not in self.empty_tables

    def has_values(self, table: QualifiedName, column: str) -> bool:
        known = self.base.tables.get(table)
        is_gone = known is not None and column in known.former_columns
        return self.has_rows(table) and (table, column) not in self.empty_columns and not is_gone

    def may_be_copied(self, table: QualifiedName, column: str = "") -> bool:
        """Whether an earlier statement that writes has named both, and so may have copied or filled in the values."""
        return not self.written[table.name.lower()].isdisjoint(self.written[(column or table.name).lower()])

    def apply(self, step: Step) -> None:
        operation = step.operation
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
            case op.RunCode(words, writes=True):
                for word in words:
                    self.written[word].add(step.span)


def new_steps(database: Database) -> Iterator[tuple[Step, ExistingData]]:
    data = ExistingData(database.base)
    for step in database.steps:
        if step.new:
            yield step, data
            data.apply(step)


def pushes_schema(project: Project, database: Database) -> bool:
    """Whether a Prisma schema is applied as it stands, to a database that has tables, with no migrations."""
    paths = project.change.bundle.paths
    is_mongo = any(re.search(r'provider\s*=\s*"mongodb"', file.text) for file in database.files)
    return paths is not None and bool(database.files) and not is_mongo and not any(map(is_migration, paths))
