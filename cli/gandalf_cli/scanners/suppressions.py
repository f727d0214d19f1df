"""The comments that silence a scanner and that a change adds, and its edits of a scanner's settings."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from gandalf.change.diff import FileDiff, Hunk, Line, LineKind
from gandalf.change.scanners import CONFIG_EDIT, SUPPRESSION, ScannerResult
from gandalf.settings import Severity
from gandalf.translations import Message


def find_suppressions(files: Collection[FileDiff], marker: str) -> dict[str, list[int]]:
    """By path, their lines. One is not new if its line was moved, or was edited and kept the comment."""
    if not marker:
        return {}
    pattern = re.compile(marker, re.IGNORECASE)
    moved = Counter(line.text.strip() for file in files for line in file.removed if pattern.search(line.text))
    found = {file.path: [n for hunk in file.hunks for n in _added_in(hunk, pattern, moved)] for file in files}
    return {path: lines for path, lines in found.items() if lines}


def without_suppressions(text: str, lines: Iterable[int], marker: str) -> str:
    """Every line and column stays where it was."""
    rows = text.split("\n")
    for index in (line - 1 for line in lines if line <= len(rows)):
        rows[index] = re.sub(marker, lambda found: re.sub(r"\w", "x", found[0]), rows[index], flags=re.IGNORECASE)
    return "\n".join(rows)


def report_suppressions(name: str, suppressions: dict[str, list[int]]) -> Iterator[ScannerResult]:
    for path, line in ((path, line) for path, lines in suppressions.items() for line in lines):
        yield ScannerResult(
            rule=SUPPRESSION,
            severity=Severity.INFO,
            path=path,
            line=line,
            title=Message("The change adds a comment that silences {name}", name=name),
            explanation=Message("Once it is deployed, what it covers is no longer reported."),
            fix=Message("Take it out, unless the scanner is wrong here."),
        )


def report_config_edit(name: str, file: FileDiff) -> ScannerResult:
    return ScannerResult(
        rule=CONFIG_EDIT,
        severity=Severity.INFO,
        path=file.path,
        line=file.added[0].new if file.added else 0,
        title=Message("The change edits the rules or settings of {name}", name=name),
        explanation=Message("This audit used those of the base. The edit holds once it is deployed."),
        fix=Message("See that it hides nothing that should be reported."),
    )


def _added_in(hunk: Hunk, pattern: re.Pattern[str], moved: Counter[str]) -> Iterator[int]:
    """Each removed line accounts for one added line at most."""

    def comment(line: Line) -> str:
        return line.text[found.start() :].strip() if (found := pattern.search(line.text)) else ""

    former: dict[str, list[str]] = {}
    for line in (each for each in hunk if each.kind is LineKind.REMOVED and comment(each)):
        former.setdefault(comment(line), []).append(line.text.strip())
    for line in (each for each in hunk if each.kind is LineKind.ADDED and comment(each)):
        was = line.text.strip()
        while not moved[was] and former.get(comment(line)):
            was = former[comment(line)].pop()
        if moved[was]:
            moved[was] -= 1
        else:
            yield line.new
