"""What a file offers to its importers."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from gandalf.code.declarations import declarations_of, declared_in
from gandalf.code.import_statements import DEFAULT, WHOLE, Import, ImportKind, imports_of
from gandalf.code.source import Source, field_text, once, parts_of, text_of

_MAKES_NAMES = re.compile(
    r"^(?:def )?__getattr__\b|\b(?:globals|locals|vars)\(\)|sys\.modules|\bexec\(|__path__|\bglobal_enum\b",
    re.MULTILINE,
)


class Forward(NamedTuple):
    specifier: str
    name: str


class Export(NamedTuple):
    """`nodes` declare it: several for overloads. One that comes from another module has a `forward`."""

    name: str
    nodes: tuple[Node, ...]
    forward: Forward | None = None

    @property
    def node(self) -> Node:
        return self.nodes[-1]


@dataclass
class Exports:
    named: dict[str, Export] = field(default_factory=dict)
    # The modules whose exports are all passed on, each with the statement that does it.
    stars: dict[str, Node] = field(default_factory=dict)
    # Whether the file may offer names that cannot be read from its text.
    open: bool = False


@once
def exports_of(source: Source) -> Exports:
    if source.is_minified:
        return Exports(open=True)
    imports = imports_of(source)
    scope = _scope(source, imports)
    exports = _python_exports(source, scope) if source.is_python else _script_exports(source, scope, imports)
    exports.stars = {each.specifier: each.node for each in imports if any(b.local == WHOLE for b in each.bindings)}
    exports.open = exports.open or source.root.has_error
    return exports


def _scope(source: Source, imports: list[Import]) -> dict[str, Export]:
    """Every top-level name, whether it is declared here or imported."""
    declared = defaultdict(list)
    for name, node in declarations_of(source):
        declared[name].append(node)
    scope = {name: Export(name, tuple(nodes)) for name, nodes in declared.items()}
    for each in imports:
        may_be_nested = source.is_python or each.kind is ImportKind.LAZY
        if each.kind is ImportKind.REEXPORT or (may_be_nested and not _is_top_level(each.node)):
            continue
        for binding in each.bindings:
            name = binding.local.partition(".")[0]
            rebound = name != binding.local or (source.is_python and name in scope)
            scope[name] = Export(name, (binding.node,), None if rebound else Forward(each.specifier, binding.name))
    scope.pop(WHOLE, None)
    return scope


def _is_top_level(node: Node) -> bool:
    while node.parent and "function" not in node.type and node.type not in ("class_definition", "statement_block"):
        node = node.parent
    return node.parent is None


def _python_exports(source: Source, scope: dict[str, Export]) -> Exports:
    for node in source.covering(rb"global\b|:="):
        if node.type == "global_statement" or (node.type == "named_expression" and _is_top_level(node)):
            scope |= {
                text_of(name): Export(text_of(name), (node,)) for name in parts_of(node) if text_of(name) not in scope
            }
    return Exports(scope, open=bool(_MAKES_NAMES.search(source.text)))


def _script_exports(source: Source, scope: dict[str, Export], imports: list[Import]) -> Exports:
    # In a declaration file, even what is not marked is exported.
    exports = Exports(open=bool(re.search(r"\.d\.[cm]?ts$", source.path)))
    for node in source.root.named_children:
        if node.type == "export_statement" and not node.child_by_field_name("source"):
            _read_statement(node, scope, exports)
    for each in imports:
        passed = [b for b in each.bindings if each.kind is ImportKind.REEXPORT and b.local != WHOLE]
        exports.named |= {b.local: Export(b.local, (b.node,), Forward(each.specifier, b.name)) for b in passed}
    for node in source.occurrences("exports"):
        _read_commonjs(node, scope, exports)
    return exports


def _read_statement(node: Node, scope: dict[str, Export], exports: Exports) -> None:
    words = {child.type for child in node.children}
    if DEFAULT in words:
        value = node.child_by_field_name("declaration") or node.child_by_field_name("value") or node
        exports.named[DEFAULT] = _export(DEFAULT, field_text(value, "name") or text_of(value), value, scope)
    elif "=" in words:
        exports.open = True
    else:
        exports.named |= {name: _export(name, name, declaration, scope) for name, declaration in declared_in([node])}
    for specifier in (each for part in parts_of(node) if part.type == "export_clause" for each in parts_of(part)):
        name = (field_text(specifier, "alias") or field_text(specifier, "name")).strip("\"'")
        exports.named[name] = _export(name, field_text(specifier, "name"), specifier, scope)


def _read_commonjs(word: Node, scope: dict[str, Export], exports: Exports) -> None:
    """Reads `module.exports = …` and `exports.name = …`. Any other use of `exports` may add any name."""
    holder = word.parent if text_of(word.parent) == "module.exports" else word
    if holder is None or holder.type == "property_identifier" or holder.parent is None:
        return
    member = holder.parent if holder.parent.type == "member_expression" else None
    assignment = (member or holder).parent
    value = (
        assignment.child_by_field_name("right") if assignment and assignment.type == "assignment_expression" else None
    )
    if value is None or value in (holder, member):
        exports.open = True
        return
    if member:
        exports.named.setdefault(DEFAULT, Export(DEFAULT, (holder,)))
        name = field_text(member, "property")
        exports.named[name] = _export(name, text_of(value), value, scope)
    else:
        exports.named[DEFAULT] = _export(DEFAULT, text_of(value), value, scope)
        _read_object(value, scope, exports)


def _read_object(value: Node, scope: dict[str, Export], exports: Exports) -> None:
    if value.type != "object":
        exports.open = True
        return
    for part in parts_of(value):
        name = (field_text(part, "key") or field_text(part, "name") or text_of(part)).strip("\"'")
        held = part.child_by_field_name("value") or part
        exports.named[name] = _export(name, text_of(held), held, scope)
        exports.open = exports.open or name.startswith(("...", "["))


def _export(name: str, local: str, node: Node, scope: dict[str, Export]) -> Export:
    return scope[local]._replace(name=name) if local in scope else Export(name, (node,))
