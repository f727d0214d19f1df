"""The back office's routes, and what every request passes: the login, the cross-site checks and the error page."""

import re
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlencode

from aws_lambda_powertools.event_handler.exceptions import NotFoundError as NoRouteError
from botocore.exceptions import BotoCoreError, ClientError

from gandalf.service.api.http import STATUSES, Api
from gandalf.service.auth.actor import Role
from gandalf.service.auth.login import check_csrf, session_of
from gandalf.service.aws.service import connect
from gandalf.service.errors import ForbiddenError, UnauthorizedError
from gandalf.service.pages import rendering
from gandalf.service.pages.rendering import Reply, redirect
from gandalf.service.pages.request import HOME, FieldError, PageRequest, UserRequest
from gandalf.service.pages.views import (
    audits,
    configuration,
    dashboard,
    login,
    notifications,
    proposals,
    report,
    security,
    tokens,
)
from gandalf.service.telemetry import logger

# A view takes the request, then the path's parts by name. With a role, the request is a `UserRequest`.
View = Callable[..., Reply]
# The role that each needs, if any. The first match answers, so `audit/new` comes before `audit/<id>`.
_ROUTES: list[tuple[Role | None, str, str, View]] = [
    (None, "GET", "/backoffice/static/<name>", rendering.serve_asset),
    *((None, "GET", home, login.go_home) for home in ("/", "/backoffice", "/backoffice/")),
    (None, "GET", "/backoffice/login", login.show_login),
    (None, "POST", "/backoffice/login", login.log_in),
    (None, "POST", "/backoffice/logout", login.log_out),
    (Role.MEMBER, "POST", "/backoffice/preferences", login.keep_preferences),
    (Role.MEMBER, "GET", "/backoffice/audit", dashboard.show),
    (Role.ADMIN, "POST", "/backoffice/memory/clear", dashboard.clear),
    (Role.ADMIN, "GET", "/backoffice/audit/new", audits.show),
    (Role.ADMIN, "POST", "/backoffice/audit/new", audits.start),
    (Role.MEMBER, "POST", "/backoffice/audit/rerun", audits.run_again),
    (Role.ADMIN, "POST", "/backoffice/audit/<id>/cancel", audits.cancel),
    (Role.MEMBER, "GET", "/backoffice/audit/<id>", report.show),
    (Role.ADMIN, "POST", "/backoffice/audit/<id>/push", report.push),
    (Role.MEMBER, "GET", "/backoffice/audit/<id>/markdown", report.download),
    (Role.MEMBER, "POST", "/backoffice/audit/<id>/resolve", report.resolve),
    (Role.MEMBER, "POST", "/backoffice/audit/<id>/close", report.close),
    (Role.MEMBER, "GET", "/backoffice/security", security.show),
    (Role.MEMBER, "POST", "/backoffice/security/status", security.change_status),
    (Role.MEMBER, "GET", "/backoffice/ai-config", configuration.show),
    (Role.ADMIN, "POST", "/backoffice/ai-config", configuration.save),
    (Role.MEMBER, "GET", "/backoffice/settings", configuration.show_switch),
    (Role.ADMIN, "POST", "/backoffice/settings", configuration.switch),
    (Role.MEMBER, "GET", "/backoffice/notifications", notifications.show),
    (Role.MEMBER, "GET", "/backoffice/notifications/open", notifications.open_one),
    (Role.ADMIN, "POST", "/backoffice/notifications/read", notifications.mark_all),
    (Role.MEMBER, "GET", "/backoffice/proposals", proposals.show_all),
    (Role.MEMBER, "GET", "/backoffice/proposals/<id>", proposals.show),
    (Role.ADMIN, "POST", "/backoffice/proposals/<id>", proposals.approve_or_reject),
    (Role.ADMIN, "GET", "/backoffice/tokens", tokens.show),
    (Role.ADMIN, "POST", "/backoffice/tokens", tokens.create),
    (Role.ADMIN, "POST", "/backoffice/tokens/<id>/revoke", tokens.revoke),
]

_DOWNLOAD = re.compile(r"/markdown(?=\?|$)")
_FAILURES = (*STATUSES, BotoCoreError, ClientError)


class BackOffice(Api):
    def __init__(self) -> None:
        super().__init__()
        for kind, status in STATUSES.items():
            self.exception_handler(kind)(lambda error, status=status: self._explain(status, error))
        self.exception_handler(NoRouteError)(self._explain_no_page)
        self.exception_handler([BotoCoreError, ClientError])(self._explain_outage)
        self.exception_handler(UnauthorizedError)(self._ask_to_log_in)
        for route in _ROUTES:
            self._add(*route)

    def _add(self, role: Role | None, method: str, path: str, view: View) -> None:
        def answer(**parts: str) -> Reply:
            request = self._read()
            if method == "POST" and request.header("sec-fetch-site") not in ("", "same-origin"):
                raise ForbiddenError(request.say("error.other_site"))
            if role is None:
                return view(request, **parts)
            user_request = self._authenticate(request)
            if method == "POST":
                check_csrf(user_request.csrf, request.field("csrf"))
            user_request.actor.require_role(role)
            return view(user_request, **parts)

        self.route(path, method, include_in_schema=False, enable_validation=False)(answer)

    def _read(self) -> PageRequest:
        return PageRequest(connect(), self.current_event)

    def _authenticate(self, request: PageRequest) -> UserRequest:
        session = session_of(request.service, request.event)
        self.set_caller(session.actor)
        user_request = self.context["user_request"] = UserRequest(connect(), request.event, session.actor, session.csrf)
        return user_request

    def _ask_to_log_in(self, _: Exception) -> Reply:
        """A download returns to its report, since a browser that is sent a file stays on the login page."""
        request = self._read()
        wanted = _DOWNLOAD.sub("", request.here) if request.event.http_method == "GET" else request.back
        return redirect("/backoffice/login" + ("" if wanted == HOME else f"?{urlencode({'back': wanted})}"))

    def _explain(self, status: HTTPStatus, cause: str | Exception = "") -> Reply:
        """In the language of the user's pages, unless the project's cannot be read."""
        request = self._read()
        if (user_request := self.context.get("user_request")) and status is not HTTPStatus.SERVICE_UNAVAILABLE:
            with suppress(*_FAILURES):
                request.say = user_request.say
        cause = cause.labelled(request.say) if isinstance(cause, FieldError) else cause
        return request.render("error.html", status, code=status.value, cause=request.say.tell(cause))

    def _explain_no_page(self, _: Exception) -> Reply:
        with suppress(*_FAILURES):
            self._authenticate(self._read())
        return self._explain(HTTPStatus.NOT_FOUND)

    def _explain_outage(self, error: Exception) -> Reply:
        logger().error("A call to AWS failed", exc_info=error)
        return self._explain(HTTPStatus.SERVICE_UNAVAILABLE)
