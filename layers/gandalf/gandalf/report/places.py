"""One cause is one finding with several places.

Each place is a `Finding` with its own fingerprint, and the gate's rules follow each by itself. They are joined for
people to read, and in a report.
"""

import hashlib
from collections.abc import Callable, Hashable, Iterable
from typing import Protocol, TypeVar

from gandalf.change.variables import MISSING_VARIABLE
from gandalf.report.finding import Finding, PlaceRole
from gandalf.settings import Severity


class _Place(Protocol):
    @property
    def cause(self) -> str: ...
    @property
    def severity(self) -> Severity: ...
    @property
    def role(self) -> PlaceRole: ...


Place = TypeVar("Place", bound=_Place)


def name_cause(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]


def name_check_cause(check: str, about: str) -> str:
    """It stays readable, so that a later audit can ask whether the thing that it is about is still broken."""
    return f"{check} {about}"


def read_cause(place: Finding) -> str:
    """What a check's cause is about."""
    return place.cause.partition(" ")[2]


def environment_of(place: Finding) -> str:
    """A variable is missing from one environment. Any other fault is in the code, wherever that goes."""
    return read_cause(place).partition(" ")[2] if place.source == f"check:{MISSING_VARIABLE}" else ""


def group_places(places: Iterable[Place], apart: Callable[[Place], Hashable] = lambda _: None) -> list[list[Place]]:
    """The places of each cause, the one that stands for it first. Those that differ in `apart` are kept apart."""
    groups: dict[Hashable, list[Place]] = {}
    for index, place in enumerate(places):
        groups.setdefault((place.cause, apart(place)) if place.cause else index, []).append(place)
    return [
        sorted(each, key=lambda one: (-one.severity.rank, one.role is PlaceRole.FURTHER)) for each in groups.values()
    ]


def join_places(places: Iterable[Finding], apart: Callable[[Finding], Hashable] = lambda _: None) -> list[Finding]:
    return [first.copy_with(other_places=rest) if rest else first for first, *rest in group_places(places, apart)]


def each_place(findings: Iterable[Finding]) -> list[Finding]:
    return [place for finding in findings for place in finding.places]
