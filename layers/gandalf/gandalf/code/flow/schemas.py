"""What a schema or a declared type lets through: Zod and its kin, Pydantic, and NestJS's classes."""

import re

from gandalf.change.regex import lazy_regex
from gandalf.code.flow.model import ANY, Flow, Keys
from gandalf.code.frameworks.handlers import decorators_of
from gandalf.code.imports.callees import define_class, define_value
from gandalf.code.imports.definitions import Definition
from gandalf.code.languages import PYTHON
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File

_MAX_HOPS = 12
_NUMBER = lazy_regex(r"\b(?:number|bigint|int|float|Decimal|con(?:int|float)|(?:Positive|NonNegative)(?:Int|Float))\b")
_TEXT = lazy_regex(r"\b(?:string|str|bytes|any|Any|unknown|record|dict|Dict|url|\w*Url|UploadFile|Path)\b")
_NARROWED = lazy_regex(
    r"\b(?:enum|nativeEnum|literal|Literal|boolean|bool|date|datetime|uuid|UUID\d?|cuid2?|ulid|nanoid|email|EmailStr"
    r"|regex|pattern|matches|refine|superRefine|transform|pipe|startsWith|\w+Validator|valid|oneOf"
    r"|Is(?:In|Enum|UUID|Email|Alpha\w*|ISO\w+|Date\w*)|Matches|Transform|Validate)\b"
)
_INJECTED = lazy_regex(r"\b(?:Depends|Security|Request|Response|BackgroundTasks|WebSocket)\b")
_CONTAINERS = ("Optional", "Annotated", "List", "Union", "Array", "None", "Body", "Query", "Form", "Field")


def constrain_by_schema(file: File, schema: Node, keys: Keys, flow: Flow, hops: int = _MAX_HOPS) -> Flow:
    """The flow of the field at `keys`, once a schema such as `z.object({ … })` has parsed it."""
    keys, link = _named(keys), schema.bare
    while link.type == "call" and hops:
        shape = link.argument(0)
        if link.name == "array" and shape:
            return constrain_by_schema(file, shape, keys, flow, hops - 1)
        if keys and shape.type == "object" and (field := shape.entry(keys[0])):
            return constrain_by_schema(file, field, keys[1:], flow, hops - 1)
        if _NARROWED.fullmatch(link.name) and not keys:
            return flow.tested(link.name)
        if link.name in ("refine", "superRefine", "transform"):
            flow = flow.doubted()
        link = link.callee["object"]
    home, value = define_value(file, link) if link.type in ("identifier", "shorthand") and hops else Definition(file)
    if value.type == "call":
        return constrain_by_schema(home, value, keys, flow, hops - 1)
    return _constrain(schema.dotted, flow)


def constrain_by_type(file: File, field: Node, keys: Keys, flow: Flow, hops: int = _MAX_HOPS) -> Flow:
    """The same for a parameter, or a class's field, that the framework validates by its type."""
    keys, declared = _named(keys), field["type"]
    if not declared:
        return flow
    name = _class_in(declared)
    home, model = define_class(file, name) if name and hops else Definition(file)
    if not model:
        marks = " ".join(each.name for each in decorators_of(field))
        options = " ".join(each.key for each in field.find("keyword_argument"))
        return _constrain(f"{declared.text} {marks} {options}", flow)
    if "Enum" in model["superclasses"].text:
        return flow.tested(name.text)
    if not keys:
        return flow
    if re.search(rf"validator\([^)]*[\"']{re.escape(keys[0])}[\"']", model.text):
        return flow.tested("validator")
    inner = _field_of(home, model, keys[0], hops)
    return constrain_by_type(inner.file, inner.node, keys[1:], flow, hops - 1) if inner.node else flow.doubted()


def constrain_by_form(file: File, name: Node, keys: Keys, flow: Flow) -> Flow:
    """The same for a form of Django's or a serialiser of its REST framework's."""
    home, form = define_class(file, name)
    key = (*_named(keys), "")[0]
    field = _field_of(home, form, key, _MAX_HOPS).node["right"] if form else NOTHING
    if not field or re.search(r"def (?:validate|clean)\(", form.text):
        return flow.doubted()
    is_free = field.name in ("CharField", "URLField", "JSONField") and not field.entry("validators")
    if is_free and not re.search(rf"def (?:validate|clean)_{re.escape(key)}\(", form.text):
        return flow
    return flow.as_number() if field.name in ("IntegerField", "FloatField", "DecimalField") else flow.tested(field.name)


def is_injected(file: File, parameter: Node) -> bool:
    """Whether FastAPI fills a parameter itself. A type that is out of sight may be an alias of a dependency."""
    if _INJECTED.search(parameter.text):
        return True
    name, declared = _class_in(parameter["type"]), parameter["type"].text
    if not name or _TEXT.fullmatch(name.text) or _NUMBER.search(declared) or _NARROWED.search(declared):
        return False
    alias = define_value(file, name).node
    return not alias or (not define_class(file, name).node and bool(_INJECTED.search(alias.text)))


def _constrain(rule: str, flow: Flow) -> Flow:
    if found := _NARROWED.search(rule):
        return flow.tested(found[0])
    return flow if _TEXT.search(rule) else flow.as_number() if _NUMBER.search(rule) else flow.doubted()


def _named(keys: Keys) -> Keys:
    return tuple(key for key in keys if key != ANY and not key.isdigit())


def _class_in(declared: Node) -> Node:
    names = (each for each in declared.find("identifier", "type_identifier") if each.text[:1].isupper())
    name = next((each for each in names if each.text not in _CONTAINERS and not each.inside("call")), NOTHING)
    return name.parent if name.parent.type == "member" else name


def _field_of(file: File, model: Node, name: str, hops: int) -> Definition:
    for member in model["body"].children:
        field = member.first if file.language is PYTHON else member
        if (field["left"] or field["name"]).text == name:
            return Definition(file, field)
    parents = model["superclasses"].children or [each["value"] for each in model.own("extends_clause")]
    bases = (define_class(file, each) for each in parents) if hops else ()
    found = (_field_of(home, base, name, hops // 2) for home, base in bases if base)
    return next((each for each in found if each.node), Definition(file))
