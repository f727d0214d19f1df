"""The step's log: what the command prints, with the report in its place."""

import os
import secrets
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gandalf.report.formats import ReportFormat, render
from gandalf.report.report import Report

# A deploy command may leave a process behind that keeps the pipe open.
_LINGER_SECONDS = 5


@contextmanager
def logged(saved: Path) -> Iterator[int]:
    """Gives the descriptor to write to. The runner would obey a line of code that looks like a workflow command."""
    token, (source, sink) = secrets.token_hex(16), os.pipe()
    print(f"::stop-commands::{token}", flush=True)
    relay = threading.Thread(target=_relay, args=(source, saved), daemon=True)
    relay.start()
    try:
        yield sink
    finally:
        os.close(sink)
        relay.join(_LINGER_SECONDS)
        print(f"\n::{token}::", flush=True)


def _relay(source: int, saved: Path) -> None:
    """The command says where it has saved the report before it gives advice or deploys."""
    with open(source, "rb") as lines, open(sys.stdout.fileno(), "wb", closefd=False) as log:
        for line in lines:
            if line.rstrip().endswith(bytes(saved)) and saved.is_file():
                log.write(
                    render(Report.model_validate_json(saved.read_bytes()), ReportFormat.TEXT, colour=True).encode()
                )
            else:
                log.write(line)
            log.flush()
