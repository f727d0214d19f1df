"""Placing a finding on the lines of the file where its quote is."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from textwrap import dedent

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, Line, LineKind
from gandalf.change.priority.classifier import Review
from gandalf.change.regex import lazy_regex
from gandalf.report.finding import Finding
from gandalf.report.flat_text import FlatText, normalise
from gandalf.review.grounding.quotes import cut_out_quote, find_misquoted, quote_variants

_NEAR = 3
_MAX_ROW = 400
_MIN_WORDS = 2
_WORD = lazy_regex(r"\w{2,}")


def find_places(finding: Finding, change: Change) -> list[list[Line]]:
    """Where the evidence stands, the likeliest first."""
    views = list(_views(finding.file, change))
    exact = _exact_places(finding.evidence, views)
    if any(is_changed(lines) or _is_near(lines, finding.line) for lines in exact):
        return sorted(exact, key=lambda lines: _preference(lines, finding.line))
    close = find_misquoted(finding.evidence, views, finding.line)
    # A misquote of the line that was named can be the exact text of an old line elsewhere.
    places = exact + [lines for lines in close if not exact or (_is_near(lines, finding.line) and is_changed(lines))]
    return sorted(places, key=lambda lines: _preference(lines, finding.line))


def place_elsewhere(finding: Finding, change: Change, min_length: int, misquoted: bool = False) -> Finding | None:
    """Move it to another file's changed lines that hold its quote: the most similar path, then the nearest line."""
    quote = finding.evidence
    if len(normalise(quote)) < min_length or len(re.findall(r"\w+", quote)) < _MIN_WORDS:
        return None
    others = (path for path in change.files if path != finding.file)
    views = {path: list(_views(path, change)) for path in others if change.classes[path].review is not Review.SKIPPED}
    found = [(path, lines) for path in views for lines in _exact_places(quote, views[path])]
    if misquoted and not found:
        found = [(path, lines) for path in views for lines in find_misquoted(quote, views[path], finding.line)]
    if not (changed := [(path, lines) for path, lines in found if is_changed(lines)]):
        return None
    likeness = {path: SequenceMatcher(None, path.lower(), finding.file.lower()).ratio() for path in dict(changed)}
    path, lines = min(changed, key=lambda each: (-likeness[each[0]], _preference(each[1], finding.line)))
    impacted = [each for each in finding.impacted if each != path]
    return place(finding.copy_with(file=path, impacted=impacted), lines)


def likeliest_change(finding: Finding, file: FileDiff) -> Line:
    """The changed line that the model named, else the one with most of its quote's words, else the nearest."""
    words = set(_WORD.findall(finding.evidence))

    def unlikeliness(line: Line) -> tuple[bool, int, bool, int]:
        own, distance = set(_WORD.findall(line.text)), abs(line.new - finding.line)
        shared = len(words & own)
        telling = shared if shared > 1 or distance <= _NEAR else 0  # one word, far away, is chance
        return bool(distance or not shared), -telling, not own, distance

    return min(file.added + file.removed, key=unlikeliness)


def place(finding: Finding, lines: list[Line]) -> Finding:
    """The evidence becomes the file's whole lines, so that the fingerprint does not depend on the model's quoting."""
    if any(line.kind is LineKind.ADDED for line in lines):
        lines = [line for line in lines if line.kind is not LineKind.REMOVED]
    standing = [line.new for line in lines if line.kind is not LineKind.REMOVED]
    first = max(lines[0].new, 1)
    evidence = dedent("\n".join(line.text for line in lines))
    if any(len(line.text) > _MAX_ROW for line in lines):
        exact = bool(_exact_places(finding.evidence, [lines]))
        evidence = finding.evidence if exact else cut_out_quote(finding.evidence, evidence) or evidence[:_MAX_ROW]
    return finding.copy_with(line=first, end_line=max([first, *standing]), evidence=evidence)


def is_changed(lines: list[Line]) -> bool:
    return any(line.kind is not LineKind.CONTEXT for line in lines)


def _views(path: str, change: Change) -> Iterator[list[Line]]:
    """A quote may run through the head, through the base, or through both as the diff shows them."""
    file = change.files.get(path)
    added = file.added_numbers if file else frozenset()
    rows = enumerate(change.texts.get(path, "").split("\n"), 1)
    yield [Line(LineKind.ADDED if number in added else LineKind.CONTEXT, 0, number, text) for number, text in rows]
    if file:
        yield [line for line in file.lines if line.kind is not LineKind.ADDED]
        yield list(file.lines)


def _exact_places(quote: str, views: list[list[Line]]) -> list[list[Line]]:
    flattened = [(lines, FlatText(line.text for line in lines)) for lines in views]
    for wanted in quote_variants(quote):
        if found := [lines[span.first : span.last + 1] for lines, rows in flattened for span in rows.find(wanted)]:
            return found
    return []


def _is_near(lines: list[Line], claimed: int) -> bool:
    return lines[0].new - _NEAR <= claimed <= lines[-1].new + _NEAR


def _preference(lines: list[Line], claimed: int) -> tuple[bool, bool, bool, int]:
    distance = abs(lines[0].new - claimed)
    return distance > 0, distance > _NEAR, not is_changed(lines), distance
