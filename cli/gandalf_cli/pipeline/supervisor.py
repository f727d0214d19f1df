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
from pathlib import Path
from typing import IO, Any

from filelock import FileLock

_HANDOVER = "GANDALF_HANDOVER"
_POLL_SECONDS = 0.2


def supervise(command: Sequence[str], stdout: IO[str] | None, **handover: Any) -> int:
    """`handover` is all that it takes to finish without the client: see `main`."""
    os.environ[_HANDOVER] = json.dumps(handover | {"client": os.getpid()})
    try:
        # -P keeps the folder that is deployed off the module path.
        return execute([sys.executable, "-P", "-m", __name__, *command], stdout)
    finally:
        del os.environ[_HANDOVER]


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
    handover = json.loads(os.environ.pop(_HANDOVER))

    def is_alone() -> bool:
        return bool(os.getppid() != handover["client"])

    def wait(process: subprocess.Popen[bytes]) -> int:
        while not is_alone():
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_POLL_SECONDS)
        return _finish_alone(process, handover)

    with ExitStack() as stack:
        with suppress(OSError):  # on a full disk there is still the service's lease
            stack.enter_context(FileLock(handover["running"]))
        if is_alone():  # another deploy may have had the lock meanwhile
            return 1
        try:
            return execute(sys.argv[1:], wait=wait)
        except OSError as error:
            print(f"gandalf: {error}", file=sys.stderr)
            return 2


def _finish_alone(process: subprocess.Popen[bytes], handover: dict[str, Any]) -> int:
    from gandalf.errors import InputError, UnavailableError
    from gandalf.records.deploys import NewDeploy
    from gandalf_cli.gates.gate import DeployTarget
    from gandalf_cli.gates.remote.gate import RemoteGate
    from gandalf_cli.git.repository import Repository
    from gandalf_cli.pipeline.target import open_gate

    gate = open_gate(DeployTarget(*handover["target"]), Repository.open(Path.cwd()))
    with ExitStack() as stack:
        if isinstance(gate, RemoteGate) and handover["lease_token"]:
            with suppress(InputError, UnavailableError):
                stack.enter_context(gate.lease(handover["holder"], handover["lease_token"]).hold(0, print))
        code = process.wait()
        gate.record_or_keep(NewDeploy.model_validate(handover["deploy"]).ended(shipped=not code))
    return code


if __name__ == "__main__":
    sys.exit(main())
