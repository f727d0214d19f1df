"""A finding's identity, which survives moved lines and a reworded title."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.diff import LineKind
from gandalf.report.finding import MODEL_SOURCE, Finding, PlaceRole
from gandalf.report.flat_text import FlatText, normalise
from gandalf.report.places import environment_of

VERSION = "v1"


class Quote(NamedTuple):
    """The part of a finding that its fingerprint is made from."""

    path: str
    line: int
    evidence: str
    # The check that made it, or the category that the model gave it.
    kind: str
    # It is numbered after the others, whose fingerprints do not depend on it.
    is_further: bool = False


def make_fingerprint(path: str, kind: str, code: str, occurrence: int = 0) -> str:
    parts = (VERSION, path, kind, normalise(code), str(occurrence))
    return f"{VERSION}:{hashlib.sha256(chr(0).join(parts).encode()).hexdigest()}"


def add_fingerprints(findings: list[Finding], change: Change) -> list[Finding]:
    findings = sorted(findings, key=lambda each: (each.file, each.line))
    quotes = [
        Quote(
            f.file,
            f.line,
            f.evidence,
            f.category if f.source == MODEL_SOURCE else f"{f.source} {environment_of(f)}".rstrip(),
            f.role is PlaceRole.FURTHER,
        )
        for f in findings
    ]
    pairs = zip(findings, fingerprint_quotes(quotes, change), strict=True)
    return [finding.copy_with(fingerprint=fingerprint) for finding, fingerprint in pairs]


def fingerprint_quotes(quotes: Sequence[Quote], change: Change) -> list[str]:
    """Each counts the copies of its code higher up in the file, so that a copy added later is a new finding."""
    rows = {path: dict(known_rows(change, path)) for path in {quote.path for quote in quotes}}
    files = {path: (list(numbered), FlatText(numbered.values())) for path, numbered in rows.items()}
    next_free: dict[tuple[str, str, str, int], int] = {}
    taken: set[str] = set()
    fingerprints = [""] * len(quotes)
    for index, quote in sorted(enumerate(quotes), key=lambda each: (each[1].is_further, each[1].line)):
        (numbers, text), code = files[quote.path], normalise(quote.evidence)
        above = text.flat.count(code, 0, text.start_of(bisect_left(numbers, quote.line))) if code and quote.line else 0
        key = (quote.path, quote.kind, code)
        occurrence = next_free.get((*key, above), above)
        while (fingerprint := make_fingerprint(*key, occurrence)) in taken:
            occurrence += 1
        next_free[*key, above], fingerprints[index] = occurrence + 1, fingerprint
        taken.add(fingerprint)
    return fingerprints


def known_rows(change: Change, path: str) -> Iterable[tuple[int, str]]:
    """The file's rows at the head, as far as they are known, with their numbers."""
    file = change.files.get(path)
    if file and file.is_far and path not in change.bundle.files:
        return ((line.new, line.text) for line in file.lines if line.kind is not LineKind.REMOVED)
    text = change.texts.get(path, "")
    return enumerate(text.split("\n" if "\n" in text.rstrip() or "\r" not in text else "\r"), 1)
