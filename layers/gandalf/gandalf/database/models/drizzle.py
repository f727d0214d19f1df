"""The tables of a Drizzle schema."""

from collections.abc import Iterator

from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.database.models.model import Model, Orm
from gandalf.database.script import Script

# A file without any of these has no table.
WORDS = ("drizzle-orm/",)

_TABLES = ("pgTable", "mysqlTable", "sqliteTable", "singlestoreTable", "table", "withRLS")


def read_drizzle_models(file: File) -> Iterator[Model]:
    """A table of a `pgTableCreator` is left out, since its name is computed."""
    script = Script(file.path, file.text)
    for call in file.calls(*_TABLES):
        table, fields = call.argument(0).constant, call.argument(1)
        fields = fields["body"].bare if fields.type == "function" else fields
        if not table or fields.type != "object" or call.dotted == "table":
            continue
        pairs = (each for each in fields.children if each.type == "pair")
        columns = {name: script.lines(each.line, each.end_line) for each in pairs if (name := _column(each))}
        schema = call.callee["object"].text if call.name == "table" else ""
        yield Model(Orm.DRIZZLE, table, script.lines(call.line, call.line), columns, schema)


def _column(pair: Node) -> str:
    """`text("due_at").notNull()` names its column, and `text()` goes by its key. Empty if the name is computed."""
    call = pair["value"].bare
    while call.callee["object"].bare.type == "call":
        call = call.callee["object"].bare
    if call.type != "call":
        return ""
    first = call.argument(0)
    return pair.key if not first or first.type == "object" else first.constant or ""
