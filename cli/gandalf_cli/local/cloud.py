"""AWS inside this process. Every call of boto3's default session is answered here, and none is ever sent."""

import json
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property, partial
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import boto3
import botocore.session
from botocore.awsrequest import AWSPreparedRequest, AWSRequest, AWSResponse
from moto.core.base_backend import BackendDict
from moto.core.botocore_stubber import BotocoreStubber, MockRawResponse
from moto.core.config import default_user_config
from moto.core.model_instances import reset_model_data
from moto.stepfunctions.parser.utils import TMP_THREADS
from moto.stepfunctions.responses import get_backend

from gandalf_cli.local import shortcuts
from gandalf_cli.local.template import ACCOUNT, REGION

_CLOSED_EXECUTIONS_KEPT = timedelta(hours=1)


class AwsReply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes | str

    @classmethod
    def error(cls, status: int, code: str, **details: object) -> "AwsReply":
        headers = {"x-amzn-ErrorType": code, "x-amzn-RequestId": "local"}
        return cls(status, headers, json.dumps({"__type": code, "message": code, **details}))


@dataclass(frozen=True)
class AwsCall:
    service: str
    request: AWSPreparedRequest

    @cached_property
    def operation(self) -> str:
        """As the API names it, or the HTTP method for S3 and Lambda."""
        target = self.request.headers.get("X-Amz-Target", b"")
        name = (target.decode() if isinstance(target, bytes) else target).rpartition(".")[2]
        return str(name or (self.parameters["Action"] if self.service == "sns" else self.request.method))

    @cached_property
    def parameters(self) -> dict[str, Any]:
        body: Any = self.request.body
        text = body.decode() if isinstance(body, bytes) else body
        return dict(parse_qsl(text)) if self.service == "sns" else dict(json.loads(text or "{}"))

    @property
    def path(self) -> str:
        return unquote(urlsplit(self.request.url).path).removeprefix("/")


# Answers a call, or passes it on to the next layer.
Layer = Callable[[AwsCall, Callable[[], AwsReply]], AwsReply]


@dataclass
class Cloud:
    """moto keeps its data in globals, so a process has one cloud at a time."""

    # Outermost first.
    layers: list[Layer] = field(default_factory=list)
    # Told of each call that succeeded, before the next one is let in.
    observers: list[Callable[[AwsCall], None]] = field(default_factory=list)
    # Sees each request before it is signed, and may point it elsewhere.
    before_signing: Callable[[AWSRequest], None] = lambda _: None
    # moto's conditional writes are not atomic between threads.
    lock: threading.RLock = field(default_factory=threading.RLock)
    closed: bool = False

    def __post_init__(self) -> None:
        default_user_config["stepfunctions"] = {"execute_state_machine": True}
        # It prints its whole parse tree for each failed state. The functions' log has the cause.
        logging.getLogger("moto.stepfunctions").setLevel(logging.CRITICAL)
        BackendDict.reset()
        reset_model_data()
        # A client keeps the handlers that it was made with, so one left over from a closed cloud never reaches this.
        handlers: dict[str, Any] = {"before-send": self._send, "before-sign": self._sign}
        for event, handler in handlers.items():
            _session().unregister(event, unique_id=event)
            _session().register(event, handler, unique_id=event)
        shortcuts.prepare_workflows()
        self.client: Callable[[Any], Any] = cache(boto3.client)

    def close(self) -> None:
        with self.lock:
            self.closed = True

    def free_memory(self) -> None:
        """moto holds on to every object, thread and execution that it has ever made."""
        long_ago = datetime.now(UTC) - _CLOSED_EXECUTIONS_KEPT
        with self.lock:
            reset_model_data()
            TMP_THREADS.clear()
            for machine in get_backend(ACCOUNT, REGION).state_machines:
                machine.executions = [e for e in machine.executions if not e.stop_date or e.stop_date > long_ago]

    def answer(self, call: AwsCall) -> AwsReply:
        proceed: Callable[[], AwsReply] = partial(self._ask_moto, call)
        for layer in () if self.closed else reversed(self.layers):
            proceed = partial(layer, call, proceed)
        return proceed()

    def _ask_moto(self, call: AwsCall) -> AwsReply:
        with self.lock:
            reply = (None if self.closed else _process(call)) or AwsReply.error(400, "StackStopped")
            for observer in self.observers if reply.status < 300 else ():
                observer(call)
        return reply

    def _send(self, request: AWSPreparedRequest, event_name: str, **_: object) -> AWSResponse:
        status, headers, body = self.answer(AwsCall(event_name.split(".")[1], request))
        return AWSResponse(request.url, status, headers, MockRawResponse(body))  # type: ignore[arg-type]

    def _sign(self, request: AWSRequest, **_: object) -> None:
        self.before_signing(request)


def _process(call: AwsCall) -> AwsReply | None:
    if call.service == "dynamodb" and call.operation in shortcuts.ON_ITEMS:
        return AwsReply(*shortcuts.ask_table(call.operation, call.request.body))
    found = BotocoreStubber().process_request(call.request)
    return AwsReply(*found) if found else None


@cache
def _session() -> botocore.session.Session:
    """One for the life of the process, since loading its service models is slow. It ignores the user's own AWS."""
    session = botocore.session.Session(session_vars={"profile": (None, None, None, None)})
    session.set_config_variable("ignore_configured_endpoint_urls", True)
    session.set_credentials("local", "local")
    boto3.setup_default_session(botocore_session=session, region_name=REGION)
    return session
