"""Declaring a route, and checking who calls it. The checks enforce the `security` that the OpenAPI document shows."""

from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any, get_type_hints

from aws_lambda_powertools.event_handler import content_types
from aws_lambda_powertools.event_handler.api_gateway import Route
from aws_lambda_powertools.event_handler.openapi.params import Path
from aws_lambda_powertools.event_handler.openapi.types import OpenAPIResponse
from aws_lambda_powertools.utilities.data_classes.common import BaseProxyEvent
from pydantic import BaseModel

from gandalf.service.api.http import Api, Problem
from gandalf.service.auth.actor import Role
from gandalf.service.auth.login import CSRF_HEADER, authenticate, check_csrf, has_cookie, session_of
from gandalf.service.aws.service import connect
from gandalf.settings.model import NAME_PATTERN

PREFIX = "/api/admin/audit"
_BEARER: list[dict[str, list[str]]] = [{"bearer": []}]
_ADMIN: list[dict[str, list[str]]] = [{"admin": []}, {"session": []}]
_MEMBER: list[dict[str, list[str]]] = [{"member": []}, *_ADMIN]
_SECURITY = {Role.DEPLOY: _BEARER + _ADMIN, Role.MEMBER: _MEMBER, Role.ADMIN: _ADMIN}

Handler = Callable[..., Any]
Decorator = Callable[[Handler], Handler]
Replies = dict[int, OpenAPIResponse]
PathName = Annotated[str, Path(pattern=NAME_PATTERN, max_length=64)]


@dataclass(frozen=True)
class Routes:
    """Decorators for the routes under one tag. A handler's docstring gives its summary, then its description."""

    api: Api
    tag: str

    def gate(self, method: str, path: str, replies: Replies, *errors: int, status: int = 200) -> Decorator:
        """A route of the webhook, which any token may call."""
        responses = replies | _problems(401, 422, *errors)
        return lambda handler: self._add(
            handler, path, method, security=_BEARER, responses=responses, status_code=status
        )

    def admin(self, method: str, path: str, role: Role, *errors: int, replies: Replies | None = None) -> Decorator:
        """A route under `PREFIX`. Its reply defaults to the handler's return type."""

        def register(handler: Handler) -> Handler:
            successes = replies or {200: reply("OK", get_type_hints(handler)["return"])}
            responses = successes | _problems(401, 422, *errors, *(() if method == "GET" else (400, 415)))
            options = {"operation_id": handler.__name__, "security": _SECURITY[role], "responses": responses}
            return self._add(handler, PREFIX + path, method, **options)

        return register

    def _add(self, handler: Handler, path: str, method: str, **options: Any) -> Handler:
        summary, _, rest = (handler.__doc__ or "").partition("\n")
        texts: Any = {"summary": summary.rstrip("."), "description": " ".join(rest.split())}
        return self.api.route(path, method, tags=[self.tag], **texts, **options)(handler)


def reply(description: str, model: type[BaseModel]) -> OpenAPIResponse:
    return {"description": description, "content": {content_types.APPLICATION_JSON: {"model": model}}}


def check_token(api: Api, route: Route, event: BaseProxyEvent) -> None:
    """The webhook's guard. A route is open to all only if it says `security=[]`."""
    if route.security != []:
        api.set_caller(authenticate(connect(), event.headers.get("authorization")))


def check_caller(api: Api, route: Route, event: BaseProxyEvent) -> None:
    """The admin routes' guard: it also takes a browser's session, and checks the role."""
    if route.security == []:
        return
    service, authorization = connect(), event.headers.get("authorization")
    if authorization or not has_cookie(event):
        actor = authenticate(service, authorization)
    else:
        actor, csrf = session_of(service, event)
        if route.method != "GET":
            check_csrf(csrf, event.headers.get(CSRF_HEADER))
    actor.require_role(next((role for role, security in _SECURITY.items() if route.security == security), Role.ADMIN))
    api.set_caller(actor)


def _problems(*statuses: int) -> Replies:
    return {status: reply(HTTPStatus(status).phrase, Problem) for status in sorted(statuses)}
