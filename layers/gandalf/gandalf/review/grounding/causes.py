"""Tracing a defect in unchanged code to the changed line that turns it on."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import PurePosixPath

from gandalf.change.change import Change
from gandalf.change.diff import Line, indent_of
from gandalf.change.priority.classifier import Review
from gandalf.change.regex import lazy_regex
from gandalf.report.finding import Finding
from gandalf.review.grounding.cause_candidates import (
    ChangedSetting,
    UnchangedCode,
    find_mention,
    list_changed_settings,
    running_lines,
)
from gandalf.review.grounding.placing import place

_NAME = lazy_regex(r"[A-Za-z_][\w-]*")
_PART = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CONTAINER = lazy_regex(r"\b(?:class|module|namespace|impl|object)\s")
_FUNCTION = lazy_regex(r"\b(?:def|function|func|fn)\s+(\w+)|\b(\w+)\s*=\s*(?:async\s*)?(?:function\b|\(|\w+\s*=>)")
_CLASS = lazy_regex(r"(?:\w+ ){0,3}class\s+(\w+)")
_ASSIGNED = lazy_regex(r"\s*(?:\w+\s+){0,2}(\w+)\s*(?::\s*\w+\s*)?:?=(?!=)")
# Many flags and paths hold these, whatever they are about.
_COMMON = frozenset(
    {"enable", "enabled", "disable", "disabled", "allow", "feature", "features", "flag", "flags", "mode", "show"}
    | {"skip", "with", "index", "main", "init", "route", "page", "config", "user", "users"}
)
_MIN_PART = 4
_ABOVE = 30
_MAX_SHOWN = 600


def place_at_cause(finding: Finding, change: Change, quoted: bool) -> Finding | None:
    """`quoted` says that its evidence was found in its file. Otherwise only its path and its words are used."""
    defect, settings = _Defect(finding, change, quoted), list(list_changed_settings(change))
    tests = (defect.reads, defect.names, defect.is_reached_through, defect.is_named_like)
    linked = ((each.path, each.line) for test in tests for each in settings if test(each))
    cause = next(linked, None)
    if not cause and finding.severity.reaches(change.settings.fail_on):
        cause = find_mention(defect.target, change) or next(defect.in_named_files(settings), None)
    if not cause:
        return None
    path, line = cause
    explanation = f"{finding.explanation}\n{finding.file}:{finding.line}: {finding.evidence[:_MAX_SHOWN]}"
    impacted = [each for each in dict.fromkeys([finding.file, *finding.impacted]) if each != path]
    return place(finding.copy_with(file=path, explanation=explanation, impacted=impacted), [line])


class _Defect:
    def __init__(self, finding: Finding, change: Change, quoted: bool) -> None:
        self.finding, self.change = finding, change
        self._rows = change.texts.get(finding.file, "").split("\n")
        self._words = f"{finding.title}\n{finding.explanation}\n{finding.fix}"
        code = _leading_to(self._rows, finding) if quoted else [finding.evidence]
        self._names = set(map(_fold, _names_in("\n".join(code))))
        header = next((row for row in code if not row.lstrip().startswith("@")), "")
        self._functions = {declared or assigned for declared, assigned in _FUNCTION.findall(header[:_MAX_SHOWN])[:1]}
        top = next((row for row in reversed(self._rows[: finding.line]) if re.match(r"\w", row)), "")
        self.target = UnchangedCode(finding.file, frozenset({*self._functions, *_CLASS.findall(top[:_MAX_SHOWN])}))

    def reads(self, setting: ChangedSetting) -> bool:
        """Whether its code reads the setting, by name or through a variable."""
        holders = (_ASSIGNED.match(row) for row in self._rows if indent_of(row) == 0 and _uses(row, setting))
        return not self._names.isdisjoint({_fold(setting.name), *(_fold(each[1]) for each in holders if each)})

    def names(self, setting: ChangedSetting) -> bool:
        parts = _parts(setting.name)
        pattern = r"[\s_-]?".join(parts)
        distinct = len(parts) > 1 or (setting.is_flag and bool(parts))
        return distinct and bool(re.search(rf"\b{pattern}\b", self._words, re.IGNORECASE))

    def is_reached_through(self, setting: ChangedSetting) -> bool:
        """Other code names the defect's function or module where it tests the value."""
        for path, text in self.change.texts.items():
            if path != setting.path and setting.name in text:
                rows = text.split("\n")
                modules = set() if path == self.finding.file else {self.target.module, *self.target.aliases(rows)}
                blocks = (_block(rows, index) for index, row in enumerate(rows) if _uses(row, setting))
                if any((self._functions | modules) & _names_in(block) for block in blocks):
                    return True
        return False

    def is_named_like(self, setting: ChangedSetting) -> bool:
        """As `enableLegacyExport` is like `legacy/export.py`."""
        parts = {part for part in _parts(setting.name) if len(part) >= _MIN_PART} - _COMMON
        places = [self.target.module, PurePosixPath(self.finding.file).parent.name, *self._functions]
        return setting.is_flag and any(parts.intersection(_parts(each)) for each in places)

    def in_named_files(self, settings: list[ChangedSetting]) -> Iterator[tuple[str, Line]]:
        """The changed lines of the other files that the finding names, their settings first."""
        for path in filter(self._names_file, self.change.files):
            if path != self.finding.file and self.change.classes[path].review is not Review.SKIPPED:
                yield from ((path, each.line) for each in settings if each.path == path)
                yield from ((path, line) for line, _ in running_lines(path, self.change))

    def _names_file(self, path: str) -> bool:
        name = PurePosixPath(path).name
        written = rf"(?<![\w.-]){re.escape(name)}\b"
        if name == PurePosixPath(self.finding.file).name:
            written = rf"(?<![\w./-]){re.escape(path)}\b"
        return path in self.finding.impacted or bool(re.search(written, self._words))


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
    """The row and the block under it. For an early return, the rest of the block that it is in."""
    depth = indent_of(rows[index])
    leaves = depth > 0 and re.search(r"\b(?:return|raise|throw)\b", "".join(rows[index : index + 2]))
    below = rows[index + 1 : index + _ABOVE]
    within = takewhile(lambda row: not row.strip() or indent_of(row) > depth - bool(leaves), below)
    return "\n".join([rows[index], *within])


def _uses(row: str, setting: ChangedSetting) -> bool:
    return setting.name in row and setting.name in _names_in(row)


def _names_in(code: str) -> set[str]:
    return set(_NAME.findall(code))


def _parts(name: str) -> list[str]:
    return [part.lower() for part in _PART.findall(name)]


def _fold(name: str) -> str:
    return re.sub(r"[_-]", "", name).lower()
