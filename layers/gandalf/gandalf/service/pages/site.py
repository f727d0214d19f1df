"""What every request goes through: the login, the defence against other sites, and the error page."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partialmethod
from http import HTTPStatus
from urllib.parse import urlencode

from aws_lambda_powertools.event_handler.exceptions import NotFoundError as NoRouteError
from botocore.exceptions import BotoCoreError, ClientError

from gandalf.service.api.http import STATUSES, Api
from gandalf.service.auth.actor import Role
from gandalf.service.auth.login import check_csrf, session_of
from gandalf.service.aws.service import connect
from gandalf.service.errors import ForbiddenError, UnauthorizedError
from gandalf.service.pages.rendering import Reply, redirect
from gandalf.service.pages.request import HOME, FieldError, PageRequest, UserRequest
from gandalf.service.telemetry import logger

View = Callable[..., Reply]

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

    def for_anyone(self, method: str, path: str, view: View) -> None:
        """`view` takes the request, then the path's parts by name."""

        def answer(**parts: str) -> Reply:
            request = self._read()
            if method == "POST" and request.header("sec-fetch-site") not in ("", "same-origin"):
                raise ForbiddenError(request.say("error.other_site"))
            return view(request, **parts)

        self.route(path, method, include_in_schema=False, enable_validation=False)(answer)

    def _for_role(self, needed: Role, method: str, path: str, view: View) -> None:
        """`view` takes the request of someone who is logged in."""

        def answer(request: PageRequest, **parts: str) -> Reply:
            user_request = self._authenticate(request)
            if method == "POST":
                check_csrf(user_request.csrf, request.field("csrf"))
            user_request.actor.require_role(needed)
            return view(user_request, **parts)

        self.for_anyone(method, path, answer)

    for_admins = partialmethod(_for_role, Role.ADMIN)
    for_members = partialmethod(_for_role, Role.MEMBER)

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
