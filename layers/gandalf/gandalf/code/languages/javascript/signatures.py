"""What a function, a class or a component asks of its callers, where its declaration says so for sure."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from gandalf.code.facts import fact
from gandalf.code.languages.javascript.modules import read_declarations
from gandalf.code.node import NOTHING, Node, SyntaxTree
from gandalf.code.symbols import Parameter, Signature

TYPES = ("interface_declaration", "type_alias_declaration")

# Any other wrapper may supply or demand arguments of its own.
_KEEPS_PARAMETERS = re.compile(r"(?:React\.)?(?:cache|memo)")
_VOID = re.compile(r"[:|]\s*void\s*(?:\||$)")
_COMPONENT = re.compile(r": ?(?:React\.)?(?:FC|FunctionComponent)<.*", re.DOTALL)


def read_signature(node: Node) -> Signature | None:
    function, annotation = _function_in(node), node["type"]
    if not function or (annotation and not _COMPONENT.fullmatch(annotation.text)):
        return None
    listed = [*function["parameters"].children, *filter(None, [function["parameter"]])]
    listed = [each for each in listed if each["pattern"].text != "this"]
    fixed = [each for each in listed if not each.text.startswith("...")]
    props = annotation.first["type_arguments"].children
    parameters = tuple(_parameter(each, props if each is fixed[0] else ()) for each in fixed)
    return Signature(parameters, function, more_positions=fixed != listed or "arguments" in function.text)


def members_of(definition: Node) -> list[tuple[str, Node]]:
    return [((each["name"] or each["property"]).text, each) for each in definition["body"].children]


def _function_in(node: Node) -> Node:
    if node.type == "variable_declarator":
        is_plain_constant = node.parent.token("kind") == "const" and node["name"].type == "identifier"
        return _function_in(node["value"]) if is_plain_constant else NOTHING
    if node.type == "call" and _KEEPS_PARAMETERS.fullmatch(node["function"].text):
        return NOTHING if node["type_arguments"] else _function_in(node["arguments"].first)
    if node.type in ("class_declaration", "class"):
        made = [each for name, each in members_of(node) if name == "constructor"]
        return made[0] if len(made) == 1 else NOTHING
    return node if node.type == "function" else NOTHING


def _parameter(node: Node, props: Sequence[Node]) -> Parameter:
    pattern = node["pattern"] or node["left"] or node
    has_default = node.type in ("optional_parameter", "assignment_pattern") or node["value"]
    may_be_void = _VOID.search(node["type"].text) and "=>" not in node["type"].text
    keys = () if _has_default_props(node.tree) else tuple(_required_keys((node["type"].children or props)[:1]))
    return Parameter(" ".join(pattern.text.split()), not (has_default or may_be_void), pattern, keys=keys)


def _required_keys(types: Sequence[Node]) -> Iterator[str]:
    """Follows this file's own aliases, intersections and `extends`. What it cannot follow only requires more."""
    waiting, seen = list(types), set()
    while waiting:
        node = waiting.pop(0)
        if node.type == "type_identifier" and node.text not in seen:
            seen.add(node.text)
            waiting += _declared_types(node.tree).get(node.text, [])
        elif node.type == "type_alias_declaration":
            waiting.append(node["value"])
        elif node.type in ("intersection_type", "object_type", "interface_body", "extends_type_clause", TYPES[0]):
            waiting += node.children
        elif node.type in ("property_signature", "method_signature") and not node.has_keyword("?"):
            yield from re.findall(r"""^["']?([\w$-]+)["']?$""", node["name"].text)


@fact
def _declared_types(tree: SyntaxTree) -> dict[str, list[Node]]:
    types = defaultdict(list)
    for name, node in read_declarations(tree):
        if node.type in TYPES:
            types[name].append(node)
    return types


@fact
def _has_default_props(tree: SyntaxTree) -> bool:
    return b"defaultProps" in tree.code
