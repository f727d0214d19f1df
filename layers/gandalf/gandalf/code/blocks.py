"""The functions, classes and other blocks that lie around a line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.diff import indent_of
from gandalf.change.regex import lazy_regex
from gandalf.code.node import Node
from gandalf.code.project import File

_DEFINITIONS = (
    *("function", "class_declaration", "abstract_class_declaration", "class_definition"),
    *("interface_declaration", "enum_declaration"),
)
# A row that ends a block, or that ends a header of several rows.
_CLOSER = lazy_regex(r"\s*(?:[)\]}]|\{\s*$|(?:end|fi|done|esac)\b)", re.IGNORECASE)
# Comments, preprocessor lines and labels are indented as they please.
_ASIDE = lazy_regex(r"\s*(?:$|#|//|/?\*|--)")
# Bounds the search in a huge file of data.
_MAX_DISTANCE = 1000


class CodeBlock(NamedTuple):
    """Line numbers. The header, with its decorators, runs from `first` to `opens`."""

    first: int
    opens: int
    last: int


def blocks_around(file: File, line: int) -> list[CodeBlock]:
    """The innermost comes first. Where there is no syntax tree, indentation tells."""
    found = _in_tree(_node_at(file, line)) if file.is_code else _by_indentation(file.rows, line)
    return [block for block in found if block.first <= line <= block.last]


def is_import_or_definition(statement: Node) -> bool:
    return statement.type.startswith("import") or _declared_by(statement).type in _DEFINITIONS


def _declared_by(statement: Node) -> Node:
    """Inside any `export`, decorators or `const name =`."""
    inner = statement["declaration"] or statement["definition"] or statement
    return inner.first["value"] or inner if inner.type == "lexical_declaration" else inner


def _node_at(file: File, line: int) -> Node:
    """The smallest node at the start of a line's code."""
    start = file.tree.line_starts[line - 1] + indent_of(file.rows[line - 1])
    return file.root.at(start, start + 1)


def _in_tree(node: Node) -> Iterator[CodeBlock]:
    """A top-level statement counts too, since it may be a route, a schema or a table of settings."""
    for each in (node, *node.ancestors()):
        if each.type in _DEFINITIONS:
            yield CodeBlock(_first_line(each), _opening_line(each), each.end_line)
        elif each.parent and not each.parent.parent and not each.type.startswith(("import", "comment")):
            inner = _declared_by(each)
            yield CodeBlock(each.line, _opening_line(inner) if inner.type in _DEFINITIONS else each.line, each.end_line)


def _first_line(definition: Node) -> int:
    """Python puts decorators around a definition, and TypeScript puts a method's beside it."""
    if definition.parent.type == "decorated_definition":
        return definition.parent.line
    siblings = definition.parent.children if definition.parent.type == "class_body" else ()
    first = definition
    for each in (each for each in reversed(siblings) if each.start < definition.start):
        if each.type != "decorator":
            break
        first = each
    return first.line


def _opening_line(definition: Node) -> int:
    body = definition["body"]
    is_braced = body.tree.code[body.start : body.start + 1] in b"{("
    return max(body.line - (not is_braced), definition.line)


def _by_indentation(rows: list[str], line: int) -> Iterator[CodeBlock]:
    below = (row for row in rows[line - 1 : line + _MAX_DISTANCE] if not _ASIDE.match(row))
    here, following = next(below, ""), next(below, "")
    # A block's own header and its closing row belong to it.
    depth = indent_of(here) + bool(_CLOSER.match(here) or indent_of(following) > indent_of(here))
    opens = 0
    for number in range(line, max(line - _MAX_DISTANCE, 0), -1):
        row = rows[number - 1]
        if _ASIDE.match(row) or indent_of(row) >= depth:
            continue
        if _CLOSER.match(row):
            opens = opens or (number if number < line else 0)
            continue
        first, depth = number, indent_of(row)
        while first > 1 and rows[first - 2].lstrip().startswith(("@", "#[")):
            first -= 1
        yield CodeBlock(first, opens or number, _last_line(rows, max(line, opens), depth, number))
        opens = 0


def _last_line(rows: list[str], line: int, depth: int, header: int) -> int:
    for number, row in enumerate(rows[line - 1 : line + _MAX_DISTANCE], line):
        if number > header and not _ASIDE.match(row) and indent_of(row) <= depth:
            if not _CLOSER.match(row):
                return number - 1
            if not row.rstrip().endswith(("{", "(")):
                return number
    return min(len(rows), line + _MAX_DISTANCE)
