"""Manual audits and reruns, and following any audit as it runs."""

from http import HTTPStatus
from typing import Annotated
from uuid import UUID

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Header, Query
from aws_lambda_powertools.event_handler.openapi.types import OpenAPIResponse

from gandalf.service.api.audit_replies import DONE, EVENT_STREAM, events_response
from gandalf.service.api.http import Api
from gandalf.service.api.routes import PREFIX, Routes
from gandalf.service.auth.actor import Role
from gandalf.service.aws.service import connect
from gandalf.service.queue.audits import load_audit
from gandalf.service.queue.cancelling import cancel
from gandalf.service.queue.manual import ManualAudit, Rerun, rerun, start_manual_audit
from gandalf.service.queue.status import AuditProgress, read_progress, wait_for_audit

# The HTTP API hangs up after 30 seconds, and taking the text in has had some of them.
_MAX_WAIT = 20
_EVENTS: OpenAPIResponse = {
    "description": "The events `status`, `progress` and `done`. `Location` is where the later ones are.",
    "content": {EVENT_STREAM: {"schema": {"type": "object"}}},
}


def add(api: Api) -> None:
    routes = Routes(api, "Manual audits")

    @routes.admin("POST", "/chat", Role.ADMIN, 413, 429, replies={200: _EVENTS})
    def audit_by_hand(
        request: ManualAudit,
        wait: Annotated[
            float, Query(ge=0, description=f"Seconds to wait for `done`: {_MAX_WAIT} at most.")
        ] = _MAX_WAIT,
    ) -> Response[str]:
        """Audit a diff, a file or pasted content."""
        service = connect()
        audit = start_manual_audit(service, request)
        wait_for_audit(service, audit.id, min(wait, _MAX_WAIT))
        return _events(read_progress(service, load_audit(service, audit.id), after=0))

    @routes.admin("GET", "/chat/<id>", Role.DEPLOY, 404, replies={200: _EVENTS, 204: {"description": "It is over"}})
    def follow_audit(
        id: UUID, seen: Annotated[str | None, Header(alias="Last-Event-ID", pattern=f"^([0-9]{{1,6}}|{DONE})$")] = None
    ) -> Response[str]:
        """Follow an audit.

        With `Last-Event-ID` it waits for news. After `done` it answers 204, which stops an EventSource.
        """
        if seen == DONE:
            return Response(HTTPStatus.NO_CONTENT, EVENT_STREAM, "")
        return _events(wait_for_audit(connect(), str(id), _MAX_WAIT if seen else 0, after=int(seen or 0)))

    @routes.admin("DELETE", "/chat/<id>", Role.ADMIN, 404, 409)
    def cancel_audit(id: UUID) -> AuditProgress:
        """Cancel an audit that is queued or running.

        It keeps what it has found, and never passes. One that is running takes a few seconds to stop.
        """
        service = connect()
        return read_progress(service, cancel(service, load_audit(service, str(id)), api.caller))

    @routes.admin("POST", "/rerun", Role.DEPLOY, 404, 409, 429)
    def audit_again(request: Rerun) -> AuditProgress:
        """Audit the last change again, under today's settings."""
        return read_progress(connect(), rerun(connect(), request, api.caller))


def _events(progress: AuditProgress) -> Response[str]:
    return events_response(connect(), progress, f"{PREFIX}/chat/{progress.id}")
