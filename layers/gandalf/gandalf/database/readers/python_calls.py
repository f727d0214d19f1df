"""The calls that Django's and Alembic's migrations are made of."""

import re

from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.database.operations import Operation, Step
from gandalf.database.readers.sql import read_sql
from gandalf.database.script import BUILT_AT_RUN_TIME, Script, TextSpan

_NULL = r"""(?:\w+\.)*(?:Value\(None\)|null\(\)|text\(["'](?i:null)["']\))"""


class NotLiteralError(Exception):
    """A name is computed, so only running the migration would tell it."""


class MigrationCall:
    def __init__(self, node: Node, script: Script) -> None:
        self.node, self.script = node, script
        self.receiver, _, self.name = node["function"].text.rpartition(".")
        self.positional = [each for each in node["arguments"].children if each.type != "keyword_argument"]

    def argument(self, keyword: str, position: int | None = None) -> Node:
        for node in self.node["arguments"].children:
            if node.type == "keyword_argument" and node["name"].text == keyword:
                return node["value"]
        return self.positional[position] if position is not None and position < len(self.positional) else NOTHING

    def flag(self, keyword: str) -> bool | None:
        return {"True": True, "False": False}.get(self.argument(keyword).text)

    def has(self, keyword: str) -> bool:
        return self.argument(keyword).text not in ("", "None")

    def gives_value(self, keyword: str) -> bool:
        """Whether a default is given that is not null, as `None`, `Value(None)` and `sa.null()` are."""
        return self.has(keyword) and not re.fullmatch(_NULL, self.argument(keyword).text)

    def string(self, keyword: str, position: int | None = None) -> str:
        found = strings_in(self.argument(keyword, position))
        if len(found) != 1:
            raise NotLiteralError
        return found[0]

    def inner(self, node: Node) -> "MigrationCall | None":
        return MigrationCall(node, self.script) if node.type == "call" else None

    def step(self, operation: Operation) -> Step:
        return Step(operation, self._span(self.node))

    def leave_out(self, what: str = BUILT_AT_RUN_TIME) -> None:
        self._span(self.node).leave_out(what)

    def sql_steps(self, node: Node) -> list[Step]:
        """The SQL in an argument's strings. Pieces that Python joins are no statements on their own."""
        strings = node.find("string")
        whole = [each for each in strings if each.parent.type != "concatenated_string"]
        if len(whole) < max(len(strings), 1):
            self.leave_out()
        spans = ((self._span(each.children[0]).end, self._span(each.children[-1]).start) for each in whole)
        return [step for start, end in spans for step in read_sql(TextSpan(self.script, start, end), in_string=True)]

    def _span(self, node: Node) -> TextSpan:
        return TextSpan(self.script, self._offset(node.line, node.start), self._offset(node.end_line, node.end))

    def _offset(self, line: int, byte: int) -> int:
        """A node counts bytes, and a script characters."""
        start, column = self.script.offset(line), byte - self.node.tree.line_starts[line - 1]
        before = self.script.text[start : start + column].encode(errors="replace")[:column]
        return start + len(before.decode(errors="ignore"))


def calls_in(script: Script) -> list[MigrationCall]:
    return [MigrationCall(node, script) for node in File(script.path, script.text).root.find("call")]


def strings_in(node: Node) -> list[str]:
    """The plain strings at or under a node, so that `op.f("name")` and `["a", "b"]` read as theirs."""
    strings = node.find("string")
    return [each.children[1].text for each in strings if [c.type for c in each.children[1:-1]] == ["string_content"]]
