"""The routes for a project's reports, status and statistics, and for resolving or closing a report."""

import json
from typing import Annotated
from uuid import UUID

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import Field

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.change.limits import MEGABYTE
from gandalf.records.reports import ProjectStatus
from gandalf.report.finding import Record
from gandalf.report.report import Report
from gandalf.service.api.http import Api
from gandalf.service.api.routes import Routes
from gandalf.service.auth.actor import Act, Role
from gandalf.service.aws.service import connect
from gandalf.service.history.decisions import close, resolve
from gandalf.service.history.reports import Entry, load_entry, load_report, report_key
from gandalf.service.history.search import HistoryPage, HistoryQuery, list_reports
from gandalf.service.projects import InProject
from gandalf.service.statistics import Period, Statistics, gather_statistics, read_status
from gandalf.settings import Name

# A Lambda's reply holds 6 MB, and JSON inside JSON is escaped twice.
_MAX_INLINE_BYTES = 2 * MEGABYTE


class StatusQuery(InProject):
    environment: Name = DEFAULT_ENVIRONMENT


class StatisticsQuery(InProject):
    days: Period = Period.MONTH


class Resolving(Act):
    report_id: UUID
    all_environments: bool = Field(False, description="Let its findings through everywhere. It widens a waiver too.")


class ReportOnRecord(Record):
    entry: Entry
    report: Report | None = Field(description="Null when it is too large to send: fetch `report_url`, with no token.")
    report_url: str | None = None


def add(api: Api) -> None:
    routes = Routes(api, "Reports")

    @routes.admin("GET", "/reports", Role.DEPLOY)
    def read_history(query: Annotated[HistoryQuery, Query()]) -> HistoryPage:
        """List a project's reports, newest first."""
        return list_reports(connect(), query)

    @routes.admin("PATCH", "/reports", Role.DEPLOY, 404, 409)
    def resolve_report(request: Resolving) -> Entry:
        """Resolve an open report.

        It ends the chain, tells the admins, and lets what the report showed through in its project and environment.
        """
        actor = api.caller.named(request.by)
        return resolve(connect(), str(request.report_id), request.reason, actor, request.all_environments)

    @routes.admin("POST", "/reports/<id>/close", Role.DEPLOY, 404, 409)
    def close_report(id: UUID, request: Act) -> Entry:
        """Close an open report with no pass.

        Its findings still stop any change that ships their code.
        """
        return close(connect(), str(id), request.reason, api.caller.named(request.by))

    @routes.admin("GET", "/reports/<id>", Role.DEPLOY, 404)
    def read_report(id: UUID) -> ReportOnRecord:
        """Read a report, and what became of it."""
        service = connect()
        entry, report = load_entry(service, str(id)), load_report(service, str(id))
        if len(json.dumps(report.model_dump(mode="json"))) > _MAX_INLINE_BYTES:
            return ReportOnRecord(entry=entry, report=None, report_url=service.bucket.link(report_key(entry.id)))
        return ReportOnRecord(entry=entry, report=report)

    @routes.admin("GET", "/status", Role.DEPLOY)
    def read_project_status(query: Annotated[StatusQuery, Query()]) -> ProjectStatus:
        """See the open reports and this month's cost."""
        return read_status(connect(), query.project, query.environment)

    @routes.admin("GET", "/statistics", Role.DEPLOY)
    def read_statistics(query: Annotated[StatisticsQuery, Query()]) -> Statistics:
        """Read the dashboard's figures."""
        return gather_statistics(connect(), query.project, query.days)
