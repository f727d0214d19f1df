"""The figures of the dashboard and of `gandalf status`. Totals come from daily counters, not from the reports."""

from collections import Counter
from collections.abc import Collection
from datetime import date, timedelta
from enum import IntEnum
from typing import NamedTuple

from pydantic import Field

from gandalf.records.reports import STATUS_ROWS, ProjectStatus, Totals
from gandalf.records.views.findings import list_live
from gandalf.report.finding import Finding, Record
from gandalf.report.report import Verdict
from gandalf.service.aws.service import Service
from gandalf.service.findings.correlation import read_correlations, still_open
from gandalf.service.history.counters import Counters, day_of, read_days, read_total
from gandalf.service.history.deploy_log import live_commit
from gandalf.service.history.reports import MAX_READ, Entry, find_report, latest_entry, open_entries
from gandalf.service.history.state import read_state
from gandalf.service.memory.iq import IQ, measure_iq
from gandalf.service.project_settings import current_settings

# An assumption, which is shown with the estimate: what a person would spend on reviewing one change.
MINUTES_PER_REVIEW = 15
TOP_MODULES = 8
# A page ends with the report that takes it past either.
_FINDINGS_A_PAGE, _REPORTS_A_PAGE = 50, 20


class Period(IntEnum):
    WEEK = 7
    MONTH = 30
    QUARTER = 90


class Day(Record):
    day: date
    verdicts: dict[Verdict, int]
    cost_usd: float


class ModuleFindings(Record):
    module: str
    findings: int


class Statistics(Record):
    project: str
    days: Period
    all_time: Totals
    period: Totals
    approval_rate: float | None = Field(description="From 0 to 1, of the audits that were not skipped.")
    fixes: int = Field(description="Chains that a correction closed.")
    mean_seconds_to_fix: float | None
    mean_rounds_to_fix: float | None
    minutes_saved: int = Field(
        description="An estimate: `minutes_per_review` for each new change that the model reviewed."
    )
    minutes_per_review: int
    correlations: int = Field(description="Found in the period.")
    open_correlations: int
    by_day: list[Day]
    modules: list[ModuleFindings]
    iq: IQ
    last: Entry | None


class RaisedPage(NamedTuple):
    reports: list[tuple[Entry, list[Finding]]]
    cursor: str | None


def gather_statistics(service: Service, project: str, days: Period) -> Statistics:
    """The period ends today, and its days are those of UTC."""
    dates = [day_of(service.now()) - timedelta(days=back) for back in reversed(range(days))]
    by_date = read_days(service, project, dates[0])
    counters, pairs = by_date.values(), read_correlations(service, project)
    audited, fixes = _sum(counters, "audits") - _sum(counters, "skip"), _sum(counters, "fixes")
    modules: Counter[str] = sum((each.modules for each in counters), Counter())
    return Statistics(
        project=project,
        days=days,
        all_time=add_up([read_total(service, project)]),
        period=add_up(counters),
        approval_rate=_sum(counters, "approved") / audited if audited else None,
        fixes=int(fixes),
        mean_seconds_to_fix=_sum(counters, "fix_seconds") / fixes if fixes else None,
        mean_rounds_to_fix=_sum(counters, "fix_rounds") / fixes if fixes else None,
        minutes_saved=int(_sum(counters, "reviews")) * MINUTES_PER_REVIEW,
        minutes_per_review=MINUTES_PER_REVIEW,
        correlations=sum(day_of(each.found_at) >= dates[0] for each in pairs),
        open_correlations=len(still_open(service, project, pairs)),
        by_day=[_day(each, by_date.get(each, Counters())) for each in dates],
        modules=[ModuleFindings(module=name, findings=count) for name, count in modules.most_common(TOP_MODULES)],
        iq=measure_iq(service, project),
        last=latest_entry(service, project),
    )


def add_up(counters: Collection[Counters]) -> Totals:
    return Totals.model_validate({name: round(_sum(counters, name), 6) for name in Totals.model_fields})


def read_status(service: Service, project: str, environment: str) -> ProjectStatus:
    newest_first = open_entries(service, project, environment, STATUS_ROWS + 1)[::-1]
    live = live_commit(service, project, environment)
    return ProjectStatus(
        project=project,
        environment=environment,
        enabled=current_settings(service, project).enabled,
        open_reports=list(newest_first[:STATUS_ROWS]),
        more_open=len(newest_first) > STATUS_ROWS,
        live_findings=list_live(read_state(service, project), environment, live)[:STATUS_ROWS],
        month=add_up(read_days(service, project, day_of(service.now()).replace(day=1)).values()),
    )


def list_raised(service: Service, project: str, cursor: str | None) -> RaisedPage:
    """The findings that the figures count, each under the report that first raised it. Newest first."""
    reports: list[tuple[Entry, list[Finding]]] = []
    entries = list(service.table.query(Entry, f"history#{project}", after=cursor, reverse=True, limit=MAX_READ))
    for entry in (each for each in entries if _may_have_raised(each)):
        if len(reports) == _REPORTS_A_PAGE or sum(len(found) for _, found in reports) >= _FINDINGS_A_PAGE:
            return RaisedPage(reports, reports[-1][0].position)
        report = find_report(service, entry.id)
        reports.append((entry, report.new_findings if report else []))
    return RaisedPage(reports, entries[-1].position if len(entries) == MAX_READ else None)


def _day(day: date, counters: Counters) -> Day:
    verdicts = {each: getattr(counters, each.lower()) for each in Verdict}
    return Day(day=day, verdicts=verdicts, cost_usd=counters.cost_usd)


def _sum(counters: Collection[Counters], name: str) -> float:
    total: float = sum(getattr(each, name) for each in counters)
    return total


def _may_have_raised(entry: Entry) -> bool:
    """An entry of format 1 has no count of new findings, so any finding may be new."""
    return any(count for _, count in entry.counts) if entry.new_findings is None else entry.new_findings > 0
