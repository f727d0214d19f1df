"""The variables that a schema declares: zod, valibot, Joi, t3-env, envalid, pydantic or SvelteKit."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.code.frameworks.variables.unset import Need, unless_caught
from gandalf.code.imports.definitions import Definition, define
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File, Project
from gandalf.code.scope import value_of

VARIABLE = re.compile(r"[A-Z][A-Z0-9_]{1,100}")
HAS_SCHEMA = re.compile(r"\.(?:object|extend)\(\s*+\{[^{}]{0,300}?\b[A-Z][A-Z0-9_]++[\"']?:")
APPLIES_SCHEMA = re.compile(r"(?:arse|arseAsync|validate)\(\s*+(?:\w++,\s*+)?(?:process|import\.meta)\.env\b(?![.\[])")
_PARSERS = ("parse", "safeParse", "parseAsync", "safeParseAsync", "validate")
_STORE = re.compile(r"(?:process|meta|Deno|Bun)\.env\b|validationSchema")
_MAY_BE_ABSENT = re.compile(r"\b(?:optional|default|prefault|nullish|catch|fallback|undefined|coerce\.boolean)\b")
_TAKES_ANYTHING = re.compile(r"\b(?:preprocess|any|unknown|custom|coerce\.string|when)\b")
_ENVALID = ("str", "bool", "num", "email", "host", "port", "url", "json")
_FILLS_FIELDS = re.compile(r"""model_validator\(\s*+mode=["']before|root_validator\(\s*+pre|customise_sources""")
_PLAIN_TYPE = re.compile(
    r"(?:\w+\.)?(?:str|int|float|bool|bytes|Path|\w*(?:Str|Url|Dsn|Int|Path)|(?:Annotated|Literal|[lL]ist)\[.*)",
    re.DOTALL,
)


class Mention(NamedTuple):
    """A place that says something of a variable."""

    name: str
    node: Node
    need: Need
    ignores_case: bool = False


def declared_in_schemas(file: File) -> Iterator[Mention]:
    for call in file.calls("createEnv"):
        parts = (value_of(call.argument(0).entry(key)) for key in ("server", "client", "shared"))
        yield from (each for part in parts for each in _fields(part, Need.ENFORCED))
    for call in file.calls("cleanEnv"):
        yield from _fields(value_of(call.argument(1)), Need.ENFORCED)
    if _STORE.search(file.text) or "env" in file.path.lower():
        is_applied = _STORE.search(file.text) and re.search(r"[pP]arse\w*\(|validat", file.text)
        need = Need.ENFORCED if is_applied and ".partial(" not in file.text else Need.SUSPECTED
        for fields in (call.argument(0) for call in file.calls("object", "extend")):
            yield from _fields(fields, need) if all(VARIABLE.fullmatch(key) for key in _keys(fields)) else ()
    for schema in _applied_elsewhere(file) if HAS_SCHEMA.search(file.text) else ():
        yield from _fields_of_schema(schema, Need.ENFORCED)
    for call, (_, schema) in _applied_here(file):
        yield from (each._replace(node=call) for each in _fields_of_schema(schema, unless_caught(call, Need.ENFORCED)))
    for statement in (each for each in file.imports if each.specifier.startswith("$env/static/")):
        named = (each for each in statement.bindings if VARIABLE.fullmatch(each.name) and not each.type_only)
        yield from (Mention(each.name, each.node, Need.ENFORCED) for each in named)
    yield from _settings_classes(file) if "BaseSettings" in file.text else ()


def _keys(fields: Node) -> list[str]:
    return [each.key for each in fields.children if each.type == "pair"]


def _fields(fields: Node, need: Need) -> Iterator[Mention]:
    for pair in fields.children if fields.type == "object" else ():
        if pair.type == "pair" and VARIABLE.fullmatch(pair.key):
            yield Mention(pair.key, pair, min(need, _need_of_rule(value_of(pair["value"]))))


def _need_of_rule(rule: Node) -> Need:
    library, _, chain = rule.dotted.partition(".")
    words = " ".join(call.dotted for call in rule.find("call"))
    if library in _ENVALID or (library == "envalid" and chain in _ENVALID):
        return Need.OPTIONAL if rule.argument(0).entry("default") else Need.ENFORCED
    if _MAY_BE_ABSENT.search(words) or (library.lower() == "joi" and "required" not in words):
        return Need.OPTIONAL
    is_known = library.lower() in ("z", "zod", "v", "joi") and not _TAKES_ANYTHING.search(words)
    return Need.ENFORCED if is_known else Need.SUSPECTED if library in ("z", "v") else Need.OPTIONAL


def _settings_classes(file: File) -> Iterator[Mention]:
    """Of several classes, such as one for each stage, only one may be used."""
    prefixes = {"BaseSettings": ""}
    for owner in file.root.find("class_definition"):
        if not (bases := [each.name for each in owner["superclasses"].children if each.name in prefixes]):
            continue
        options = owner.find("keyword_argument", "assignment", "pair")
        own = (each.last.constant for each in options if "env_prefix" in (each.key, each["left"].text))
        prefix = prefixes[owner["name"].text] = next(filter(None, own), prefixes[bases[0]])
        is_staged = re.search(r"(?i)dev|test|local|stag", owner["name"].text)
        is_filled = bool(_FILLS_FIELDS.search(owner.text))
        for field in (each.first for each in owner["body"].children if each.first["type"] and not is_staged):
            yield from _settings_field(field, prefix, is_filled)


def _settings_field(field: Node, prefix: str, is_filled: bool) -> Iterator[Mention]:
    name, kind = field["left"].text, field["type"].text
    spec = next((each for each in field.find("call") if each.name == "Field"), NOTHING)
    first = spec.argument(0)
    default = spec.entry("default", "default_factory") or (first if first.type != "keyword_argument" else NOTHING)
    default = default if field["right"] in (NOTHING, spec) else field["right"]
    alias = spec.entry("validation_alias", "alias", "env")
    if name.startswith(("_", "model_")) or "ClassVar" in kind or (alias and not alias.constant):
        return
    is_sure = _PLAIN_TYPE.fullmatch(kind) and "None" not in kind and not is_filled
    need = Need.OPTIONAL if default and default.text != "..." else Need.ENFORCED if is_sure else Need.SUSPECTED
    yield Mention((alias.constant or prefix + name).upper(), field, need, ignores_case=True)


def _applied_here(file: File) -> Iterator[tuple[Node, Definition]]:
    """Each `schema.parse(process.env)` of another file's schema, with that schema."""
    for call in file.calls(*_PARSERS) if APPLIES_SCHEMA.search(file.text) else ():
        if any(each.dotted in ("process.env", "import.meta.env") for each in call.arguments):
            is_first = call.argument(0).type == "identifier"
            schema = define(file, call.argument(0) if is_first else call.callee["object"])
            yield from [(call, schema)] if schema.node and schema.file.path != file.path else []


def _applied_elsewhere(file: File) -> list[Node]:
    """Those of its schemas that another file applies to the environment."""
    users = map(file.neighbour, file.project.derive(_paths_that_apply))
    return [each.node for user in users for _, each in _applied_here(user) if each.file.path == file.path]


def _paths_that_apply(project: Project) -> list[str]:
    return [path for path, text in project.change.texts.items() if APPLIES_SCHEMA.search(text)]


def _fields_of_schema(schema: Node, need: Need) -> Iterator[Mention]:
    need = min(need, Need.SUSPECTED) if ".partial(" in schema.text else need
    calls = (call for call in schema.find("call") if call.name in ("object", "extend"))
    return (each for call in calls for each in _fields(call.argument(0), need))
