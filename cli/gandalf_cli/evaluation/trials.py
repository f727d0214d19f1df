"""What `replay` and `eval` share: audits that put nothing on record, their cost, their flags and their output."""

import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import click

from gandalf.change.change import Change
from gandalf.errors import InputError, UnavailableError
from gandalf.llm.provider import Provider
from gandalf.report.finding import Finding
from gandalf.report.formats import summary
from gandalf.report.formats.text import SEVERITY_STYLES, Style
from gandalf.report.report import Report
from gandalf_cli.bundling.configuration import Configuration
from gandalf_cli.bundling.reading import read_change
from gandalf_cli.gates.standalone.auditing import audit_here
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Command, config_option, rehearse_option, timeout_option, with_flags
from gandalf_cli.storage import FolderStore
from gandalf_cli.terminal import ENGLISH, describe_crash, json_option, say, wants_colour, without_controls

EXITS = """\b
Exit codes:
  0  everything was audited, whatever was found
  2  bad usage, settings or input
  3  something could not be audited, or not all of it"""
Item = TypeVar("Item")
_LOG_LINES = 10


@dataclass(frozen=True)
class Trial:
    """`problem` says why there is no report, or why the report is incomplete."""

    report: Report | None
    problem: str | None = None


@dataclass
class TrialUsage:
    requests: int = 0
    stored_answers: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0

    def add(self, report: Report) -> None:
        used = report.usage
        self.requests += used.requests
        self.stored_answers += used.stored_answers
        self.input_tokens += used.input_tokens + used.cache_read_tokens + used.cache_write_tokens
        self.output_tokens += used.output_tokens
        self.cost_usd = None if self.cost_usd is None or used.cost_usd is None else self.cost_usd + used.cost_usd

    def __str__(self) -> str:
        tokens = ENGLISH("tokens", read=f"{self.input_tokens:,}", written=f"{self.output_tokens:,}")
        calls = ENGLISH("requests", n=self.requests), ENGLISH("stored_answers", n=self.stored_answers)
        return summary.SEPARATOR.join([*calls, tokens, ENGLISH.cost(self.cost_usd)])


@dataclass(frozen=True)
class Trials:
    configuration: Configuration
    checks_only: bool
    timeout: float
    budget: float | None = None
    rehearse: bool = False
    usage: TrialUsage = field(default_factory=TrialUsage)

    def __post_init__(self) -> None:
        if not self.checks_only and not Provider.from_environment(os.environ):
            raise InputError("no model is configured: set ANTHROPIC_API_KEY, or pass --checks-only")

    def read(self, repository: Repository, base: str, head: str, hidden: Collection[str] = (), **fields: Any) -> Change:
        configuration = replace(self.configuration, rehearse=self.rehearse)
        change = read_change(repository, base, head, configuration, checks_only=self.checks_only, **fields)
        return _without(change, hidden) if hidden else change

    def run(self, read: Callable[[], Change]) -> Trial:
        """One change that cannot be read does not end the run."""
        if problem := self._over_budget():
            return Trial(None, problem)
        try:
            # The model's answers are kept, so a second run is free. Assessments are not, so the checks always run.
            report = audit_here(read(), FolderStore(None, kinds=("answers/",)), self.timeout)
        except (InputError, UnavailableError) as error:
            return Trial(None, str(error))
        except Exception as error:  # noqa: BLE001
            return Trial(None, describe_crash(error))
        self.usage.add(report)
        causes = (f"{ENGLISH('unreviewed', n=len(paths))}: {why}" for why, paths in summary.unreviewed(report).items())
        return Trial(report, "; ".join(causes) or None)

    def as_json(self) -> dict[str, object]:
        model = None if self.checks_only else self.configuration.settings.model
        return {"schema": 1, "checks_only": self.checks_only, "model": model, "usage": self.usage}

    def __str__(self) -> str:
        model = self.configuration.settings.model
        return "Checks only: no model was asked." if self.checks_only else f"{model}: {self.usage}"

    def _over_budget(self) -> str | None:
        if self.budget is None or self.checks_only:
            return None
        if self.usage.cost_usd is None:
            return "--budget cannot be kept for a model with no known price: give one under [prices]"
        return f"the --budget of ${self.budget:g} is spent" if self.usage.cost_usd >= self.budget else None


def trial_options(command: Command) -> Command:
    """The flags that `replay` and `eval` share."""
    dollars = click.FloatRange(0)
    flags = [
        click.option("--checks-only", is_flag=True, help="Run the checks, and call no model."),
        rehearse_option,
        config_option("Audit under these settings."),
        click.option("--budget", type=dollars, metavar="USD", help="Start no audit once this much is spent."),
        timeout_option("How long each audit may take."),
        json_option,
    ]
    return with_flags(flags, command)


def track(items: Sequence[Item], name: Callable[[Item], str]) -> Iterator[Item]:
    """Shows progress: a terminal gets a bar, and a log gets a few lines."""
    if sys.stderr.isatty():
        yield from _with_bar(items, name)
        return
    for index, item in enumerate(items):
        if index % (len(items) // _LOG_LINES + 1) == 0:
            say(f"{index + 1}/{len(items)} {name(item)}")
        yield item


def show_row(*cells: str | tuple[Style, str]) -> None:
    styled = ((Style.PLAIN, cell) if isinstance(cell, str) else cell for cell in cells)
    click.echo("  ".join(style.paint(without_controls(text), wants_colour()) for style, text in styled).rstrip())


def show_finding(finding: Finding) -> None:
    severity = (SEVERITY_STYLES[finding.severity], f"{finding.severity:<8}")
    show_row("", severity, (Style.CYAN, finding.location), finding.title, (Style.DIM, finding.source))
    if others := summary.locations(finding.other_places, ENGLISH):
        show_row("", " " * 8, (Style.DIM, f"also at {', '.join(others)}"))


def _with_bar(items: Sequence[Item], name: Callable[[Item], str]) -> Iterator[Item]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=len(items))
        for item in items:
            bar.update(task, description=without_controls(name(item))[:50])
            yield item
            bar.advance(task)


def _without(change: Change, paths: Collection[str]) -> Change:
    """The change as if these files did not exist, for the prompt and for the model's tools alike."""
    change = change.without(lambda path: path in paths)
    listed = [path for path in change.bundle.paths or () if path not in paths]
    return replace(change, bundle=change.bundle.model_copy(update={"paths": listed}))
