"""From the faults in a file to those that the change introduces.

A rule looks at one file and knows nothing of diffs. It runs on the head, and then on the base. A fault at the
head is new unless one in the base accounts for it, however it was moved, renamed, reformatted or edited since.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import NamedTuple

from gandalf.change.diff import LineKind
from gandalf.checks.check import Find, Hit
from gandalf.code.file import LONG_LINE, File, fact
from gandalf.code.frameworks.runtime import changed_files
from gandalf.code.node import Node
from gandalf.code.patches import Patch, to_edits
from gandalf.code.project import Project
from gandalf.code.scope import function_name
from gandalf.translations import Message

_MAX_EVIDENCE_LINES = 8
# Each correction searches its whole file, so their number bounds the time.
_MAX_CORRECTIONS = 100
_LAYOUT = re.compile(r"""[\s,;()"'`]+""")


class Text(NamedTuple):
    """A place in a file that has no syntax tree."""

    line: int
    end_line: int
    plain: str


@dataclass(frozen=True)
class Fault:
    at: Node | Text
    title: Message
    explanation: Message
    fix: Message
    patches: Sequence[Patch] = ()
    certain: bool = True
    impacted: Sequence[str] = ()


Rule = Callable[[File], Iterable[Fault]]
Affected = Callable[[Project], list[File]]


@dataclass(frozen=True, eq=False)
class _Found:
    file: File
    fault: Fault

    @cached_property
    def likenesses(self) -> tuple[Hashable, ...]:
        """What it may share with its former self, from the surest sign to the weakest."""
        path, title, at = self.file.path, self.fault.title, self.fault.at
        code = _LAYOUT.sub("", at.plain)
        shape = re.sub(r"\w+", "_", code)
        owner = function_name(at.function) if isinstance(at, Node) else ""
        return (path, title, code), (title, code), (path, title), (path, shape), (title, owner or path)


def introduced(hint: str, *, any_file: bool = False, affected: Affected | None = None) -> Callable[[Rule], Find]:
    """Make a check's function of a rule. It reads the changed and the `affected` files whose text matches `hint`."""

    def decorate(rule: Rule) -> Find:
        def faults(files: Iterable[File]) -> list[_Found]:
            wanted = (file for file in files if (file.is_code or any_file) and re.search(hint, file.text))
            return [_Found(file, fault) for file in wanted for fault in rule(file)]

        @wraps(rule)
        def find(project: Project) -> Iterator[Hit]:
            files = changed_files(project) + (affected(project) if affected else [])
            found = [each for each in faults(file for file in files if not file.is_deleted) if _is_sound(each)]
            old = faults(file.before for file in files) if found else []
            return to_hits((each.file, each.fault) for each in _unaccounted(found, old) if _can_be_new(each))

        return find

    return decorate


def to_hits(faults: Iterable[tuple[File, Fault]]) -> Iterator[Hit]:
    for count, (file, fault) in enumerate(faults):
        yield _to_hit(file, fault if count < _MAX_CORRECTIONS else replace(fault, patches=()))


def is_touched(file: File, at: Node | Text) -> bool:
    return file.side.is_head and bool(_touched(file, at))


def _to_hit(file: File, fault: Fault) -> Hit:
    """The hit begins where the change first touches the fault."""
    line, end_line = next(iter(_touched(file, fault.at)), fault.at.line), fault.at.end_line
    if len(file.rows[fault.at.line - 1]) > LONG_LINE:  # such a line may begin with anything
        evidence = "\n".join(fault.at.plain.split("\n")[:_MAX_EVIDENCE_LINES])
    else:
        evidence = "\n".join(file.rows[line - 1 : min(end_line, line + _MAX_EVIDENCE_LINES - 1)])
    edits = to_edits(file, fault.patches) if file.is_whole else []
    words = fault.title, fault.explanation, fault.fix
    return Hit(file.path, line, end_line, evidence.strip()[:LONG_LINE], *words, edits, fault.impacted, fault.certain)


def _unaccounted(found: list[_Found], old: list[_Found]) -> list[_Found]:
    """Of twins, the one on untouched lines is the old one."""
    found = sorted(found, key=lambda each: bool(_touched(each.file, each.fault.at)))
    for level in range(len(old[0].likenesses) if old else 0):
        waiting: dict[Hashable, list[_Found]] = defaultdict(list)
        for each in old:
            waiting[each.likenesses[level]].append(each)
        found = [each for each in found if not ((twins := waiting[each.likenesses[level]]) and twins.pop())]
        old = [each for twins in waiting.values() for each in twins]
    return found


def _is_sound(found: _Found) -> bool:
    """Code that does not parse, or that has lines which a bare diff hides, may not be what it seems."""
    file, at = found.file, found.fault.at
    if at.line in file.minified_lines or (isinstance(at, Node) and at.broken):
        return False
    if not file.is_whole:
        return _shown(file).issuperset(range(at.line, at.end_line + 1))
    return not (isinstance(at, Node) and at.inside("ERROR"))


def _can_be_new(found: _Found) -> bool:
    """A change can break lines that it does not touch, but only two whole trees can show that."""
    file = found.file
    return bool(_touched(file, found.fault.at)) or (file.is_whole and not (file.root.broken or file.before.root.broken))


def _touched(file: File, at: Node | Text) -> list[int]:
    added, left = _changed_lines(file)
    lines = range(at.line, at.end_line + 1)
    return [line for line in lines if line in added or (line in left and line > at.line)]


@fact
def _changed_lines(file: File) -> tuple[frozenset[int], set[int]]:
    return (file.diff.added_numbers, {line.new for line in file.diff.removed}) if file.diff else (frozenset(), set())


@fact
def _shown(file: File) -> set[int]:
    return {line.new for line in file.diff.lines if line.kind is not LineKind.REMOVED} if file.diff else set()
