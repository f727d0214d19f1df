"""Telling whether a finding's code was there before the change, and is out of the change's reach.

It errs towards no: old code that the change may have exposed or made worse is the change's to answer for.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.paths import is_page, is_route, runs_in_production
from gandalf.change.priority.classifier import Review
from gandalf.change.regex import lazy_regex
from gandalf.code.project import Project
from gandalf.report.finding import Finding
from gandalf.report.flat_text import FlatText, normalise
from gandalf.review.grounding.citations import Citation, mask_logging
from gandalf.review.grounding.quotes import quote_variants
from gandalf.review.grounding.units import CodeUnit, split_units, without_sentences

_ASSIGNMENT = lazy_regex(r"(.*?)(?<![=!<>])=(?![=>])")
_PLAIN_ASSIGNMENT = lazy_regex(r"\s*(?:(?:const|let|var|val) )?(\w+) :?= ")
_CONTROL = lazy_regex(r"\b(?:if|else|elif|unless|for|forEach|while|try|switch|case|goto|go)\b|^\s*(?:@|#?\[)")
_KEYWORDS = frozenset({"const", "let", "var", "val", "self", "this", "if", "for", "in", "await", "return", "new"})


class _Sides(NamedTuple):
    base: list[CodeUnit]
    head: list[CodeUnit]


def find_in_base(project: Project, finding: Finding, rests_on: Iterable[str]) -> Citation | None:
    """The finding's lines in the base, by their file's path at the head. `rests_on` are the other files it names."""
    change = project.change
    file = change.files.get(finding.file)
    # A finding in an unchanged file is on a use of what changed.
    if not file or not change.is_whole(file.path) or any(path in change.files for path in rests_on):
        return None
    rows = change.texts.get(file.path, "").split("\n")[finding.line - 1 : finding.end_line]
    evidence = normalise(finding.evidence)
    if not evidence or evidence not in normalise("".join(rows)):
        return None  # it is about lines that were removed
    sides = project.derive(_changed_files)
    unit = next((each for each in sides.get(file.path, _Sides([], [])).head if finding.line in each.rows), None)
    if not unit or _is_reached(sides, unit):
        return None
    own = [number for number in unit.rows if finding.line <= number <= finding.end_line]
    if any(finding.line < min(each.rows) <= finding.end_line for each in sides[file.path].head):
        return None  # it runs on into another unit
    stayed = _where_it_stayed(file, sides[file.path], unit, own)
    return stayed or _where_it_was(sides, unit, own, file.path)


def cites(change: Change, quote: str, old: Citation) -> bool:
    """Whether the quote stands in the base, and takes in all the code of one of those lines."""
    text = change.base_text(old.path)
    whole = FlatText(text.split("\n"))
    rows = {number: row for unit in split_units(old.path, text) for number, row in unit.rows.items()}
    code = [normalise(rows.get(number, "")).removesuffix(";") for number in range(old.first, old.last + 1)]
    standing = (wanted for wanted in quote_variants(quote) if wanted in whole.flat)
    return any(row in wanted for wanted in standing for row in code if re.search(r"\w\w", row))


def _changed_files(project: Project) -> dict[str, _Sides]:
    change = project.change
    return {
        path: _Sides(split_units(path, change.base_text(path)), split_units(path, change.texts.get(path, "")))
        for path in change.files
        if change.classes[path].review is not Review.SKIPPED
    }


def _is_reached(sides: dict[str, _Sides], unit: CodeUnit) -> bool:
    """Whether the change edits, adds or removes something that the unit uses, or something that uses the unit."""
    live = [each for path, each in sides.items() if runs_in_production(path)]
    counts = Counter(each.flat for side in live for each in side.head)
    counts.subtract(each.flat for side in live for each in side.base)
    changed = (each for side in live for each in side.base + side.head if counts[each.flat])
    home = next(side for side in sides.values() if unit in side.head)
    itself = [unit, *(each for each in home.base if unit.name and each.name == unit.name)]
    used = unit.uses
    return any(each.name in used or unit.name in each.uses for each in changed if each not in itself)


def _where_it_stayed(file: FileDiff, sides: _Sides, unit: CodeUnit, own: list[int]) -> Citation | None:
    """Its function has lost and gained no line that bears on it, and the statements around that are the same."""
    if file.status is FileStatus.RENAMED and (is_route(file.path) or is_page(file.path)):
        return None  # it has a new address
    twins = [[each for each in side if each.flat == unit.flat] for side in sides]
    if len(twins[0]) == len(twins[1]):
        before = twins[0][twins[1].index(unit)]
        return _locate(file.path, before, unit, own) if _has_same_statements(sides, before, unit) else None
    old = dict(_unchanged_lines(file, max(unit.rows)))
    earlier = next((each for each in sides.base if old.get(own[0]) in each.rows), None)
    if not earlier or not old.keys() >= set(own) or not _has_same_statements(sides, earlier, unit):
        return None
    kept = {old[number] for number in unit.rows if number in old}
    faulty = _names_in(" ".join(unit.rows[number] for number in own))
    leading = _names_in(" ".join(row for number, row in unit.rows.items() if number in old and number <= own[-1]))
    added = ((row, number < own[-1]) for number, row in unit.rows.items() if number not in old)
    removed = ((row, number < old[own[-1]]) for number, row in earlier.rows.items() if number not in kept)
    is_worse = any(_may_worsen(row, is_above, faulty, leading) for row, is_above in added)
    if is_worse or any(_may_guard(row, is_above, leading) for row, is_above in removed):
        return None
    return Citation(file.path, old[own[0]], old[own[-1]])


def _may_worsen(added: str, is_above: bool, faulty: set[str], leading: set[str]) -> bool:
    """`faulty` are the names in the finding's lines, and `leading` those in its function down to there."""
    assigned = _names_in(match[1]) if (match := _ASSIGNMENT.match(added)) else set()
    return bool(faulty & _names_in(added) or (is_above and (_CONTROL.search(added) or assigned & leading)))


def _may_guard(removed: str, is_above: bool, leading: set[str]) -> bool:
    """Any line may, but for a log, a value that the fault does not use, and a result that is returned after it."""
    if _names_in(removed) and not _names_in(mask_logging(removed)):
        return False
    if is_above and re.search(r"\(|\bawait\b", removed):
        return True
    if value := _PLAIN_ASSIGNMENT.match(removed):
        return value[1] in leading
    return is_above or not re.match(r"\s*return\b", removed)


def _names_in(code: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", without_sentences(code))) - _KEYWORDS


def _has_same_statements(sides: _Sides, before: CodeUnit, unit: CodeUnit) -> bool:
    """Whether all that may guard it from outside, such as `app.use(auth)`, is the same, and on the same side of it."""
    known = {each.name for each in sides.base}

    def around(units: list[CodeUnit], middle: CodeUnit) -> list[tuple[bool, str]]:
        statements = (each for each in units if each is not middle and not each.is_function)
        kept = (each for each in statements if not each.name or each.name in known or each.is_member)
        return [(min(each.rows) < min(middle.rows), each.flat) for each in kept]

    return around(sides.base, before) == around(sides.head, unit)


def _where_it_was(sides: dict[str, _Sides], unit: CodeUnit, own: list[int], path: str) -> Citation | None:
    """A plain function that came whole from another file. A route or a method may have left its guard behind."""
    if not unit.is_plain_function or is_route(path) or is_page(path):
        return None
    for other, side in sides.items():
        has_left = runs_in_production(other) and not any(each.name == unit.name for each in side.head)
        if has_left and (same := next((each for each in side.base if _bare(each) == _bare(unit)), None)):
            return _locate(other, same, unit, own)
    return None


def _bare(unit: CodeUnit) -> str:
    return unit.flat.removeprefix("export")


def _locate(path: str, same: CodeUnit, unit: CodeUnit, own: list[int]) -> Citation:
    """The lines of a unit that stand for the `own` lines of its twin, which may be wrapped otherwise."""
    numbers, old, new = list(same.rows), FlatText(same.rows.values()), FlatText(unit.rows.values())
    first, shift = list(unit.rows).index(own[0]), len(old.flat) - len(new.flat)
    span = old.span(max(new.start_of(first) + shift, 0), new.start_of(first + len(own)) + shift)
    return Citation(path, numbers[span.first], numbers[span.last])


def _unchanged_lines(file: FileDiff, until: int) -> Iterator[tuple[int, int]]:
    """Each one's number at the head and in the base."""
    removed = {line.old for line in file.removed}
    new = (number for number in range(1, until + 1) if number not in file.added_numbers)
    return zip(new, (number for number in count(1) if number not in removed), strict=False)
