"""A Prisma schema, read as the operations that would build it."""

import re
from collections.abc import Iterator

from gandalf.database import operations as op
from gandalf.database.operations import Name, Step
from gandalf.database.script import Place, Script
from gandalf.translations import Message

_BLOCK_EDGE = re.compile(r"^[ \t]*+(?:(?P<kind>\w++)[ \t]++(?P<name>\w++)[ \t]*+\{|\}).*", re.MULTILINE)
_FIELD = re.compile(
    r"^[ \t]*+(?P<field>(?P<name>\w++)[ \t]++(?P<type>\w++)(?P<shape>\?|\[\])?"
    r'(?P<attributes>(?:"[^"\n]*+"|(?!//).)*+))',
    re.MULTILINE,
)
_TABLE_NAME = re.compile(r'^[ \t]*+@@map\((?:name: *)?"([^"]+)"', re.MULTILINE)
_SCHEMA_NAME = re.compile(r'^[ \t]*+@@schema\("([^"]+)"', re.MULTILINE)
_COLUMN_NAME = re.compile(r'@map\((?:name: *)?"([^"]+)"')
_KEY_FIELDS = re.compile(r"@relation\(.*?fields: *\[([^\]]*)")
_ON_DELETE = re.compile(r"onDelete: *(\w+)")
_ACTIONS = {"Cascade": op.CASCADE, "NoAction": op.NO_ACTION, "SetNull": "set null", "SetDefault": "set default"}
_SCALARS = frozenset({"String", "Boolean", "Int", "BigInt", "Float", "Decimal", "DateTime", "Json", "Bytes"})
# What `@default` names that the client computes, and that the database knows nothing of.
_DATABASE_DEFAULT = re.compile(r"@default\((?!(?:cuid|uuid|ulid|nanoid)\()")


def read_prisma(script: Script) -> list[Step]:
    enums = set(re.findall(r"^[ \t]*+enum[ \t]+(\w+)", script.text, re.MULTILINE))
    models = [model for number, part in enumerate(script.parts()) for model in _models(part, number)]
    return [step for name, body in models for step in _read_model(name, body, _SCALARS | enums)]


def _models(part: Place, number: int) -> Iterator[tuple[str, Place]]:
    """A hunk can start inside a model, which then goes by the hunk's number."""
    name: str = "" if part.script.whole else Message("(model {number} of the diff)", number=number + 1)
    start = part.start
    for edge in _BLOCK_EDGE.finditer(part.script.text, part.start, part.end):
        if name:
            yield name, part.at(start, edge.start())
        name, start = edge["name"] if edge["kind"] == "model" else "", edge.start()
    if name:
        yield name, part.at(start, part.end)


def _read_model(model: str, body: Place, stored_types: frozenset[str]) -> Iterator[Step]:
    table = Name(_first(_SCHEMA_NAME, body.text, op.PUBLIC), _first(_TABLE_NAME, body.text, model))
    found = _FIELD.finditer(body.script.text, body.start, body.end)
    fields = [field for field in found if not field["attributes"].lstrip().startswith("{")]
    columns = {field["name"]: _first(_COLUMN_NAME, field["attributes"], field["name"]) for field in fields}
    yield Step(
        op.CreateTable(table, "@@ignore" in body.text), body.at(body.start, body.start + body.text.find("{") + 1)
    )
    for field in fields:
        place = body.at(field.start("field"), field.start("field") + len(field["field"].rstrip()))
        if keys := _KEY_FIELDS.search(field["attributes"]):
            own = tuple(columns.get(name, name) for name in re.findall(r"\w+", keys[1]))
            key = op.AddForeignKey(table, ",".join(own), own, Name(table.schema, field["type"]), _on_delete(field))
            yield Step(key, place)
        elif field["type"] in stored_types and "@ignore" not in field["attributes"]:
            filled = bool(_DATABASE_DEFAULT.search(field["attributes"]))
            yield Step(op.AddColumn(table, columns[field["name"]], field["type"], not field["shape"], filled), place)


def _on_delete(field: re.Match[str]) -> str:
    return _ACTIONS.get(_first(_ON_DELETE, field["attributes"], "SetNull" if field["shape"] else ""), "restrict")


def _first(pattern: re.Pattern[str], text: str, otherwise: str) -> str:
    match = pattern.search(text)
    return match[1] if match else otherwise
