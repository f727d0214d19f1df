"""Which unchanged lines a change affects."""

import re
from dataclasses import dataclass
from functools import cached_property

from gandalf.change.diff import indent_of
from gandalf.code.imports.cascade import cascade
from gandalf.code.outline import outline
from gandalf.code.project import Project

_NEXT_TO = 3
# Without a syntax tree, this stands in for "in the same function".
_NEARBY = 30
_FUNCTIONS = re.compile(
    r"(?:generator_)?function(?:_declaration|_definition|_expression)?|arrow_function|method_definition"
)


@dataclass(frozen=True)
class AffectedLines:
    """The change's reach in one file."""

    project: Project
    path: str

    def covers(self, first: int, last: int) -> bool:
        """Whether the lines stand by a change or in a changed function, or use something whose declaration changed."""
        if any(first - _NEXT_TO <= line <= last + _NEXT_TO for line in self._calls_to_what_changed):
            return True
        if not (file := self.project.change.files.get(self.path)):
            return False
        if not file.hunks:
            return True  # a file that moves or changes its mode does so with all its lines
        start, end = self._function_around(first, last)
        if any(start <= line.new <= end for line in file.added + file.removed):
            return True
        return not self._redeclared.isdisjoint(re.findall(r"[\w$]+", "\n".join(self._rows[first - 1 : last])))

    def _function_around(self, first: int, last: int) -> tuple[int, int]:
        file = self.project.head(self.path)
        if not (file.is_whole and "".join(file.code_rows[first - 1 : first]).strip()):
            return first - _NEARBY, last + _NEARBY
        offset = file.tree.line_starts[first - 1] + indent_of(self._rows[first - 1])
        node = file.root.at(offset, offset + 1)
        functions = [each for each in (node, *node.ancestors()) if _FUNCTIONS.fullmatch(each.exact_type)]
        start = min([first - _NEXT_TO, *(each.line for each in functions)])
        return start, max([last + _NEXT_TO, *(each.end_line for each in functions)])

    @cached_property
    def _rows(self) -> list[str]:
        return self.project.change.texts.get(self.path, "").split("\n")

    @cached_property
    def _calls_to_what_changed(self) -> list[int]:
        places = (caller.rpartition(":") for each in self.project.derive(cascade) for caller in each.callers)
        return [int(line) for path, _, line in places if path == self.path]

    @cached_property
    def _redeclared(self) -> set[str]:
        project, file = self.project, self.project.change.files[self.path]
        removed = {line.old for line in file.removed}
        sides = [(project.head(self.path), file.added_numbers), (project.base(self.path), removed)]
        symbols = (symbol for source, lines in sides for symbol in outline(source) if symbol.line in lines)
        return {symbol.name.rpartition(".")[2] for symbol in symbols}
