"""Auditing a change for a person: progress, the report, its saved copy, and what to do next."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import chain, count
from pathlib import Path

import click

from gandalf.change.change import Change
from gandalf.errors import InputError
from gandalf.report.formats import ReportFormat, render, summary
from gandalf.report.places import join_places
from gandalf.report.progress import OnProgress, Progress, Stage
from gandalf.report.report import Report
from gandalf.settings import Severity
from gandalf_cli.gates.gate import Gate
from gandalf_cli.pipeline.next_steps import NextSteps
from gandalf_cli.pipeline.options import Options
from gandalf_cli.storage import state_folder
from gandalf_cli.terminal import Exit, say, wants_colour, without_controls

_HOOK_ENVIRONMENT = "commit"


def check_output(options: Options) -> None:
    if options.output and not options.output.parent.is_dir():
        raise InputError(f"--output: the folder {options.output.parent} does not exist: create it first")


def run_audit(change: Change, gate: Gate, options: Options) -> Report:
    check_output(options)
    with show_progress() as on_progress:
        return gate.audit(change, options.timeout, on_progress)


def present(report: Report, change: Change, gate: Gate, options: Options, from_fork: bool = False) -> None:
    if _is_quiet_hook_pass(report, options):
        click.echo(f"Gandalf: {summary.verdict(report)}, {summary.counts(report)}")
        return
    show_report(report, options)
    if change.settings.auto_save:
        say(f"Saved as {_save(report, state_folder(gate.repository) / 'reports')}")
    if not report.passed:
        for line in ("", *NextSteps(report, change, gate, options, from_fork).lines()):
            say(line)


def show_report(report: Report, options: Options) -> None:
    text = render(report, options.format, colour=wants_colour() and not options.output).rstrip("\n") + "\n"
    if options.output:
        options.output.write_text(text, "utf-8")
        say(f"{summary.verdict(report)}: the report is in {options.output}")
    else:
        click.echo(text, nl=False)


def exit_code(report: Report, options: Options) -> Exit:
    if report.passed or options.advisory:
        return Exit.PASSED
    return Exit.STOPPED if report.stopping else Exit.UNREVIEWED


@contextmanager
def show_progress() -> Iterator[OnProgress]:
    """One line that a terminal keeps up to date, with the time that has passed. A log gets a line for each step."""
    with ExitStack() as stack:
        write = cache(lambda: _open_status(stack) if sys.stderr.isatty() else say)
        found, last = 0, ""

        def on_progress(progress: Progress) -> None:
            nonlocal found, last
            found += sum(finding.severity is not Severity.INFO for finding in join_places(progress.findings))
            line = describe_progress(progress) + (f" ({found} found so far)" if found else "")
            if line != last:
                write()(last := line)

        yield on_progress


def _is_quiet_hook_pass(report: Report, options: Options) -> bool:
    """Whether it passed in a commit hook with nothing to read, so that one line is enough."""
    in_hook = options.staged and (options.environment == _HOOK_ENVIRONMENT or "GIT_INDEX_FILE" in os.environ)
    is_clean = report.passed and not (report.counted or report.fixed or report.unchecked or summary.unread(report))
    is_clean &= not (report.unrehearsed or any(each.access or each.locks or each.unknown for each in report.rehearsals))
    return in_hook and is_clean and report.audited and options.format is ReportFormat.TEXT and not options.output


def _save(report: Report, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for suffix in chain([""], (f"-{number}" for number in count(2))):
        path = folder / f"{report.created_at:%Y-%m-%d_%H-%M-%S}{suffix}_{report.verdict}.md"
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    path.write_text(render(report, ReportFormat.MARKDOWN), "utf-8")
    return path


def _open_status(stack: ExitStack) -> Callable[[str], None]:
    from rich import progress
    from rich.console import Console

    columns = progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False)
    status = progress.Progress(*columns, progress.TimeElapsedColumn(), console=Console(stderr=True), transient=True)
    task = stack.enter_context(status).add_task("", total=None)
    return lambda line: status.update(task, description=without_controls(line))


def describe_progress(progress: Progress) -> str:
    return {
        Stage.QUEUED: f"Waiting for the project's turn, at position {progress.total}",
        Stage.CHECKS: "Checks done",
        Stage.REVIEW: f"Reviewing: {progress.done} of {progress.total} batches done",
        Stage.REFUTE: f"Verifying findings: {progress.done} of {progress.total} done",
    }[progress.stage]
