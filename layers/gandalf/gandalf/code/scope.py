"""What a name stands for, in its own file or in one that it is imported from."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.code.file import File, fact
from gandalf.code.import_statements import DEFAULT, WHOLE
from gandalf.code.imports.graph import Graph, base_graph, import_graph
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import Project

_MAX_HOPS = 5


class Binding(NamedTuple):
    """A parameter has no `value`. A name that takes one part of its value, by a pattern or a loop, is not `whole`."""

    name: Node = NOTHING
    value: Node = NOTHING
    whole: bool = False


class Definition(NamedTuple):
    file: File
    node: Node = NOTHING


def function_name(function: Node) -> str:
    """Its own name, or that of the variable or entry that holds it, through any wrappers."""
    holder = function.outer.parent
    while holder.type in ("arguments", "call"):
        holder = holder.outer.parent
    held = holder["name"] or holder["key"] or holder["left"] if holder.type != "function" else NOTHING
    return function["name"].text or held.name or (DEFAULT if holder.type == "export_statement" else "")


def names_in(pattern: Node) -> list[Node]:
    """The names that a pattern or a list of parameters binds."""
    if pattern.type in ("identifier", "shorthand_pattern"):
        return [pattern]
    if pattern.type in ("member", "subscript", "type"):
        return []
    part = (
        pattern["value"] if pattern.type == "pair_pattern" else pattern["pattern"] or pattern["left"] or pattern["name"]
    )
    return [name for each in ([part] if part else pattern.children) for name in names_in(each)]


def parameters_of(function: Node) -> list[Node]:
    return names_in(function["parameters"] or function["parameter"])


def binding_of(file: File, use: Node) -> Binding:
    """The last binding before a name's use, in the nearest function that has any."""
    scope, name = use.function, use.text
    while (scope, name) not in _bindings(file) and scope:
        scope = scope.function
    found = _bindings(file).get((scope, name), [Binding()])
    return found[max(bisect_right(found, use.start, key=lambda each: each.name.start) - 1, 0)]


def value_of(file: File, node: Node) -> Node:
    """An expression, or what it was given if it is a plain variable."""
    node = node.bare
    for _ in range(_MAX_HOPS):
        binding = binding_of(file, node) if node.type in ("identifier", "shorthand") else Binding()
        if not binding.whole or node in binding.value:
            break
        node = binding.value.bare
    return node


def define(file: File, name: Node) -> Definition:
    """What `f`, `module.f`, `this.f` or `self.f` stands for, where the bundle shows it."""
    owner = name["object"].text if name.type == "member" else ""
    if owner in ("this", "self"):
        return Definition(file, _methods(file, _class_of(name)).get(name.name, NOTHING))
    if not owner and binding_of(file, name).name:
        return Definition(file, value_of(file, name))
    specifier, exported = imported_names(file).get(owner or name.name, ("", ""))
    if not specifier or (owner and exported != WHOLE and not file.is_python):
        return Definition(file)
    graph = _graph(file)
    origin = graph.lookup(graph.resolve(_path_then(file), specifier).path or "", exported).origin
    if origin and owner:
        origin = None if origin.export else graph.lookup(origin.path, name.name).origin
    if not origin or not origin.export:
        return Definition(file)
    other = _file_then(file, origin.path)
    return Definition(other, _declared_value(other, origin.export.node.byte_range))


@fact
def imported_names(file: File) -> dict[str, tuple[str, str]]:
    """Each imported name, with its module and what that module calls it."""
    links = _graph(file).links(_path_then(file))
    return {each.local: (link.specifier, each.name) for link in links for each in link.statement.bindings}


@fact
def imported_modules(file: File) -> set[str]:
    """Without those that give only types."""
    links = _graph(file).links(_path_then(file))
    return {
        link.specifier for link in links if not all([each.type_only for each in link.statement.bindings] or [False])
    }


@fact
def _bindings(file: File) -> dict[tuple[Node, str], list[Binding]]:
    bindings: dict[tuple[Node, str], list[Binding]] = {}
    for scope, binding in sorted(_declared(file.root), key=lambda each: each[1].name.start):
        bindings.setdefault((scope, binding.name.text), []).append(binding)
    return bindings


def _declared(root: Node) -> Iterator[tuple[Node, Binding]]:
    for node in root.find("function"):
        yield from ((node, Binding(name)) for name in parameters_of(node))
        if node["name"].type == "identifier" and not _class_body(node):
            yield node.function, Binding(node["name"], node, whole=True)
    for node in root.find("variable_declarator", "assignment", "for_in_statement", "for_statement"):
        pattern, value = node["name"] or node["left"], node["value"] or node["right"]
        whole = bool(value) and pattern.type == "identifier" and not node["body"]
        yield from ((node.function, Binding(name, value, whole)) for name in names_in(pattern))


def _class_body(function: Node) -> bool:
    holder = function.parent.parent if function.parent.type == "decorated_definition" else function.parent
    return holder.parent.type == "class_definition"


def _class_of(node: Node) -> Node:
    return next((each for each in node.ancestors() if each.type.startswith("class_")), NOTHING)


@fact
def _methods(file: File, owner: Node) -> dict[str, Node]:
    return {function_name(each): each for each in owner.own("function")}


def _declared_value(file: File, span: tuple[int, int]) -> Node:
    node = _declarations(file).get(span, NOTHING)
    while inner := node["declaration"] or node["definition"] or node["value"] or node["right"]:
        node = inner
    return value_of(file, node)


@fact
def _declarations(file: File) -> dict[tuple[int, int], Node]:
    types = ("function", "variable_declarator", "assignment", "export_statement", "decorated_definition", "identifier")
    return {(node.start, node.end): node for node in file.root.own(*types)}


def _graph(file: File) -> Graph:
    return file.project.derive(import_graph if file.side.is_head else base_graph)


def _path_then(file: File) -> str:
    return file.diff.old_path if file.diff and not file.side.is_head else file.path


def _file_then(neighbour: File, path: str) -> File:
    side = neighbour.side
    return side[path if side.is_head else side.project.derive(_renames).get(path, path)]


def _renames(project: Project) -> dict[str, str]:
    return {file.old_path: path for path, file in project.change.files.items()}
