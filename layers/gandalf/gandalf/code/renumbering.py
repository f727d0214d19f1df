"""A change with other line numbers, for files that cannot be parsed as they are numbered.

Hunks far down a file are moved up, and lines that end in a lone carriage return are set apart.
"""

import re
from dataclasses import dataclass, replace

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, Hunk, Line, LineKind
from gandalf.code.languages import PYTHON, language_of
from gandalf.code.project import File

# More than any rule looks around a line.
_GAP = 20
_PLACE = re.compile(r"(?<!\S)([^\s:]++):(\d{1,9})\b")


@dataclass(frozen=True)
class Renumbered:
    change: Change
    true_lines: dict[str, dict[int, int]]

    def true_line(self, path: str, line: int) -> int:
        return self.true_lines.get(path, {}).get(line, line)

    def with_true_places(self, text: str) -> str:
        """For prose that names places as `path:line`."""
        return _PLACE.sub(lambda place: f"{place[1]}:{self.true_line(place[1], int(place[2]))}", text)


def renumber(change: Change) -> Renumbered:
    texts, files, true_lines = dict(change.bundle.files), dict(change.files), {}
    for path, file in change.files.items():
        text = texts.get(path)
        if splits := _needs_split(path, change.texts.get(path, ""), change):
            file = file if text is None else _show_whole(file, text)
            texts |= {} if text is None else {path: text.replace("\r", "\n")}
        if splits or (file.is_far and text is None):
            hunks, lines = _renumber(file, splits)
            files[path] = replace(file, hunks=hunks)
            # git sees one line in a file with no other line ends, where every editor counts them all.
            true_lines[path] = {} if splits and set(lines.values()) == {1} else lines
    if not true_lines:
        return Renumbered(change, {})
    return Renumbered(
        replace(change, bundle=change.bundle.model_copy(update={"files": texts}), files=files), true_lines
    )


def _needs_split(path: str, text: str, change: Change) -> bool:
    """Python's grammar knows no such line end. JavaScript's does, unless it stands for a semicolon."""
    if language_of(path) is PYTHON:
        return "\r" in text or any("\r" in line.text for line in change.files[path].removed)
    return "\r" in text and File(path, text).root.broken


def _show_whole(file: FileDiff, head: str) -> FileDiff:
    """One hunk with every line, since those between the hunks are split too."""
    rows, hunk, done = head.removesuffix("\n").split("\n"), [], 0
    for line in [*file.lines, None]:
        end = line.new - 1 if line else len(rows)
        hunk += [Line(LineKind.CONTEXT, 1, number, row) for number, row in enumerate(rows[done:end], done + 1)]
        if line:
            hunk.append(line)
            done = line.new - (line.kind is LineKind.REMOVED)
    return replace(file, hunks=[hunk])


def _renumber(file: FileDiff, splits: bool) -> tuple[list[Hunk], dict[int, int]]:
    hunks, true_lines = list[Hunk](), {}
    old = new = old_end = new_end = 1
    for hunk in file.hunks:
        old, new = old + min(hunk[0].old - old_end, _GAP), new + min(hunk[0].new - new_end, _GAP)
        hunks.append([])
        for line in hunk:
            for row in line.text.split("\r") if splits else [line.text]:
                hunks[-1].append(Line(line.kind, old, new, row))
                true_lines[new] = line.new
                old, new = old + (line.kind is not LineKind.ADDED), new + (line.kind is not LineKind.REMOVED)
        last = hunk[-1]
        old_end, new_end = last.old + (last.kind is not LineKind.ADDED), last.new + (last.kind is not LineKind.REMOVED)
    return hunks, true_lines
