"""The places where a file uses one of its names, less those where another variable hides it."""

from collections import Counter

from tree_sitter import Node

from gandalf.code.source import Source, ancestors_of

_SCOPES = {
    *("function_declaration", "generator_function_declaration", "function_expression", "generator_function"),
    *("arrow_function", "method_definition", "function_definition", "lambda", "class_definition"),
}
_NAMES = {"identifier", "type_identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}
_DECLARES_OUTSIDE = {
    "function_declaration",
    "generator_function_declaration",
    "function_definition",
    "class_definition",
}
_BINDS_ALL = {
    *("formal_parameters", "parameters", "lambda_parameters", "typed_parameter", "as_pattern_target"),
    *("object_pattern", "array_pattern", "rest_pattern", "pattern_list", "tuple_pattern", "list_pattern"),
    *("list_splat_pattern", "dictionary_splat_pattern", "import_clause", "namespace_import", "import_require_clause"),
}
_BINDS_FIELD = {
    **dict.fromkeys((*_DECLARES_OUTSIDE, "function_expression", "class_declaration", "variable_declarator"), "name"),
    **dict.fromkeys(("default_parameter", "typed_default_parameter", "named_expression"), "name"),
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    **dict.fromkeys(("arrow_function", "catch_clause"), "parameter"),
    **dict.fromkeys(("assignment", "assignment_expression", "assignment_pattern", "for_in_statement"), "left"),
    **dict.fromkeys(("for_statement", "for_in_clause"), "left"),
    "pair_pattern": "value",
}
# A name in these places labels something, and refers to no variable.
_LABEL_FIELD = {"attribute": "attribute", "keyword_argument": "name", "jsx_closing_element": "name"}
_IMPORTED = ("import_specifier", "aliased_import", "dotted_name")


def references(source: Source, name: str, declaration: Node) -> list[Node]:
    """None are given for a name that its own scope binds twice, since either value may be meant."""
    if "." in name:  # Python's `import a.b`
        return [node for node in source.occurrences(name) if node.type == "attribute"]
    nodes = [node for node in source.occurrences(name) if node.type in _NAMES]
    binders = {node for node in nodes if _binds(node)}
    counts = Counter(_scope_of_binder(node) for node in binders)
    home = _scope(declaration)
    # What a Python class binds is hidden from its methods.
    scopes = {scope for scope in counts if scope and scope.type != "class_definition"} | {home}
    used = [node for node in nodes if node not in binders and not _is_label(node)] if counts[home] < 2 else []
    if scopes == {None}:
        return used
    return [node for node in used if next((up for up in ancestors_of(node) if up in scopes), None) == home]


def is_field(node: Node, field: str | None) -> bool:
    return bool(field and node.parent and node.parent.child_by_field_name(field) == node)


def _binds(node: Node) -> bool:
    parent = node.parent
    if parent is None or node.type == "shorthand_property_identifier_pattern":
        return True
    if parent.type in ("import_specifier", "aliased_import"):
        return parent.named_children[-1] == node
    if parent.type == "dotted_name":
        is_listed = parent.parent and parent.parent.type.startswith("import") and not is_field(parent, "module_name")
        return bool(is_listed) and parent.named_child_count == 1
    return parent.type in _BINDS_ALL or is_field(node, _BINDS_FIELD.get(parent.type))


def _is_label(node: Node) -> bool:
    kind = node.parent.type if node.parent else ""
    return kind in _IMPORTED or is_field(node, _LABEL_FIELD.get(kind))


def _scope_of_binder(node: Node) -> Node | None:
    return _scope(node.parent if node.parent and node.parent.type in _DECLARES_OUTSIDE else node)


def _scope(node: Node) -> Node | None:
    """The function around a node, or nothing at the top level. Taking blocks as one only loses references."""
    return next((above for above in ancestors_of(node) if above.type in _SCOPES), None)
