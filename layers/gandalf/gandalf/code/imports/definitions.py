"""What a name stands for, in its own file or in one that it is imported from."""

from typing import NamedTuple

from gandalf.code.facts import fact
from gandalf.code.imports.graph import Graph, base_graph, import_graph
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.code.scope import CLASSES, binding_of, function_name, value_of
from gandalf.code.symbols import DEFAULT, WHOLE


class Definition(NamedTuple):
    file: File
    node: Node = NOTHING


def define(file: File, name: Node) -> Definition:
    """What `f`, `module.f`, `this.f` or `self.f` stands for, where the bundle shows it."""
    owner = name["object"].text if name.type == "member" else ""
    if owner in ("this", "self"):
        return Definition(file, _methods(file, _class_of(name) or _vue_methods(file)).get(name.name, NOTHING))
    if not owner and binding_of(name).name:
        return Definition(file, value_of(name))
    return _imported(file, owner, name.name) if (owner or name.name) in imported_names(file) else Definition(file)


def define_class(file: File, name: Node) -> Definition:
    """The class that `A` or `module.A` stands for, where the bundle shows it."""
    owner, word = (name["object"].text, name.name) if name.type == "member" else ("", name.text)
    home, node = (
        _origin(file, owner, word) if (owner or word) in imported_names(file) else (file, binding_of(name).value)
    )
    node = node["declaration"] or node["definition"] or node
    return Definition(home, node) if node.type in CLASSES else Definition(file)


def define_function(file: File, callee: Node) -> Definition:
    """As `define`, and also a method of a class, of an instance whose class is written down, or of an object."""
    if not may_be_own(file, callee):
        return Definition(file)
    home, node = define(file, callee)
    if not node and _may_be_starred(file, callee):
        origin = graph_of(file).lookup(file.path_then, callee.text).origin
        if origin and origin.export and (home := graph_of(file).file(origin.path) or file):
            node = declared_value(origin.export.node)
    if not node and callee.type == "member":
        home, owner = _class_behind(file, callee["object"].awaited)
        node = _methods(home, owner).get(callee.name, NOTHING) if owner else NOTHING
    return Definition(home, node) if node.type == "function" else Definition(file)


def may_be_own(file: File, callee: Node) -> bool:
    """Whether `define_function` may find it. Asking parses no other file."""
    owner = callee["object"].awaited
    if owner.type == "member":
        return owner["object"].text in ("this", "self")
    name = owner.callee or owner or callee
    if name.type not in ("identifier", "this"):
        return False
    if name.text in ("this", "self") or name.text in imported_from_project(file) or _may_be_starred(file, callee):
        return True
    _, value, _ = binding = binding_of(name)
    if name is not owner:
        return value.type in ("function", *CLASSES)
    made_by = value.callee or _type_of(binding.name.parent)
    return value.type in ("object", *CLASSES) or (made_by.text[:1].isupper() and made_by.type != "member")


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
    home, node = _origin(file, owner, name)
    return Definition(home, declared_value(node))


def _origin(file: File, owner: str, name: str) -> Definition:
    """What declares an imported name."""
    _, exported = imported_names(file)[owner or name]
    if owner and exported != WHOLE and not file.language.imports_submodules:
        return Definition(file)
    graph, module = graph_of(file), imported_from_project(file).get(owner or name)
    origin = graph.lookup(module, exported).origin if module else None
    if origin and owner:
        origin = None if origin.export else graph.lookup(origin.path, name).origin
    if not origin or not origin.export or not (home := graph.file(origin.path)):
        return Definition(file)
    return Definition(home, origin.export.node)


def declared_value(node: Node) -> Node:
    if node.type not in ("function", "variable_declarator", "assignment", "export_statement", "identifier"):
        return NOTHING
    while inner := node["declaration"] or node["definition"] or node["value"] or node["right"]:
        node = inner
    return value_of(node)


def _may_be_starred(file: File, name: Node) -> bool:
    """Whether Python's `from module import *` may have brought it."""
    return WHOLE in imported_names(file) and name.type == "identifier" and not binding_of(name).name


def _class_behind(file: File, value: Node) -> Definition:
    """That of `new A()`, of a variable or a field that is given one or declared as one, or of `A` itself."""
    if value.type == "member" and value["object"].text in ("this", "self"):
        declared = _fields(file, _class_of(value)).get(value.name, NOTHING)
    elif value.type == "identifier" and not binding_of(value).value.type.startswith("class"):
        file, made = define(file, value)
        declared = (
            made if made.type in ("call", "new_expression", "object") else _type_of(binding_of(value).name.parent)
        )
    else:
        declared = value
    if declared.type == "object":
        return Definition(file, declared)
    name = declared.callee or declared or value
    return define_class(file, name) if name.type in ("identifier", "type_identifier", "member") else Definition(file)


@fact
def _fields(file: File, owner: Node) -> dict[str, Node]:
    """The type or the first value of each field, of which a constructor's parameter may be one."""
    found: dict[str, Node] = {}
    for each in owner.find("assignment", "required_parameter", "public_field_definition"):
        if value := _type_of(each) or each["right"] or each["value"]:
            found.setdefault((each["left"] or each["pattern"] or each["name"]).name, value.bare)
    return found


def _type_of(declaration: Node) -> Node:
    return declaration["type"].first


def _class_of(node: Node) -> Node:
    return next((each for each in node.ancestors() if each.type.startswith("class_")), NOTHING)


@fact
def _vue_methods(file: File) -> Node:
    """In Vue's Options API, `this` has the component's `methods`."""
    options = (
        file.exports.named[DEFAULT].node if file.language.is_embedded and DEFAULT in file.exports.named else NOTHING
    )
    return (options.argument(0) or options).entry("methods")


@fact
def _methods(file: File, owner: Node) -> dict[str, Node]:
    return {function_name(each): each for each in owner.own("function")}
