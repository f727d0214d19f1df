"""Findings and corrections at places in database files."""

from collections.abc import Sequence

from gandalf.change.secrets import MARKER
from gandalf.checks.check import Hit
from gandalf.database.script import Place
from gandalf.report.finding import Edit
from gandalf.translations import Message

_MAX_EVIDENCE_LINES = 40
_MAX_EVIDENCE = 2000
# Each correction searches its whole file, and nobody mends a dump of this size by hand.
_MAX_EDITED = 1_000_000
_CONTEXT_LINES = (0, 1, 2, 4, 8, 16, 32)


def hit_at(
    place: Place,
    title: Message,
    explanation: Message,
    fix: Message,
    *,
    edits: Sequence[Edit] = (),
    impacted: Sequence[str] = (),
    certain: bool = True,
) -> Hit:
    """Code of the base is reported at the place that it left."""
    evidence = "\n".join(
        place.script.text[place.start : min(place.end, place.start + _MAX_EVIDENCE)].split("\n")[:_MAX_EVIDENCE_LINES]
    )
    path, line, end_line = place.path, place.line, place.line + evidence.count("\n")
    if diff := place.script.changed_by:
        path, line = diff.path, max(diff.head_line(line), 1)
        end_line, explanation = line, Message("The change removes this. {explanation}", explanation=explanation)
    return Hit(path, line, end_line, evidence, title, explanation, fix, edits, impacted, certain)


def replacing(place: Place, text: str, within: Place | None = None) -> list[Edit]:
    """The edit, with as much of the text before it as makes it the only match.

    It reaches out of the statement that it is `within` only as a last resort, so that two edits seldom overlap.
    """
    script, floor = place.script, (within or place).start
    if not script.whole or script.changed_by or len(script.text) > _MAX_EDITED:
        return []
    starts = [max(script.offset(max(place.line - lines, 1)), floor) for lines in _CONTEXT_LINES]
    for start in dict.fromkeys([*starts, floor, script.offset(max(script.line_at(floor) - 2, 1))]):
        search = script.text[start : place.end]
        if search.strip(" );\n") and script.text.count(search) == 1 and not MARKER.search(search):
            return [Edit(path=place.path, search=search, replace=script.text[start : place.start] + text)]
    return []


def inserting(statement: Place, offset: int, text: str) -> list[Edit]:
    return replacing(statement.at(offset, offset), text, within=statement)


def in_case_of(place: Place, keywords: str) -> str:
    """Keywords in the case that the statement writes its own in."""
    return keywords.upper() if place.text[:4].isupper() else keywords
