"""What audits and scans put in the Security Center, and what a scan takes off it."""

from collections.abc import Iterable
from datetime import datetime

from pydantic import Field

from gandalf.records.findings import SYSTEM, Decision, FindingStatus, Origin, Sighting
from gandalf.report.finding import Category, Finding, Record
from gandalf.report.report import Report
from gandalf.service.security.correlation import correlate
from gandalf.service.security.store import move, read_sightings, read_triage, save_sightings, status_of
from gandalf.service.service import Service
from gandalf.settings import Settings


class Pushed(Record):
    new: int = Field(0, description="Findings that the Security Center did not hold.")
    reopened: int = 0
    correlated: int = Field(0, description="Pairs of a code finding and a scanner's finding.")


def is_security(finding: Finding) -> bool:
    return finding.category is not Category.QUALITY


def track_report(service: Service, report: Report, settings: Settings, at: datetime) -> None:
    """A finding that the Security Center holds is kept up to date, and reopens, whatever the threshold."""
    if not report.counted:
        return
    known = read_sightings(service, report.project, Origin.CODE)

    def is_due(finding: Finding) -> bool:
        return settings.auto_push and is_security(finding) and finding.severity.reaches(settings.push_threshold)

    seen = [Sighting.of(each, report.id, at) for each in report.counted if each.fingerprint in known or is_due(each)]
    push(service, report.project, seen, known, report.started_at(at), f"found again by audit {report.id}")


def push(
    service: Service, project: str, seen: list[Sighting], known: dict[str, Sighting], started: datetime, cause: str
) -> Pushed:
    """`seen` and `known` are of one origin. A finding that was resolved after the search `started` stays so."""
    if not seen:
        return Pushed()
    origin = seen[0].origin
    seen = [each.model_copy(update={"first_seen": known.get(each.fingerprint, each).first_seen}) for each in seen]
    save_sightings(service, project, (each for each in seen if each != known.get(each.fingerprint)))

    triage = read_triage(service, project, origin)
    resolved = {
        mark for mark, t in triage.items() if t.latest.status is FindingStatus.RESOLVED and t.latest.at <= started
    }
    reopening = Decision(status=FindingStatus.OPEN, by=SYSTEM, at=service.now(), reason=cause)
    back = [each for each in seen if each.fingerprint in resolved]
    return Pushed(
        new=sum(each.fingerprint not in known for each in seen),
        reopened=sum(bool(move(service, project, each, triage[each.fingerprint], reopening)) for each in back),
        correlated=correlate(service, project, origin, seen),
    )


def settle(service: Service, project: str, origin: Origin, gone: Iterable[Sighting], cause: str) -> int:
    triage = read_triage(service, project, origin)
    decision = Decision(status=FindingStatus.RESOLVED, by=SYSTEM, at=service.now(), reason=cause)
    active = [each for each in gone if status_of(triage.get(each.fingerprint)).active]
    return sum(bool(move(service, project, each, triage.get(each.fingerprint), decision)) for each in active)
