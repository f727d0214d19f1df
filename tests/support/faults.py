"""Faults, injected between the real workflow, the real handlers and the cloud of a running stack."""

import json
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

from boto3.dynamodb.conditions import Attr
from botocore.exceptions import ConnectionClosedError
from moto.stepfunctions.parser.api import ExecutionStatus
from moto.stepfunctions.responses import get_backend

from gandalf.service.aws.items import Update
from gandalf.service.queue.lane import Lane
from gandalf_cli.local.cloud import AwsReply
from gandalf_cli.local.template import ACCOUNT, REGION
from tests.support.changes import make_diff

_RETRIER = "moto.stepfunctions.parser.asl.component.common.retry.retrier_decl.time"


class Killed(BaseException):
    """The function's process is gone, so none of its `except Exception` runs."""


def code(name):
    """A change that needs a review, and whose request to the model holds `name`."""
    return make_diff({f"src/{name}.ts": f"export const {name} = 1\n"})


def until(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "it did not happen in time"
        time.sleep(0.02)
    return value


# Moments: each says whether a call to the cloud is the one.


def _body(call):
    return json.dumps(call.parameters) if call.service in ("dynamodb", "lambda") else ""


def joining(call):
    return call.operation == "TransactWriteItems" and "list_append" in _body(call) and '"lanes"' in _body(call)


def claiming(call):
    return call.operation == "UpdateItem" and '"lanes"' in _body(call) and " < " in _body(call)


def noting_checks(call):
    return call.operation == "PutItem" and '"event#' in _body(call) and '"checks"' in _body(call)


def storing(prefix):
    return lambda call: call.service == "s3" and call.operation == "PUT" and call.path.startswith(prefix)


def recording(call):
    return call.operation == "TransactWriteItems" and '"history#' in _body(call)


def finishing(call):
    return call.operation == "TransactWriteItems" and "REMOVE" in _body(call) and '"lanes"' in _body(call)


def replacing_turn(call):
    return call.operation == "UpdateItem" and '"turn"' in _body(call)


def starting(call):
    return call.operation == "StartExecution"


def invoking_audit(call):
    return call.service == "lambda" and "AuditFunction" in call.path


# Effects: each takes the call's place, and may let it through.


def die_before(_proceed):
    raise Killed


def die_after(proceed):
    proceed()
    raise Killed


def lose_reply(proceed):
    proceed()
    raise ConnectionClosedError(endpoint_url="the local cloud")


def conflict(_proceed):
    return AwsReply.error(400, "TransactionCanceledException", CancellationReasons=[{"Code": "TransactionConflict"}])


def refuse(_proceed):
    return AwsReply.error(400, "AccessDeniedException")


def disown(proceed, once=lambda: True):
    """Lambda tells the workflow that the call failed, though the function runs on."""
    threading.Thread(target=proceed, daemon=True).start()
    until(once)
    return AwsReply.error(500, "ServiceException")


CRASHES = {
    "before the model call": (noting_checks, die_before),
    "after the model call": (storing("answers/"), die_before),
    "after the stored answer": (storing("answers/"), die_after),
    "after the report": (recording, die_after),
    "after the verdict": (finishing, die_after),
}


class Faults:
    """It also keeps each project's audits in the order of their arrival, and of their verdicts."""

    def __init__(self, stack):
        self.stack, self.armed, self.lock = stack, [], threading.Lock()
        self.arrivals, self.verdicts, self.errors = defaultdict(list), defaultdict(list), []
        # Whether a dead function's claim runs out at once, and not after its fifteen minutes.
        self.hurry = True
        stack.cloud.layers.insert(0, self._intercept)
        stack.cloud.observers.append(self._note)

    def at(self, moment, effect, times=1):
        with self.lock:
            self.armed += [(moment, effect)] * times

    def executions(self, **wanted):
        workflow = self.stack.service.config.workflow
        return self.stack.service.workflows.list_executions(stateMachineArn=workflow, **wanted)["executions"]

    def abort(self, project):
        """AWS closes an execution at once. moto would wait for the function that it is calling."""
        (machine,) = get_backend(ACCOUNT, REGION).state_machines
        running = [e for e in machine.executions if e.name.rpartition("-")[0] == project and e.status == "RUNNING"]
        for execution in running:
            until(lambda started=execution: started.exec_worker.env)
            self.stack.service.workflows.stop_execution(executionArn=execution.execution_arn)
            execution.exec_status = ExecutionStatus.ABORTED
        return len(running)

    def sweep(self):
        return self.stack.invoke("LaneFunction", {"step": "sweep"})["waiting"]

    def _intercept(self, call, proceed):
        with self.lock:
            if due := next((each for each in self.armed if each[0](call)), None):
                self.armed.remove(due)
        proceed = (lambda inner=proceed: self._run_audit(call, inner)) if invoking_audit(call) else proceed
        return due[1](proceed) if due else proceed()

    def _run_audit(self, call, proceed):
        try:
            reply = proceed()
        except Killed:
            self._expire_claim(call.parameters["project"], call.parameters["id"])
            reply = AwsReply(200, {"X-Amz-Function-Error": "Unhandled"}, json.dumps({"errorType": "Runtime.ExitError"}))
        if "X-Amz-Function-Error" in reply.headers:
            self.errors.append(json.loads(reply.body)["errorType"])
        return reply

    def _expire_claim(self, project, audit_id):
        if self.hurry:
            at_head = Attr("pending[0]").eq(audit_id)
            self.stack.service.table.write(Update(Lane(project=project).key, set={"busy_until": 0}, when=at_head))

    def _note(self, call):
        if joining(call) or finishing(call):
            writes = [write for each in call.parameters["TransactItems"] for write in each.values()]
            audit, lane = (write.get("Key") or write["Item"] for write in writes)
            (self.arrivals if joining(call) else self.verdicts)[lane["sk"]["S"]].append(audit["pk"]["S"].split("#")[1])


@contextmanager
def injecting(stack):
    """The workflow's waits between retries are a tenth as long."""
    with mock.patch(_RETRIER, SimpleNamespace(sleep=lambda seconds: time.sleep(seconds / 10))):
        yield Faults(stack)
