"""Tracing a defect in unchanged code to the changed line that turns it on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath

from gandalf.change.change import Change
from gandalf.change.diff import Line, indent_of
from gandalf.change.priority.classifier import Review
from gandalf.report.finding import Finding
from gandalf.review.grounding.changed_settings import ChangedSetting, list_changed_settings
from gandalf.review.grounding.mentions import UnchangedCode, find_mention, running_lines
from gandalf.review.grounding.placing import place

_NAME = re.compile(r"[A-Za-z_][\w-]*")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CONTAINER = re.compile(r"\b(?:class|module|namespace|impl|object)\s")
_FUNCTION = re.compile(r"\b(?:def|function|func|fn)\s+(\w+)|\b(\w+)\s*=\s*(?:async\s*)?(?:function\b|\(|\w+\s*=>)")
_CLASS = re.compile(r"(?:\w+ ){0,3}class\s+(\w+)")
_ASSIGNED = re.compile(r"\s*(?:\w+\s+){0,2}(\w+)\s*(?::\s*\w+\s*)?:?=(?!=)")
# Many flags and paths hold these, whatever they are about.
_COMMON = frozenset(
    {"enable", "enabled", "disable", "disabled", "allow", "feature", "features", "flag", "flags", "mode", "show"}
    | {"skip", "with", "index", "main", "init", "route", "page", "config", "user", "users"}
)
_MIN_PART = 4
_ABOVE = 30
_MAX_SHOWN = 600


def place_at_cause(finding: Finding, change: Change, quoted: bool) -> Finding | None:
    """`quoted` says that the finding's lines are the file's own. Else only its path and its words tell."""
    rows = change.texts.get(finding.file, "").split("\n")
    defect = _Defect(finding, change, _leading_to(rows, finding) if quoted else [finding.evidence])
    switches = list(list_changed_settings(change))
    ties = (defect.reads, defect.names, defect.is_reached_through, defect.is_named_like)
    tied = ((each.path, each.line) for tie in ties for each in switches if tie(each))
    cause = next(tied, None)
    if not cause and finding.severity.reaches(change.settings.fail_on):
        cause = find_mention(defect.target, change) or next(defect.in_named_files(switches), None)
    if not cause:
        return None
    path, line = cause
    moved = {
        "file": path,
        "explanation": f"{finding.explanation}\n{finding.file}:{finding.line}: {finding.evidence[:_MAX_SHOWN]}",
        "impacted": [each for each in dict.fromkeys([finding.file, *finding.impacted]) if each != path],
    }
    return place(finding.model_copy(update=moved), [line])


@dataclass(frozen=True)
class _Defect:
    finding: Finding
    change: Change
    # The faulty lines, and what runs before them.
    code: list[str]

    def reads(self, switch: ChangedSetting) -> bool:
        """By its name, or through a variable that holds it."""
        holders = (_ASSIGNED.match(row) for row in self._rows if indent_of(row) == 0 and _uses(row, switch))
        return not self._names.isdisjoint({_fold(switch.name), *(_fold(each[1]) for each in holders if each)})

    def names(self, switch: ChangedSetting) -> bool:
        parts = _parts(switch.name)
        pattern = r"[\s_-]?".join(parts)
        distinct = len(parts) > 1 or (switch.is_flag and bool(parts))
        return distinct and bool(re.search(rf"\b{pattern}\b", self._words, re.IGNORECASE))

    def is_reached_through(self, switch: ChangedSetting) -> bool:
        """Other code names the defect's function or module where it tests the value."""
        module = self.target.module
        for path, text in self.change.texts.items():
            if path != switch.path and switch.name in text:
                rows = text.split("\n")
                wanted = self._functions | (
                    set() if path == self.finding.file else {module, *self.target.aliases(rows)}
                )
                blocks = (_block(rows, index) for index, row in enumerate(rows) if _uses(row, switch))
                if any(wanted & _names_in(block) for block in blocks):
                    return True
        return False

    def is_named_like(self, switch: ChangedSetting) -> bool:
        """As `enableLegacyExport` is like `legacy/export.py`."""
        parts = {part for part in _parts(switch.name) if len(part) >= _MIN_PART} - _COMMON
        places = [self.target.module, PurePosixPath(self.finding.file).parent.name, *self._functions]
        return switch.is_flag and any(parts.intersection(_parts(each)) for each in places)

    def in_named_files(self, switches: list[ChangedSetting]) -> Iterator[tuple[str, Line]]:
        """The changed lines of the other files that the finding names, their settings first."""
        for path in filter(self._names_file, self.change.files):
            if path != self.finding.file and self.change.classes[path].review is not Review.SKIPPED:
                yield from ((path, each.line) for each in switches if each.path == path)
                yield from ((path, line) for line, _ in running_lines(path, self.change))

    def _names_file(self, path: str) -> bool:
        name = PurePosixPath(path).name
        written = rf"(?<![\w.-]){re.escape(name)}\b"
        if name == PurePosixPath(self.finding.file).name:
            written = rf"(?<![\w./-]){re.escape(path)}\b"
        return path in self.finding.impacted or bool(re.search(written, self._words))

    @cached_property
    def target(self) -> UnchangedCode:
        top = next((row for row in reversed(self._rows[: self.finding.line]) if re.match(r"\w", row)), "")
        return UnchangedCode(self.finding.file, frozenset({*self._functions, *_CLASS.findall(top[:_MAX_SHOWN])}))

    @cached_property
    def _rows(self) -> list[str]:
        return self.change.texts.get(self.finding.file, "").split("\n")

    @cached_property
    def _names(self) -> set[str]:
        return set(map(_fold, _names_in("\n".join(self.code))))

    @cached_property
    def _functions(self) -> set[str]:
        header = next((row for row in self.code if not row.lstrip().startswith("@")), "")
        return {declared or assigned for declared, assigned in _FUNCTION.findall(header[:_MAX_SHOWN])[:1]}

    @cached_property
    def _words(self) -> str:
        return f"{self.finding.title}\n{self.finding.explanation}\n{self.finding.fix}"


def _leading_to(rows: list[str], finding: Finding) -> list[str]:
    """From the top of the outermost function or block around the finding, going by indentation, to its end."""
    top = min(finding.line, len(rows)) - 1
    depth = indent_of(rows[top])
    if depth == 0 and not _FUNCTION.search(rows[top][:_MAX_SHOWN]):
        above = [row for row in rows[max(top - _ABOVE, 0) : top] if indent_of(row) == 0]
        return [*rows[top : finding.end_line], *above]
    for index in reversed(range(top)):
        if re.match(r"\s*\w", rows[index]) and indent_of(rows[index]) < depth:
            if _CONTAINER.search(rows[index]):
                break
            top, depth = index, indent_of(rows[index])
    while top and rows[top - 1].lstrip().startswith("@"):
        top -= 1
    return rows[top : finding.end_line]


def _block(rows: list[str], index: int) -> str:
    """The row and what it opens. After a guard that leaves, the rest of the block that holds it."""
    depth = indent_of(rows[index])
    leaves = depth > 0 and re.search(r"\b(?:return|raise|throw)\b", "".join(rows[index : index + 2]))
    within = takewhile(
        lambda row: not row.strip() or indent_of(row) > depth - bool(leaves), rows[index + 1 : index + _ABOVE]
    )
    return "\n".join([rows[index], *within])


def _uses(row: str, switch: ChangedSetting) -> bool:
    return switch.name in row and switch.name in _names_in(row)


def _names_in(code: str) -> set[str]:
    return set(_NAME.findall(code))


def _parts(name: str) -> list[str]:
    return [part.lower() for part in _PART.findall(name)]


def _fold(name: str) -> str:
    return re.sub(r"[_-]", "", name).lower()
