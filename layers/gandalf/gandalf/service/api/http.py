"""What the two HTTP functions share: their resolver, and the one mapping from exceptions to statuses."""

import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response, content_types
from aws_lambda_powertools.event_handler.api_gateway import ResponseBuilder, Route
from aws_lambda_powertools.event_handler.exceptions import NotFoundError as NoRouteError
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestUnsupportedContentType, RequestValidationError
from aws_lambda_powertools.utilities.data_classes.common import BaseProxyEvent
from aws_lambda_powertools.utilities.typing import LambdaContext
from botocore.exceptions import BotoCoreError, ClientError
from pydantic import BaseModel, Field

from gandalf.errors import ConflictError, InputError, TooLargeError, UnavailableError, describe_detail
from gandalf.service.auth.actor import Actor
from gandalf.service.aws.service import connect
from gandalf.service.errors import ForbiddenError, NotFoundError, QueueFullError, UnauthorizedError
from gandalf.service.telemetry import logger

STATUSES: dict[type[Exception], HTTPStatus] = {
    InputError: HTTPStatus.BAD_REQUEST,
    UnauthorizedError: HTTPStatus.UNAUTHORIZED,
    ForbiddenError: HTTPStatus.FORBIDDEN,
    NotFoundError: HTTPStatus.NOT_FOUND,
    ConflictError: HTTPStatus.CONFLICT,
    TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    QueueFullError: HTTPStatus.TOO_MANY_REQUESTS,
    UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
}
# Other libraries' errors, whose own messages are not for a caller.
_UNREACHABLE = HTTPStatus.SERVICE_UNAVAILABLE, "the service cannot reach its storage: try again"
_FIXED_ERRORS: dict[type[Exception], tuple[HTTPStatus, str]] = {
    RequestUnsupportedContentType: (HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send the body as application/json"),
    UnicodeError: (HTTPStatus.BAD_REQUEST, "the request is not valid UTF-8"),
    RecursionError: (HTTPStatus.BAD_REQUEST, "the body's JSON is nested too deeply"),
    NoRouteError: (HTTPStatus.NOT_FOUND, "there is no such route: see /openapi.json"),
    BotoCoreError: _UNREACHABLE,
    ClientError: _UNREACHABLE,
}
_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "30"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}


class Problem(BaseModel):
    error: str = Field(description="One line with the cause and the remedy.")


class Api(APIGatewayHttpResolver):
    """Powertools keeps the current request on the class. Here it is per thread, for the local stack's threads."""

    def __init__(self, guard: Callable[["Api", Route, BaseProxyEvent], None] = lambda *_: None) -> None:
        """`guard` refuses a request by raising, before anything in it is read or validated."""
        self._guard = guard
        self._request = threading.local()
        self._building = threading.Lock()
        super().__init__(enable_validation=True, response_validation_error_http_code=HTTPStatus.INTERNAL_SERVER_ERROR)
        self.exception_handler([*STATUSES, *_FIXED_ERRORS, RequestValidationError])(self._handle_error)

    @property
    def current_event(self) -> Any:
        return self._request.event

    @current_event.setter
    def current_event(self, event: Any) -> None:
        self._request.event = event

    @property
    def context(self) -> dict[str, Any]:
        context: dict[str, Any] = vars(self._request).setdefault("context", {})
        return context

    @context.setter
    def context(self, context: dict[str, Any]) -> None:
        self._request.context = context

    @property
    def caller(self) -> Actor:
        actor: Actor = self.context["caller"]
        return actor

    def set_caller(self, actor: Actor) -> None:
        """For the rest of the request, `connect()` reaches only the projects that this actor may."""
        self.context["caller"] = actor
        connect.scope_to(actor.project)

    def resolve(self, event: Mapping[str, Any], context: LambdaContext) -> dict[str, Any]:
        try:
            return super().resolve(event, context)
        finally:
            connect.scope_to(None)

    def _handle_error(self, error: Exception) -> Response[str]:
        status, cause = classify(error)
        body = Problem(error=cause.encode(errors="replace").decode()).model_dump_json()
        return Response(status, content_types.APPLICATION_JSON, body, headers=_HEADERS.get(status))

    def _to_proxy_event(self, event: dict[str, Any]) -> BaseProxyEvent:
        self.current_event = parsed = super()._to_proxy_event(event)
        return parsed

    def _call_route(self, route: Route, route_arguments: dict[str, str]) -> ResponseBuilder[Any]:
        try:
            self._guard(self, route, self.current_event)
        except Exception as error:
            if refusal := self._call_exception_handler(error, route):
                return refusal
            raise
        with self._building:
            if not route._middleware_stack_built:
                route._build_middleware_stack(self._router_middlewares, self)
        return super()._call_route(route, route_arguments)


def classify(error: Exception) -> tuple[HTTPStatus, str]:
    """The status and the message for an error. A failed call to AWS is also logged."""
    if isinstance(error, RequestValidationError):
        return HTTPStatus.UNPROCESSABLE_ENTITY, describe_detail(error.errors()[0])
    if isinstance(error, BotoCoreError | ClientError):
        logger().error("A call to AWS failed", exc_info=error)
    kind = next(each for each in type(error).__mro__ if each in STATUSES or each in _FIXED_ERRORS)
    return _FIXED_ERRORS.get(kind) or (STATUSES[kind], str(error))
