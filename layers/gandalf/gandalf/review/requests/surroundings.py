"""Which unchanged lines the model is shown with a file's changed ones."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import attrgetter

from gandalf.change.diff import FileStatus, Hunk, Line, LineKind, indent_of
from gandalf.change.paths import PYTHON_TESTS, TEST_FILES, any_of, ending, is_env_file
from gandalf.change.regex import lazy_regex
from gandalf.code.blocks import CodeBlock, blocks_around, is_import_or_definition
from gandalf.code.project import File
from gandalf.code.scope import binding_of

# In characters, what may be added to the hunks: to complete one function, and to complete all of a file's.
_MAX_FUNCTION, _MAX_FUNCTIONS = 1_200, 3_000
# The same for the headers of the functions that do not fit, and for the declarations that changed lines use.
_MAX_HEADERS, _MAX_DECLARATIONS = 1_500, 500
_MAX_HEADER_ROWS = 4
_MAX_ROW = 300
# These bound the time that a huge file takes.
_MAX_PLACES, _MAX_NAMES, _MAX_FUNCTION_ROWS = 200, 100, 300
_NAME = lazy_regex(r"(?<![\w$.])[A-Za-z_$][\w$]*")
# Languages with no syntax tree here. In data and markup, the keys or tags above a line say enough.
_has_functions = any_of(
    ending("go|rs|java|kts?|scala|cs|swift|dart|php|rb|exs?|lua|c|h|cc|cpp|hpp|m|sh|bash|sql|prisma|tf|proto|sol")
)
_is_test = any_of(TEST_FILES, PYTHON_TESTS)


def widen(file: File, hunks: list[Hunk]) -> list[Hunk]:
    """The hunks with the functions around them, or the headers of long ones, and the declarations that they use."""
    lines = [line for hunk in hunks for line in hunk]
    changed = [line for line in lines if line.kind is not LineKind.CONTEXT]
    if not (changed and file.diff and file.is_whole) or file.is_deleted or file.is_bundled or is_env_file(file.path):
        return hunks
    # What lies between the hunks of a part may be changed lines, which another request shows.
    is_part = hunks is not file.diff.hunks
    if not is_part and file.diff.status is FileStatus.ADDED:
        return hunks
    places = [number for number in _places(hunks) if 0 < number <= len(file.rows)]
    around = [blocks_around(file, number) for number in places[:_MAX_PLACES]]
    if file.is_code and not file.error_line:
        lines = _without_neighbours(file, lines, places)
    extra = _ExtraLines(file, lines)
    if not is_part and (file.is_code or _has_functions(file.path)) and not _is_test(file.path):
        extra.add((_largest_that_fits(blocks, extra) for blocks in around), _MAX_FUNCTIONS)
    extra.add((_header(block) for blocks in around for block in reversed(blocks)), _MAX_HEADERS)
    extra.add(([number] for number in _declarations(file, changed)), _MAX_DECLARATIONS)
    return [hunk for each in _as_hunks(sorted([*lines, *extra.lines], key=attrgetter("new"))) if (hunk := _trim(each))]


class _ExtraLines:
    def __init__(self, file: File, lines: list[Line]) -> None:
        self._rows = file.text.removesuffix("\n").split("\n")
        self._shown = {line.new for line in lines if line.kind is not LineKind.REMOVED}
        self.lines: list[Line] = []

    def cost(self, numbers: Iterable[int]) -> int:
        return sum(len(self._rows[number - 1]) + 1 for number in self._missing(numbers))

    def add(self, groups: Iterable[Iterable[int]], room: int) -> None:
        """Each group is added whole or not at all."""
        for numbers in groups:
            if (cost := self.cost(numbers)) <= room:
                room -= cost
                rows = ((number, self._rows[number - 1]) for number in self._missing(numbers))
                self.lines += [Line(LineKind.CONTEXT, 0, number, row) for number, row in rows if len(row) <= _MAX_ROW]
                self._shown.update(numbers)

    def _missing(self, numbers: Iterable[int]) -> list[int]:
        return [number for number in set(numbers) - self._shown if 0 < number <= len(self._rows)]


def _places(hunks: list[Hunk]) -> Iterator[int]:
    """For each run of changed lines, lines of the head that stand in the same blocks."""
    runs = (
        run for hunk in hunks for is_same, run in groupby(hunk, lambda x: x.kind is LineKind.CONTEXT) if not is_same
    )
    for run in runs:
        written = [line for line in run if line.text.strip()]
        if added := [line.new for line in written if line.kind is LineKind.ADDED]:
            yield from dict.fromkeys((added[0], added[-1]))
        if written and written[-1].kind is LineKind.REMOVED and written[-1].text.lstrip().startswith("@"):
            yield written[-1].new
        elif written and not added and indent_of(written[0].text):
            yield written[0].new - 1


def _without_neighbours(file: File, lines: list[Line], places: list[int]) -> list[Line]:
    """A diff's three lines of context often reach into other imports, or into the next function."""
    changed = sorted({*places, *(line.new for line in lines if line.kind is LineKind.ADDED)})
    apart = set[int]()
    for node in file.root.children:
        first, last = node.line, node.end_line
        if bisect_left(changed, first) == bisect_right(changed, last) and is_import_or_definition(node):
            apart.update(range(first, last + 1))
    # Removed lines may have been the start or the end of what stands next to them.
    apart -= {line.new - step for line in lines if line.kind is LineKind.REMOVED for step in (0, 1)}
    return [line for line in lines if line.kind is not LineKind.CONTEXT or line.new not in apart]


def _largest_that_fits(blocks: list[CodeBlock], extra: _ExtraLines) -> range:
    spans = (
        range(block.first, block.last + 1)
        for block in reversed(blocks)
        if block.last - block.first < _MAX_FUNCTION_ROWS
    )
    return next((span for span in spans if extra.cost(span) <= _MAX_FUNCTION), range(0))


def _header(block: CodeBlock) -> list[int]:
    """Of a long one, the start and the end."""
    rows = list(range(block.first, block.opens + 1))
    return rows if len(rows) <= _MAX_HEADER_ROWS else [*rows[: _MAX_HEADER_ROWS - 1], rows[-1]]


def _declarations(file: File, changed: list[Line]) -> Iterator[int]:
    """The lines that bind the names on the added lines. The nearest scope counts, and an import does not."""
    if not file.is_code:
        return
    added = {line.new for line in changed if line.kind is LineKind.ADDED}
    names = dict.fromkeys(name for line in changed if line.new in added for name in _NAME.findall(line.text))
    declared = {name: node.line for name, node in file.declarations}
    for name in islice(names, _MAX_NAMES):
        uses = (node for node in file.tree.occurrences(name) if node.line in added)
        if use := next(uses, None):
            yield binding_of(use).name.line or declared.get(name, 0)


def _as_hunks(lines: list[Line]) -> list[Hunk]:
    hunks: list[Hunk] = []
    following = -1
    for line in lines:
        if line.new > following:
            hunks.append([])
        hunks[-1].append(line)
        following = line.new + (line.kind is not LineKind.REMOVED)
    return hunks


def _trim(hunk: Hunk) -> Hunk:
    """Without unchanged blank lines at its ends."""
    kept = [index for index, line in enumerate(hunk) if line.kind is not LineKind.CONTEXT or line.text.strip()]
    return hunk[kept[0] : kept[-1] + 1] if kept else []
