"""Changes of a column's type that PostgreSQL refuses, even on an empty table."""

from collections.abc import Iterator
from typing import NamedTuple

from gandalf.database.column_types import ColumnType, can_cast, read_type
from gandalf.database.operations import Conversion
from gandalf.database.paths import SchemaFormat
from gandalf.database.schema.databases import Database
from gandalf.database.schema.model import Schema, TypeChange
from gandalf.database.script import Dialect


class Retyping(NamedTuple):
    at: TypeChange
    old: ColumnType
    new: ColumnType

    @property
    def column(self) -> str:
        return f"{self.at.change.table}.{self.at.change.column}"

    @property
    def refuses_values(self) -> bool:
        conversion = self.at.change.conversion
        return conversion is not Conversion.EXPRESSION and not can_cast(
            self.old, self.new, conversion is Conversion.CAST
        )

    @property
    def refuses_default(self) -> bool:
        """`using` does not apply to the default. That of a text may be of another type, such as `now()` or `0`."""
        return self.at.column.has_literal_default and not can_cast(self.old, self.new, is_written_out=False)

    @property
    def is_refused(self) -> bool:
        return self.refuses_values or self.refuses_default


def retypings(database: Database, schema: Schema) -> Iterator[Retyping]:
    """Those between types whose casts are known, on one side of the change."""
    is_postgres = database.format is SchemaFormat.SQL and database.dialect in (Dialect.POSTGRES, Dialect.UNKNOWN)
    for each in schema.type_changes if is_postgres else ():
        types = read_type(each.column.type), read_type(each.change.type or "")
        if all(one.is_built_in or (one.name in schema.enums and not schema.has_own_casts) for one in types):
            yield Retyping(each, *types)
