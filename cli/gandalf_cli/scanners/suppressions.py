"""The comments that silence a scanner and that a change adds, and its edits of a scanner's settings."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from gandalf.change.diff import FileDiff, Hunk, LineKind
from gandalf.change.scanners import CONFIG_EDIT, SUPPRESSION, ScannerResult
from gandalf.settings import Severity
from gandalf.translations import Message


class _Comment(NamedTuple):
    line: int
    text: str
    with_code: str


def find_suppressions(files: Collection[FileDiff], marker: str) -> dict[str, list[int]]:
    """By path, their lines. One is not new if it moved with its code, or if that was edited in place."""
    pattern = re.compile(marker, re.IGNORECASE)
    hunks = (hunk for file in files for hunk in file.hunks)
    removed = Counter(each.with_code for hunk in hunks for each in _comments(hunk, LineKind.REMOVED, pattern))
    found = {file.path: [n for hunk in file.hunks for n in _added_in(hunk, pattern, removed)] for file in files}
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


def _comments(hunk: Hunk, kind: LineKind, pattern: re.Pattern[str]) -> Iterator[_Comment]:
    """Those on the lines of this kind. One that has its line to itself covers the code below."""
    side = [line for line in hunk if line.kind in (kind, LineKind.CONTEXT) and line.text.strip()]
    for line, below in zip(side, [*(each.text for each in side[1:]), ""], strict=False):
        if line.kind is kind and (found := pattern.search(line.text)):
            is_alone = not re.search(r"\w", line.text[: found.start()])
            yield _Comment(line.new, line.text[found.start() :].strip(), line.text.strip() + below.strip() * is_alone)


def _added_in(hunk: Hunk, pattern: re.Pattern[str], removed: Counter[str]) -> Iterator[int]:
    """Each removed comment accounts for one added comment at most."""
    edited = defaultdict(list)
    for comment in _comments(hunk, LineKind.REMOVED, pattern):
        edited[comment.text].append(comment.with_code)
    for comment in _comments(hunk, LineKind.ADDED, pattern):
        was = comment.with_code
        while not removed[was] and edited[comment.text]:
            was = edited[comment.text].pop()
        if removed[was]:
            removed[was] -= 1
        else:
            yield comment.line
