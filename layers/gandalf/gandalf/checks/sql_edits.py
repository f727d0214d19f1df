"""Exact corrections to database files."""

from gandalf.change.secrets import MARKER
from gandalf.database.script import TextSpan
from gandalf.report.finding import Edit

# Each correction searches its whole file, and nobody corrects a dump of this size by hand.
_MAX_EDITED = 1_000_000
_CONTEXT_LINES = (0, 1, 2, 4, 8, 16, 32)


def replacing(span: TextSpan, text: str, within: TextSpan | None = None) -> list[Edit]:
    """The edit, with as much of the text before it as makes it the only match.

    It reaches out of the statement that it is `within` only as a last resort, so that two edits seldom overlap.
    """
    script, floor = span.script, (within or span).start
    if not script.is_whole or script.changed_by or len(script.text) > _MAX_EDITED:
        return []
    starts = [max(script.offset(max(span.line - lines, 1)), floor) for lines in _CONTEXT_LINES]
    for start in dict.fromkeys([*starts, floor, script.offset(max(script.line_at(floor) - 2, 1))]):
        search = script.text[start : span.end]
        if search.strip(" );\n") and script.text.count(search) == 1 and not MARKER.search(search):
            return [Edit(path=span.path, search=search, replace=script.text[start : span.start] + text)]
    return []


def inserting(statement: TextSpan, offset: int, text: str) -> list[Edit]:
    return replacing(statement.at(offset, offset), text, within=statement)


def in_case_of(span: TextSpan, keywords: str) -> str:
    """Keywords in the case that the statement writes its own in."""
    return keywords.upper() if span.text[:4].isupper() else keywords
