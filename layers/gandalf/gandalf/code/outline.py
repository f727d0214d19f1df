"""A file's functions, classes, interfaces, types and exports, each with its signature and line."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from tree_sitter import Node

from gandalf.code.declarations import FUNCTION_VALUES, declarations_of, declared_in
from gandalf.code.exports import Exports, exports_of
from gandalf.code.source import Source, field_text, line_of, parts_of

_MAX_SIGNATURE = 300


class SymbolKind(StrEnum):
    FUNCTION = "function"
    METHOD = "method"
    CLASS = "class"
    INTERFACE = "interface"
    TYPE = "type"
    ENUM = "enum"
    VARIABLE = "variable"
    EXPORT = "export"  # a re-export, or an exported value that has no declaration


@dataclass(frozen=True)
class Symbol:
    kind: SymbolKind
    name: str
    signature: str
    line: int
    exported: bool


def outline(source: Source) -> list[Symbol]:
    exports = exports_of(source)
    exported = {node for each in exports.named.values() for node in each.nodes}
    declared = declarations_of(source)
    symbols = []
    for name, node in declared:
        public = not name.startswith("_") if source.is_python else node in exported
        symbols.append(Symbol(_kind(node), name, heading(node), line_of(node), public))
        symbols += _methods(node, name, public)
    if not source.is_python:
        symbols += _other_exports(exports, {node for _, node in declared})
    return sorted(symbols, key=lambda symbol: symbol.line)


def heading(node: Node) -> str:
    """A declaration on one line, up to its body. A type's body is its signature, and a variable's value is none."""
    text, value = node.text or b"", node.child_by_field_name("value") or node.child_by_field_name("right")
    function = value if value and value.type in FUNCTION_VALUES else node
    if (body := function.child_by_field_name("body")) and _kind(node) not in (SymbolKind.INTERFACE, SymbolKind.ENUM):
        text = text[: body.start_byte - node.start_byte]
    elif value and _kind(node) is SymbolKind.VARIABLE:
        text = text[: value.start_byte - node.start_byte] + (value.text or b"").partition(b"\n")[0][:80]
    flat = " ".join(text.decode(errors="replace").split()).removesuffix("=>").rstrip(" :;")
    return flat if len(flat) <= _MAX_SIGNATURE else flat[:_MAX_SIGNATURE] + "…"


def _kind(node: Node) -> SymbolKind:
    value = node.child_by_field_name("value")
    if value and value.type in FUNCTION_VALUES:
        return SymbolKind.FUNCTION
    return next((kind for kind in SymbolKind if kind in node.type.split("_")), SymbolKind.VARIABLE)


def _methods(node: Node, owner: str, public: bool) -> Iterator[Symbol]:
    if _kind(node) is not SymbolKind.CLASS:
        return
    members = parts_of(node.child_by_field_name("body"))
    if node.type == "class_definition":
        members = [member for _, member in declared_in(members, python=True)]
    for member in members:
        name = field_text(member, "name") or field_text(member, "property")
        if _kind(member) in (SymbolKind.FUNCTION, SymbolKind.METHOD):
            yield Symbol(SymbolKind.METHOD, f"{owner}.{name}", heading(member), line_of(member), public)
        elif member.type == "assignment":  # the fields of a model or a dataclass
            yield Symbol(
                SymbolKind.VARIABLE, f"{owner}.{field_text(member, 'left')}", heading(member), line_of(member), public
            )


def _other_exports(exports: Exports, declared: set[Node]) -> Iterator[Symbol]:
    for name, each in exports.named.items():
        if each.node not in declared:
            origin = f" from '{each.forward.specifier}'" if each.forward else ""
            yield Symbol(SymbolKind.EXPORT, name, heading(each.node) + origin, line_of(each.node), True)
    for node in exports.stars.values():
        yield Symbol(SymbolKind.EXPORT, "*", heading(node), line_of(node), True)
