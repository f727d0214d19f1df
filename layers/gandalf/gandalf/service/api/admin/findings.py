"""The Security Center."""

from typing import Annotated
from uuid import UUID

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import Field

from gandalf.change.limits import MAX_DIFF_BYTES
from gandalf.records.findings import Tracked
from gandalf.report.finding import Record
from gandalf.service.api.bodies import read_body
from gandalf.service.api.http import Api
from gandalf.service.api.routes import Routes
from gandalf.service.auth.actor import Role
from gandalf.service.aws.service import connect
from gandalf.service.findings.correlation import Correlation, list_correlations
from gandalf.service.findings.listing import FindingsPage, FindingsQuery, list_findings
from gandalf.service.findings.push import Preview, Pushed, preview_push, push_findings
from gandalf.service.findings.scans import Imported, ScanQuery, import_scan
from gandalf.service.findings.triage import StatusChange, set_status
from gandalf.service.history.reports import load_report
from gandalf.service.projects import InProject

_PAIRS_SHOWN = 500


class PreviewQuery(Record):
    cursor: int = Field(0, ge=0)


class Push(Record):
    fingerprints: list[str] = Field(description="Chosen from the preview.")


class Correlations(Record):
    correlations: list[Correlation] = Field(description=f"The newest {_PAIRS_SHOWN}.")
    total: int


def add(api: Api) -> None:
    routes = Routes(api, "Security Center")

    @routes.admin("GET", "/findings", Role.DEPLOY, 400)
    def read_findings(query: Annotated[FindingsQuery, Query()]) -> FindingsPage:
        """List a project's findings, the gravest first."""
        return list_findings(connect(), query)

    @routes.admin("PATCH", "/findings", Role.MEMBER, 404)
    def change_finding(change: StatusChange) -> Tracked:
        """Give a finding a status.

        A false positive or an accepted risk stops counting in every later audit. With `admin_resolves_only`, only
        an admin may.
        """
        return set_status(connect(), change, api.caller)

    @routes.admin("GET", "/reports/<id>/push", Role.DEPLOY, 404)
    def read_push_preview(id: UUID, query: Annotated[PreviewQuery, Query()]) -> Preview:
        """List the findings of a report that can be pushed."""
        return preview_push(connect(), load_report(connect(), str(id)), query.cursor)

    @routes.admin("POST", "/reports/<id>/push", Role.ADMIN, 404)
    def push_by_hand(id: UUID, push: Push) -> Pushed:
        """Push findings of a report."""
        return push_findings(connect(), load_report(connect(), str(id)), push.fingerprints)

    @routes.admin("POST", "/scans", Role.DEPLOY, 413)
    def import_sarif(query: Annotated[ScanQuery, Query()]) -> Imported:
        """Import a scanner's results.

        The body is SARIF 2.1.0, gzipped or not. If any of it is broken, none of it is imported.
        """
        return import_scan(connect(), query, read_body(api.current_event, MAX_DIFF_BYTES))

    @routes.admin("GET", "/correlations", Role.DEPLOY)
    def read_pairs(query: Annotated[InProject, Query()]) -> Correlations:
        """List the open findings that an audit and a scanner agree on."""
        pairs = list_correlations(connect(), query.project)
        return Correlations(correlations=pairs[:_PAIRS_SHOWN], total=len(pairs))
