"""A call's arguments, and how they fail to fit a signature."""

from dataclasses import dataclass
from typing import NamedTuple

from gandalf.code.imports.graph import Graph, NameOrigin
from gandalf.code.node import NOTHING, Node
from gandalf.code.symbols import Signature

CALLEE_FIELD = {
    "call": "function",
    "new_expression": "constructor",
    "jsx_opening_element": "name",
    "jsx_self_closing_element": "name",
}
_SPREADS = ("spread_element", "list_splat", "dictionary_splat")


@dataclass(frozen=True)
class Mismatch:
    """False when there is none."""

    missing: tuple[str, ...] = ()
    missing_keys: tuple[str, ...] = ()
    unknown_keywords: tuple[str, ...] = ()
    repeated: tuple[str, ...] = ()
    surplus: int = 0

    @property
    def lacks(self) -> tuple[str, ...]:
        return self.missing + self.missing_keys

    def __bool__(self) -> bool:
        return self != Mismatch()


class Callee(NamedTuple):
    path: str
    name: str
    signature: Signature


def callee_at(graph: Graph, origin: NameOrigin | None) -> Callee | None:
    file = graph.file(origin.path) if origin else None
    if not origin or not origin.export or not file or not (signature := file.signature(origin.export)):
        return None
    return Callee(origin.path, origin.export.node["name"].text or origin.export.name, signature)


def call_of(callee: Node) -> Node:
    """The call, `new` or JSX element of which this node is the subject."""
    parent = callee.parent
    is_called = parent.type in CALLEE_FIELD and parent[CALLEE_FIELD[parent.type]] is callee
    return parent if is_called and not parent.broken else NOTHING


def mismatch_of(call: Node, signature: Signature) -> Mismatch:
    if call.type.startswith("jsx"):
        return _element_mismatch(call, signature)
    listed = call["arguments"]
    if listed.type == "string":
        return Mismatch()
    arguments = [listed] if listed.type == "generator_expression" else [*listed.children]
    if any(each.type in _SPREADS for each in arguments):
        return Mismatch()
    keywords = [each["name"].text for each in arguments if each.type == "keyword_argument"]
    return _call_mismatch([each for each in arguments if each.type != "keyword_argument"], keywords, signature)


def _call_mismatch(positional: list[Node], keywords: list[str], signature: Signature) -> Mismatch:
    slots = [each for each in signature.parameters if each.by_position]
    filled = slots[: len(positional)]
    named = [each for each in signature.parameters if each.by_keyword and each.name in keywords]
    unknown = [word for word in keywords if word not in {each.name for each in named}]
    given = [(slot, _object_keys(argument)) for slot, argument in zip(filled, positional, strict=False)]
    return Mismatch(
        missing=tuple(each.name for each in signature.parameters if each.required and each not in filled + named),
        missing_keys=tuple(key for slot, keys in given if keys is not None for key in slot.keys if key not in keys),
        unknown_keywords=() if signature.more_keywords else tuple(unknown),
        repeated=tuple(each.name for each in named if each in filled),
        surplus=0 if signature.more_positions else len(positional) - len(filled),
    )


def _object_keys(argument: Node) -> set[str] | None:
    """Nothing unless it is an object literal that spells out every key."""
    keys = {part["key"].text or part["name"].text or part.text for part in argument.children}
    is_literal = argument.type == "object" and not any(key.startswith(("...", "[")) for key in keys)
    return {key.strip("\"'") for key in keys} if is_literal else None


def _element_mismatch(element: Node, signature: Signature) -> Mismatch:
    attributes = [each for each in element.children if each.type in ("jsx_attribute", "jsx_expression")]
    if not signature.parameters or any(each.type != "jsx_attribute" for each in attributes):
        return Mismatch()
    given = {each.first.text for each in attributes} | {"children"}
    return Mismatch(missing_keys=tuple(key for key in signature.parameters[0].keys if key not in given))
