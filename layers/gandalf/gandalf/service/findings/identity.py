"""Which stored finding a scanner's result is, and whether a dismissal still belongs to it.

Results that read the same are twins, and only their order tells them apart. So a dismissal holds while its twins are
as they were, and lapses otherwise: it must never pass to other code.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import NamedTuple

from gandalf.records.findings import Sighting
from gandalf.records.locations.code_index import digest
from gandalf.report.fingerprint import fingerprint
from gandalf.service.history.finding_log import Seen, Twins


class Name(NamedTuple):
    """What twins share. `text` is their code, or else their message."""

    path: str
    rule: str
    text: str
    is_code: bool

    def fingerprint(self, occurrence: int) -> str:
        return fingerprint(self.path, self.rule, self.text, occurrence)


@dataclass(frozen=True)
class Result:
    sighting: Sighting
    # By the scanner's own words, and with what the checkout adds to them.
    as_scanned: Name
    name: Name
    scope: str
    columns: tuple[int, int]


class Identified(NamedTuple):
    seen: Seen
    # Whether it is known to be the code that was last stored under its fingerprint.
    is_same_code: bool


class _Rank(NamedTuple):
    fingerprint: str
    first_twin: str
    twins: Twins


def identify(project: str, results: Sequence[Result], stored: Mapping[str, Seen]) -> Iterator[Identified]:
    """A finding keeps its fingerprint when an import first tells its code or its whole path."""
    marks = {each.identity or mark: mark for mark, each in stored.items()}
    ranks, plain_ranks = _rank(results, [r.name for r in results]), _rank(results, [r.as_scanned for r in results])
    claimed = {marks.get(each.fingerprint) for each in ranks}
    for result, rank, plain in zip(results, ranks, plain_ranks, strict=True):
        if mark := marks.get(rank.fingerprint):
            is_same = rank.twins.agree(_stored_twins(stored, marks.get(rank.first_twin), result.name))
        elif plain.fingerprint not in claimed and _is_plain(stored.get(plain.fingerprint), result):
            mark = plain.fingerprint
            is_same = plain.twins.agree(_stored_twins(stored, plain.first_twin, result.as_scanned))
        else:
            mark, is_same = rank.fingerprint, True
            while mark in stored:  # another result has kept it
                mark = fingerprint(result.name.path, result.name.rule, mark)
        sighting = result.sighting.model_copy(update={"fingerprint": mark})
        yield Identified(Seen(project=project, sighting=sighting, identity=rank.fingerprint, twins=rank.twins), is_same)


def _rank(results: Sequence[Result], names: Sequence[Name]) -> list[_Rank]:
    groups: defaultdict[Name, list[int]] = defaultdict(list)
    for index, name in enumerate(names):
        groups[name].append(index)
    ranks: dict[int, _Rank] = {}
    for name, indexes in groups.items():
        members = [results[index] for index in indexes]
        details = [each.scope if name.is_code else each.columns for each in members]
        twins = Twins(layout=_layout(name, [each.sighting for each in members]), detail=digest(str(details)))
        twins = twins if any(details) else Twins(layout=twins.layout)
        first = name.fingerprint(0)
        ranks |= {index: _Rank(name.fingerprint(at), first, twins) for at, index in enumerate(indexes)}
    return [ranks[index] for index in range(len(names))]


def _layout(name: Name, twins: Sequence[Sighting]) -> str:
    """Code may move. Without it, only their lines are left to tell results by."""
    return str(len(twins)) if name.is_code else digest(str([(each.line, each.end_line) for each in twins]))


def _stored_twins(stored: Mapping[str, Seen], first: str | None, name: Name) -> Twins | None:
    """The first twin is in every import that has any. Format 1 stored only the findings themselves."""
    if first is None or first not in stored:
        return None
    members = takewhile(stored.__contains__, map(name.fingerprint, count()))
    return stored[first].twins or Twins(layout=_layout(name, [stored[mark].sighting for mark in members]))


def _is_plain(seen: Seen | None, result: Result) -> bool:
    """Whether it was stored by the scanner's words alone. Format 1 did so also for a path from a subfolder."""
    if seen is None:
        return False
    return seen.identity is None or (seen.identity, seen.sighting.file) == (seen.key.sk, result.sighting.file)
