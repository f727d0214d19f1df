"""What a name stands for in its own file, and where it is used.

A function's blocks count as one scope. A Python class, a comprehension and a `catch` of JavaScript's have their own.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gandalf.code.facts import fact
from gandalf.code.node import NOTHING, Node, SyntaxTree
from gandalf.code.symbols import DEFAULT

_MAX_HOPS = 5
_SCOPES = {
    *("function", "class_definition", "generator_expression"),
    *("list_comprehension", "set_comprehension", "dictionary_comprehension"),
}
_VARIABLES = ("identifier", "type_identifier", "shorthand", "shorthand_pattern")
PARAMETER_LISTS = ("formal_parameters", "parameters", "lambda_parameters")
# The parts of a pattern, each with the field that binds. With no field, all its children do.
_PATTERNS = {
    **dict.fromkeys((*PARAMETER_LISTS, "typed_parameter", "as_pattern_target", "rest_pattern", "object_pattern"), ""),
    **dict.fromkeys(("array_pattern", "pattern_list", "tuple_pattern", "list_pattern"), ""),
    **dict.fromkeys(("list_splat_pattern", "dictionary_splat_pattern"), ""),
    **dict.fromkeys(("assignment_pattern", "object_assignment_pattern"), "left"),
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    **dict.fromkeys(("default_parameter", "typed_default_parameter"), "name"),
    "pair_pattern": "value",
}
# What gives names a value, with the field of the names and that of the value.
_ASSIGNMENTS = {
    **dict.fromkeys(("variable_declarator", "named_expression"), ("name", "value")),
    **dict.fromkeys(("assignment", "for_in_statement", "for_statement", "for_in_clause"), ("left", "right")),
}
CLASSES = ("class_declaration", "abstract_class_declaration", "class_definition")
_IMPORT_PARTS = ("import_specifier", "aliased_import", "import_clause", "namespace_import", "import_require_clause")
# A name in these fields labels something, and refers to no variable.
_LABELS = {"member": "attribute", "keyword_argument": "name", "jsx_closing_element": "name"}

_DECLARATIONS = {
    *("function_declaration", "generator_function_declaration", "function_signature", "function_definition"),
    *("interface_declaration", "type_alias_declaration", "enum_declaration", "internal_module", "module", *CLASSES),
}
# What these hold belongs to the scope around them.
_HOLDERS = {
    *("export_statement", "ambient_declaration", "lexical_declaration", "variable_declaration", "expression_statement"),
    "decorated_definition",
}


class Binding(NamedTuple):
    """A parameter has no `value`. A name that takes one part of its value, by a pattern or a loop, is not `whole`."""

    name: Node = NOTHING
    value: Node = NOTHING
    whole: bool = False


def binding_of(use: Node) -> Binding:
    """The last binding before a name's use, in the nearest scope that has any. An import is none."""
    return next(iter(bindings_before(use, 1)), Binding())


def bindings_before(use: Node, limit: int) -> list[Binding]:
    """As `binding_of`, and then those before it. A use that comes before them all has the first."""
    scopes = _bindings(use.tree, use.text) if use.type in _VARIABLES else {}
    found = scopes.get(_scope_of(use, scopes), []) if scopes else []
    end = max(bisect_right(found, use.start, key=lambda each: each.name.start), 1)
    return found[max(end - limit, 0) : end][::-1]


def value_of(node: Node) -> Node:
    """An expression, or what it was given if it is a plain variable."""
    node = node.bare
    for _ in range(_MAX_HOPS):
        binding = binding_of(node) if node.type in ("identifier", "shorthand") else Binding()
        if not binding.whole or node in binding.value:
            break
        node = binding.value.bare
    return node


def references(name: str, declaration: Node) -> list[Node]:
    """The uses of a declared or imported name. None if its scope binds it twice, since either value may be meant."""
    tree = declaration.tree
    if "." in name:  # Python's `import a.b`
        members = (node.parent for node in tree.occurrences(name.rpartition(".")[2]))
        return [node for node in members if node.type == "member" and node.text == name]
    nodes = [node for node in tree.occurrences(name) if node.type in _VARIABLES]
    home, scopes = _scope_around(declaration), {scope: [*each] for scope, each in _bindings(tree, name).items()}
    for node in filter(_is_imported, nodes):
        scopes.setdefault(_scope_around(node), []).append(Binding(node))
    if len(scopes.setdefault(home, [])) > 1:
        return []
    bound = {binding.name for each in scopes.values() for binding in each}
    return [node for node in nodes if node not in bound and not _is_label(node) and _scope_of(node, scopes) is home]


def names_in(pattern: Node) -> list[Node]:
    """The names that a variable, a destructuring pattern or a list of parameters binds."""
    if pattern.type in ("identifier", "shorthand_pattern"):
        return [pattern]
    if (field := _PATTERNS.get(pattern.type)) is None:
        return []
    return [name for each in ([pattern[field]] if field else pattern.children) for name in names_in(each)]


def parameters_of(function: Node) -> list[Node]:
    return names_in(function["parameters"] or function["parameter"])


def function_name(function: Node) -> str:
    """Its own name, or that of the variable or entry that holds it, through any wrappers."""
    holder = function.outer.parent
    while holder.type in ("arguments", "call"):
        holder = holder.outer.parent
    held = holder["name"] or holder["key"] or holder["left"] if holder.type != "function" else NOTHING
    return function["name"].text or held.name or (DEFAULT if holder.type == "export_statement" else "")


def declared_in(statements: Sequence[Node], blocks: Sequence[str] = ()) -> Iterator[tuple[str, Node]]:
    """Each name with the node that declares it. `blocks` are the kinds of statement that open no scope."""
    waiting = list(reversed(statements))
    while waiting:
        node = waiting.pop()
        if node.exact_type in _DECLARATIONS:
            yield node["name"].text.partition(".")[0], node
        elif node.type == "type_alias_statement":
            yield node["left"].text.partition("[")[0], node
        elif node.type == "import_alias":
            yield node.first.text, node
        elif node.type == "variable_declarator" or (blocks and node.type in ("assignment", "for_statement")):
            yield from ((name.text, node) for name in names_in(node["name"] or node["left"]))
        elif blocks and node.type == "with_statement":
            items = (item["value"] for item in node.first.children)
            yield from ((item["alias"].text, node) for item in items if item.type == "as_pattern")
        if node.type in _HOLDERS or node.type in blocks:
            waiting += reversed(node.children)
        elif node.type == "assignment" and node["right"].type == "assignment":
            waiting.append(node["right"])


@fact
def _bindings(tree: SyntaxTree, name: str) -> dict[Node, list[Binding]]:
    """By scope, in the order of the text. The top level's scope is `NOTHING`."""
    scopes: dict[Node, list[Binding]] = {}
    for node in tree.occurrences(name):
        if node.type in _VARIABLES and (found := _bind(node)):
            scopes.setdefault(found[0], []).append(found[1])
    return scopes


def _bind(name: Node) -> tuple[Node, Binding] | None:
    """The scope and the binding, if the name is being bound here."""
    pattern = name
    while (field := _PATTERNS.get(pattern.parent.type)) == "" or (field and pattern.parent[field] is pattern):
        pattern = pattern.parent
    holder = pattern.parent
    if pattern.type in PARAMETER_LISTS or (holder.type in ("function", "catch") and holder["parameter"] is pattern):
        return holder, Binding(name)
    if (holder.type == "function" or holder.type in CLASSES) and holder["name"] is name:
        scope = _scope_around(holder) if holder.exact_type in _DECLARATIONS else holder
        return scope, Binding(name, holder, whole=holder.type == "function")
    if holder.type == "as_pattern" and holder["alias"] is pattern:
        return _scope_around(holder), Binding(name, holder.first)
    if (fields := _ASSIGNMENTS.get(holder.type)) and holder[fields[0]] is pattern:
        value = holder[fields[1]]
        is_whole = bool(value) and pattern is name and not holder.type.startswith("for_")
        return _scope_around(holder), Binding(name, value, is_whole)
    return None


def _scope_of(use: Node, scopes: dict[Node, list[Binding]]) -> Node:
    """The nearest of these scopes. What a Python class binds is hidden from its methods, and from what comes before."""
    for above in use.ancestors() if any(scopes) else ():
        if above in scopes and (above.type != "class_definition" or _is_seen_in_class(use, above, scopes[above])):
            return above
    return NOTHING


def _is_seen_in_class(use: Node, owner: Node, bindings: list[Binding]) -> bool:
    first = bindings[0].name if bindings else NOTHING
    return use.function is owner.function and (use is first or first.parent.end <= use.start)


def _scope_around(node: Node) -> Node:
    return next((above for above in node.ancestors() if above.type in _SCOPES), NOTHING)


def _is_imported(name: Node) -> bool:
    """Whether an import binds it here."""
    parent = name.parent
    if parent.type != "dotted_name":
        return parent.type in _IMPORT_PARTS and (parent["alias"] or name) is name
    is_listed = parent.parent.type.startswith("import") and parent.parent["module_name"] is not parent
    return is_listed and len(parent.children) == 1


def _is_label(name: Node) -> bool:
    kind = name.parent.type
    return kind in (*_IMPORT_PARTS, "dotted_name") or (kind in _LABELS and name.parent[_LABELS[kind]] is name)
