"""The replies about an audit: JSON for a hook, and server-sent events for a browser.

An HTTP API cannot stream. So each reply holds the events since `Last-Event-ID` and ends, and the browser asks again.
"""

import json
from http import HTTPStatus
from typing import Literal

from aws_lambda_powertools.event_handler import Response, content_types
from pydantic import Field, RootModel

from gandalf.change.limits import MEGABYTE
from gandalf.report.report import Report
from gandalf.service.aws.service import Service
from gandalf.service.queue.audits import Audit, load_audit, load_audit_report
from gandalf.service.queue.status import AuditProgress, AuditStatus

# A Lambda's reply holds 6 MB, and escapes its body once more.
_MAX_REPLY_BYTES = 5 * MEGABYTE
EVENT_STREAM = "text/event-stream"
DONE = "done"
_RECONNECT_MILLISECONDS = 100
# Past this, a reply has no room for the provisional findings beside the report, which supersedes them.
_MAX_SHARED_BYTES = MEGABYTE


class Done(Report):
    status: Literal[AuditStatus.DONE] = AuditStatus.DONE
    report_url: str | None = Field(
        None, description="Set when the report is too large to send: its lists are empty here, and whole there."
    )


class Outcome(RootModel[Done | AuditProgress]):
    """The report once the audit is done, and until then its standing."""


def waiting_response(progress: AuditProgress, status: HTTPStatus) -> Response[str]:
    return Response(status, content_types.APPLICATION_JSON, progress.model_dump_json())


def done_response(service: Service, audit: Audit) -> Response[str]:
    done = Done(**dict(load_audit_report(service, audit)))
    body = done.model_dump_json()
    if len(json.dumps(body)) > _MAX_REPLY_BYTES:
        emptied: dict[str, object] = {name: [] for name, value in done if isinstance(value, list)}
        body = done.model_copy(update=emptied | {"report_url": service.bucket.link(audit.report_key)}).model_dump_json()
    return Response(HTTPStatus.OK, content_types.APPLICATION_JSON, body)


def events_response(service: Service, progress: AuditProgress, location: str) -> Response[str]:
    """An event's id counts the progress seen so far, and the last one's is `done`."""
    seen = progress.next - len(progress.events)
    events = [_event("progress", seen + n, each.model_dump_json()) for n, each in enumerate(progress.events, 1)]
    if progress.status is AuditStatus.DONE:
        report = done_response(service, load_audit(service, progress.id)).body or ""
        events = [*(events if len(report) < _MAX_SHARED_BYTES else []), _event(DONE, DONE, report)]
    status = _event("status", seen, progress.model_dump_json(include={"id", "status", "position"}))
    body = "".join([f"retry: {_RECONNECT_MILLISECONDS}\n", status, *events])
    return Response(HTTPStatus.OK, EVENT_STREAM, body, {"Cache-Control": "no-store", "Location": location})


def _event(name: str, event_id: int | str, data: str) -> str:
    return f"event: {name}\nid: {event_id}\ndata: {data}\n\n"
