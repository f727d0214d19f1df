"""A source file and its syntax tree."""

import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, wraps
from typing import Any, TypeVar

from tree_sitter import Node, Parser, Tree

from gandalf.code.parsing import Loader, language_of, parse

T = TypeVar("T")


class Grammar(StrEnum):
    TYPESCRIPT = "typescript"
    TSX = "tsx"
    JAVASCRIPT = "javascript"
    PYTHON = "python"


_BY_SUFFIX = {
    **dict.fromkeys((".ts", ".mts", ".cts"), Grammar.TYPESCRIPT),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), Grammar.JAVASCRIPT),
    ".tsx": Grammar.TSX,
    ".py": Grammar.PYTHON,
}
SCRIPT_SUFFIXES = tuple(suffix for suffix, grammar in _BY_SUFFIX.items() if grammar is not Grammar.PYTHON)
# A tree takes thirty times its text, so only the latest are kept. That is enough to parse most changes only once.
KEPT_TEXT = 1_500_000
# A file counts for this much at most, or a huge one that many others import would be parsed again for each.
LARGE_TEXT = 50_000
# People write lines this long only to hold an image or a text, and those have few calls or statements.
_MAX_LINE = 10_000
_MAX_MARKS = 100
_LOADERS = {
    Grammar.TYPESCRIPT: Loader("tree_sitter_typescript", "language_typescript"),
    Grammar.TSX: Loader("tree_sitter_typescript", "language_tsx"),
    Grammar.JAVASCRIPT: Loader("tree_sitter_javascript"),
    Grammar.PYTHON: Loader("tree_sitter_python"),
}
_stalled: set[int] = set()


@dataclass(frozen=True, eq=False)
class Source:
    path: str
    text: str
    grammar: Grammar
    facts: dict[object, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def root(self) -> Node:
        """A file that stalls the parser reads as one syntax error."""
        return (self._tree or Parser(language_of(_LOADERS[self.grammar])).parse(b")")).root_node

    @property
    def is_python(self) -> bool:
        return self.grammar is Grammar.PYTHON

    @cached_property
    def is_minified(self) -> bool:
        """Such code is left out of the import graph: it nests so deep that reaching each name takes too long."""
        rows = self.text.split("\n") if len(self.text) > _MAX_LINE else ()
        return any(len(row) > _MAX_LINE and is_dense(row) for row in rows)

    def occurrences(self, word: str) -> list[Node]:
        """The nodes whose whole text is this word. It needs no walk, and no parse where the word is absent."""
        wanted = word.encode(errors="replace")
        alone = rb"%b(?<!\w%b)(?!\w)" % ((re.escape(wanted),) * 2)  # a pattern that starts with its text is fastest
        return [node for node in self.covering(alone) if node.end_byte - node.start_byte == len(wanted)]

    def covering(self, pattern: bytes) -> Iterator[Node]:
        """The smallest named node around each match."""
        for match in re.finditer(pattern, self._data):
            if node := self.root.named_descendant_for_byte_range(*match.span()):
                yield node

    def nodes(self, *types: str) -> list[Node]:
        """The named nodes of these types, in the order of the text."""
        return [node for node in descendants_of(self.root) if node.type in types]

    @cached_property
    def _tree(self) -> Tree | None:
        tree = None if has_stalled(self.text) else parse(_LOADERS[self.grammar], self._data)
        if not tree:
            _stalled.add(hash(self.text))
        return tree

    @cached_property
    def _data(self) -> bytes:
        """Python ends a line at a lone carriage return, and its grammar does not."""
        return (self.text.replace("\r", "\n") if self.is_python else self.text).encode(errors="replace")


def once(find: Callable[[Source], T]) -> Callable[[Source], T]:
    """Work a fact about a source out once. Whoever asks must not change what they are given."""

    @wraps(find)
    def remembered(source: Source) -> T:
        if find not in source.facts:
            source.facts[find] = find(source)
        fact: T = source.facts[find]
        return fact

    return remembered


class _LatestSources:
    """Like `lru_cache`, but bounded by the length of the texts."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, str], Source] = OrderedDict()
        self._size, self._lock = 0, threading.Lock()

    def __call__(self, path: str, text: str) -> Source | None:
        if not (grammar := grammar_of(path)):
            return None
        with self._lock:
            if (path, text) not in self._kept:
                self._kept[path, text] = Source(path, text, grammar)
                self._size += self._weigh(text)
            self._kept.move_to_end((path, text))
            while self._size > KEPT_TEXT:
                self._size -= self._weigh(self._kept.popitem(last=False)[1].text)
            return self._kept[path, text]

    def cache_clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self._size = 0

    @staticmethod
    def _weigh(text: str) -> int:
        """Even an empty file takes some room."""
        return min(len(text) + 100, LARGE_TEXT)


read_source = _LatestSources()


def has_stalled(text: str) -> bool:
    """Whether a parse of this text was given up. Asking parses nothing."""
    return hash(text) in _stalled


def is_dense(row: str) -> bool:
    """Whether a line has more calls and statements than anyone writes on one."""
    return sum(map(row.count, "(;?")) > _MAX_MARKS


def grammar_of(path: str) -> Grammar | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :].lower())


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def field_text(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def parts_of(node: Node | None) -> list[Node]:
    """The named children, less the comments that may stand between any two."""
    return [child for child in node.named_children if child.type != "comment"] if node else []


def ancestors_of(node: Node) -> Iterator[Node]:
    """Each step costs tree-sitter a walk down from the root."""
    while parent := node.parent:
        yield (node := parent)


def descendants_of(node: Node | None) -> Iterator[Node]:
    """The node and the named ones under it. A cursor keeps none of them, and has no stack for deep code to exhaust."""
    cursor = node.walk() if node else None
    while cursor:
        if cursor.node and cursor.node.is_named:
            yield cursor.node
        if not cursor.goto_first_child():
            while not cursor.goto_next_sibling():
                if not cursor.goto_parent():
                    return


def first_error(node: Node) -> Node | None:
    if not node.has_error:
        return None
    while not node.is_error and (inner := next((each for each in node.children if each.has_error), None)):
        node = inner
    return node


def line_of(node: Node) -> int:
    return node.start_point.row + 1


def end_line_of(node: Node) -> int:
    return node.end_point.row + 1
