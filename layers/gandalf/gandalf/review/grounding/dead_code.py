"""Telling that cited code is in a function that nothing uses, as when a guard was written and never wired in."""

import re

from gandalf.change.paths import is_document, is_page, is_route
from gandalf.change.regex import lazy_regex
from gandalf.change.snapshot import Match, Unreadable
from gandalf.report.finding import Finding
from gandalf.review.grounding.citations import Citation, bears_on
from gandalf.review.grounding.units import split_units
from gandalf.review.reading import ProjectFiles

# A framework calls these by their names.
_ENTRY_POINT = lazy_regex(
    r"main|init|middleware|proxy|register|\w*handler|handle\w*|load|loader|action|on_?[A-Z]\w*|get\w+Props|[A-Z]+"
)
_GAPS = {Unreadable.NOT_SENT, Unreadable.MISSING, Unreadable.HIDDEN}
_NO_USE = lazy_regex(r"\s*(?://|#|/?\*|(?:import|from)\s(?!.*\sas\s))")


def is_dead(files: ProjectFiles, cited: Citation, finding: Finding) -> bool:
    """It goes by names, and says no wherever the search has a gap."""
    units = split_units(cited.path, files.text(cited.path) or "")
    unit = next((each for each in units if cited.first in each.rows), None)
    is_served = is_route(cited.path) or is_page(cited.path)
    if not unit or not unit.is_plain_function or is_served or _ENTRY_POINT.fullmatch(unit.name):
        return False
    if cited.path == finding.file and finding.line in unit.rows:
        return False  # if this does not run, neither does the fault

    def is_use(match: Match) -> bool:
        is_elsewhere = match.path != cited.path or match.line not in unit.rows
        runs = bears_on(match.path, finding) and not (is_document(match.path) or _NO_USE.match(match.text))
        is_named = re.search(rf"\b{unit.name}\b", match.text)
        return bool(is_elsewhere and runs and is_named and files.text(match.path) is not None)

    found = files.search(unit.name, "")
    return not (found.has_more or _GAPS & found.skipped.keys() or any(map(is_use, found.matches)))
