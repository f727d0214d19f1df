"""The database schema, as the migrations leave it. sqlglot is imported only when there is SQL to read."""

from gandalf.database.describe import describe_schema
from gandalf.database.history import schema_of
from gandalf.database.needs import needed_paths

__all__ = ["describe_schema", "needed_paths", "schema_of"]
