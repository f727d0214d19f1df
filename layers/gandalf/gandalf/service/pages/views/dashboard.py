"""The dashboard and its tabs."""

from pydantic import BaseModel, Field

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.records.reports import ReportStatus, Source
from gandalf.records.views.findings import list_tracked
from gandalf.service.deploys.environments import EnvironmentOverview, list_environments, read_timeline
from gandalf.service.history.counters import read_total
from gandalf.service.history.deploy_log import live_commit
from gandalf.service.history.search import HistoryQuery, list_reports
from gandalf.service.memory.iq import LEVEL_STARTS, measure_iq
from gandalf.service.memory.modules import clear_memory, list_modules
from gandalf.service.pages import charts
from gandalf.service.pages.rendering import Reply
from gandalf.service.pages.request import UserRequest, validate
from gandalf.service.proposals.lifecycle import list_proposals
from gandalf.service.proposals.proposal import ProposalStatus
from gandalf.service.queue.status import list_under_way
from gandalf.service.statistics import Period, gather_statistics, list_raised

_HISTORY_ROWS = 20
_DEPLOYS_ON_DASHBOARD, _DEPLOYS_AT_ONCE = 4, 25


class _View(BaseModel):
    days: Period = Period.MONTH
    deploys: int = Field(_DEPLOYS_AT_ONCE, ge=1, le=2000)


def show(request: UserRequest) -> Reply:
    tabs = {"intelligence": _show_intelligence, "deploys": _show_deploys, "findings": _show_findings}
    return tabs.get(request.query.get("tab", ""), _show_overview)(request)


def clear(request: UserRequest) -> Reply:
    clear_memory(request.service, request.project, request.field("module") or None)
    return request.confirm("cleared")


def _show_overview(request: UserRequest) -> Reply:
    service, project = request.service, request.project
    statistics = gather_statistics(service, project, validate(_View, **request.query).days)
    state = request.state
    overviews = list_environments(service, project, state)
    if statistics.last is None and not any(each.live for each in overviews):
        return request.render("welcome.html")
    query = validate(HistoryQuery, **request.query | {"project": project, "limit": _HISTORY_ROWS})
    chosen, history = _choose_timeline(request, overviews), list_reports(service, query)
    audited = {each.environment for each in state.stops.values()} | {each.environment for each in history.reports}
    return request.render(
        "dashboard.html",
        statistics=statistics,
        chart=charts.stack_verdicts(statistics.by_day),
        overviews=overviews,
        under_way=list_under_way(service, project),
        chosen=chosen,
        timeline=read_timeline(service, project, chosen, _DEPLOYS_ON_DASHBOARD),
        waiting=[each for each in list_proposals(service, project).proposals if each.status is ProposalStatus.PENDING],
        query=query,
        history=history,
        environments=sorted({each.name for each in overviews} | audited),
        periods=list(Period),
        sources=list(Source),
        statuses=list(ReportStatus),
    )


def _show_deploys(request: UserRequest) -> Reply:
    service, project, count = request.service, request.project, validate(_View, **request.query).deploys
    overviews = list_environments(service, project, request.state)
    chosen = _choose_timeline(request, overviews)
    rows = read_timeline(service, project, chosen, count + 1)
    more = count + _DEPLOYS_AT_ONCE if len(rows) > count else None
    return request.render("deploys.html", overviews=overviews, chosen=chosen, timeline=rows[:count], more=more)


def _choose_timeline(request: UserRequest, overviews: list[EnvironmentOverview]) -> EnvironmentOverview:
    wanted = request.query.get("to")
    return min(overviews, key=lambda each: (each.name != wanted, not each.live, each.name != DEFAULT_ENVIRONMENT))


def _show_findings(request: UserRequest) -> Reply:
    service, project = request.service, request.project
    cursor = validate(HistoryQuery, cursor=request.query.get("cursor")).cursor
    raised, total = list_raised(service, project, cursor), read_total(service, project).findings
    tracked = list_tracked(request.state, live_commit(service, project, DEFAULT_ENVIRONMENT))
    statuses = {each.fingerprint: each.status for each in tracked}
    return request.render("raised.html", raised=raised, total=total, statuses=statuses)


def _show_intelligence(request: UserRequest) -> Reply:
    iq = measure_iq(request.service, request.project)
    modules = list_modules(request.service, request.project)
    return request.render(
        "intelligence.html",
        iq=iq,
        radar=charts.draw_radar(iq.axes),
        levels=LEVEL_STARTS,
        modules=sorted(modules, key=lambda module: (not module.text, -module.approvals)),
    )
