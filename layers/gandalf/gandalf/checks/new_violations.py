"""Telling the violations that a change introduces from those that the base had.

A violation at the head is new unless one in the base accounts for it, however it was moved, renamed, reformatted or
edited since.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import TypeVar

from gandalf.checks.violation import Violation
from gandalf.code.project import File, Project
from gandalf.report.finding import PlaceRole

Keys = tuple[Hashable, ...]
_Found = TypeVar("_Found")
_LAYOUT = re.compile(r"""[\s,;()"'`]+""")


def new_violations(found: list[Violation], old: list[Violation], project: Project) -> Iterator[Violation]:
    """A further place is new with its cause, and is listed once however many lead to it."""
    further = {(each.cause, each.at): each for each in found if each.role is PlaceRole.FURTHER}
    found, old = ([each for each in side if each.role is not PlaceRole.FURTHER] for side in (found, old))
    # Of two that look alike, the one on unchanged lines is the old one.
    found.sort(key=lambda each: each.at.is_changed)
    left = _not_among(found, old) if old else found
    new = [each for each in left if each.at.is_changed or _parses_on_both_sides(project.head(each.at.path))]
    causes = {each.cause for each in new}
    yield from (*new, *(each for each in further.values() if each.cause in causes))


def _not_among(found: list[Violation], old: list[Violation]) -> list[Violation]:
    """With those whose own lines are rewritten, and whose value now comes by a longer way."""
    left = unmatched([(each, _keys(each)) for each in found], list(map(_keys, old)))
    longest = {(each.at.path, each.at.function): each.way for each in sorted(old, key=lambda each: each.way)}
    changed = (each for each in found if each.at.is_changed)
    reworked = (each for each in changed if each.way > longest.get((each.at.path, each.at.function), each.way))
    return list({id(each): each for each in (*left, *reworked)}.values())


def unmatched(found: list[tuple[_Found, Keys]], old: list[Keys]) -> list[_Found]:
    """Those that share no key with an old one. Each old one accounts for one at most, by its first keys first."""
    left, spare = found, old
    for level in range(len(old[0]) if old else 0):
        waiting = defaultdict(list)
        for keys in spare:
            waiting[keys[level]].append(keys)
        left = [(each, keys) for each, keys in left if not ((twins := waiting[keys[level]]) and twins.pop())]
        spare = [keys for twins in waiting.values() for keys in twins]
    return [each for each, _ in left]


def _keys(violation: Violation) -> Keys:
    """What it may share with its former self, from the surest sign to the weakest."""
    path, title, code = violation.at.path, violation.title, _LAYOUT.sub("", violation.at.code)
    shape = re.sub(r"\w+", "_", code)
    return (path, title, code), (title, code), (path, title), (path, shape), (title, violation.at.function or path)


def _parses_on_both_sides(file: File) -> bool:
    """A change can break lines that it does not touch, but only two whole trees can show that."""
    return file.is_whole and not (file.root.broken or file.before.root.broken)
