"""The calls that Django's and Alembic's migrations are made of."""

from dataclasses import dataclass

from tree_sitter import Node

from gandalf.code.source import Grammar, Source, descendants_of, text_of
from gandalf.database.operations import Operation, Step
from gandalf.database.readers.sql import read_sql
from gandalf.database.script import BUILT_AT_RUN_TIME, Place, Script


class NotLiteralError(Exception):
    """A name is computed, so only running the migration would tell it."""


@dataclass(frozen=True)
class Call:
    node: Node
    script: Script

    @property
    def name(self) -> str:
        return text_of(self.node.child_by_field_name("function")).rpartition(".")[2]

    @property
    def receiver(self) -> str:
        return text_of(self.node.child_by_field_name("function")).rpartition(".")[0]

    @property
    def positional(self) -> list[Node]:
        return [node for node in self._arguments if node.type not in ("keyword_argument", "comment")]

    def argument(self, keyword: str, position: int | None = None) -> Node | None:
        for node in self._arguments:
            if node.type == "keyword_argument" and text_of(node.child_by_field_name("name")) == keyword:
                return node.child_by_field_name("value")
        return self.positional[position] if position is not None and position < len(self.positional) else None

    def flag(self, keyword: str) -> bool | None:
        return {"True": True, "False": False}.get(text_of(self.argument(keyword)))

    def has(self, keyword: str) -> bool:
        return text_of(self.argument(keyword)) not in ("", "None")

    def string(self, keyword: str, position: int | None = None) -> str:
        found = strings_in(self.argument(keyword, position))
        if len(found) != 1:
            raise NotLiteralError
        return found[0]

    def inner(self, node: Node | None) -> "Call | None":
        return Call(node, self.script) if node and node.type == "call" else None

    def step(self, operation: Operation) -> Step:
        return Step(operation, self._place(self.node))

    def leave_out(self, what: str = BUILT_AT_RUN_TIME) -> None:
        self._place(self.node).leave_out(what)

    def sql_steps(self, node: Node | None) -> list[Step]:
        """The SQL in an argument's strings. Pieces that Python joins are no statements on their own."""
        strings = [each for each in descendants_of(node) if each.type == "string"]
        whole = [each for each in strings if each.parent and each.parent.type != "concatenated_string"]
        if len(whole) < max(len(strings), 1):
            self.leave_out()
        spans = ((self._place(each.children[0]).end, self._place(each.children[-1]).start) for each in whole)
        return [step for start, end in spans for step in read_sql(Place(self.script, start, end), in_string=True)]

    @property
    def _arguments(self) -> list[Node]:
        arguments = self.node.child_by_field_name("arguments")
        return arguments.named_children if arguments else []

    def _place(self, node: Node) -> Place:
        return Place(self.script, self._offset(*node.start_point), self._offset(*node.end_point))

    def _offset(self, row: int, column: int) -> int:
        """tree-sitter counts bytes."""
        start = self.script.offset(row + 1)
        before = self.script.text[start : start + column].encode(errors="replace")[:column]
        return start + len(before.decode(errors="ignore"))


def calls_in(script: Script) -> list[Call]:
    return [Call(node, script) for node in Source(script.path, script.text, Grammar.PYTHON).nodes("call")]


def strings_in(node: Node | None) -> list[str]:
    """The plain strings at or under a node, so that `op.f("name")` and `["a", "b"]` read as theirs."""
    strings = [each for each in descendants_of(node) if each.type == "string"]
    return [
        text_of(each.children[1]) for each in strings if [c.type for c in each.children[1:-1]] == ["string_content"]
    ]
