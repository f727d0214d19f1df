"""The dashboard and its tabs."""

from pydantic import BaseModel, Field

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.records.reports import ReportStatus, Source
from gandalf.records.views.findings import list_tracked
from gandalf.service.deploys.environments import Environment, list_environments, read_timeline
from gandalf.service.history.counters import read_total
from gandalf.service.history.deploy_log import live_commit
from gandalf.service.history.search import HistoryQuery, list_reports
from gandalf.service.history.state import read_state
from gandalf.service.memory.iq import LEVEL_STARTS, measure_iq
from gandalf.service.memory.modules import clear_memory, list_modules
from gandalf.service.pages import charts
from gandalf.service.pages.rendering import Reply
from gandalf.service.pages.request import Visit, validate
from gandalf.service.pages.site import Site
from gandalf.service.proposals.lifecycle import list_proposals
from gandalf.service.proposals.proposal import ProposalStatus
from gandalf.service.queue.status import list_under_way
from gandalf.service.statistics import Period, gather_statistics, list_raised

_HISTORY_ROWS = 20
_DEPLOYS_ON_DASHBOARD, _DEPLOYS_AT_ONCE = 4, 25


class _View(BaseModel):
    days: Period = Period.MONTH
    deploys: int = Field(_DEPLOYS_AT_ONCE, ge=1, le=2000)


def add(site: Site) -> None:
    site.for_members("GET", "/backoffice/audit", show)
    site.for_admins("POST", "/backoffice/memory/clear", clear)


def show(visit: Visit) -> Reply:
    tabs = {"intelligence": _show_intelligence, "deploys": _show_deploys, "findings": _show_findings}
    return tabs.get(visit.query.get("tab", ""), _show_overview)(visit)


def clear(visit: Visit) -> Reply:
    clear_memory(visit.service, visit.project, visit.field("module") or None)
    return visit.confirm("cleared")


def _show_overview(visit: Visit) -> Reply:
    service, project = visit.service, visit.project
    statistics = gather_statistics(service, project, validate(_View, **visit.query).days)
    state = read_state(service, project)
    lines = list_environments(service, project, state)
    if statistics.last is None and not any(each.live for each in lines):
        return visit.render("welcome.html")
    query = validate(HistoryQuery, **visit.query | {"project": project, "limit": _HISTORY_ROWS})
    chosen, history = _choose_timeline(visit, lines), list_reports(service, query)
    audited = {each.environment for each in state.stops.values()} | {each.environment for each in history.reports}
    return visit.render(
        "dashboard.html",
        statistics=statistics,
        chart=charts.stack_verdicts(statistics.by_day),
        lines=lines,
        under_way=list_under_way(service, project),
        chosen=chosen,
        timeline=read_timeline(service, project, chosen, _DEPLOYS_ON_DASHBOARD),
        waiting=[each for each in list_proposals(service, project).proposals if each.status is ProposalStatus.PENDING],
        query=query,
        history=history,
        environments=sorted({each.name for each in lines} | audited),
        periods=list(Period),
        sources=list(Source),
        statuses=list(ReportStatus),
    )


def _show_deploys(visit: Visit) -> Reply:
    service, project, count = visit.service, visit.project, validate(_View, **visit.query).deploys
    lines = list_environments(service, project, read_state(service, project))
    chosen = _choose_timeline(visit, lines)
    rows = read_timeline(service, project, chosen, count + 1)
    more = count + _DEPLOYS_AT_ONCE if len(rows) > count else None
    return visit.render("deploys.html", lines=lines, chosen=chosen, timeline=rows[:count], more=more)


def _choose_timeline(visit: Visit, lines: list[Environment]) -> Environment:
    wanted = visit.query.get("to")
    return min(lines, key=lambda each: (each.name != wanted, not each.live, each.name != DEFAULT_ENVIRONMENT))


def _show_findings(visit: Visit) -> Reply:
    service, project = visit.service, visit.project
    cursor = validate(HistoryQuery, cursor=visit.query.get("cursor")).cursor
    raised, total = list_raised(service, project, cursor), read_total(service, project).findings
    tracked = list_tracked(read_state(service, project), live_commit(service, project, DEFAULT_ENVIRONMENT))
    return visit.render("raised.html", raised=raised, total=total, statuses={t.fingerprint: t.status for t in tracked})


def _show_intelligence(visit: Visit) -> Reply:
    iq = measure_iq(visit.service, visit.project)
    modules = list_modules(visit.service, visit.project)
    return visit.render(
        "intelligence.html",
        iq=iq,
        radar=charts.draw_radar(iq.axes),
        levels=LEVEL_STARTS,
        modules=sorted(modules, key=lambda module: (not module.text, -module.approvals)),
    )
