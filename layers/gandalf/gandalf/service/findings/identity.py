"""Matching a scanner's results to stored findings, and deciding whether a dismissal still applies.

Twins are results with the same path, rule and text, which only their order tells apart. A dismissal holds while a
result's twins are laid out as before, and lapses otherwise, since it must never move to other code.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import NamedTuple

from gandalf.records.findings import Sighting
from gandalf.records.locations.code_index import digest
from gandalf.report.fingerprint import make_fingerprint
from gandalf.service.history.finding_log import StoredFinding, Twins


class ResultKey(NamedTuple):
    """What twins share. `text` is their code, or else their message."""

    path: str
    rule: str
    text: str
    is_code: bool

    def fingerprint(self, occurrence: int) -> str:
        return make_fingerprint(self.path, self.rule, self.text, occurrence)


@dataclass(frozen=True)
class ScanResult:
    sighting: Sighting
    # Its key from the scanner's output alone, and its key with the path and code that the client added.
    as_scanned: ResultKey
    name: ResultKey
    scope: str
    columns: tuple[int, int]


class Identified(NamedTuple):
    seen: StoredFinding
    # Whether it is known to be the code that was last stored under its fingerprint.
    is_same_code: bool


class _Occurrence(NamedTuple):
    fingerprint: str
    first_twin: str
    twins: Twins


def identify(project: str, results: Sequence[ScanResult], stored: Mapping[str, StoredFinding]) -> Iterator[Identified]:
    """A finding keeps its fingerprint when a later import adds its code or its full path."""
    by_identity = {each.identity or stored_as: stored_as for stored_as, each in stored.items()}
    occurrences = _number_twins(results, [each.name for each in results])
    scanned_occurrences = _number_twins(results, [each.as_scanned for each in results])
    claimed = {by_identity.get(each.fingerprint) for each in occurrences}
    for result, occurrence, scanned in zip(results, occurrences, scanned_occurrences, strict=True):
        if stored_as := by_identity.get(occurrence.fingerprint):
            is_same = occurrence.twins.agree(_stored_twins(stored, by_identity.get(occurrence.first_twin), result.name))
        elif scanned.fingerprint not in claimed and _stored_as_scanned(stored.get(scanned.fingerprint), result):
            stored_as = scanned.fingerprint
            is_same = scanned.twins.agree(_stored_twins(stored, scanned.first_twin, result.as_scanned))
        else:
            stored_as, is_same = occurrence.fingerprint, True
            while stored_as in stored:  # another result has this fingerprint
                stored_as = make_fingerprint(result.name.path, result.name.rule, stored_as)
        sighting = result.sighting.model_copy(update={"fingerprint": stored_as})
        seen = StoredFinding(
            project=project, sighting=sighting, identity=occurrence.fingerprint, twins=occurrence.twins
        )
        yield Identified(seen, is_same)


def _number_twins(results: Sequence[ScanResult], names: Sequence[ResultKey]) -> list[_Occurrence]:
    groups: defaultdict[ResultKey, list[int]] = defaultdict(list)
    for index, name in enumerate(names):
        groups[name].append(index)
    occurrences: dict[int, _Occurrence] = {}
    for name, indexes in groups.items():
        members = [results[index] for index in indexes]
        details = [each.scope if name.is_code else each.columns for each in members]
        twins = Twins(layout=_layout(name, [each.sighting for each in members]), detail=digest(str(details)))
        twins = twins if any(details) else Twins(layout=twins.layout)
        first = name.fingerprint(0)
        occurrences |= {index: _Occurrence(name.fingerprint(at), first, twins) for at, index in enumerate(indexes)}
    return [occurrences[index] for index in range(len(names))]


def _layout(name: ResultKey, twins: Sequence[Sighting]) -> str:
    """Twins with code are only counted, since code may move. Those without are told apart by their lines."""
    return str(len(twins)) if name.is_code else digest(str([(each.line, each.end_line) for each in twins]))


def _stored_twins(stored: Mapping[str, StoredFinding], first: str | None, name: ResultKey) -> Twins | None:
    """Read from the first twin, which every import of them has. Format 1 stored no layout, so it is rebuilt."""
    if first is None or first not in stored:
        return None
    members = takewhile(stored.__contains__, map(name.fingerprint, count()))
    return stored[first].twins or Twins(layout=_layout(name, [stored[stored_as].sighting for stored_as in members]))


def _stored_as_scanned(seen: StoredFinding | None, result: ScanResult) -> bool:
    """Whether it was stored under the key that the scanner's output alone gives, as format 1 stored all."""
    if seen is None:
        return False
    return seen.identity is None or (seen.identity, seen.sighting.file) == (seen.key.sk, result.sighting.file)
