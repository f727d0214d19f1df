"""Running the deploy command in a process that outlives the client.

Killing the client frees its lock at once, and leaves the command running. This process then holds the lock until
the command ends, and puts the deploy on record.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import IO, Any

from filelock import FileLock

_STATE_VARIABLE = "GANDALF_SUPERVISOR_STATE"
_POLL_SECONDS = 0.2


def supervise(command: Sequence[str], stdout: IO[str] | None, **state: Any) -> int:
    """`state` is all that it takes to finish without the client: see `main`."""
    os.environ[_STATE_VARIABLE] = json.dumps(state | {"client": os.getpid()})
    try:
        # -P keeps the folder that is deployed off the module path.
        return execute([sys.executable, "-P", "-m", __name__, *command], stdout)
    finally:
        del os.environ[_STATE_VARIABLE]


def execute(
    command: str | Sequence[str],
    stdout: IO[str] | None = None,
    wait: Callable[[subprocess.Popen[bytes]], int] = subprocess.Popen.wait,
) -> int:
    """Returns once the command has ended, whatever signal asks it to."""
    with subprocess.Popen(command, shell=isinstance(command, str), stdout=stdout) as process:
        before = {
            signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN),  # the terminal sends it to both
            signal.SIGTERM: signal.signal(signal.SIGTERM, lambda number, _frame: process.send_signal(number)),
        }
        code = wait(process)
    for number, handler in before.items():
        signal.signal(number, handler)
    return code if code >= 0 else 128 - code


def main() -> int:
    state = json.loads(os.environ.pop(_STATE_VARIABLE))

    def is_orphaned() -> bool:
        return bool(os.getppid() != state["client"])

    def wait(process: subprocess.Popen[bytes]) -> int:
        while not is_orphaned():
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_POLL_SECONDS)
        return _finish_without_client(process, state)

    with ExitStack() as stack:
        with suppress(OSError):  # on a full disk there is still the team's lease
            stack.enter_context(FileLock(state["running"]))
        if is_orphaned():  # another deploy may have had the lock meanwhile
            return 1
        try:
            return execute(sys.argv[1:], wait=wait)
        except OSError as error:
            print(f"gandalf: {error}", file=sys.stderr)
            return 2


def _finish_without_client(process: subprocess.Popen[bytes], state: dict[str, Any]) -> int:
    from gandalf.errors import InputError, UnavailableError
    from gandalf.records.deploys import NewDeploy
    from gandalf_cli.gates.gate import DeployTarget
    from gandalf_cli.git.repository import Repository
    from gandalf_cli.pipeline.target import open_gate

    gate = open_gate(DeployTarget(*state["target"]), Repository.open())
    with ExitStack() as stack:
        if state["lease_token"]:
            with suppress(InputError, UnavailableError):
                stack.enter_context(gate.take_over_lock(state["holder"], state["lease_token"]))
        code = process.wait()
        gate.record_or_keep(NewDeploy.model_validate(state["deploy"]).ended(shipped=not code))
    return code


if __name__ == "__main__":
    sys.exit(main())
