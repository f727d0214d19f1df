"""Where in a pull request's diff a finding's comment goes, and the change that it may suggest there."""

import re
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.diff import common_ends
from gandalf.change.secrets.marker import MARKER
from gandalf.report.finding import Finding, PlaceRole
from gandalf.report.formats import summary
from gandalf.report.formats.escaping import COMMAND_ROW, printable
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import run_git
from gandalf_cli.pull_requests.hosts.host import Lines

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", re.MULTILINE)
_MAX_SUGGESTED_ROWS = 40
_MAX_SUGGESTED = 8000


class Suggestion(NamedTuple):
    lines: Lines
    rows: list[str]


class Placer:
    """The change may end at a merge commit. A host counts the lines of `head`, the pull request's own."""

    def __init__(self, repository: Repository, change: Change, head: str) -> None:
        self._repository, self._change, self.head = repository, change, head

    def locate(self, place: Finding) -> Lines | None:
        """One of its lines that the diff shows, if possible one that it adds."""
        if not self._may_comment(place.file):
            return None
        file, own = self._change.files[place.file], range(place.line, max(place.line, place.end_line) + 1)
        shown = next((line.new for line in (*file.added, *file.head_side) if line.new in own), None)
        number = shown and self._at_head(place.file, shown)
        return Lines(place.file, number, number) if number else None

    def suggest(self, finding: Finding) -> Suggestion | None:
        """Only the whole correction, and only where a host would apply it byte for byte."""
        edits = summary.edits(finding)
        is_whole = all(each.edits for each in finding.places if each.role is not PlaceRole.FURTHER)
        if not is_whole or len({edit.path for edit in edits}) != 1 or not self._may_comment(path := edits[0].path):
            return None
        before = after = self._read(path)
        for edit in edits:
            if not edit.search or after.count(edit.search) != 1:
                return None
            after = after.replace(edit.search, edit.replace)
        if after == before or "\r" in before + after or before.endswith("\n") != after.endswith("\n"):
            return None
        first, old, new = _find_difference(*(text.removesuffix("\n").split("\n") for text in (before, after)))
        # The audit's text is masked, so rows that it lacks could hold a secret.
        if "\n".join(old) not in self._change.texts.get(path, "") or not _survives_a_fence(new):
            return None
        return Suggestion(Lines(path, first, first + len(old) - 1), new) if len(old) <= _MAX_SUGGESTED_ROWS else None

    def follow(self, commit: str, line: Lines) -> Lines | None:
        """What stands in the audited code where that line of `commit` stood. None if a force push took the commit."""
        if not self._repository.lookup(commit):
            return None
        audited = self._change.bundle.head or self.head
        paths, path = self._repository.tree(audited).paths, line.path
        if path not in paths:
            moved = self._repository.changed_files(commit, audited)
            path = next((each.path for each in moved if each.old_path == path), path)
        if path not in paths:
            return Lines(path, 0, 0)
        return Lines(path, *self._trace(f"{commit}:{line.path}", f"{audited}:{path}", line.first)[:2])

    def _may_comment(self, path: str) -> bool:
        """A host copies the diff around a comment into it and into mail, where a secret would outlive its commit."""
        file = self._change.files.get(path)
        is_there = path in self._repository.tree(self.head).paths
        return bool(file and is_there and not any(MARKER.search(line.text) for line in file.lines))

    def _read(self, path: str) -> str:
        """Empty if it is not UTF-8."""
        try:
            return run_git(self._repository.root, "cat-file", "blob", f"{self.head}:{path}").decode()
        except UnicodeDecodeError:
            return ""

    def _at_head(self, path: str, number: int) -> int | None:
        """None for a line that the merge brought."""
        if (audited := self._change.bundle.head) == self.head:
            return number
        first, _, is_same = self._trace(f"{audited}:{path}", f"{self.head}:{path}", number)
        return first if is_same else None

    def _trace(self, old: str, new: str, number: int) -> tuple[int, int, bool]:
        """The first and last lines of one blob that stand for a line of another, and whether that is unchanged."""
        plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--text", "--unified=0", "--inter-hunk-context=0")
        shift = 0
        for hunk in _HUNK.finditer(self._repository.git("diff", *plain, old, new)):
            start, removed, added = map(int, hunk.groups("1"))
            if start <= number < start + removed:
                return start + shift, start + shift + added - 1, False
            shift += added - removed if start < number else 0
        return number + shift, number + shift, True


def _find_difference(before: list[str], after: list[str]) -> tuple[int, list[str], list[str]]:
    """The number of the first row that differs, and the rows from there to the last that does, on each side."""
    start, end = common_ends(before, after)
    if start + end == len(before):  # a suggestion must replace a row
        start, end = (start - 1, end) if start else (start, end - 1)
    return start + 1, before[start : len(before) - end], after[start : len(after) - end]


def _survives_a_fence(rows: list[str]) -> bool:
    """A block of blank rows reads as a deletion."""
    text = "\n".join(rows)
    is_plain = all(printable(row) == row for row in text.replace("\t", " ").split("\n"))
    is_active = "```" in text or "~~~" in text or COMMAND_ROW.search(text) or MARKER.search(text)
    return is_plain and not is_active and len(text) <= _MAX_SUGGESTED and bool(text.strip() or not rows)
