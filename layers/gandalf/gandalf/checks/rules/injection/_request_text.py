"""Following a request's text through the variables of one file."""

import re

from gandalf.checks.rules import File, Node, fact
from gandalf.code.node import NOTHING
from gandalf.code.scope import binding_of

_REQUEST = re.compile(
    r"(?:\w+\.)?(?:req|request)\.(?:query|body|params|json|formData|args|form|GET|POST|query_params|get_json)\b.*"
    r"|(?:.*\.)?(?:searchParams|formData)\.get"
)
_KEEPS_TEXT = re.compile(r"get|trim|strip|lower|upper|to(?:Lower|Upper)Case|toString|json|get_json|formData")
_TESTS = re.compile(r"(?i)includes|^has$|test|match|valid|assert|^is|indexOf")
_MAX_HOPS = 6


@fact
def request_text_in(file: File, node: Node, hops: int = _MAX_HOPS) -> Node:
    """The part of an expression that holds the request's own text. Any other call is taken to make it safe."""
    node = node.awaited
    if not hops:
        return NOTHING
    if node.type in ("identifier", "shorthand"):
        name, value, _ = binding_of(node)
        is_raw = request_text_in(file, value, hops - 1) if value else _is_route_parameter(name)
        return node if is_raw and node.text not in _tested(file, node.function) else NOTHING
    if node.type in ("member", "call") and _REQUEST.fullmatch(node.dotted):
        is_text = node.type == "member" or _KEEPS_TEXT.fullmatch(node.name)
        return node if is_text and node.text not in _tested(file, node.function) else NOTHING
    return next(filter(None, (request_text_in(file, part, hops) for part in _parts(node))), NOTHING)


def _parts(node: Node) -> list[Node]:
    match node.type:
        case "string" | "concatenated_string":
            return [each.first for each in node.find("interpolation")]
        case "binary" if node.operator in ("+", "%", "||", "??", "or"):
            return list(node.children)
        case "member" | "subscript" if node.name != "length":
            return [node.first]
        case "call" if node.name == "format":
            return [each["value"] or each for each in node.arguments]
        case "call" if _KEEPS_TEXT.fullmatch(node.name):
            return [node.callee["object"]]
    return []


def _is_route_parameter(name: Node) -> bool:
    """A `str` parameter of a function that a FastAPI or Flask decorator serves."""
    decorator = name.function.parent.first.first
    is_route = decorator.type == "call" and (decorator.argument(0).constant or "").startswith("/")
    return is_route and name.parent["type"].text == "str" and name.parent["value"].name != "Depends"


@fact
def _tested(file: File, function: Node) -> set[str]:
    """What is held against a list or a pattern, or given to a validator. That it is merely present does not count."""
    scope = function or file.root
    calls = (call for call in scope.find("call") if _TESTS.search(call.name))
    members = (each.first for each in scope.find("binary") if each.has_keyword("in") or each.has_keyword("not in"))
    return {
        each.text for each in (*members, *(part for call in calls for part in (*call.arguments, call.callee["object"])))
    }
