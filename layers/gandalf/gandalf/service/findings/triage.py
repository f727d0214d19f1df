"""Giving a finding a status. It is named by its fingerprint, the start of that, or its id in a report."""

from collections.abc import Container
from typing import Self

from pydantic import Field, model_validator

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.errors import InputError
from gandalf.records.findings import Decision, FindingStatus, Origin, Sighting, Tracked
from gandalf.records.state import State
from gandalf.records.views.findings import describe_decided, find_in_report, find_sighting, list_covered
from gandalf.report.formats.summary import short_fingerprint
from gandalf.service.auth.actor import Act, Actor
from gandalf.service.aws.service import Service
from gandalf.service.errors import NotFoundError
from gandalf.service.findings.correlation import correlate
from gandalf.service.history.deploy_log import live_commit
from gandalf.service.history.finding_log import StoredFinding, decide, read_sightings, to_tracked
from gandalf.service.history.reports import ReportId, find_report, load_report, recent_entries
from gandalf.service.history.state import read_state
from gandalf.service.project_settings import current_settings
from gandalf.service.projects import InProject
from gandalf.settings import Name
from gandalf.translations import Message

_REFERENCE = r"^(?:(?:v[0-9]+:)?[0-9a-f]{8,64}|[CEWI]-[0-9]{2,6})$"


class StatusChange(InProject, Act):
    fingerprint: str = Field(pattern=_REFERENCE, description="Whole, its first 8 digits or more, or an id like C-01.")
    status: FindingStatus
    environment: Name = Field(DEFAULT_ENVIRONMENT, description="The one that the reply's `live` is about.")
    report_id: ReportId | None = Field(None, description="Where to look for it. Its project replaces `project`.")

    @model_validator(mode="after")
    def _has_reason(self) -> Self:
        if self.status.dismisses and not self.reason:
            raise ValueError(Message("a dismissal needs a reason, which later reviews are shown"))
        return self


def set_status(service: Service, change: StatusChange, actor: Actor, shown: Container[str] | None = None) -> Tracked:
    """Works for any finding of any report. Its places enter the Security Center, so that this can be undone.

    `shown` are the short fingerprints of the places that the person saw, where that was not in a report.
    """
    report = load_report(service, change.report_id) if change.report_id else None
    project = report.project if report else change.project
    actor.require_may_decide(current_settings(service, project))
    state = read_state(service, project)
    sighting = find_in_report(report, change.fingerprint, service.now()) if report else _find(service, state, change)
    if sighting is None:
        raise NotFoundError(
            Message(
                "no finding of {project} matches {name}: name the report that holds it",
                project=project,
                name=change.fingerprint,
            )
        )
    if report is None and sighting.cause and sighting.report_id:
        report = find_report(service, sighting.report_id)
    covered = list_covered(state, sighting, report, service.now())
    covered = [each for each in covered if shown is None or short_fingerprint(each.fingerprint) in shown]
    _hold(service, project, [sighting, *covered])
    decision = Decision(status=change.status, by=str(actor.named(change.by)), at=service.now(), reason=change.reason)
    # The named place comes last, so that a request that is cut short can be repeated for the rest.
    *others, named = (to_tracked(each, decide(service, project, each, decision)) for each in (*covered, sighting))
    return describe_decided(state, [named, *others], live_commit(service, project, change.environment))


def _hold(service: Service, project: str, shown: list[Sighting]) -> None:
    """Stores places as the decision's maker saw them, since a dismissal covers that severity and no other place."""
    origin = shown[0].origin
    held = read_sightings(service, project, origin, "" if shown[1:] else shown[0].fingerprint)
    seen = {key: (each.severity, each.cause) for key, each in held.items()}
    if due := [each for each in shown if seen.get(each.fingerprint) != (each.severity, each.cause)]:
        service.table.put_all(StoredFinding(project=project, sighting=each) for each in due)
        correlate(service, project, origin, due)


def _find(service: Service, state: State, change: StatusChange) -> Sighting | None:
    project, reference = change.project, change.fingerprint
    if "-" in reference:
        raise InputError(
            Message("every report has its own {id}: name the report, or give the fingerprint", id=reference)
        )
    held = (each for origin in Origin for each in read_sightings(service, project, origin).values())
    reports = (find_report(service, each.id) for each in recent_entries(service, project))
    return find_sighting(state, reference, held, filter(None, reports), service.now())
