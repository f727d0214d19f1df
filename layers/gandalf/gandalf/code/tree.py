"""From the parser's tree to nodes that read alike in every language."""

import re
import sys
from array import array
from functools import lru_cache

import tree_sitter

from gandalf.code.node import NOTHING, Form, Index, Node

# Deeper nodes are left to the review. The limit bounds every walk, so time stays linear and no stack runs out.
_MAX_DEPTH = 150

_SYNONYMS = {
    "function": "function_declaration function_expression arrow_function method_definition function_definition lambda "
    "generator_function generator_function_declaration",
    "call": "call_expression",
    "member": "member_expression attribute",
    "subscript": "subscript_expression",
    "await": "await_expression",
    "assignment": "assignment_expression",
    "binary": "binary_expression boolean_operator binary_operator comparison_operator",
    "unary": "unary_expression not_operator",
    "ternary": "ternary_expression conditional_expression",
    "block": "statement_block",
    "catch": "catch_clause except_clause",
    "throw": "throw_statement raise_statement",
    "object": "dictionary",
    "array": "list tuple",
    "string": "template_string",
    "interpolation": "template_substitution",
    "number": "integer",
    "shorthand": "shorthand_property_identifier",
    "shorthand_pattern": "shorthand_property_identifier_pattern",
}
_TYPES = {word: common for common, words in _SYNONYMS.items() for word in words.split()}
_POSTFIXED = ("call", "member", "subscript", "non_null_expression")


def read_tree(raw_root: tree_sitter.Node, data: bytes) -> tuple[Node, list[Node]]:
    """The root, and the nodes whose children lie too deep to be read."""
    line_starts = array("Q", [0, *(match.end() for match in re.finditer(b"\n", data))])
    index = Index(data, line_starts)
    return _read(raw_root, raw_root.walk(), NOTHING, index, _MAX_DEPTH), index.too_deep


def _read(raw: tree_sitter.Node, cursor: tree_sitter.TreeCursor, parent: Node, index: Index, depth: int) -> Node:
    """`cursor` stands on `raw`, and does so again afterwards."""
    kind = sys.intern(_TYPES.get(raw.type, raw.type))
    start, end = raw.byte_range
    # An offset that is the parent's too is held once.
    start, end = parent.start if start == parent.start else start, parent.end if end == parent.end else end
    node = Node(kind, start, end, parent, index)
    index.by_type.setdefault(kind, []).append(node)
    if not depth and raw.named_child_count:
        index.too_deep.append(node)
    if not (depth and cursor.goto_first_child()):
        return node

    children: list[Node] = []
    fields: dict[str, int] = {}
    keywords, operator = set(), ""
    while child := cursor.node:
        name = cursor.field_name
        if not child.is_named:
            keywords.add(child.type)
            operator = child.type if name == "operator" else operator
        elif (read := _read(child, cursor, node, index, depth - 1)).type != "comment":
            fields.setdefault(name or "", len(children))
            children.append(read)
        if not cursor.goto_next_sibling():
            break
    cursor.goto_parent()
    node.children, node.form = (
        tuple(children),
        _form(tuple(fields.items()), frozenset(keywords), operator, raw.has_error),
    )
    return _prefix_outside(node)


def _prefix_outside(node: Node) -> Node:
    """The grammar reads `await f<T>()` as `(await f)<T>()`, and `!f<T>()` likewise. This moves the prefix out."""
    prefix, operand = node.first, node.first.first
    if node.type not in _POSTFIXED or prefix.type not in ("await", "unary") or not operand:
        return node
    prefix.parent, prefix.end = node.parent, node.end
    node.parent, node.start, node.children = prefix, operand.start, (operand, *node.children[1:])
    operand.parent = node
    prefix.children = (_prefix_outside(node),)
    return prefix


@lru_cache(maxsize=10_000)
def _form(fields: tuple[tuple[str, int], ...], keywords: frozenset[str], operator: str, broken: bool) -> Form:
    return Form(dict(fields), keywords, operator, broken)
