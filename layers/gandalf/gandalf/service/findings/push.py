"""Adding findings to the Security Center: after an audit, from a scan, or by hand."""

from datetime import datetime

from pydantic import Field

from gandalf.errors import InputError
from gandalf.records.findings import FindingStatus, Origin, Sighting, Tracked
from gandalf.report.finding import Category, Finding, Record
from gandalf.report.places import each_place
from gandalf.report.report import Report
from gandalf.service.aws.service import Service
from gandalf.service.findings.correlation import correlate
from gandalf.service.history.finding_log import StoredFinding, read_stored, read_tracked, set_statuses
from gandalf.service.project_settings import current_settings
from gandalf.settings import Settings, Severity
from gandalf.translations import Message

# A report may hold many thousands, and a Lambda's reply 6 MB.
FINDINGS_A_PAGE = 100


class Pushed(Record):
    new: int = Field(0, description="Findings that the Security Center did not hold.")
    reopened: int = 0
    correlated: int = Field(0, description="Pairs of a code finding and a scanner's finding.")


class Candidate(Record):
    finding: Finding
    status: FindingStatus | None = Field(description="Null if the Security Center does not hold it yet.")
    suggested: bool = Field(description="It reaches `push_threshold`, and is not there yet.")


class Preview(Record):
    candidates: list[Candidate]
    cursor: int | None = Field(description="Asks for the next page. A page may be short, or empty, before it.")


def is_security(finding: Finding) -> bool:
    return finding.category is not Category.QUALITY


def track_report(service: Service, report: Report, settings: Settings, at: datetime) -> None:
    """Pushes what the settings ask for, with all its places. One that is there already is updated in any case."""
    if not report.counted:
        return
    known = read_stored(service, report.project, Origin.CODE)

    def is_due(finding: Finding) -> bool:
        if report.is_scan:  # filling the Security Center is what it is for
            return is_security(finding) and finding.severity is not Severity.INFO
        return settings.auto_push and is_security(finding) and finding.severity.reaches(settings.push_threshold)

    findings = report.findings + report.hidden
    due = each_place(f for f in findings if is_due(f) or any(place.fingerprint in known for place in f.places))
    seen = [StoredFinding(project=report.project, sighting=Sighting.of(each, report.id, at)) for each in due]
    push(service, seen, known, report.started_at(at), f"found again by audit {report.id}")


def push(
    service: Service, found: list[StoredFinding], known: dict[str, StoredFinding], started: datetime, cause: str
) -> Pushed:
    """Stores findings of one project and origin, and reopens those that were resolved before the search `started`."""
    if not found:
        return Pushed()
    project, origin = found[0].project, found[0].sighting.origin
    found = [_since_first_seen(each, known.get(each.sighting.fingerprint, each)) for each in found]
    service.table.put_all(each for each in found if each != known.get(each.sighting.fingerprint))

    seen = [each.sighting for each in found]

    def was_resolved(finding: Tracked) -> bool:
        return finding.status is FindingStatus.RESOLVED and finding.history[0].at <= started

    return Pushed(
        new=sum(each.fingerprint not in known for each in seen),
        reopened=set_statuses(service, project, seen, FindingStatus.OPEN, cause, when=was_resolved),
        correlated=correlate(service, project, origin, seen),
    )


def preview_push(service: Service, report: Report, start: int) -> Preview:
    """The security findings among one page of the report's."""
    findings, end = report.findings + report.hidden, start + FINDINGS_A_PAGE
    held = {each.fingerprint: each.status for each in read_tracked(service, report.project, Origin.CODE)}
    threshold = current_settings(service, report.project).push_threshold
    candidates = [
        Candidate(
            finding=each,
            status=held.get(each.fingerprint),
            suggested=each.fingerprint not in held and each.severity.reaches(threshold),
        )
        for each in findings[start:end]
        if is_security(each)
    ]
    return Preview(candidates=candidates, cursor=end if end < len(findings) else None)


def push_findings(service: Service, report: Report, fingerprints: list[str]) -> Pushed:
    """Each with all its places. One that is already there is left: an old report does not show that it came back."""
    candidates = {
        each.fingerprint: each for each in report.counted + report.findings + report.hidden if is_security(each)
    }
    if not candidates.keys() >= set(fingerprints):
        raise InputError(
            Message("a fingerprint is not that of a security finding of this report: choose from its preview")
        )
    known, now = read_stored(service, report.project, Origin.CODE), service.now()
    places = {each.fingerprint: each for each in each_place(candidates[each] for each in fingerprints)}
    sightings = (Sighting.of(places[each], report.id, now) for each in places.keys() - known.keys())
    chosen = [StoredFinding(project=report.project, sighting=each) for each in sightings]
    return push(service, chosen, known, now, Message("pushed by hand"))


def _since_first_seen(seen: StoredFinding, known: StoredFinding) -> StoredFinding:
    sighting = seen.sighting.model_copy(update={"first_seen": known.sighting.first_seen})
    return seen.model_copy(update={"sighting": sighting})
