"""The project's own function that a call runs: through `require`, star imports, classes, instances and objects."""

from gandalf.code.facts import fact
from gandalf.code.imports.definitions import (
    Definition,
    class_around,
    declaration_at,
    declaration_of,
    declared_value,
    define,
    graph_of,
    imported_from_project,
    imported_names,
    methods_of,
)
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.code.scope import CLASSES, binding_of, value_of
from gandalf.code.symbols import DEFAULT, WHOLE

_CLASSES = (*CLASSES, "class")


def define_value(file: File, name: Node) -> Definition:
    """As `define`, and also a class, what `require` gives, and what `from module import *` brings."""
    owner, word = (name["object"].text, name.name) if name.type == "member" else ("", name.text)
    bound = binding_of(name["object"] or name)
    if (owner or word) in imported_names(file) and (not bound.name or bound.value.awaited.name in ("require", "")):
        is_module = not owner and imported_names(file)[word][1] == WHOLE
        home, node = (
            _exported(file, imported_from_project(file).get(word), DEFAULT)
            if is_module
            else declaration_of(file, owner, word)
        )
    elif _may_be_starred(file, name):
        home, node = _exported(file, file.path_then, word)
    else:
        return Definition(file, bound.value) if not owner and bound.value.type in _CLASSES else define(file, name)
    inner = node["declaration"] or node["definition"] or node
    return Definition(home, declared_value(node) or value_of(inner))


def define_class(file: File, name: Node) -> Definition:
    found = define_value(file, name) if name.type in ("identifier", "type_identifier", "member") else Definition(file)
    return found if found.node.type in _CLASSES else Definition(file)


def define_function(file: File, callee: Node) -> Definition:
    if not may_be_own(file, callee):
        return Definition(file)
    home, node = define_value(file, callee)
    if not node and callee.type == "member":
        home, owner = _holder_behind(file, callee["object"].awaited)
        node = methods_of(home, owner).get(callee.name, NOTHING) if owner else NOTHING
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
    binding = binding_of(name)
    if name is not owner:
        return binding.value.type in ("function", *_CLASSES)
    made_by = binding.value.callee or binding.name.parent["type"].first
    return binding.value.type in ("object", *_CLASSES) or (made_by.type != "member" and made_by.text[:1].isupper())


def _exported(file: File, module: str | None, name: str) -> Definition:
    return declaration_at(file, graph_of(file).lookup(module, name).origin if module else None)


def _may_be_starred(file: File, name: Node) -> bool:
    return WHOLE in imported_names(file) and name.type == "identifier" and not binding_of(name).name


def _holder_behind(file: File, value: Node) -> Definition:
    """The object or the class that a value is. Else the class that makes it, or that it is declared as."""
    if value.type == "member":
        made = _fields(file, class_around(value)).get(value.name, NOTHING)
    elif value.type == "identifier":
        declared = binding_of(value).name.parent["type"].first
        file, made = (file, declared) if declared else define_value(file, value)
    else:
        made = value
    return Definition(file, made) if made.type in ("object", *_CLASSES) else define_class(file, made.callee or made)


@fact
def _fields(file: File, owner: Node) -> dict[str, Node]:
    """The type or the first value of each field, of which a constructor's parameter may be one."""
    found: dict[str, Node] = {}
    for each in owner.find("assignment", "required_parameter", "public_field_definition"):
        if value := each["type"].first or each["right"] or each["value"]:
            found.setdefault((each["left"] or each["pattern"] or each["name"]).name, value.bare)
    return found
