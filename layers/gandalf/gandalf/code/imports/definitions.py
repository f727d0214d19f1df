"""What a name stands for, in its own file or in one that it is imported from."""

from typing import NamedTuple

from gandalf.code.facts import fact
from gandalf.code.imports.graph import Graph, NameOrigin, base_graph, import_graph
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.code.scope import binding_of, function_name, value_of
from gandalf.code.symbols import DEFAULT, WHOLE


class Definition(NamedTuple):
    file: File
    node: Node = NOTHING


def define(file: File, name: Node) -> Definition:
    """What `f`, `module.f`, `this.f` or `self.f` stands for, where the bundle shows it."""
    owner = name["object"].text if name.type == "member" else ""
    if owner in ("this", "self"):
        return Definition(file, methods_of(file, class_around(name) or _vue_methods(file)).get(name.name, NOTHING))
    if not owner and binding_of(name).name:
        return Definition(file, value_of(name))
    return _imported(file, owner, name.name) if (owner or name.name) in imported_names(file) else Definition(file)


@fact
def imported_names(file: File) -> dict[str, tuple[str, str]]:
    """Each imported name, with its module and what that module calls it."""
    return {name.local: (each.specifier, name.name) for each in file.imports for name in each.bindings}


@fact
def imported_modules(file: File) -> set[str]:
    """Without those that give only types."""
    return {each.specifier for each in file.imports if not (each.bindings and all(b.type_only for b in each.bindings))}


@fact
def imported_from_project(file: File) -> dict[str, str]:
    """Each name that is imported from a module of the project, with that module's path."""
    paths = {
        name: graph_of(file).resolve(file.path_then, each).path for name, (each, _) in imported_names(file).items()
    }
    return {name: path for name, path in paths.items() if path}


def graph_of(file: File) -> Graph:
    return file.project.derive(import_graph if file.is_head else base_graph)


def _imported(file: File, owner: str, name: str) -> Definition:
    home, node = declaration_of(file, owner, name)
    return Definition(home, declared_value(node))


def declaration_of(file: File, owner: str, name: str) -> Definition:
    """What declares an imported name."""
    _, exported = imported_names(file)[owner or name]
    if owner and exported != WHOLE and not file.language.imports_submodules:
        return Definition(file)
    graph, module = graph_of(file), imported_from_project(file).get(owner or name)
    origin = graph.lookup(module, exported).origin if module else None
    if origin and owner:
        origin = None if origin.export else graph.lookup(origin.path, name).origin
    return declaration_at(file, origin)


def declaration_at(file: File, origin: NameOrigin | None) -> Definition:
    if not origin or not origin.export or not (home := graph_of(file).file(origin.path)):
        return Definition(file)
    return Definition(home, origin.export.node)


def declared_value(node: Node) -> Node:
    if node.type not in ("function", "variable_declarator", "assignment", "export_statement", "identifier"):
        return NOTHING
    # Python's grammar calls the `a` of `a[b]` its value.
    while node.type != "subscript" and (
        inner := node["declaration"] or node["definition"] or node["value"] or node["right"]
    ):
        node = inner
    return value_of(node)


def class_around(node: Node) -> Node:
    return next((each for each in node.ancestors() if each.type.startswith("class_")), NOTHING)


@fact
def _vue_methods(file: File) -> Node:
    """In Vue's Options API, `this` has the component's `methods`."""
    options = (
        file.exports.named[DEFAULT].node if file.language.is_embedded and DEFAULT in file.exports.named else NOTHING
    )
    return (options.argument(0) or options).entry("methods")


@fact
def methods_of(file: File, owner: Node) -> dict[str, Node]:
    return {function_name(each): each for each in owner.own("function")}
