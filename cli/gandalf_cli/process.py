"""Running a process with a time limit and a bound on its output, and killing all that it leaves behind."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gandalf.change.limits import MAX_DIFF_BYTES, MEGABYTE
from gandalf.errors import UnavailableError
from gandalf.translations import Message

# The variables that may hold a token of Gandalf's, or the model's key.
_OWN = ("GANDALF_", "ANTHROPIC_", "AWS_BEARER_TOKEN_BEDROCK", "GITHUB_TOKEN", "GITLAB_TOKEN", "ACTION_INPUTS")
_KEPT_BYTES = 200_000
_PROBE_SECONDS = 20
_TICK_SECONDS = 0.05


@dataclass(frozen=True)
class Output:
    """`code` is `None` for a process that was killed at the time limit."""

    code: int | None
    stdout: bytes
    stderr: bytes


def run_process(
    arguments: Sequence[str],
    timeout: float,
    environment: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    kept_bytes: int = _KEPT_BYTES,
) -> Output:
    """Of a longer output, the end is kept."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        arguments, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True
    ) as process:
        try:
            stdout, stderr = _collect(process, time.monotonic() + timeout, kept_bytes)
            return Output(process.poll(), stdout, stderr)
        finally:
            _kill_tree(process)


def run_declared(
    arguments: Sequence[str], timeout: float, cwd: Path, environment: Mapping[str, str] = os.environ
) -> Output:
    """Runs a command that the settings name to its end, with none of Gandalf's tokens. The caller judges its code.

    If it does not end, `UnavailableError` says why, and quotes none of its output.
    """
    given = {name: value for name, value in environment.items() if not name.startswith(_OWN)}
    # A relative folder would be one of the change's.
    given["PATH"] = os.pathsep.join(each for each in os.get_exec_path(given) if Path(each).is_absolute())
    name = arguments[0]
    try:
        output = run_process(arguments, timeout, given, cwd, MAX_DIFF_BYTES + 1)
    except FileNotFoundError:
        raise UnavailableError(Message("`{name}` is not installed, or is not on the PATH", name=name)) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UnavailableError(Message("`{name}` could not be started ({cause})", name=name, cause=cause)) from None
    if output.code is None:
        raise UnavailableError(Message("`{name}` did not end within {seconds} s", name=name, seconds=f"{timeout:g}"))
    if len(output.stdout) > MAX_DIFF_BYTES:
        raise UnavailableError(Message("`{name}` wrote over {limit} MB", name=name, limit=MAX_DIFF_BYTES // MEGABYTE))
    return output


def probe(arguments: Sequence[str]) -> str | None:
    """Why a command fails, in one line, or nothing if it works."""
    try:
        output = run_process(arguments, _PROBE_SECONDS)
    except OSError as error:
        return "not installed" if isinstance(error, FileNotFoundError) else str(error.strerror)
    complaint = output.stderr.decode(errors="replace").strip().split("\n")[0]
    return None if output.code == 0 else complaint or "it did not answer"


def _collect(process: subprocess.Popen[bytes], deadline: float, kept_bytes: int) -> tuple[bytes, bytes]:
    """Reads until the process ends, and does not wait for a child that still holds its pipes."""
    stdout, stderr = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        for stream, kept in ((process.stdout, stdout), (process.stderr, stderr)):
            if stream:
                selector.register(stream, selectors.EVENT_READ, kept)
        while time.monotonic() < deadline:
            ended = process.poll() is not None
            ready = selector.select(0 if ended else _TICK_SECONDS)
            for key, _ in ready:
                key.data.extend(chunk := os.read(key.fd, 65536))
                del key.data[:-kept_bytes]
                if not chunk:
                    selector.unregister(key.fileobj)
            if ended and not ready:
                break
            if not selector.get_map():  # it has closed both pipes, and most often ends an instant later
                with suppress(subprocess.TimeoutExpired):
                    process.wait(deadline - time.monotonic())
                break
    return bytes(stdout), bytes(stderr)


def _kill_tree(process: subprocess.Popen[bytes]) -> None:
    strays = _descendants(process.pid) if process.poll() is None else []
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for pid in strays:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGKILL)


def _descendants(root: int) -> list[int]:
    """A child that began a session of its own has left the process group."""
    try:
        table = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True, check=False).stdout
    except OSError:
        return []
    pairs = [[int(number) for number in row.split()] for row in table.splitlines()]
    found = [root]
    for parent in found:
        found += [pid for pid, ppid in pairs if ppid == parent and pid not in found]
    return found[1:]
