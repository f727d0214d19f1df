"""A Prisma schema, read as the operations that would build it."""

import re
from collections.abc import Iterator

from gandalf.database import operations as op
from gandalf.database.operations import QualifiedName, Step
from gandalf.database.script import Script, TextSpan
from gandalf.translations import Message

_BLOCK_EDGE = re.compile(r"^[ \t]*+(?:(?P<kind>\w++)[ \t]++(?P<name>\w++)[ \t]*+\{|\}).*", re.MULTILINE)
_FIELD = re.compile(
    r"^[ \t]*+(?P<field>(?P<name>\w++)[ \t]++(?P<type>\w++)(?P<shape>\?|\[\])?"
    r'(?P<attributes>(?:"[^"\n]*+"|(?!//).)*+))',
    re.MULTILINE,
)
_ACTIONS = {"Cascade": op.CASCADE, "NoAction": op.NO_ACTION, "SetNull": "set null", "SetDefault": "set default"}
_SCALARS = frozenset({"String", "Boolean", "Int", "BigInt", "Float", "Decimal", "DateTime", "Json", "Bytes"})
# The client computes these values, so the database has no default for them.
_DATABASE_DEFAULT = r"@default\((?!(?:cuid|uuid|ulid|nanoid)\()"


def read_prisma(script: Script) -> list[Step]:
    enums = set(re.findall(r"^[ \t]*+enum[ \t]+(\w+)", script.text, re.MULTILINE))
    models = [model for number, part in enumerate(script.parts()) for model in _models(part, number)]
    return [step for name, body in models for step in _read_model(name, body, _SCALARS | enums)]


def _models(part: TextSpan, number: int) -> Iterator[tuple[str, TextSpan]]:
    """A hunk can start inside a model, which then goes by the hunk's number."""
    name: str = "" if part.script.is_whole else Message("(model {number} of the diff)", number=number + 1)
    start = part.start
    for edge in _BLOCK_EDGE.finditer(part.script.text, part.start, part.end):
        if name:
            yield name, part.at(start, edge.start())
        name, start = edge["name"] if edge["kind"] == "model" else "", edge.start()
    if name:
        yield name, part.at(start, part.end)


def _read_model(model: str, body: TextSpan, stored_types: frozenset[str]) -> Iterator[Step]:
    schema = _first(r'(?m)^[ \t]*+@@schema\("([^"]+)"', body.text, op.PUBLIC)
    table = QualifiedName(schema, _first(r'(?m)^[ \t]*+@@map\((?:name: *)?"([^"]+)"', body.text, model))
    found = _FIELD.finditer(body.script.text, body.start, body.end)
    fields = [field for field in found if not field["attributes"].lstrip().startswith("{")]
    columns = {f["name"]: _first(r'@map\((?:name: *)?"([^"]+)"', f["attributes"], f["name"]) for f in fields}
    heading = body.at(body.start, body.start + body.text.find("{") + 1)
    yield Step(op.CreateTable(table, temporary="@@ignore" in body.text), heading)
    for field in fields:
        name, kind, shape, attributes = field.group("name", "type", "shape", "attributes")
        span = body.at(field.start("field"), field.start("field") + len(field["field"].rstrip()))
        if keys := re.search(r"@relation\(.*?fields: *\[([^\]]*)", attributes):
            own = tuple(columns.get(each, each) for each in re.findall(r"\w+", keys[1]))
            on_delete = _ACTIONS.get(_first(r"onDelete: *(\w+)", attributes, "SetNull" if shape else ""), "restrict")
            yield Step(op.AddForeignKey(table, ",".join(own), own, QualifiedName(schema, kind), on_delete), span)
        elif kind in stored_types and "@ignore" not in attributes:
            has_default = bool(re.search(_DATABASE_DEFAULT, attributes))
            yield Step(op.AddColumn(table, columns[name], kind, not shape, has_default), span)


def _first(pattern: str, text: str, otherwise: str) -> str:
    return match[1] if (match := re.search(pattern, text)) else otherwise
