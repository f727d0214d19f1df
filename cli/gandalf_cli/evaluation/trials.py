"""Audits that put nothing on record, and what they cost."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import click

from gandalf.change.change import Change
from gandalf.errors import InputError, UnavailableError
from gandalf.report.formats import summary
from gandalf.report.report import Report
from gandalf.translations import Language, Translator
from gandalf_cli.bundling.configuration import Configuration
from gandalf_cli.bundling.reading import read_change
from gandalf_cli.gates.standalone.gate import audit_here
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Command, config_option, timeout_option, with_flags
from gandalf_cli.storage import FolderStore
from gandalf_cli.terminal import describe_crash, json_option

english = Translator(Language.EN)
EXITS = """\b
Exit codes:
  0  everything was audited, whatever was found
  2  bad usage, settings or input
  3  something could not be audited, or not all of it"""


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
        tokens = english("tokens", read=f"{self.input_tokens:,}", written=f"{self.output_tokens:,}")
        calls = english("requests", n=self.requests), english("stored_answers", n=self.stored_answers)
        return summary.SEPARATOR.join([*calls, tokens, english.cost(self.cost_usd)])


class _Answers(FolderStore):
    """The model's answers are kept, so a second run is free. Whole assessments are not: the checks always run."""

    def put(self, key: str, value: bytes) -> None:
        if not key.startswith("assessments/"):
            super().put(key, value)

    def get(self, key: str) -> bytes | None:
        return None if key.startswith("assessments/") else super().get(key)


@dataclass(frozen=True)
class Trials:
    configuration: Configuration
    checks_only: bool
    timeout: float
    budget: float | None = None
    spending: TrialUsage = field(default_factory=TrialUsage)

    def check_ready(self) -> None:
        from gandalf.llm.provider import Provider

        if not self.checks_only and not Provider.from_environment(os.environ):
            raise InputError("no model is configured: set ANTHROPIC_API_KEY, or pass --checks-only")

    def read(self, repository: Repository, base: str, head: str, unseen: Collection[str] = (), **fields: str) -> Change:
        change = read_change(repository, base, head, self.configuration, checks_only=self.checks_only, **fields)
        return _without(change, unseen) if unseen else change

    def run(self, read: Callable[[], Change]) -> Trial:
        """One change that cannot be read does not end the run."""
        if problem := self._over_budget():
            return Trial(None, problem)
        try:
            report = audit_here(read(), _Answers(None), self.timeout)
        except (InputError, UnavailableError) as error:
            return Trial(None, str(error))
        except Exception as error:  # noqa: BLE001
            return Trial(None, describe_crash(error))
        self.spending.add(report)
        causes = summary.unreviewed(report).items()
        return Trial(
            report, "; ".join(f"{english('unreviewed', n=len(paths))}: {why}" for why, paths in causes) or None
        )

    def as_json(self) -> dict[str, object]:
        model = None if self.checks_only else self.configuration.settings.model
        return {"schema": 1, "checks_only": self.checks_only, "model": model, "usage": self.spending}

    def __str__(self) -> str:
        return (
            "Checks only: no model was asked."
            if self.checks_only
            else f"{self.configuration.settings.model}: {self.spending}"
        )

    def _over_budget(self) -> str | None:
        if self.budget is None or self.checks_only:
            return None
        if self.spending.cost_usd is None:
            return "--budget cannot be kept for a model with no known price: give one under [prices]"
        return f"the --budget of ${self.budget:g} is spent" if self.spending.cost_usd >= self.budget else None


def trial_options(command: Command) -> Command:
    """The flags that `replay` and `eval` share."""
    dollars = click.FloatRange(0)
    flags = [
        click.option("--checks-only", is_flag=True, help="Run the checks, and call no model."),
        config_option("Audit under these settings."),
        click.option("--budget", type=dollars, metavar="USD", help="Start no audit once this much is spent."),
        timeout_option("How long each audit may take."),
        json_option,
    ]
    return with_flags(flags, command)


def _without(change: Change, paths: Collection[str]) -> Change:
    """The change as if these files did not exist, for the prompt and for the model's tools alike."""
    bundle = change.bundle
    kept = {
        "files": {path: text for path, text in bundle.files.items() if path not in paths},
        "specs": {path: text for path, text in bundle.specs.items() if path not in paths},
        "paths": [path for path in bundle.paths or () if path not in paths],
    }
    files = [file for file in change.files.values() if file.path not in paths and file.old_path not in paths]
    return Change.of(bundle.model_copy(update=kept), change.settings, files)
