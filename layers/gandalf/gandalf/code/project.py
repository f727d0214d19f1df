"""The project as the bundle shows it, and its files. Checks and the review share one, and what is derived from it."""

import gc
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakSet, WeakValueDictionary

from gandalf.change.change import Change
from gandalf.change.diff import FileStatus
from gandalf.code.facts import fact
from gandalf.code.languages import language_in
from gandalf.code.languages.javascript.signatures import TYPES
from gandalf.code.node import Node, SyntaxTree
from gandalf.code.parsing import has_stalled
from gandalf.code.symbols import Export, Exports, Import, Signature
from gandalf.translations import Message

T = TypeVar("T")

LONG_LINE = 1000
# People write lines this long only to hold an image or a text, and those have few calls or statements.
_BUNDLED_LINE, _MAX_MARKS = 10_000, 100
# A tree takes up to a hundred times its text, so only the latest are kept. Most changes are still parsed only once.
KEPT_TEXT = 1_250_000
# A file counts for this much at most, or a huge one that many others import would be parsed again for each.
LARGE_TEXT = 50_000


class Project:
    def __init__(self, change: Change) -> None:
        self.change = change
        self._files: dict[tuple[str, bool], File] = {}
        self._derived: dict[Callable[[Project], Any], Any] = {}

    def head(self, path: str) -> "File":
        """Empty for a file that is deleted or outside the bundle."""
        return self._file(path, is_head=True)

    def base(self, path: str) -> "File":
        """What the file now at `path` was in the base. A new file was empty."""
        return self._file(path, is_head=False)

    def derive(self, build: Callable[["Project"], T]) -> T:
        """What `build` makes of this project, such as its schema or its import graph, made once."""
        if build not in self._derived:
            self._derived[build] = build(self)
        result: T = self._derived[build]
        return result

    def has_derived(self, build: Callable[["Project"], object]) -> bool:
        return build in self._derived

    def _file(self, path: str, is_head: bool) -> "File":
        if (path, is_head) not in self._files:
            text = self.change.texts.get(path, "") if is_head else self.change.base_text(path)
            self._files[path, is_head] = File(path, text, self, is_head)
        return self._files[path, is_head]


class File:
    """A file at the head or at the base. It goes by its `path` at the head on both, and `path_then` is its own."""

    def __init__(self, path: str, text: str, project: Project | None = None, is_head: bool = True) -> None:
        self.path, self.text, self.is_head, self._project = path, text, is_head, project
        self.diff = project.change.files.get(path) if project else None
        # A bare diff shows only some lines.
        self.is_whole = project.change.is_whole(path) if project else True
        self.path_then = self.diff.old_path if self.diff and not is_head else path
        self.language = language_in(self.path_then, text)
        self.is_code = bool(self.language)
        self.facts: dict[Hashable, Any] = {}
        # What a limit kept the checks from, with the first line of it.
        self.left_out: dict[str, int] = {}
        self._error_line: int | None = None

    @property
    def project(self) -> Project:
        assert self._project, "this file stands alone"
        return self._project

    @property
    def before(self) -> "File":
        return self.project.base(self.path)

    def neighbour(self, path: str) -> "File":
        """Another file of the same revision."""
        return self.project.head(path) if self.is_head else self.project.base(path)

    @property
    def is_deleted(self) -> bool:
        return self.diff is not None and self.diff.status is FileStatus.DELETED

    @cached_property
    def data(self) -> bytes:
        return self.text.encode(errors="replace")

    @cached_property
    def rows(self) -> list[str]:
        return self.text.split("\n")

    @property
    def code_rows(self) -> list[str]:
        """The rows, with a component's markup blanked."""
        if self.language.is_embedded:
            return self.language.code_in(self.data).decode(errors="replace").split("\n")
        return self.text.split("\n") if self.is_code else []

    @cached_property
    def minified_lines(self) -> set[int]:
        """Nobody wrote them, and a minifier's tricks look like faults."""
        return {number for number, row in enumerate(self.code_rows, 1) if len(row) > LONG_LINE and _is_dense(row)}

    @cached_property
    def is_bundled(self) -> bool:
        """Such code is left out of the import graph: it nests so deep that reaching each name takes too long."""
        rows = self.code_rows if len(self.text) > _BUNDLED_LINE else ()
        return any(len(row) > _BUNDLED_LINE and _is_dense(row) for row in rows)

    @cached_property
    def tree(self) -> SyntaxTree:
        tree = _trees.tree_of(self)
        if self._error_line is None:
            self._error_line = tree.error_line
            if self.diff and self.is_head:
                self.leave_out(Message("code that is nested too deep"), tree.too_deep())
        return tree

    @property
    def root(self) -> Node:
        return self.tree.root

    @property
    def error_line(self) -> int:
        """That of the first syntax error, or 0."""
        return self.tree.error_line if self._error_line is None else self._error_line

    @property
    def has_stalled(self) -> bool:
        """Whether a parse of it was given up. Asking parses nothing."""
        return has_stalled(self.language.code_in(self.text.encode(errors="replace")))

    @cached_property
    def plain(self) -> str:
        return self.root.plain

    @property
    def declarations(self) -> list[tuple[str, Node]]:
        """Each top-level name with the node that declares it. Overloads and reassignments repeat a name."""
        return self.language.declarations(self.tree)

    @property
    def imports(self) -> list[Import]:
        return [] if self.is_bundled or not self.is_code else self.language.imports(self.tree)

    @cached_property
    def exports(self) -> Exports:
        if self.is_bundled or not self.is_code:
            return Exports(open=True)
        found = self.language.exports(self.tree)
        # A declaration file exports even what it does not mark, and a component exports itself.
        is_implicit = self.language.is_embedded or bool(re.search(r"\.d\.[cm]?ts$", self.path_then))
        return Exports(found.named, found.stars, found.open or is_implicit or self.root.broken)

    @fact
    def signature(self, export: Export) -> Signature | None:
        """Nothing for an overloaded, decorated or wrapped function, nor for anything that is not called."""
        values = [node for node in export.nodes if node.type not in TYPES]
        return None if export.forward or len(values) != 1 or values[0].broken else self.language.signature(values[0])

    def calls(self, *names: str) -> list[Node]:
        """For each name in turn, the calls whose callee ends in it."""
        return [call for name in filter(self.has_word, names) for call in self._calls(name)]

    def uses(self, name: str, scope: Node) -> list[Node]:
        """Every variable of this name in a node, whatever it stands for."""
        return (scope or self.root).among(self._variables(name))

    def lines_in_markup(self, name: str) -> list[int]:
        """Where a component's markup has this word. The markup is not parsed, so it may mean something else."""
        return self._markup_words().get(name.strip("$"), []) if self.language.is_embedded else []

    def remarks(self, node: Node) -> str:
        """The comments in a node, after it on its last line, and on the two lines above it."""
        return " ".join(comment.text for comment in self.comments_between(node.line - 2, node.end_line))

    def comments_between(self, first: int, last: int) -> list[Node]:
        """Those that end on these lines."""
        return [comment for line in range(first, last + 1) for comment in self._comments().get(line, ())]

    def indent(self, node: Node) -> str:
        return re.split(r"\S", self.rows[node.line - 1], maxsplit=1)[0]

    def leave_out(self, what: str, nodes: list[Node]) -> None:
        if nodes:
            self.left_out.setdefault(what, nodes[0].line)

    def release(self) -> None:
        """Let go of the tree, and of all that was worked out from it."""
        self.facts = {}
        for name in ("tree", "data", "rows", "plain", "exports"):
            vars(self).pop(name, None)

    @fact
    def _calls(self, name: str) -> list[Node]:
        calls = (call for node in self._occurrences(name) if node.name for call in _calls_of(node))
        return sorted(calls, key=lambda call: (call.start, -call.end))

    @fact
    def _variables(self, name: str) -> list[Node]:
        return [node for node in self._occurrences(name) if node.type in ("identifier", "shorthand")]

    def _occurrences(self, name: str) -> list[Node]:
        return [node for node in self.tree.occurrences(name) if not node.is_too_deep] if self.has_word(name) else []

    def has_word(self, word: str) -> bool:
        """A file that lacks the word is not parsed for it."""
        return self.is_code and (self.tree.words.may_have(word) if "tree" in vars(self) else word in self.text)

    @fact
    def _markup_words(self) -> dict[str, list[int]]:
        lines = defaultdict(list)
        for number, (row, code) in enumerate(zip(self.rows, self.code_rows, strict=True), 1):
            for word in {*re.findall(r"\w+", row)} - {*re.findall(r"\w+", code)}:
                lines[word].append(number)
        return lines

    @fact
    def _comments(self) -> dict[int, list[Node]]:
        by_last_line = defaultdict(list)
        for comment in self.root.find("comment"):
            by_last_line[comment.end_line].append(comment)
        return by_last_line


class _TreeCache:
    """Keeps the trees of the latest files. A tree that is still in use is found again, so no node is made twice."""

    def __init__(self) -> None:
        self._alive: WeakValueDictionary[tuple[str, str], SyntaxTree] = WeakValueDictionary()
        # Each kept tree, the oldest first, with its weight and the files that use it.
        self._kept: dict[SyntaxTree, tuple[int, WeakSet[File]]] = {}
        self._size, self._released, self._lock = 0, 0, threading.Lock()

    def tree_of(self, file: File) -> SyntaxTree:
        with self._lock:
            if not (tree := self._alive.get((file.path_then, file.text))):
                tree = SyntaxTree(file.data, file.language.code_in(file.data), file.language.grammar)
                self._alive[file.path_then, file.text] = tree
            if tree not in self._kept:
                self._make_room(_weigh(file))
                self._kept[tree] = _weigh(file), WeakSet()
            self._kept[tree][1].add(file)
            return tree

    def clear(self) -> None:
        with self._lock:
            self._release_above(0)
            self._collect()

    def _make_room(self, needed: int) -> None:
        self._size += needed
        self._release_above(KEPT_TEXT)
        if self._released > KEPT_TEXT // 2:
            self._collect()

    def _release_above(self, limit: int) -> None:
        while self._size > limit and self._kept:
            weight, files = self._kept.pop(next(iter(self._kept)))
            self._size, self._released = self._size - weight, self._released + weight
            for file in files:
                file.release()

    def _collect(self) -> None:
        """Nodes refer to each other, so only a collection frees them."""
        self._released = 0
        gc.collect()


_trees = _TreeCache()
forget_trees = _trees.clear


@contextmanager
def quick_collections(change: Change) -> Iterator[None]:
    """A change whose trees cannot all be kept takes many collections. Each would search the whole change too."""
    if sum(map(len, change.texts.values())) <= 2 * KEPT_TEXT:
        yield
        return
    forget_trees()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _weigh(file: File) -> int:
    """Even an empty file takes some room."""
    return min(len(file.text) * file.is_code + 100, LARGE_TEXT)


def _calls_of(name: Node) -> Iterator[Node]:
    """`a.f()` for its `f`, and `a.f()()` too."""
    node = name.parent if name.parent.type == "member" and name.parent.last is name else name
    while (call := node.outer.parent).type in ("call", "new_expression") and call.callee is node:
        yield (node := call)


def _is_dense(row: str) -> bool:
    """Whether a line has more calls and statements than anyone writes on one."""
    return sum(map(row.count, "(;?")) > _MAX_MARKS
