"""The models of Django, SQLAlchemy and SQLModel. A base class counts if it stands in the same file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.database.models.model import Orm, OrmModel
from gandalf.database.script import Script, TextSpan

# A file without any of these has no model.
WORDS = ("django.db", "Column", "Mapped[", "SQLModel", "table=True")

_DJANGO_FIELD = r"\w*Field|ForeignKey"
_COLUMNS = ("Column", "mapped_column")
_NOT_STORED = r"^_|^model_config|ClassVar|Relationship\(|sa_column(?:_args)?=|[\"']name[\"']\s*:"
# Each class copies its bases' columns, so a chain of them would take the square of its length.
_MAX_INHERITED = 500


class _Class(NamedTuple):
    """What a class hands down. One that has a `table` keeps its columns there."""

    columns: dict[str, TextSpan]
    table: str = ""
    is_managed: bool = True


def read_python_models(file: File) -> Iterator[OrmModel]:
    script, known = Script(file.path, file.text), dict[str, _Class]()
    django = _imported_from_django(file) if "django.db" in file.text else None
    is_sqlmodel = "SQLModel" in file.text or "table=True" in file.text
    for node in (each for each in file.root.find("class_definition") if not each.function):
        name, bases = node["name"].text, [known[b.text] for b in node["superclasses"].children if b.text in known]
        heading, rows = script.lines(node.line, node.line), _assignments(node)
        own = dict(_columns(rows, is_sqlmodel, script) if django is None else _fields(rows, django, script))
        inherited = {column: span for base in bases if not base.table for column, span in base.columns.items()}
        columns = {key: span for key, span in inherited.items() if key not in rows} | own
        handed_down = columns if len(columns) <= _MAX_INHERITED else {}
        if django is None:
            table = _table(node, rows, bases, own)
            known[name] = _Class(handed_down, table)
            if table and columns:
                yield OrmModel(Orm.SQLALCHEMY, table, heading, columns, _schema(rows))
        elif node["superclasses"].children:
            meta = _meta(node)
            is_managed = meta.get("managed", "True") == "True" and all(b.is_managed for b in bases if not b.table)
            is_abstract = meta.get("abstract", "False") != "False"
            known[name] = _Class(handed_down, "" if is_abstract else name, is_managed)
            if columns and is_managed and not (is_abstract or meta.keys() & {"proxy", "app_label", "swappable"}):
                yield OrmModel(Orm.DJANGO, name.lower(), heading, columns)
    if django is None:
        yield from _core_tables(file, script)


def _assignments(node: Node) -> dict[str, Node]:
    rows = (row.first for row in node["body"].children)
    return {row["left"].text: row for row in rows if row.type == "assignment" and row["left"].type == "identifier"}


def _span(script: Script, node: Node) -> TextSpan:
    return script.lines(node.line, node.end_line)


def _imported_from_django(file: File) -> set[str]:
    statements = (each for each in file.root.find("import_from_statement") if each.first.text.startswith("django."))
    return {word for each in statements for word in re.findall(r"\w+", each.text)}


def _fields(rows: dict[str, Node], imported: set[str], script: Script) -> Iterator[tuple[str, TextSpan]]:
    """Only Django's own fields, since another library's may have no column."""
    for name, row in rows.items():
        call = row["right"]
        is_own = call.dotted.startswith("models.") or (call.dotted in imported and "Generic" not in call.name)
        if call.type == "call" and is_own and re.fullmatch(_DJANGO_FIELD, call.name) and not call.entry("name"):
            yield name, _span(script, row)


def _meta(node: Node) -> dict[str, str]:
    inner = (each for each in node["body"].children if each.type == "class_definition" and each["name"].text == "Meta")
    return {name: row["right"].text for name, row in _assignments(next(inner, NOTHING)).items()}


def _columns(rows: dict[str, Node], is_sqlmodel: bool, script: Script) -> Iterator[tuple[str, TextSpan]]:
    for name, row in rows.items():
        value, kind = row["right"], row["type"].text
        call = value.entry("sa_column") or value
        if call.type == "call" and call.name in _COLUMNS:
            column = _column_name(call, name)
        elif "Mapped[" in kind:
            column = "" if value else name
        else:  # SQLModel stores every annotated attribute
            column = name if is_sqlmodel and kind and not re.search(_NOT_STORED, row.text) else ""
        if column:
            yield column, _span(script, row)


def _column_name(call: Node, attribute: str) -> str:
    """Empty if it is computed."""
    named = call.entry("name") or (call.argument(0) if call.argument(0).type == "string" else NOTHING)
    return (named.constant or "") if named else attribute


def _is_sqlmodel_table(node: Node) -> bool:
    return any(each.key == "table" and each["value"].text == "True" for each in node["superclasses"].children)


def _table(node: Node, rows: dict[str, Node], bases: list[_Class], own: dict[str, TextSpan]) -> str:
    """Empty for a mixin, and where only running the code would tell."""
    name = node["name"].text
    if rows.keys() & {"__abstract__", "__table__", "__bind_key__"}:
        return ""
    if "__tablename__" in rows:
        return rows["__tablename__"]["right"].constant or ""
    if "__tablename__" in node.text:
        return ""
    if _is_sqlmodel_table(node):
        return name.lower()
    shared = next((base.table for base in bases if base.table), "")
    if shared and not any("primary_key" in span.text for span in own.values()):
        return shared
    is_flask = any(each.text == "db.Model" for each in node["superclasses"].children)
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower() if is_flask else ""


def _schema(rows: dict[str, Node]) -> str:
    options = rows["__table_args__"].find("object") if "__table_args__" in rows else []
    return next((each.entry("schema").text.strip("\"'") for each in options if each.entry("schema")), "")


def _core_tables(file: File, script: Script) -> Iterator[OrmModel]:
    """`Table("tags", metadata, Column("id"))`. One that is reflected, or made inside a function, is no model."""
    for call in file.calls("Table"):
        if (table := call.argument(0).constant) and not call.function and "autoload" not in call.text:
            declared = (each for each in call.arguments if each.type == "call" and each.name == "Column")
            columns = {name: _span(script, each) for each in declared if (name := _column_name(each, ""))}
            heading, schema = script.lines(call.line, call.line), call.entry("schema").text.strip("\"'")
            yield from [OrmModel(Orm.SQLALCHEMY, table, heading, columns, schema)] if columns else []
