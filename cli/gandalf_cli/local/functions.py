"""What Lambda and EventBridge Scheduler do: load a function's handler, and call it with an event and a deadline."""

import importlib.util
import json
import re
import secrets
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from gandalf.service.telemetry import logger
from gandalf_cli.local.cloud import AwsCall, AwsReply, Cloud
from gandalf_cli.local.template import ACCOUNT, FUNCTION, REGION, Template, application_root

Handler = Callable[[Any, Any], Any]

_LOADING = threading.Lock()
_SECONDS = {"minute": 60, "hour": 3600, "day": 86_400}
# The seconds between its runs, and what it does.
ScheduledJob = tuple[float, Callable[[], object]]


class FunctionError(Exception):
    """The handler raised. Step Functions knows the failure by `kind`, the name of its class."""

    def __init__(self, function: str, kind: str) -> None:
        super().__init__(f"{function} failed with {kind}")
        self.kind = kind


@dataclass(frozen=True)
class LambdaContext:
    function_name: str
    invoked_function_arn: str
    deadline: float
    aws_request_id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def get_remaining_time_in_millis(self) -> int:
        return int((self.deadline - time.monotonic()) * 1000)


class Functions:
    """A handler runs in its caller's thread. It is told its deadline, but is not killed at it."""

    def __init__(self, cloud: Cloud, template: Template) -> None:
        self._cloud, self._template = cloud, template
        suffix = secrets.token_hex(4)
        self._arns = {
            name: f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:{name}-{suffix}" for name in template.names(FUNCTION)
        }
        template.references |= {f"{name}.Arn": arn for name, arn in self._arns.items()}

    def invoke(self, name: str, event: object) -> Any:
        context = LambdaContext(name, self._arns[name], time.monotonic() + self._template.get(name, "Timeout"))
        folder = application_root() / self._template.get(name, "CodeUri")
        try:
            with _LOADING:
                handler = _load(folder, self._template.shared("Handler"))
            return handler(event, context)
        except Exception as error:
            if not self._cloud.closed:
                logger().exception(f"{name} raised {type(error).__name__}")
            raise FunctionError(name, type(error).__name__) from error

    def answer(self, call: AwsCall, proceed: Callable[[], AwsReply]) -> AwsReply:
        """Lambda's Invoke, for the workflow. It stands outside the cloud's lock, since a handler calls the cloud."""
        if call.service != "lambda":
            return proceed()
        name = next((name for name, arn in self._arns.items() if arn in call.path), None)
        if name is None:
            return AwsReply.error(404, "ResourceNotFoundException")
        try:
            return AwsReply(200, {}, json.dumps(self.invoke(name, call.parameters)))
        except FunctionError as error:
            return AwsReply(200, {"X-Amz-Function-Error": "Unhandled"}, json.dumps({"errorType": error.kind}))


def scheduled_jobs(template: Template, functions: Functions) -> list[ScheduledJob]:
    return [
        (_period(each["ScheduleExpression"]), partial(_fire, functions, name, each.get("Input", "{}")))
        for name, each in template.triggers("ScheduleV2")
    ]


@contextmanager
def repeating(jobs: list[ScheduledJob]) -> Iterator[None]:
    """Each also runs at once, for whatever came due while the stack was stopped."""
    stopped = threading.Event()

    def repeat(period: float, run: Callable[[], object]) -> None:
        while not stopped.wait(period):
            run()

    try:
        for period, run in jobs:
            run()
            threading.Thread(target=repeat, args=(period, run), daemon=True).start()
        yield
    finally:
        stopped.set()


def _fire(functions: Functions, name: str, event: str) -> None:
    with suppress(FunctionError):  # it is in the log, and the next run tries again
        functions.invoke(name, json.loads(event))


def _period(expression: str) -> int:
    rate = re.fullmatch(r"rate\((\d+) (minute|hour|day)s?\)", expression)
    if not rate:
        raise ValueError(f"the local stack cannot work out {expression}")
    return int(rate[1]) * _SECONDS[rate[2]]


@cache
def _load(folder: Path, entry: str) -> Handler:
    """Every function's module has the same name, so none goes into `sys.modules`."""
    module_name, _, attribute = entry.partition(".")
    spec = importlib.util.spec_from_file_location(f"{folder.name}_{module_name}", folder / f"{module_name}.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    handler: Handler = getattr(module, attribute)
    return handler
