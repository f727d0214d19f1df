"""A syntax node that reads alike in JavaScript, TypeScript and Python."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression")
_NAMES = ("identifier", "property_identifier", "shorthand", "shorthand_pattern")
_start = attrgetter("start")


@dataclass
class Index:
    data: bytes = b""
    line_starts: Sequence[int] = ()
    by_type: dict[str, list["Node"]] = field(default_factory=dict)
    too_deep: list["Node"] = field(default_factory=list)


@dataclass(frozen=True)
class Form:
    """What nodes that are written alike share: which child has which field's name, and the words between them."""

    fields: Mapping[str, int] = field(default_factory=dict)
    keywords: Collection[str] = ()
    operator: str = ""
    broken: bool = False


_LEAF = Form()


class Node:
    """What a node lacks is `NOTHING`, which is false and has no text, so a path through the tree needs no tests.

    A large change has millions of these, so each holds little, and nothing of the parser's tree.
    """

    __slots__ = ("_index", "children", "end", "form", "function", "parent", "start", "type")

    def __init__(self, kind: str, start: int, end: int, parent: "Node | None", index: Index) -> None:
        self.type, self.start, self.end, self._index = kind, start, end, index
        self.form = _LEAF
        self.children: tuple[Node, ...] = ()  # without comments
        self.parent: Node = self if parent is None else parent
        self.function: Node = self if parent is None else parent if parent.type == "function" else parent.function

    def __bool__(self) -> bool:
        return self is not NOTHING

    def __getitem__(self, name: str) -> "Node":
        position = self.form.fields.get(name)
        return NOTHING if position is None else self.children[position]

    def __contains__(self, other: "Node") -> bool:
        return bool(other) and self.start <= other.start and other.end <= self.end

    @property
    def text(self) -> str:
        return self._index.data[self.start : self.end].decode(errors="replace")

    @property
    def plain(self) -> str:
        """The text without its comments."""
        edges = [self.start, *(edge for each in self.find("comment") for edge in (each.start, each.end)), self.end]
        parts = (self._index.data[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        return b"".join(parts).decode(errors="replace")

    @property
    def line(self) -> int:
        return bisect_right(self._index.line_starts, self.start)

    @property
    def end_line(self) -> int:
        return bisect_right(self._index.line_starts, self.end)

    @property
    def broken(self) -> bool:
        return self.form.broken

    @property
    def first(self) -> "Node":
        return self.children[0] if self.children else NOTHING

    @property
    def last(self) -> "Node":
        return self.children[-1] if self.children else NOTHING

    @property
    def operator(self) -> str:
        return self.form.operator

    def has_keyword(self, word: str) -> bool:
        return word in self.form.keywords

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
        found = [node for each in types for node in self.among(self._index.by_type.get(each, []))]
        return sorted(found, key=_start) if len(types) > 1 else found

    def among(self, ordered: list["Node"]) -> list["Node"]:
        span = ordered[bisect_left(ordered, self.start, key=_start) : bisect_left(ordered, self.end, key=_start)]
        return [node for node in span if node.end <= self.end]

    def own(self, *types: str) -> list["Node"]:
        """Like `find`, but without what stands in nested functions."""
        scope = self if self.type == "function" else self.function
        return [node for node in self.find(*types) if node.function is scope]

    def enclosing_functions(self) -> Iterator["Node"]:
        return (each for each in self.ancestors() if each.type == "function")

    def ancestors(self, until: "Node | None" = None) -> Iterator["Node"]:
        node = self.parent
        while node and node is not until:
            yield node
            node = node.parent

    def inside(self, *types: str) -> "Node":
        """The nearest ancestor of these types, within this node's function."""
        return next((each for each in self.ancestors(self.function) if each.type in types), NOTHING)


NOTHING = Node("", 0, 0, None, Index())
