"""For each environment: whether one can deploy, what is wrong in what is live, and what went out."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple
from uuid import UUID

from gandalf.change.bundle import DEFAULT_ENVIRONMENT, Purpose
from gandalf.records.deploys import Deploy, DeployKind, Route
from gandalf.records.findings import Tracked
from gandalf.records.rules.deploys import audits_of, classify_deploy
from gandalf.records.state import State
from gandalf.records.views.findings import join_tracked, list_live
from gandalf.records.views.readiness import DeployObstacle, Readiness, find_obstacle
from gandalf.service.aws.service import Service
from gandalf.service.deploys.lease import Lease, current_lease
from gandalf.service.deploys.recording import add_details
from gandalf.service.history.deploy_log import Shipment, list_deploys, list_unreviewed, partition_of
from gandalf.service.history.reports import Entry, find_entry, find_report, recent_entries

_ROLLBACKS_SEARCHED = 200


class EnvironmentOverview(NamedTuple):
    name: str
    readiness: Readiness
    obstacle: DeployObstacle | None
    # The obstacle's report, or else the correction's.
    report: Entry | None
    live: Shipment | None
    live_findings: list[Tracked]
    open_reports: Counter[Purpose]
    # By commit, the open reports of what has gone live.
    shipped_reports: dict[str | None, str]
    # Without those that a rollback has undone.
    unreviewed: list[Deploy]
    lease: Lease | None


class TimelineRow(NamedTuple):
    deploy: Shipment
    rolled_back: bool
    # No audit of its range has passed yet.
    unreviewed: bool


def list_environments(service: Service, project: str, state: State) -> list[EnvironmentOverview]:
    """The stopped ones first, then production, then the one that was used last."""
    stopped = (stop.environment for stop in state.stops.values() if stop.purpose is not Purpose.AUDIT)
    used = dict.fromkeys([*reversed(state.environments), *stopped])
    found = [_read_overview(service, project, state, name) for name in dict.fromkeys([DEFAULT_ENVIRONMENT, *used])]
    shown = [each for each in found if each.name in used or each.live or not used]
    return sorted(shown, key=lambda each: list(Readiness).index(each.readiness))


def read_timeline(service: Service, project: str, environment: EnvironmentOverview, limit: int) -> list[TimelineRow]:
    """The newest first."""
    entries = cache(lambda: list(recent_entries(service, project)))
    stored = list_deploys(service, project, environment.name, limit)
    deploys = [each if each.route else _from_format_1(service, each, entries()) for each in stored]
    undone, unreviewed = _rolled_back(deploys), {each.id for each in environment.unreviewed}
    return [
        TimelineRow(_with_later_audit(each, environment), each.id in undone, each.id in unreviewed) for each in deploys
    ]


def _rolled_back(newest_first: Iterable[Deploy]) -> set[UUID]:
    undone, returned_to = set(), None
    for deploy in newest_first:
        returned_to = None if deploy.commit == returned_to else returned_to
        if returned_to:
            undone.add(deploy.id)
        elif deploy.route is Route.ROLLBACK or deploy.kind is DeployKind.ROLLBACK:
            returned_to = deploy.commit
    return undone


def _with_later_audit(deploy: Shipment, environment: EnvironmentOverview) -> Shipment:
    later = None if deploy.report_id else environment.shipped_reports.get(deploy.commit)
    return deploy.model_copy(update={"report_id": UUID(later)}) if later else deploy


def _read_overview(service: Service, project: str, state: State, name: str) -> EnvironmentOverview:
    live = next(iter(list_deploys(service, project, name, 1)), None)
    obstacle = find_obstacle(state, name, live.commit if live else None)
    report_id = obstacle.report_id if obstacle else state.corrections.get(name)
    unreviewed, stops = list_unreviewed(service, project, name), state.stops_in(name)
    undone = _rolled_back(list_deploys(service, project, name, _ROLLBACKS_SEARCHED)) if unreviewed else set()
    return EnvironmentOverview(
        name=name,
        readiness=obstacle.readiness if obstacle else Readiness.CORRECTED if report_id else Readiness.CLEAR,
        obstacle=obstacle,
        report=find_entry(service, report_id) if report_id else None,
        live=live,
        live_findings=join_tracked(list_live(state, name, live.commit if live else None)),
        open_reports=Counter(stop.purpose for stop in stops.values()),
        shipped_reports={stop.head: report_id for report_id, stop in stops.items() if stop.shipped},
        unreviewed=[each for each in unreviewed if each.id not in undone],
        lease=current_lease(service, partition_of(project, name)),
    )


def _from_format_1(service: Service, stored: Shipment, entries: list[Entry]) -> Shipment:
    """Format 1 did not link a deploy to its audit. If no recent audit has its commit, its route stays unknown."""
    earlier = (each for each in entries if stored.at and each.created_at <= stored.at)
    audits = audits_of(stored, earlier, partial(find_report, service))
    deploy, _ = classify_deploy(stored, stored.base, stored.kind is DeployKind.ROLLBACK, audits)
    if deploy.route is Route.UNAUDITED and not deploy.report_id:
        return stored
    return add_details(deploy, find_entry(service, str(deploy.report_id)), [], {})
