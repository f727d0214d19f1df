"""The syntax tree, whose nodes read alike in every language.

A node is made when it is first asked for, so a search pays only for the paths to what it finds.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from operator import attrgetter
from typing import Any

import tree_sitter

from gandalf.code.facts import fact
from gandalf.code.parsing import Grammar, group_by_type, node_types, parse
from gandalf.code.words import WordIndex

# For the prefixes that the grammar puts in the wrong place: see `_hides_prefix`.
_POSTFIXED = frozenset(("call", "member", "subscript", "non_null_expression"))
_PREFIXES = ("await", "unary")
_PREFIX = re.compile(rb"(?:await|typeof|void|delete)\b|[!+~-]")
_AFTER_TYPE_ARGUMENTS = re.compile(rb">(?<!=>)\s*+[(`/?]")
_MAX_POSTFIXES = 60

_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression")
_NAMES = ("identifier", "property_identifier", "shorthand", "shorthand_pattern")
# No walk goes down further than this, so time stays linear and no stack runs out. The report names what lies below.
_MAX_DEPTH = 150
# Bytes. A search in a node this short walks it, and one in a longer node indexes the whole tree.
_SHORT = 400
_start = attrgetter("start")


class Node:
    """What a node lacks is `NOTHING`, which is false and has no text, so a path through the tree needs no tests."""

    __slots__ = ("_children", "_dotted", "_raw", "depth", "end", "function", "parent", "start", "tree", "type")

    def __init__(self, raw: tree_sitter.Node, parent: "Node", tree: "SyntaxTree") -> None:
        self._raw, self.parent, self.tree = raw, parent, tree
        self._children: tuple[Node, ...] | None = None
        self._dotted: str | None = None
        self.type: str = tree.types[raw.kind_id]
        self.start: int = raw.start_byte
        self.end: int = raw.end_byte
        self.depth: int = parent.depth + 1
        self.function: Node = parent if parent.type == "function" else parent.function

    def __getitem__(self, field: str) -> "Node":
        """The first child in this field of the grammar."""
        raw = self._raw.child_by_field_name(field) if self.depth % _MAX_DEPTH else None
        return self._child(raw) if raw is not None and raw.is_named else NOTHING

    def __repr__(self) -> str:
        return f"({' '.join([self.type, *map(repr, self.children)])})"

    def __contains__(self, other: "Node") -> bool:
        return bool(other) and self.start <= other.start and other.end <= self.end

    @property
    def children(self) -> tuple["Node", ...]:
        """Without comments, keywords and punctuation."""
        if self._children is None:
            parts = map(self._child, self._raw.named_children) if self.depth % _MAX_DEPTH else ()
            self._children = tuple([each for each in parts if each.type != "comment"])
        return self._children

    @property
    def exact_type(self) -> str:
        """The grammar's own name for it, where `type` is shared."""
        return self._raw.type if self else ""

    @property
    def text(self) -> str:
        return self.tree.code[self.start : self.end].decode(errors="replace")

    @property
    def plain(self) -> str:
        """The text without its comments."""
        edges = [self.start, *(edge for each in self.find("comment") for edge in (each.start, each.end)), self.end]
        parts = (self.tree.code[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        return b"".join(parts).decode(errors="replace")

    @property
    def line(self) -> int:
        return bisect_right(self.tree.line_starts, self.start)

    @property
    def end_line(self) -> int:
        return bisect_right(self.tree.line_starts, self.end)

    @property
    def broken(self) -> bool:
        """Whether it holds a syntax error."""
        return bool(self) and self._raw.has_error

    @property
    def is_too_deep(self) -> bool:
        return self.depth > _MAX_DEPTH

    @property
    def first(self) -> "Node":
        return children[0] if (children := self.children) else NOTHING

    @property
    def last(self) -> "Node":
        return children[-1] if (children := self.children) else NOTHING

    def token(self, field: str) -> str:
        """The text in a field, which may be a keyword or a sign, and so no child."""
        raw = self._raw.child_by_field_name(field) if self else None
        return "" if raw is None else self.tree.code[raw.start_byte : raw.end_byte].decode(errors="replace")

    @property
    def operator(self) -> str:
        return self.token("operator")

    def has_keyword(self, word: str) -> bool:
        return bool(self) and any(each.type == word and not each.is_named for each in self._raw.children)

    @property
    def is_async(self) -> bool:
        return self.type == "function" and self.has_keyword("async")

    @property
    def bare(self) -> "Node":
        """The expression inside any brackets and casts."""
        return self.first.bare if self.type in _WRAPPERS else self

    @property
    def awaited(self) -> "Node":
        """The expression inside any brackets, casts and `await`."""
        return self.bare.first.awaited if self.bare.type == "await" else self.bare

    @property
    def outer(self) -> "Node":
        """The expression with its brackets and casts."""
        return self.parent.outer if self.parent.type in _WRAPPERS else self

    @property
    def callee(self) -> "Node":
        return (self["function"] or self["constructor"]).bare

    @property
    def arguments(self) -> list["Node"]:
        return [each.bare for each in self["arguments"].children] if self["arguments"].type != "string" else []

    def argument(self, position: int) -> "Node":
        arguments = self.arguments
        return arguments[position] if position < len(arguments) else NOTHING

    @property
    def name(self) -> str:
        """The last name in `a.b.c` or `a.b.c()`."""
        if self.type in ("call", "new_expression"):
            return self.callee.name
        if self.type == "member":
            return (self["property"] or self["attribute"]).text
        return self.text if self.type in _NAMES else ""

    @property
    def dotted(self) -> str:
        """`a.b.c` for `(await a()).b(x)?.c(y)`."""
        if self._dotted is None:
            self._dotted = self._join_names()
        return self._dotted

    def _join_names(self) -> str:
        node = self.awaited
        if node.type in ("call", "new_expression"):
            return node.callee.dotted
        if node.type == "member":
            return f"{node['object'].dotted}.{node.name}"
        return node.text if node.type in (*_NAMES, "this", "meta_property") else ""

    @property
    def constant(self) -> str | None:
        """What a string with no interpolation holds."""
        if self.type != "string" or self.find("interpolation"):
            return None
        return "".join(each.text for each in self.children if each.type not in ("string_start", "string_end"))

    @property
    def key(self) -> str:
        """The name of an object's entry or of a keyword argument."""
        key = self["key"] or self["name"] or self
        return key.constant or key.name

    def entry(self, *keys: str) -> "Node":
        """The value of an object's entry, or of a call's keyword argument."""
        entries = self.children if self.type == "object" else self.arguments
        found = (each for each in entries if each.type in ("pair", "shorthand", "keyword_argument"))
        return next(((each["value"] or each).bare for each in found if each.key in keys), NOTHING)

    def find(self, *types: str) -> list["Node"]:
        """The nodes of these types from here down, in the order of the text."""
        if self.end - self.start < _SHORT or self.is_too_deep:
            top = self._widest_twin()
            raws = group_by_type(top._raw, self.tree.types) if top else {}
            found = [node for each in types for node in self.among(top._nodes_of(raws.get(each, ())))]
        else:
            found = [node for each in types for node in self.among(self.tree.of_type(each))]
        return sorted(found, key=_start) if len(types) > 1 else found

    def among(self, ordered: list["Node"]) -> list["Node"]:
        span = ordered[bisect_left(ordered, self.start, key=_start) : bisect_left(ordered, self.end, key=_start)]
        return [node for node in span if node.end <= self.end]

    def own(self, *types: str) -> list["Node"]:
        """Like `find`, but without what stands in nested functions."""
        scope = self if self.type == "function" else self.function
        return [node for node in self.find(*types) if node.function is scope]

    def enclosing_functions(self) -> Iterator["Node"]:
        node = self
        while node := node.function:
            yield node

    def ancestors(self, until: "Node | None" = None) -> Iterator["Node"]:
        node = self.parent
        while node and node is not until:
            yield node
            node = node.parent

    def inside(self, *types: str) -> "Node":
        """The nearest ancestor of these types, within this node's function."""
        return next((each for each in self.ancestors(self.function) if each.type in types), NOTHING)

    def at(self, start: int, end: int) -> "Node":
        """The smallest node that covers these bytes, however deep it lies. The search sets out from here."""
        node = self._covering(start, end)
        while (inner := node._child_at(start)) and inner.start <= start and end <= inner.end:
            node = inner
        return node

    def _covering(self, start: int, end: int) -> "Node":
        node = self
        while not node.start <= start <= end <= node.end and node.parent:
            node = node.parent
        return node

    def _child_at(self, offset: int) -> "Node":
        """The first that ends after this byte."""
        raw = self._raw.first_named_child_for_byte(offset) if self else None
        if raw is None:  # a prefix that was moved out reaches further than the parser knows
            return self.last if self.type in _PREFIXES and self.end > self._raw.end_byte else NOTHING
        return self._child(raw)

    def _child(self, raw: tree_sitter.Node) -> "Node":
        """The node that stands where the parser has this child."""
        tree = self.tree
        if (node := tree.nodes.get(raw.id)) is None:
            node = Node(raw, self, tree)
            if tree.may_hide_prefix and node.type in _POSTFIXED and node._hides_prefix():
                node = node._move_prefix_out()
            node = tree.nodes.setdefault(raw.id, node)  # the review's threads share a tree, and must get the same node
        return node

    def _nodes_of(self, raws: Iterable[tree_sitter.Node]) -> list["Node"]:
        """The nodes for these of the parser's, but for those that lie too deep to be reached from here."""
        found, last, limit = [], self, math.ceil(self.depth / _MAX_DEPTH) * _MAX_DEPTH
        for raw in raws:
            node = last = last._covering(*raw.byte_range)
            while node and node._raw != raw:
                last, node = node, node._child_at(raw.end_byte - 1)
            if node and node.depth <= limit:
                found.append(last := node)
        return sorted(found, key=_start)

    def _widest_twin(self) -> "Node":
        """A node may span the same text as its parent, and the index cannot tell the two apart."""
        parent = self.parent
        return parent._widest_twin() if parent and (parent.start, parent.end) == (self.start, self.end) else self

    def _hides_prefix(self) -> bool:
        """The grammar reads `await f<T>()` as `(await f)<T>()`, and `!f<T>()` likewise."""
        if not _PREFIX.match(self.tree.code, self.start):
            return False
        raw: tree_sitter.Node | None = self._raw
        for _ in range(_MAX_POSTFIXES):
            if raw is None or self.tree.types[raw.kind_id] not in _POSTFIXED:
                return raw is not None and self.tree.types[raw.kind_id] in _PREFIXES
            raw = raw.child(0)
        return False

    def _move_prefix_out(self) -> "Node":
        """Swaps this node with the prefix that is its first child, and gives whichever is then the outer."""
        prefix = self._child(first := self._raw.children[0])
        if prefix.type not in _PREFIXES or not (operand := prefix.last):
            return self
        prefix.parent, prefix.end, prefix._children = self.parent, self.end, None
        self.parent, self.start, operand.parent = prefix, operand.start, self
        self.tree.nodes[first.id] = operand
        self.tree.nodes[prefix._raw.children[-1].id] = self._move_prefix_out()
        return prefix


class SyntaxTree:
    """It lives for as long as any of its nodes does."""

    def __init__(self, data: bytes, code: bytes, grammar: Grammar | None) -> None:
        """`code` is the file's `data` as the grammar is given it, byte for byte as long."""
        self.code, self._data = code, data
        self.facts: dict[Hashable, Any] = {}
        # By the id of the parser's node in whose place each stands.
        self.nodes: dict[int, Node] = {}
        self.types = node_types(grammar) if grammar else {}
        self.words = WordIndex(code)
        self.may_hide_prefix = bool(_AFTER_TYPE_ARGUMENTS.search(code))
        self.root = Node(parse(grammar, code), NOTHING, self) if grammar else NOTHING

    @cached_property
    def text(self) -> str:
        return self.code.decode(errors="replace")

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(b"\n", self._data))]

    @fact
    def of_type(self, kind: str) -> list[Node]:
        return self.root._nodes_of(self._raws_by_type.get(kind, ()))

    @cached_property
    def _raws_by_type(self) -> dict[str, list[tree_sitter.Node]]:
        return group_by_type(self.root._raw, self.types)

    @property
    def error_line(self) -> int:
        """That of the first syntax error, or 0."""
        if not self.root.broken:
            return 0
        raw = self.root._raw
        while not raw.is_error and (inner := next((each for each in raw.children if each.has_error), None)):
            raw = inner
        return bisect_right(self.line_starts, raw.start_byte)

    def too_deep(self) -> list[Node]:
        """The nodes whose children no walk reaches. Each level of nesting but the last few takes a node and a token."""
        level = [self.root._raw] if self.root else []
        for left in range(_MAX_DEPTH - 1, 0, -1):
            level = [child for raw in level if raw.descendant_count > 2 * left - 8 for child in raw.named_children]
        return self.root._nodes_of(raw for raw in level if raw.named_child_count) if level else []

    @fact
    def occurrences(self, word: str) -> list[Node]:
        """The nodes whose whole text is this word."""
        spans = self.words.spans_of(word)
        nodes = zip(self._at_each(spans), spans, strict=True)
        return [node for node, span in nodes if (node.start, node.end) == span]

    def covering(self, pattern: re.Pattern[bytes]) -> Iterator[Node]:
        """The smallest node around each match."""
        return self._at_each(match.span() for match in pattern.finditer(self.code))

    def _at_each(self, spans: Iterable[tuple[int, int]]) -> Iterator[Node]:
        """Each search sets out from the last find, or deep code would be descended once for each."""
        node = self.root
        for start, end in spans:
            yield (node := node.at(start, end))


class _Nothing(Node):
    """A class of its own, so that testing any other node's truth calls no Python."""

    def __bool__(self) -> bool:
        return False


NOTHING: Node = _Nothing.__new__(_Nothing)
NOTHING.type, NOTHING.start, NOTHING.end, NOTHING.depth = "", 0, 0, 0
NOTHING.parent = NOTHING.function = NOTHING
NOTHING._children, NOTHING._dotted = (), ""
NOTHING.tree = SyntaxTree(b"", b"", None)
NOTHING.tree.line_starts = []
