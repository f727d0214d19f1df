"""The names that a file declares at its top level."""

from collections.abc import Iterator

from tree_sitter import Node

from gandalf.code.source import Source, field_text, once, parts_of, text_of

FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")

_NAMED = {
    *("function_declaration", "generator_function_declaration", "function_signature", "function_definition"),
    *("class_declaration", "abstract_class_declaration", "class_definition"),
    *("interface_declaration", "type_alias_declaration", "enum_declaration", "internal_module", "module"),
}
_WRAPPERS = {"export_statement", "ambient_declaration", "lexical_declaration", "variable_declaration"}
# Python has no block scope: what these hold belongs to the module.
_PYTHON_BLOCKS = {
    *("block", "decorated_definition", "if_statement", "elif_clause", "else_clause", "try_statement", "except_clause"),
    *("finally_clause", "with_statement", "for_statement", "while_statement", "match_statement", "case_clause"),
}
_NAMES = ("identifier", "shorthand_property_identifier_pattern")
_BOUND_FIELD = {"pair_pattern": "value", "assignment_pattern": "left", "object_assignment_pattern": "left"}


@once
def declarations_of(source: Source) -> list[tuple[str, Node]]:
    """Each name with the node that declares it. Overloads and reassignments repeat a name."""
    return list(declared_in(parts_of(source.root), source.is_python))


def declared_in(statements: list[Node], python: bool = False) -> Iterator[tuple[str, Node]]:
    waiting = statements[::-1]
    while waiting:
        node = waiting.pop()
        yield from ((name, node) for name in _names(node, python))
        if node.type in (_PYTHON_BLOCKS if python else _WRAPPERS) or node.type == "expression_statement":
            waiting += parts_of(node)[::-1]
        elif node.type == "assignment":
            waiting += [part for part in parts_of(node) if part.type == "assignment"]


def bound_names(pattern: Node | None) -> Iterator[str]:
    """The names that a variable, a tuple or a destructuring pattern binds."""
    waiting = [pattern]
    while waiting:
        if (node := waiting.pop()) is None:
            continue
        if node.type in _NAMES:
            yield text_of(node)
        elif node.type in _BOUND_FIELD:
            waiting.append(node.child_by_field_name(_BOUND_FIELD[node.type]))
        elif "pattern" in node.type:
            waiting += parts_of(node)[::-1]


def _names(node: Node, python: bool) -> list[str]:
    if node.type == "type_alias_statement":
        return [field_text(node, "left").partition("[")[0]]
    if node.type in _NAMED:
        return [field_text(node, "name").partition(".")[0]]
    if node.type == "variable_declarator":
        return list(bound_names(node.child_by_field_name("name")))
    if node.type == "import_alias":
        return [text_of(part) for part in parts_of(node)[:1]]
    if python and node.type in ("assignment", "for_statement"):
        return list(bound_names(node.child_by_field_name("left")))
    if python and node.type == "with_statement":
        items = (item.child_by_field_name("value") for clause in parts_of(node)[:1] for item in parts_of(clause))
        return [field_text(item, "alias") for item in items if item and item.type == "as_pattern"]
    return []
