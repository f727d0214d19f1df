"""Runs every sample event through the built functions, and prints their cold starts and the service's own delay.

    sam build
    uv venv --python 3.13 /tmp/lambda && uv pip install --compile-bytecode --python /tmp/lambda awslambdaric
    .venv/bin/python -m benchmarks.service --python /tmp/lambda/bin/python

The functions reach the local stack through the env file of `sam local invoke`.
"""

import json
import statistics
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

from benchmarks.service_runtime import EVENTS, Runtime, parser_for, sample
from gandalf_cli.local.cloud import AwsReply
from tests.support.faults import code, invoking_audit, until
from tests.support.model import ScriptedModel
from tests.support.stack import running_stack

_NAMES = (f"change{number}" for number in count())


def start_cold(options, stack, function, event, more=None):
    """Its result, and the seconds to initialise, to answer first, of CPU in both, and its megabytes."""
    credentials = {"AWS_ACCESS_KEY_ID": "local", "AWS_SECRET_ACCESS_KEY": "local", "AWS_DEFAULT_REGION": "eu-west-1"}
    variables = json.loads(stack.env_file.read_text())["Parameters"] | credentials | (more or {})
    with Runtime(options, function, variables) as runtime:
        started = time.monotonic()
        result = runtime.invoke(event)
        assert result.get("statusCode", 200) < 300, result
        return result, (runtime.init_seconds, time.monotonic() - started, *runtime.usage())


def sample_cold(options, stack, name):
    costs = start_cold(options, stack, name.partition("-")[0].title() + "Function", sample(name))[1]
    until(lambda: not stack.invoke("LaneFunction", {"step": "load", "project": "shop"})["ids"])
    return costs


def audit_cold(options, stack, variables):
    """The workflow's own call goes to the built function."""
    measured = []

    def to_runtime(call, proceed):
        if not invoking_audit(call):
            return proceed()
        result, costs = start_cold(options, stack, "AuditFunction", call.parameters, variables)
        measured.append(costs)
        return AwsReply(200, {}, json.dumps(result))

    stack.cloud.layers.insert(0, to_runtime)
    assert stack.audit(code(next(_NAMES)))["verdict"] == "APPROVED"
    until(lambda: measured)
    stack.cloud.layers.remove(to_runtime)
    return measured[0]


def show_row(name, runs):
    init, first, cpu, megabytes = map(statistics.median, zip(*runs, strict=True))
    print(f"| {name} | {init:.2f} s | {first:.2f} s | {cpu:.2f} s | {megabytes:.0f} MB |", flush=True)


def show_delay(stack, runs):
    """From the submission to the verdict in hand, less the engine's own time."""
    delays, calls = [], Counter()
    stack.cloud.observers.append(lambda call: calls.update([call.service]))
    for _ in range(runs):
        started = time.monotonic()
        report = stack.audit(code(next(_NAMES)), project="delay")
        delays.append(time.monotonic() - started - report["usage"]["seconds"])
    print(f"\nThe service's own delay, warm: median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s.")
    print("Calls to AWS an audit:", ", ".join(f"{name} {total / runs:.0f}" for name, total in calls.most_common()))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data, ScriptedModel() as model, running_stack(Path(data)) as stack:
        runs = range(options.runs)
        print("| Cold start | Init | First event | CPU in both | Memory |\n|---|---:|---:|---:|---:|")
        for name in sorted(path.stem for path in EVENTS.iterdir()):
            show_row(f"`{name}`", [sample_cold(options, stack, name) for _ in runs])
        show_row("audit, checks only", [audit_cold(options, stack, {}) for _ in runs])
        stack.use_model(model)
        reviewing = model.env | {"GANDALF_CHECKS_ONLY": "false"}
        show_row("audit, reviewed", [audit_cold(options, stack, reviewing) for _ in runs])
        assert len(model.requests) == options.runs
        show_delay(stack, 4 * options.runs)


if __name__ == "__main__":
    main()
