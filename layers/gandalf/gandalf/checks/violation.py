"""What a check reports, and where."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from gandalf.change.diff import FileDiff, LineKind
from gandalf.code.facts import fact
from gandalf.code.node import Node
from gandalf.code.patches import Patch
from gandalf.code.project import LONG_LINE, File
from gandalf.code.scope import function_name
from gandalf.database.script import TextSpan
from gandalf.report.finding import Edit, PlaceRole, Proof
from gandalf.translations import Message

# Fingerprints hash the evidence, so a change to how it is cut makes users' dismissals lapse.
_MAX_LINES, _MAX_LENGTH = 8, 1000
_MAX_SQL_LINES, _MAX_SQL_LENGTH = 40, 2000


@dataclass(frozen=True)
class Location:
    """Lines of a file at the head, and the faulty code. It holds no node, which would keep its whole tree in memory."""

    path: str
    line: int
    end_line: int
    evidence: str
    # The finding is to say that the change removes the evidence.
    is_removed: bool = False
    # The rest is what `new_violations` goes by.
    code: str = ""
    function: str = ""
    is_changed: bool = True
    is_reliable: bool = True

    @classmethod
    def of(cls, file: File, node: Node) -> Self:
        """The whole lines of a node, from the first that the change touches."""
        parses = not (node.broken or (file.is_whole and node.inside("ERROR")))
        return cls.of_lines(file, node.line, node.end_line, node.plain, function_name(node.function), parses)

    @classmethod
    def of_lines(cls, file: File, line: int, end_line: int, code: str, function: str = "", parses: bool = True) -> Self:
        """As `of`, where there is no node. `code` is the faulty part of these lines."""
        changed = _changed_lines(file, line, end_line)
        first = changed[0] if changed else line
        if len(file.rows[line - 1]) > LONG_LINE:  # such a line may begin with anything
            rows = code.split("\n")[:_MAX_LINES]
        else:
            rows = file.rows[first - 1 : min(end_line, first + _MAX_LINES - 1)]
        # Code that does not parse, is minified or has lines that a bare diff hides may not be what it seems.
        is_shown = file.is_whole or _shown_lines(file).issuperset(range(line, end_line + 1))
        is_reliable = parses and is_shown and line not in file.minified_lines
        evidence = "\n".join(rows).strip()[:_MAX_LENGTH]
        return cls(file.path, first, end_line, evidence, False, code, function, bool(changed), is_reliable)

    @classmethod
    def exactly(cls, path: str, node: Node, removed_by: FileDiff | None = None) -> Self:
        """A node's own text, and not its whole lines. A node of the base is reported at the place that it left."""
        evidence = "\n".join(node.text[:_MAX_LENGTH].split("\n")[:_MAX_LINES])
        return cls(*_span(path, node.line, evidence, removed_by), evidence)

    @classmethod
    def of_statement(cls, span: TextSpan) -> Self:
        """As `exactly`, for a span of a database file, whose statements are longer."""
        text, diff = span.at(span.start, min(span.end, span.start + _MAX_SQL_LENGTH)).text, span.script.changed_by
        evidence = "\n".join(text.split("\n")[:_MAX_SQL_LINES])
        return cls(*_span(span.path, span.line, evidence, diff), evidence, is_removed=diff is not None)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Violation:
    at: Location
    title: Message
    explanation: Message
    fix: Message
    # An exact correction: as patches to source code, or else as ready-made edits.
    patches: Sequence[Patch] = ()
    edits: Sequence[Edit] = ()
    # The other files that it breaks.
    impacted: Sequence[str] = ()
    # A suspicion is reported as `info` whatever the check's severity, and left for the model to judge.
    certain: bool = True
    # A check's violations that name one cause, such as one secret or one variable, are the places of one finding.
    cause: str = ""
    role: PlaceRole = PlaceRole.MAIN
    proof: Proof | None = None
    # For a flow: how many variables of its function the value passes through.
    way: int = 0
    # A fault that hurts nobody by itself is `info` too, unless the settings give its check a severity.
    harmless: bool = False

    def with_places(self, cause: str, places: Iterable["Violation"]) -> Iterator["Violation"]:
        """This one, which holds the whole correction, and then the rest of the places of its cause.

        They may count without it, so the first in each other file gets the patches there, and those where no place is.
        """
        others = {each.at: each for each in places if each.at != self.at}.values()
        by_path = defaultdict[str, list[Patch]](list)
        for patch in self.patches:
            by_path[patch.path or self.at.path].append(patch)
        own = {path: by_path.pop(path, []) for path in {each.at.path for each in (self, *others)}}
        shared = list({patch for each in by_path.values() for patch in each})
        del own[self.at.path]
        yield replace(self, cause=cause)
        for place in others:
            patches = own.pop(place.at.path) + shared if place.at.path in own else []
            yield replace(place, cause=cause, role=PlaceRole.FURTHER, patches=patches, edits=(), impacted=())


def is_changed(file: File, node: Node) -> bool:
    """Whether the change adds a line of this node at the head, or removes one from within it."""
    return file.is_head and bool(_changed_lines(file, node.line, node.end_line))


def other_files(at: Location, places: Sequence[Location]) -> list[str]:
    return sorted({place.path for place in places} - {at.path})


def _span(path: str, line: int, evidence: str, removed_by: FileDiff | None) -> tuple[str, int, int]:
    if removed_by:
        line = max(removed_by.head_line(line), 1)
        return removed_by.path, line, line
    return path, line, line + evidence.count("\n")


def _changed_lines(file: File, first: int, last: int) -> list[int]:
    added, after_removal = _edited_lines(file)
    return [line for line in range(first, last + 1) if line in added or (line in after_removal and line > first)]


@fact
def _edited_lines(file: File) -> tuple[frozenset[int], set[int]]:
    return (file.diff.added_numbers, {line.new for line in file.diff.removed}) if file.diff else (frozenset(), set())


@fact
def _shown_lines(file: File) -> set[int]:
    return {line.new for line in file.diff.lines if line.kind is not LineKind.REMOVED} if file.diff else set()
