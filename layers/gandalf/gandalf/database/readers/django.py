"""Django's migrations, read as operations. A model stands for its table, and its app for the schema."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from gandalf.change.regex import lazy_regex
from gandalf.database import operations as op
from gandalf.database.operations import QualifiedName, Step
from gandalf.database.readers.python_calls import MigrationCall, NotLiteralError, calls_in, strings_in
from gandalf.database.script import Script, TextSpan
from gandalf.database.sql.statements import words_in
from gandalf.translations import Message

_SQUASHED = lazy_regex(r"^\s+replaces\s*=", re.MULTILINE)
_NO_TABLE = lazy_regex(r"""["']proxy["']\s*:\s*True|["']managed["']\s*:\s*False""")
# Django gives the rows that exist an empty text where the field may be blank.
_TEXTS = lazy_regex(r"(?:Char|Text|Slug|Email|URL|File|Image|FilePath|Binary)Field")
_ON_DELETE = {
    "CASCADE": op.CASCADE,
    "PROTECT": "restrict",
    "RESTRICT": "restrict",
    "DO_NOTHING": op.NO_ACTION,
    "SET_DEFAULT": "set default",
}


class DatabaseLevelKey(op.AddForeignKey):
    """A key with one of Django 6.1's `DB_` rules, which go into the constraint. Django runs the others itself."""


def read_django(script: Script) -> list[Step]:
    """A squashed migration repeats what those that it replaces have done."""
    app, steps = PurePosixPath(script.path).parent.parent.name, list[Step]()
    if squashed := _SQUASHED.search(script.text):
        TextSpan(script, squashed.end(), squashed.end()).leave_out(Message("a squashed migration"))
        return []
    for call in filter(_reaches_database, calls_in(script)):
        try:
            steps += _read(call, app)
        except NotLiteralError:
            call.leave_out()
    return steps


def _reaches_database(call: MigrationCall) -> bool:
    keywords = (node for node in call.node.ancestors() if node.type == "keyword_argument")
    return all(node["name"].text != "state_operations" for node in keywords)


def _read(call: MigrationCall, app: str) -> Iterator[Step]:
    def model(keyword: str, position: int = 0) -> QualifiedName:
        return QualifiedName(app, call.string(keyword, position).lower())

    match call.name:
        case "CreateModel":
            yield from _create_model(call, model("name"))
        case "DeleteModel":
            yield call.step(op.DropTable(model("name")))
        case "RenameModel":
            yield call.step(op.RenameTable(model("old_name"), model("new_name", 1)))
        case "AddField" | "AlterField" if field := call.inner(call.argument("field", 2)):
            yield from _field(call, model("model_name"), call.string("name", 1), field)
        case "RemoveField":
            yield call.step(op.DropColumn(model("model_name"), call.string("name", 1)))
        case "RenameField":
            old, new = call.string("old_name", 1), call.string("new_name", 2)
            yield call.step(op.RenameColumn(model("model_name"), old, new))
        case "RunSQL":
            yield from call.sql_steps(call.argument("sql", 0))
        case "RunPython":
            functions = call.script.text.partition("class Migration")[0]
            yield call.step(op.RunCode(words_in(functions), writes=True))


def _create_model(call: MigrationCall, table: QualifiedName) -> Iterator[Step]:
    yield call.step(op.CreateTable(table, temporary=bool(_NO_TABLE.search(call.argument("options", 2).text))))
    for pair in (node.children for node in call.argument("fields", 1).find("array") if node.exact_type == "tuple"):
        if len(pair) == 2 and (field := call.inner(pair[1])) and (names := strings_in(pair[0])):
            yield from _field(field, table, names[0], field)


def _field(call: MigrationCall, table: QualifiedName, column: str, field: MigrationCall) -> Iterator[Step]:
    required = not field.flag("null") and "ManyToMany" not in field.name
    has_default = (
        any(map(field.gives_value, ("default", "db_default")))
        or any(field.has(each) and field.flag(each) is not False for each in ("auto_now", "auto_now_add"))
        or field.name.endswith(("AutoField", "GeneratedField"))
        or bool(field.flag("blank") and _TEXTS.fullmatch(field.name))
        or not field.receiver.endswith("models")  # another library's field may fill itself in
    )
    if call.name == "AlterField":
        yield call.step(op.AlterColumn(table, column, field.name, required, has_default))
    else:
        yield call.step(op.AddColumn(table, column, field.name, required, has_default, inline=call is field))
    position = 1 if field.name in ("ForeignKey", "OneToOneField") else None
    if rule := field.argument("on_delete", position).text.rpartition(".")[2]:
        app, _, target = field.argument("to", 0).text.strip("\"'").lower().rpartition(".")
        kind = DatabaseLevelKey if rule.startswith("DB_") else op.AddForeignKey
        action = _ON_DELETE.get(rule.removeprefix("DB_"), "set null")
        yield call.step(kind(table, column, (column,), QualifiedName(app or table.schema, target), action))
