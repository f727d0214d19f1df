"""What a function, a class or a component asks of its callers, where its declaration says so for sure."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from gandalf.code.declarations import FUNCTION_VALUES, declarations_of, declared_in
from gandalf.code.exports import Export
from gandalf.code.source import Source, field_text, once, parts_of, text_of

_TYPES = ("interface_declaration", "type_alias_declaration")
_FUNCTIONS = ("function_declaration", "generator_function_declaration", "method_definition", *FUNCTION_VALUES)
# Any other wrapper or decorator may supply or demand arguments of its own.
_KEEPS_PARAMETERS = re.compile(r"(?:React\.)?(?:cache|memo)")
_PLAIN_DECORATOR = re.compile(
    r"@(?:\w+\.)?(?:(?:lru_)?cache|(?:async)?contextmanager|atomic|final|total_ordering|dataclass)(?:\(.*)?", re.DOTALL
)
_VOID = re.compile(r"[:|]\s*void\s*(?:\||$)")
_COMPONENT = re.compile(r": ?(?:React\.)?(?:FC|FunctionComponent)<.*", re.DOTALL)


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool
    node: Node = field(compare=False)
    by_position: bool = True
    by_keyword: bool = False
    # The properties that its type requires.
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    node: Node = field(compare=False)
    more_positions: bool = False
    more_keywords: bool = False


def signature_of(source: Source, export: Export) -> Signature | None:
    """Nothing for an overloaded, decorated or wrapped function, nor for anything that is not called."""
    values = [node for node in export.nodes if node.type not in _TYPES]
    if export.forward or len(values) != 1 or values[0].has_error:
        return None
    return _python_signature(values[0]) if source.is_python else _script_signature(source, values[0])


def _script_signature(source: Source, node: Node) -> Signature | None:
    function = _function_in(node)
    annotation = node.child_by_field_name("type")
    if not function or (annotation and not _COMPONENT.fullmatch(text_of(annotation))):
        return None
    listed = parts_of(function.child_by_field_name("parameters")) or function.children_by_field_name("parameter")
    listed = [each for each in listed if field_text(each, "pattern") != "this"]
    fixed = [each for each in listed if not text_of(each).startswith("...")]
    props = parts_of(parts_of(annotation)[0].child_by_field_name("type_arguments")) if annotation else []
    parameters = tuple(_script_parameter(source, each, props if each == fixed[0] else []) for each in fixed)
    return Signature(parameters, function, more_positions=fixed != listed or b"arguments" in (function.text or b""))


def _function_in(node: Node) -> Node | None:
    if node.type == "variable_declarator":
        is_constant = node.parent and field_text(node.parent, "kind") == "const"
        value = node.child_by_field_name("value") if is_constant and field_text(node, "name")[0] not in "{[" else None
        return _function_in(value) if value else None
    if node.type == "call_expression" and _KEEPS_PARAMETERS.fullmatch(field_text(node, "function")):
        wrapped = parts_of(node.child_by_field_name("arguments"))
        return _function_in(wrapped[0]) if wrapped and not node.child_by_field_name("type_arguments") else None
    if node.type in ("class_declaration", "class"):
        made = [
            each for each in parts_of(node.child_by_field_name("body")) if field_text(each, "name") == "constructor"
        ]
        return made[0] if len(made) == 1 else None
    return node if node.type in _FUNCTIONS else None


def _script_parameter(source: Source, node: Node, props: list[Node]) -> Parameter:
    pattern = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
    has_default = node.type in ("optional_parameter", "assignment_pattern") or node.child_by_field_name("value")
    may_be_void = _VOID.search(written := field_text(node, "type")) and "=>" not in written
    types = parts_of(node.child_by_field_name("type")) or props
    keys = () if _has_default_props(source) else tuple(_required_keys(source, types[:1]))
    return Parameter(" ".join(text_of(pattern).split()), not (has_default or may_be_void), pattern, keys=keys)


def _required_keys(source: Source, types: list[Node]) -> Iterator[str]:
    """Follows this file's own aliases, intersections and `extends`. What it cannot follow only requires more."""
    waiting, seen = list(types), set()
    while waiting:
        node = waiting.pop(0)
        if node.type == "type_identifier" and text_of(node) not in seen:
            seen.add(text_of(node))
            waiting += _declared_types(source).get(text_of(node), [])
        elif node.type == "type_alias_declaration":
            waiting += node.children_by_field_name("value")
        elif node.type in ("intersection_type", "object_type", "interface_body", "extends_type_clause", _TYPES[0]):
            waiting += parts_of(node)
        elif node.type in ("property_signature", "method_signature") and all(c.type != "?" for c in node.children):
            yield from re.findall(r"""^["']?([\w$-]+)["']?$""", field_text(node, "name"))


@once
def _declared_types(source: Source) -> dict[str, list[Node]]:
    types = defaultdict(list)
    for name, node in declarations_of(source):
        if node.type in _TYPES:
            types[name].append(node)
    return types


@once
def _has_default_props(source: Source) -> bool:
    return "defaultProps" in source.text


def _python_signature(node: Node) -> Signature | None:
    siblings = parts_of(node.parent) if node.parent and node.parent.type == "decorated_definition" else []
    decorators = [text_of(each) for each in siblings if each.type == "decorator"]
    if not all(_PLAIN_DECORATOR.fullmatch(each) for each in decorators):
        return None
    if node.type == "function_definition":
        return _python_function(node, parts_of(node.child_by_field_name("parameters")))
    if node.type != "class_definition" or re.search("metaclass|Enum", field_text(node, "superclasses")):
        return None
    members = list(declared_in(parts_of(node.child_by_field_name("body")), python=True))
    if any("dataclass" in each for each in decorators):
        return _dataclass(node, members)
    made = [each for name, each in members if name in ("__init__", "__new__")]
    if len(made) != 1 or made[0].parent != node.child_by_field_name("body"):
        return None
    return _python_function(made[0], parts_of(made[0].child_by_field_name("parameters")), skip=1)


def _python_function(node: Node, listed: list[Node], skip: int = 0) -> Signature:
    texts = [text_of(each) for each in listed]
    slash = texts.index("/") if "/" in texts else -1
    star = next((index for index, text in enumerate(texts) if text.startswith("*")), len(texts))
    parameters = [
        Parameter(re.split(r"\W", text)[0], "default" not in each.type, each, index < star, index > slash)
        for index, (each, text) in enumerate(zip(listed, texts, strict=True))
        if text[0] not in "*/" and index >= skip
    ]
    more_positions = any(re.match(r"\*\w", text) for text in texts)
    return Signature(tuple(parameters), node, more_positions, any(text.startswith("**") for text in texts))


def _dataclass(node: Node, members: list[tuple[str, Node]]) -> Signature | None:
    if node.child_by_field_name("superclasses") or re.search(r"(?i)\binit ?=|__init__|kw_only", text_of(node.parent)):
        return None
    fields = [(name, each) for name, each in members if field_text(each, "type") and "ClassVar" not in text_of(each)]
    return Signature(
        tuple(Parameter(name, not field_text(each, "right"), each, by_keyword=True) for name, each in fields), node
    )
