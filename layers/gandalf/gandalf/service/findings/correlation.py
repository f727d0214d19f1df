"""Correlations: a finding of an audit and one of a scanner that name the same place and weakness."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from gandalf.records.findings import Origin, Sighting
from gandalf.report.finding import Category, Record
from gandalf.service.aws.items import Item
from gandalf.service.aws.service import Service
from gandalf.service.history.finding_log import read_sightings, read_triage, status_of
from gandalf.settings import Severity

# One tool points at where a query is built, another at where it is run.
NEARBY_LINES = 3


class Side(Record):
    fingerprint: str
    tool: str
    rule: str
    severity: Severity
    title: str
    line: int
    report_id: str | None = None


class Correlation(Item):
    KEY = "pair#{project}", "{code.fingerprint}#{scan.fingerprint}"
    project: str
    file: str
    category: Category
    code: Side
    scan: Side
    found_at: datetime


def correlate(service: Service, project: str, origin: Origin, sightings: list[Sighting]) -> int:
    """Pair findings that have just been seen with those of the other origin. Returns how many pairs there are."""
    others = list(read_sightings(service, project, Origin.SCAN if origin is Origin.CODE else Origin.CODE).values())
    code, scans = (sightings, others) if origin is Origin.CODE else (others, sightings)
    pairs = [
        Correlation(
            project=project,
            file=ours.file,
            category=ours.category,
            code=Side.model_validate(dict(ours)),
            scan=Side.model_validate(dict(theirs)),
            found_at=max(ours.first_seen, theirs.first_seen),
        )
        for ours, theirs in _pair(code, scans)
    ]
    service.table.put_all(pairs)
    return len(pairs)


def read_correlations(service: Service, project: str) -> list[Correlation]:
    """All that were ever found, newest first."""
    return sorted(service.table.query(Correlation, f"pair#{project}"), key=lambda each: each.found_at, reverse=True)


def list_correlations(service: Service, project: str) -> list[Correlation]:
    return still_open(service, project, read_correlations(service, project))


def still_open(service: Service, project: str, pairs: list[Correlation]) -> list[Correlation]:
    """The pairs in which both findings are still active."""
    if not pairs:
        return []
    triage = read_triage(service, project, Origin.CODE) | read_triage(service, project, Origin.SCAN)
    return [each for each in pairs if all(status_of(triage.get(s.fingerprint)).active for s in (each.code, each.scan))]


def _pair(code: Iterable[Sighting], scans: Iterable[Sighting]) -> Iterator[tuple[Sighting, Sighting]]:
    by_weakness: defaultdict[tuple[str, Category], list[Sighting]] = defaultdict(list)
    for each in scans:
        if each.category is not Category.QUALITY:
            by_weakness[_weakness(each)].append(each)
    return ((ours, theirs) for ours in code for theirs in by_weakness[_weakness(ours)] if _near(ours, theirs))


def _weakness(sighting: Sighting) -> tuple[str, Category]:
    """No CWE stands for row level security: scanners file it under access control."""
    return sighting.file, Category.AUTH if sighting.category is Category.RLS else sighting.category


def _near(ours: Sighting, theirs: Sighting) -> bool:
    """Line 0 is a finding about the whole file."""
    return not theirs.line or (
        ours.line - NEARBY_LINES <= theirs.end_line and theirs.line <= ours.end_line + NEARBY_LINES
    )
