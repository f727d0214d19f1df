"""Building the gate's state from a history of format 1, which kept only reports."""

import re
from collections.abc import Callable, Iterable, Sequence

from gandalf.change.bundle import Purpose
from gandalf.records.deploys import Deploy, DeployKind, Route, Shipping
from gandalf.records.reports import ReportEntry, ReportStatus, Source
from gandalf.records.rules.decisions import make_waiver
from gandalf.records.rules.deploys import mark_live
from gandalf.records.state import KnownFinding, State, StateUpdate, Stop, commit_key
from gandalf.report.report import Report, Resolution

# An entry, and the waiver that a person gave for that very report.
Stopped = tuple[ReportEntry, Resolution | None]


def is_deployed_to(environment: str) -> bool:
    """Format 1 did not say what an audit was for. Its action, GitLab job and hook had environments of their own."""
    return not re.fullmatch(r"(?:pr|mr)-\d+|commit", environment)


def build_state(stopped: Iterable[Stopped], load: Callable[[str], Report | None]) -> State:
    """`stopped` are the entries that are open or resolved, the oldest first. `load` gives nothing for a lost report."""
    state = State(findings={}, stops={}, waivers=[])
    for entry, resolution in stopped:
        if (report := load(entry.id)) is None or not (resolution or entry.status is ReportStatus.OPEN):
            continue
        if resolution:
            state.waivers.append(make_waiver(report, Stop.of(report), resolution))
        else:
            purpose = Purpose.DEPLOY if is_deployed_to(entry.environment) else Purpose.AUDIT
            state.stops[entry.id] = Stop.of(report).copy_with(purpose=purpose)
        for finding in report.counted:
            known = state.findings.get(finding.fingerprint)
            state.findings[finding.fingerprint] = KnownFinding(
                finding=finding,
                first_seen=known.first_seen if known else entry.created_at,
                report_id=report.id,
                raised_in=report.id,
                subject=report.subject,
                bare=not report.commits,
                holding=(known.holding if known else []) + list(filter(None, [commit_key(report.head)])),
                lacking=[commit_key(report.base)],
            )
    return state


def mark_overtaken(state: State, entries: Sequence[ReportEntry]) -> State:
    """`entries` are the whole history, the oldest first."""
    last_pass = {each.environment: each.created_at for each in entries if each.passed and each.source is Source.AUTO}
    earlier = {each.id for each in entries if each.created_at < last_pass.get(each.environment, each.created_at)}
    stops = {each: stop.copy_with(overtaken=each in earlier) for each, stop in state.stops.items()}
    return state.copy_with(stops=stops)


def replay_deploys(state: State, environment: str, deploys: Iterable[Deploy]) -> StateUpdate:
    """Format 1 did not follow findings into what went live. `deploys` are the oldest first."""
    shipped: dict[str, Shipping] = {}
    routes = {DeployKind.OVERRIDE: Route.OVERRIDE, DeployKind.ROLLBACK: Route.ROLLBACK}
    for deploy in deploys:
        was_stopped = any(stop.head == deploy.commit for stop in state.stops_in(environment).values())
        route = routes.get(deploy.kind, Route.ADVISORY if was_stopped else Route.RECORDED)
        update = mark_live(state, environment, deploy.copy_with(route=route), [])
        state, shipped = update.state, shipped | update.shipped
    return StateUpdate(state=state, shipped=shipped)
