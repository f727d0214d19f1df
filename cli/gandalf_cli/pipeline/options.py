"""The flags and arguments that the commands share."""

import functools
import re
import sys
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from typing import Any

import click

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.records.rules.decisions import is_placeholder
from gandalf.report.formats import ReportFormat
from gandalf.settings.model import NAME_PATTERN, NAME_RULE
from gandalf_cli.bundling.masking import mask_typed
from gandalf_cli.git.repository import Repository

_DEFAULT_TIMEOUT = 1800.0
# Claude Code ends a hook after ten minutes, and then nobody is told.
_AGENT_TIMEOUT = 540.0
MAX_REASON = 500
_RANGE = re.compile(r"(.*?)(\.\.\.?)(.*)")
_ID_START = re.compile(r"[0-9a-f]{6}[0-9a-f-]{0,29}")
Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


@dataclass(frozen=True)
class Options:
    project: str | None = None
    environment: str = DEFAULT_ENVIRONMENT
    config: Path | None = None

    base: str | None = None
    head: str | None = None
    staged: bool = False
    worktree: bool = False
    diff: str | None = None
    allow_empty: bool = False
    checks_only: bool = False
    rehearse: bool = False
    install_rehearsal: bool = False
    sarif: tuple[Path, ...] = ()
    runs_scanners: bool = True
    build_passed: bool = False
    description_file: Path | None = None

    # What is left of the budget, in a command that pays for more than this audit.
    max_cost_usd: float | None = None
    advisory: bool = False
    timeout: float = _DEFAULT_TIMEOUT
    output: Path | None = None
    format: ReportFormat = ReportFormat.TEXT

    @property
    def uncommitted(self) -> bool:
        """Whether the head is the index or the work tree, and so no commit."""
        return self.staged or self.worktree

    @property
    def range(self) -> tuple[str, str, str]:
        """`--base` as its left side, its dots and its right side. A side that is left out is HEAD, as in git."""
        if self.diff or not (parts := _RANGE.fullmatch(self.base or "")):
            return self.base or "", "", ""
        return parts[1] or "HEAD", parts[2], parts[3]


def ask_reason(
    given: str | None, repository: Repository | None, flag: str = "--reason", commits: Iterable[str] = ()
) -> str:
    """It may quote a secret of the work tree, or of these `commits`."""
    if given is None and sys.stdin.isatty():
        given = click.prompt("Reason", err=True)
    if not (given and 0 < len(given.strip()) <= MAX_REASON):
        raise click.UsageError(f"This goes on record: give a reason of up to {MAX_REASON} characters with {flag}.")
    if is_placeholder(given):
        raise click.UsageError(f"{given.strip()} is a placeholder. This goes on record: say why with {flag}.")
    return mask_typed(given.strip(), repository, chain([None], commits))


def config_option(help: str) -> Decorator:
    return click.option("--config", type=click.Path(exists=True, dir_okay=False, path_type=Path), help=help)


def timeout_option(help: str, default: float = _DEFAULT_TIMEOUT) -> Decorator:
    seconds, help = click.FloatRange(0, 86_400, min_open=True), f"{help}  [default: {default:.0f}]"
    return click.option("--timeout", type=seconds, default=default, metavar="SECONDS", help=help)


def read_report_id(_context: click.Context, _argument: click.Parameter, value: str | None) -> str | None:
    """A whole id in its usual form, or the start of one."""
    if value is None:
        return None
    text = value.strip().lower()
    with suppress(ValueError):
        return str(uuid.UUID(text))
    if not _ID_START.fullmatch(text):
        raise click.BadParameter(f"{value[:40]!r} is not a report's id, or its first 6 characters or more.")
    return text


def _check_name(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not (re.fullmatch(NAME_PATTERN, name) and len(name) <= 64):
        raise click.BadParameter(f"{NAME_RULE}.")
    return name


def _check_given(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    """A script's unset variable must not turn into an audit of some other change."""
    if value == "":
        raise click.BadParameter("it is empty.")
    return value


_NAMES: list[Decorator] = [
    click.option("--project", callback=_check_name, help="[default: from the settings, else the repository's name]"),
    click.option("--environment", callback=_check_name, default=DEFAULT_ENVIRONMENT, show_default=True),
]
_TARGET = [*_NAMES, config_option("Take the settings from this file, and not from the base's .gandalf.toml.")]
_CHECKS_ONLY = click.option("--checks-only", is_flag=True, help="Run the checks, and call no model.")
rehearse_option = click.option(
    "--rehearse", is_flag=True, help="Run the migrations on PostgreSQL too.  [default: `database.rehearse`]"
)
_REVISIONS: list[Decorator] = [
    click.option(
        "--base", metavar="REV", help="Or a range, A..B or A...B, as in git.  [default: the last commit deployed]"
    ),
    click.option("--head", metavar="REV", callback=_check_given, help="[default: HEAD]"),
    click.option("--staged", is_flag=True, help="Audit what is staged, against HEAD."),
    click.option("--worktree", is_flag=True, help="Audit the uncommitted and untracked files, against HEAD."),
]
_CHANGE: list[Decorator] = [
    *_REVISIONS,
    click.option("--diff", metavar="FILE", callback=_check_given, help="Audit a diff; - is standard input."),
    click.option("--allow-empty", is_flag=True, help="Take an empty --diff to mean that nothing has changed."),
    _CHECKS_ONLY,
    rehearse_option,
    click.option("--install-rehearsal", is_flag=True, help="For CI: fetch its engine, if this change is rehearsed."),
    click.option(
        "--sarif",
        type=click.Path(dir_okay=False, path_type=Path),
        multiple=True,
        help="A scanner's results. Those on lines that the change adds count. Repeat it for more.",
    ),
    click.option("--build-passed", is_flag=True, help="Attest that this change builds."),
    click.option(
        "--description-file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="What the author says of the change.  [default: the pull request's, on GitHub and GitLab]",
    ),
]
output_option = click.option(
    "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file, not to standard output."
)
format_option = click.option(
    "--format", type=click.Choice(ReportFormat, case_sensitive=False), default=ReportFormat.TEXT
)
_REPORT: list[Decorator] = [
    click.option("--advisory", is_flag=True, help="Report, but stop nothing."),
    timeout_option("How long to wait for the verdict."),
    output_option,
    format_option,
]
_SCAN: list[Decorator] = [
    click.option("--head", metavar="REV", callback=_check_given, help="The commit to scan.  [default: HEAD]"),
    _CHECKS_ONLY,
    click.option("--rehearse", is_flag=True, help="Run all the migrations on PostgreSQL too."),
    timeout_option("How long to wait for the report."),
]
_AGENT: list[Decorator] = [
    click.option(
        "--base",
        metavar="REV",
        callback=_check_given,
        help="Such as main..., for the whole branch.  [default: where the agent's work began]",
    ),
    _CHECKS_ONLY,
    timeout_option("How long to wait for a verdict.", _AGENT_TIMEOUT),
]


def with_flags(flags: list[Decorator], command: Command) -> Command:
    for flag in reversed(flags):
        command = flag(command)
    return command


def _as_options(flags: list[Decorator], command: Command) -> Command:
    """The command gets these flags as one `options` argument."""

    @functools.wraps(command)
    def run(**given: Any) -> Any:
        shared = {each.name: given.pop(each.name) for each in fields(Options) if each.name in given}
        return command(options=Options(**shared), **given)

    return with_flags(flags, run)


target_options = functools.partial(_as_options, _TARGET)
change_options = functools.partial(_as_options, _CHANGE + _TARGET)
agent_options = functools.partial(_as_options, _AGENT + _NAMES)
audit_options = functools.partial(_as_options, _CHANGE + _TARGET + _REPORT)
scan_options = functools.partial(_as_options, [*_SCAN, *_TARGET, output_option, format_option])
rehearsal_options = functools.partial(_as_options, [*_REVISIONS, *_TARGET, output_option, format_option])
