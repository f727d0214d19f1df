"""A file on one side of the change."""

import re
from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from gandalf.change.diff import FileStatus
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import Project
from gandalf.code.source import Grammar, grammar_of, is_dense
from gandalf.code.tree import read_tree
from gandalf.translations import Message

T = TypeVar("T")
P = ParamSpec("P")

LONG_LINE = 1000


class Revision:
    """The project at the base or at the head. A file goes by its path at the head on both."""

    def __init__(self, project: Project, is_head: bool) -> None:
        self.project, self.is_head = project, is_head
        self._files: dict[str, File] = {}

    def __getitem__(self, path: str) -> "File":
        if path not in self._files:
            self._files[path] = File(self, path)
        return self._files[path]


def head_of(project: Project) -> Revision:
    return Revision(project, is_head=True)


def base_of(project: Project) -> Revision:
    return Revision(project, is_head=False)


class File:
    def __init__(self, side: Revision, path: str) -> None:
        self.side, self.project, self.path = side, side.project, path
        self.diff = side.project.change.files.get(path)
        self.is_whole = side.project.change.is_whole(path)
        self.is_code = grammar_of(path) is not None
        self.is_python = grammar_of(path) is Grammar.PYTHON
        self.facts: dict[Hashable, Any] = {}
        # What a limit kept the rules from, with the first line of it.
        self.left_out: dict[str, int] = {}

    @cached_property
    def text(self) -> str:
        change = self.project.change
        return change.texts.get(self.path, "") if self.side.is_head else change.base_text(self.path)

    @cached_property
    def data(self) -> bytes:
        return self.text.encode(errors="replace")

    @cached_property
    def rows(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def root(self) -> Node:
        source = (self.project.head if self.side.is_head else self.project.base)(self.path)
        root, too_deep = read_tree(source.root, self.data) if source else (NOTHING, [])
        self.leave_out(Message("code that is nested too deep"), too_deep)
        return root

    @cached_property
    def minified_lines(self) -> set[int]:
        """Nobody wrote them, and a minifier's tricks look like faults."""
        rows = self.text.split("\n") if self.is_code else []
        return {number for number, row in enumerate(rows, 1) if len(row) > LONG_LINE and is_dense(row)}

    @cached_property
    def plain(self) -> str:
        return self.root.plain

    @property
    def before(self) -> "File":
        return self.project.derive(base_of)[self.path]

    @property
    def is_deleted(self) -> bool:
        return self.diff is not None and self.diff.status is FileStatus.DELETED

    def leave_out(self, what: str, nodes: list[Node]) -> None:
        if nodes:
            self.left_out.setdefault(what, nodes[0].line)

    def calls(self, *names: str) -> list[Node]:
        return [call for name in names for call in self._calls.get(name, ())]

    def uses(self, name: str, scope: Node) -> list[Node]:
        return (scope or self.root).among(self._identifiers.get(name, []))

    def remarks(self, node: Node) -> str:
        """The comments in a node, after it on its last line, and on the two lines above it."""
        lines = range(node.line - 2, node.end_line + 1)
        return " ".join(comment.text for line in lines for comment in self._comments.get(line, ()))

    def indent(self, node: Node) -> str:
        return re.split(r"\S", self.rows[node.line - 1], maxsplit=1)[0]

    @cached_property
    def _calls(self) -> dict[str, list[Node]]:
        return _group(self.root.find("call", "new_expression"), lambda node: node.name)

    @cached_property
    def _identifiers(self) -> dict[str, list[Node]]:
        return _group(self.root.find("identifier", "shorthand"), lambda node: node.text)

    @cached_property
    def _comments(self) -> dict[int, list[Node]]:
        return _group(self.root.find("comment"), lambda node: node.end_line)


def fact(find: Callable[Concatenate[File, P], T]) -> Callable[Concatenate[File, P], T]:
    """Work a fact about a file, or about a part of it, out once."""

    @wraps(find)
    def remembered(file: File, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (find, *args, *kwargs.items())
        if key not in file.facts:
            file.facts[key] = find(file, *args, **kwargs)
        result: T = file.facts[key]
        return result

    return remembered


def _group(nodes: list[Node], key: Callable[[Node], T]) -> dict[T, list[Node]]:
    groups: dict[T, list[Node]] = {}
    for node in nodes:
        groups.setdefault(key(node), []).append(node)
    return groups
