"""A finding's identity, which survives moved lines and a reworded title."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

from gandalf.change.change import Change
from gandalf.change.diff import LineKind
from gandalf.report.finding import MODEL_SOURCE, Finding

VERSION = "v1"


def fingerprint(path: str, kind: str, code: str, occurrence: int = 0) -> str:
    parts = (VERSION, path, kind, normalise(code), str(occurrence))
    return f"{VERSION}:{hashlib.sha256(chr(0).join(parts).encode()).hexdigest()}"


def normalise(code: str) -> str:
    return "".join(code.split())


def identify(findings: list[Finding], change: Change) -> list[Finding]:
    """The occurrence counts the same code higher up in the file, so that a twin added later is a new finding."""
    files = {path: _flatten(known_rows(change, path)) for path in {finding.file for finding in findings}}
    next_free: dict[tuple[str, str, str], int] = {}
    identified = []
    for finding in sorted(findings, key=lambda finding: (finding.file, finding.line)):
        kind = finding.category if finding.source == MODEL_SOURCE else finding.source
        code = normalise(finding.evidence)
        text, numbers, starts = files[finding.file]
        above = text.count(code, 0, starts[bisect_left(numbers, finding.line)]) if code and finding.line else 0
        key = (finding.file, kind, code)
        occurrence = max(above, next_free.get(key, 0))
        next_free[key] = occurrence + 1
        identified.append(finding.model_copy(update={"fingerprint": fingerprint(*key, occurrence)}))
    return identified


def known_rows(change: Change, path: str) -> Iterable[tuple[int, str]]:
    """The file's rows at the head, as far as they are known, with their numbers."""
    file = change.files.get(path)
    if file and file.is_far and path not in change.bundle.files:
        return ((line.new, line.text) for line in file.lines if line.kind is not LineKind.REMOVED)
    text = change.texts.get(path, "")
    return enumerate(text.split("\n" if "\n" in text.rstrip() or "\r" not in text else "\r"), 1)


def _flatten(numbered: Iterable[tuple[int, str]]) -> tuple[str, list[int], list[int]]:
    """The text without its white space, the numbers of the lines that have any, and where each starts in that."""
    rows = {number: code for number, row in numbered if (code := normalise(row))}
    return "".join(rows.values()), list(rows), [0, *accumulate(map(len, rows.values()))]
