"""The tables of a Drizzle schema."""

import re
from collections.abc import Iterator

from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.database.models.model import Orm, OrmModel
from gandalf.database.script import Script

# A file without any of these has no table.
WORDS = ("drizzle-orm/",)

_TABLES = ("pgTable", "mysqlTable", "sqliteTable", "singlestoreTable", "table", "withRLS")


def read_drizzle_models(file: File) -> Iterator[OrmModel]:
    """A table of a `pgTableCreator` is left out, since its name is computed."""
    script, builders = Script(file.path, file.text), _builders(file)
    for call in file.calls(*_TABLES):
        table, fields = call.argument(0).constant, call.argument(1)
        handed = set(re.findall(r"\w+", (fields["parameters"] or fields["parameter"]).text))
        fields = fields["body"].bare if fields.type == "function" else fields
        if not table or fields.type != "object" or call.dotted == "table":
            continue
        named = ((_column(each, builders | handed), each) for each in fields.children if each.type == "pair")
        columns = {name: script.lines(each.line, each.end_line) for name, each in named if name}
        schema = call.callee["object"].text if call.name == "table" else ""
        yield OrmModel(Orm.DRIZZLE, table, script.lines(call.line, call.line), columns, schema)


def _builders(file: File) -> set[str]:
    """The names that make a column as Drizzle does. A helper of the project's own may give it any name."""
    imports = (each.text for each in file.root.find("import_statement") if "drizzle-orm" in each["source"].text)
    types = (call.parent["name"].text for call in file.calls("pgEnum", "customType"))
    return {*re.findall(r"\w+", " ".join(imports)), *types}


def _column(pair: Node, builders: set[str]) -> str:
    """`text("due_at").notNull()` names its column, and `text()` goes by its key. Empty if the name is computed."""
    call = pair["value"].bare
    while call.callee["object"].bare.type == "call":
        call = call.callee["object"].bare
    if call.type != "call" or not (call.dotted.partition(".")[0] in builders or call.name.endswith("Enum")):
        return ""
    first = call.argument(0)
    return pair.key if not first or first.type == "object" else first.constant or ""
