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
    arguments: Sequence[str], timeout: float, environment: Mapping[str, str] | None = None, cwd: Path | None = None
) -> Output:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        arguments, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True
    ) as process:
        try:
            stdout, stderr = _collect(process, time.monotonic() + timeout)
            return Output(process.poll(), stdout, stderr)
        finally:
            _kill_tree(process)


def probe(arguments: Sequence[str]) -> str | None:
    """Why a command fails, in one line, or nothing if it works."""
    try:
        output = run_process(arguments, _PROBE_SECONDS)
    except OSError as error:
        return "not installed" if isinstance(error, FileNotFoundError) else str(error.strerror)
    complaint = output.stderr.decode(errors="replace").strip().split("\n")[0]
    return None if output.code == 0 else complaint or "it did not answer"


def _collect(process: subprocess.Popen[bytes], deadline: float) -> tuple[bytes, bytes]:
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
                del key.data[:-_KEPT_BYTES]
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
