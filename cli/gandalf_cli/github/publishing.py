"""A report as a workflow shows it: the step's log and outputs, annotations, and the job's summary."""

import os
import secrets
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from gandalf.report.formats import ReportFormat, render
from gandalf.report.formats.annotations import Annotation, annotate
from gandalf.report.report import Report
from gandalf.settings import Severity

_LEVELS = {Severity.CRITICAL: "error", Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}
_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {":": "%3A", ",": "%2C"}
# GitHub drops a summary of over 1 MiB.
_MAX_SUMMARY_BYTES = 1_000_000
# A deploy command may leave a process behind that keeps the pipe open.
_LINGER_SECONDS = 5


def publish(report: Report, saved: Path) -> None:
    for remark in annotate(report):
        print(_command(remark))
    outputs = {"verdict": str(report.verdict), "passed": str(report.passed).lower(), "json": str(saved)}
    for format in (ReportFormat.SARIF, ReportFormat.RDJSON):
        path = saved.with_suffix(f".{format}")
        path.write_text(render(report, format), "utf-8")
        outputs[format] = str(path)
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))
    page = render(report, ReportFormat.MARKDOWN)
    fits = len(page.encode()) <= _MAX_SUMMARY_BYTES
    _append("GITHUB_STEP_SUMMARY", page if fits else f"{report.verdict}: the report is too long for this page.\n")


def publish_unaudited(is_rollback: bool, commit: str, code: int) -> None:
    """The summary of an override or a rollback, which has no report."""
    title = f"Gandalf: {'rollback to' if is_rollback else 'override for'} `{commit[:12]}`"
    failed = f"It failed with exit code {code}. The log says why."
    outcome = failed if code else "It shipped with no audit. `gandalf status` has the record."
    _append("GITHUB_STEP_SUMMARY", f"## {title}\n\n{outcome}\n")


def publish_remark(level: Literal["error", "warning"], text: str) -> None:
    print(f"::{level} title=Gandalf::{_escape(text, _IN_MESSAGE)}")


@contextmanager
def logged(saved: Path) -> Iterator[int]:
    """Gives a descriptor that leads to the log. Workflow commands are off meanwhile, since code may look like one."""
    token, (source, sink) = secrets.token_hex(16), os.pipe()
    print(f"::stop-commands::{token}", flush=True)
    relay = threading.Thread(target=_relay, args=(source, sys.stdout.fileno(), saved), daemon=True)
    relay.start()
    try:
        yield sink
    finally:
        os.close(sink)
        relay.join(_LINGER_SECONDS)
        print(f"\n::{token}::", flush=True)


def _command(remark: Annotation) -> str:
    place = {"file": remark.file, "line": remark.line, "endLine": remark.end_line, "title": f"Gandalf {remark.rule}"}
    properties = ",".join(f"{name}={_escape(str(value), _IN_PROPERTY)}" for name, value in place.items())
    return f"::{_LEVELS[remark.severity]} {properties}::{_escape(remark.message_with_sql, _IN_MESSAGE)}"


def _escape(text: str, codes: dict[str, str]) -> str:
    return text.translate(str.maketrans(codes))


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


def _relay(source: int, output: int, saved: Path) -> None:
    """Shows the report itself in place of the line that says where it was saved."""
    with open(source, "rb") as lines, open(output, "wb", closefd=False) as log:
        for line in lines:
            if line.rstrip().endswith(bytes(saved)) and saved.is_file():
                log.write(
                    render(Report.model_validate_json(saved.read_bytes()), ReportFormat.TEXT, colour=True).encode()
                )
            else:
                log.write(line)
            log.flush()
