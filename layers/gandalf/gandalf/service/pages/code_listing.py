"""A file's code, with each finding under the line that it is about."""

from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from gandalf.change.diff import FileDiff, Hunk, Line, LineKind
from gandalf.report.finding import Finding
from gandalf.report.flat_text import normalise
from gandalf.service.pages import markup

# A Lambda's reply holds 6 MB, and a browser is slow over a longer table.
_MAX_LINES = 2000
_MAX_LINE_LENGTH = 1000
_MAX_EXCERPTS = 100
# A finding that spans more goes under its first line, where it is seen with the start of its code.
_MAX_LINES_ABOVE = 5
_AROUND = 8
# A finding on removed code has the number of the line that follows it, which is preferred only if it is new.
_PREFERRED = {LineKind.CONTEXT: 0, LineKind.REMOVED: 1, LineKind.ADDED: 2}


class ExcerptSource(StrEnum):
    """Where the code of a finding that is not under the diff's lines is taken from."""

    DIFF = "diff"
    FILE = "file"
    # These are the report's own quote.
    NOT_SENT = "not_sent"
    EARLIER = "earlier"
    EXPIRED = "expired"
    NO_LINE = "no_line"


class Excerpt(NamedTuple):
    finding: Finding
    source: ExcerptSource
    above: list[markup.Row]
    below: list[markup.Row]


class CodeListing(NamedTuple):
    path: str
    # Nothing for a file that the change leaves as it is.
    diff: FileDiff | None
    hunks: list[list[markup.Row]]
    lines_left_out: int
    # By hunk and row.
    findings: dict[tuple[int, int], list[Finding]]
    excerpts: list[Excerpt]
    findings_left_out: int


class _LineIndex:
    def __init__(self, hunks: Sequence[Hunk]) -> None:
        self.hunks = hunks
        lines = [(line, (h, r)) for h, hunk in enumerate(hunks) for r, line in enumerate(hunk)]
        self._places = {line.new: place for line, place in sorted(lines, key=lambda each: _PREFERRED[each[0].kind])}

    def find(self, finding: Finding) -> tuple[int, int] | None:
        """The hunk and row that it goes under. A carried finding may have the lines that it had in another change."""
        last = finding.end_line if finding.end_line - finding.line < _MAX_LINES_ABOVE else finding.line
        place = (self._places.get(last) or self._places.get(finding.line)) if finding.line else None
        if place and finding.carried_from:
            near = self.hunks[place[0]][max(place[1] - _MAX_LINES_ABOVE, 0) : place[1] + 1]
            quoted = normalise(finding.evidence.strip().partition("\n")[0])
            return place if quoted in normalise("".join(line.text for line in near)) else None
        return place

    def excerpt(self, finding: Finding, source: ExcerptSource) -> Excerpt | None:
        if not (place := self.find(finding)):
            return None
        hunk, row = self.hunks[place[0]], place[1]
        start = max(row - _AROUND, 0)
        rows = markup.hunk(_shortened(hunk[start : row + _AROUND // 2]), finding.file)
        rows = [each._replace(old=None) for each in rows] if source is ExcerptSource.FILE else rows
        return Excerpt(finding, source, rows[: row - start + 1], rows[row - start + 1 :])


def annotate(diff: FileDiff, *, whole: bool = False) -> CodeListing:
    """A patch that a person is to approve is shown `whole`."""
    hunks = diff.hunks if whole else _beginning(diff.hunks)
    left_out = sum(map(len, diff.hunks)) - sum(map(len, hunks))
    return CodeListing(diff.path, diff, [markup.hunk(hunk, diff.path) for hunk in hunks], left_out, {}, [], 0)


def show_file(
    path: str, diff: FileDiff | None, text: str | None, findings: list[Finding], expired: bool
) -> CodeListing:
    """`text` is the whole file, where the change holds it. The first of its `findings` is always shown."""
    listing = annotate(diff) if diff else CodeListing(path, None, [], 0, {}, [], 0)
    changed = _LineIndex(diff.hunks if diff else [])
    placed: defaultdict[tuple[int, int], list[Finding]] = defaultdict(list)
    apart: list[Finding] = []
    for finding in findings:
        place = changed.find(finding)
        is_shown = place and place[0] < len(listing.hunks) and place[1] < len(listing.hunks[place[0]])
        (placed[place] if place and is_shown else apart).append(finding)
    rows = text.removesuffix("\n").split("\n") if text and apart else []
    file = _LineIndex([[Line(LineKind.CONTEXT, number, number, row) for number, row in enumerate(rows, 1)]])
    excerpts = [
        changed.excerpt(each, ExcerptSource.DIFF) or file.excerpt(each, ExcerptSource.FILE) or _quote(each, expired)
        for each in sorted(apart[:_MAX_EXCERPTS], key=lambda each: each.line)
    ]
    return listing._replace(findings=dict(placed), excerpts=excerpts, findings_left_out=len(apart) - len(excerpts))


def _quote(finding: Finding, expired: bool) -> Excerpt:
    if expired or not finding.line:
        source = ExcerptSource.EXPIRED if expired else ExcerptSource.NO_LINE
    else:
        source = ExcerptSource.EARLIER if finding.carried_from else ExcerptSource.NOT_SENT
    quoted = "\n".join(_cut(row) for row in finding.evidence.split("\n")[: 2 * _AROUND])
    return Excerpt(finding, source, markup.excerpt(quoted, finding.file, finding.line or None) if quoted else [], [])


def _beginning(hunks: list[Hunk]) -> list[Hunk]:
    kept, room = [], _MAX_LINES
    for hunk in hunks:
        if room > 0:
            kept.append(_shortened(hunk[:room]))
        room -= len(hunk)
    return kept


def _shortened(lines: Hunk) -> Hunk:
    return [line._replace(text=_cut(line.text)) for line in lines]


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_LINE_LENGTH else f"{text[:_MAX_LINE_LENGTH]} …"
