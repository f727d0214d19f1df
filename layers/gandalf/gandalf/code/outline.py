"""A file's functions, classes, interfaces, types and exports, each with its signature and line."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.code.symbols import Exports
from gandalf.translations import clip

_MAX_SIGNATURE, _MAX_VALUE = 300, 80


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


def outline(file: File) -> list[Symbol]:
    exports, declared, symbols = file.exports, file.declarations, []
    exported = {node for each in exports.named.values() for node in each.nodes}
    for name, node in declared:
        public = node in exported if file.language.marks_exports else not name.startswith("_")
        symbols.append(Symbol(_kind(node), name, heading(node), node.line, public))
        for member_name, member in file.language.members(node) if _kind(node) is SymbolKind.CLASS else ():
            if kind := _member_kind(member):
                symbols.append(Symbol(kind, f"{name}.{member_name}", heading(member), member.line, public))
    if file.language.marks_exports:
        symbols += _other_exports(exports, {node for _, node in declared})
    return sorted(symbols, key=lambda symbol: symbol.line)


def heading(node: Node) -> str:
    """A declaration on one line, up to its body. A type's body is its signature, and a variable's value is none."""
    code, end, value = node.tree.code, node.end, node["value"] or node["right"]
    body = (value if _is_function_value(value) else node)["body"]
    if body and _kind(node) not in (SymbolKind.INTERFACE, SymbolKind.ENUM):
        end = body.start
    elif value and _kind(node) is SymbolKind.VARIABLE:
        end = value.start + len(code[value.start : min(value.end, value.start + _MAX_VALUE)].partition(b"\n")[0])
    flat = " ".join(code[node.start : end].decode(errors="replace").split()).removesuffix("=>").rstrip(" :;")
    return clip(flat, _MAX_SIGNATURE)


def _is_function_value(value: Node) -> bool:
    return value.type == "function" and value.exact_type != "lambda"


def _kind(node: Node) -> SymbolKind:
    if _is_function_value(node["value"]):
        return SymbolKind.FUNCTION
    return next((kind for kind in SymbolKind if kind in node.exact_type.split("_")), SymbolKind.VARIABLE)


def _member_kind(member: Node) -> SymbolKind | None:
    """An assignment in a class is a field of a model or a dataclass."""
    if _kind(member) in (SymbolKind.FUNCTION, SymbolKind.METHOD):
        return SymbolKind.METHOD
    return SymbolKind.VARIABLE if member.type == "assignment" else None


def _other_exports(exports: Exports, declared: set[Node]) -> Iterator[Symbol]:
    for name, each in exports.named.items():
        if each.node not in declared:
            origin = f" from '{each.forward.specifier}'" if each.forward else ""
            yield Symbol(SymbolKind.EXPORT, name, heading(each.node) + origin, each.node.line, True)
    for node in exports.stars.values():
        yield Symbol(SymbolKind.EXPORT, "*", heading(node), node.line, True)
