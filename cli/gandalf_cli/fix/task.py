"""What there is to fix, a report's findings or an issue in words, and what fixing it may cost."""

from collections.abc import Container
from dataclasses import dataclass, field, replace

from gandalf.change.change import Change
from gandalf.change.secrets import KnownSecrets, redact
from gandalf.llm.cost import counted_cost
from gandalf.report.finding import MODEL_SOURCE, SECRET_SOURCE, Finding
from gandalf.report.formats import summary
from gandalf.report.places import environment_of, join_places
from gandalf.report.report import Report, Usage
from gandalf.settings import Settings, Severity
from gandalf.translations import Language, Translator
from gandalf_cli.git.repository import Repository
from gandalf_cli.terminal import ENGLISH, say

_MAX_TITLE = 200


@dataclass(frozen=True)
class Task:
    """An issue has no report, and an empty change that only carries the settings."""

    change: Change
    report: Report | None = None
    findings: list[Finding] = field(default_factory=list)
    issue: str = ""

    @property
    def language(self) -> Language:
        """The report's, which an admin may have set in the back office."""
        return self.report.language if self.report else self.change.settings.language

    @property
    def is_live(self) -> bool:
        """Whether its findings are a scan's. Its change is then empty too."""
        return bool(self.report and self.report.is_scan)

    def title(self, known: KnownSecrets) -> str:
        titles = [finding.title for finding in join_places(self.findings)]
        first, *others = titles or [self.issue.partition("\n")[0].strip()]
        more = f" ({Translator(self.language)('more', n=len(others))})" if others else ""
        return redact(first, known=known)[:_MAX_TITLE] + more

    def unaudited(self, paths: list[str], repository: Repository) -> list[str]:
        """Those of the paths that differ in the work tree from the commit, or the staged files, that were audited."""
        rows = repository.status("--untracked-files=all", "--", *paths) if paths else []
        return [row[3:] for row in rows if self.change.bundle.head or row[1] != " "]


@dataclass
class FixBudget:
    """What one command has spent, on the agent and on audits."""

    settings: Settings
    limit: float
    spent: float = 0.0
    unpriced: bool = False

    @classmethod
    def of(cls, settings: Settings, max_cost: float | None) -> "FixBudget":
        return cls(settings, settings.max_cost_usd if max_cost is None else max_cost)

    def add(self, usage: Usage, since: Usage | None = None) -> None:
        """`since` is an earlier reading of the same running total."""
        self.spent += counted_cost(usage, self.settings) - counted_cost(since or Usage(), self.settings)
        self.unpriced |= usage.cost_usd is None

    def capped(self, change: Change) -> Change:
        """The same change, whose audit may spend only what is left. The cap is no part of its stored result's key."""
        return replace(change, bundle=change.bundle.model_copy(update={"max_cost_usd": self.left}))

    @property
    def left(self) -> float:
        return max(self.limit - self.spent, 0)

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced else round(self.spent, 6)


def say_task(task: Task) -> None:
    if task.report:
        say(f"{summary.verdict(task.report)}: {summary.counts(task.report)} in {summary.revisions(task.report)}")
    for finding in join_places(task.findings):
        others = ", ".join(summary.locations(finding.other_places, ENGLISH))
        say(f"  {finding.id} {_place_and_title(finding)}" + f" (also at {others})" * bool(others))


def fixable_findings(report: Report, dismissed_since: Container[str] = ()) -> list[Finding]:
    """The findings that keep a report from `APPROVED` or stop the deploy, and that a patch could remove."""
    dismissed = [*report.dismissed_places, *(each for each in report.counted if each.fingerprint in dismissed_since)]
    spared = {(each.cause, each.file) for each in dismissed if each.cause}
    present = (each for each in report.counted if not _is_past(each) and each.fingerprint not in dismissed_since)
    due = (f for f in present if f.severity is not Severity.INFO or f.severity.reaches(report.fail_on))
    return [_sparing(finding, spared) for finding in due if not environment_of(finding)]


def _sparing(finding: Finding, spared: Container[tuple[str, str]]) -> Finding:
    """Without its edits to the files of its dismissed places. The model's edits are made together or not at all."""
    edits = [edit for edit in finding.edits if (finding.cause, edit.path) not in spared]
    return finding.copy_with(edits=edits if edits == finding.edits or finding.source != MODEL_SOURCE else [])


def past_secrets(report: Report | None) -> list[Finding]:
    """They are only in git's history, which no patch reaches."""
    return list(filter(_is_past, report.counted)) if report else []


def _is_past(finding: Finding) -> bool:
    return finding.source == SECRET_SOURCE and finding.line == 0


def list_objections(remaining: list[Finding], introduced: list[Finding]) -> list[str]:
    return [f"remains: {_place_and_title(each)}" for each in remaining] + [
        f"new: {_place_and_title(each)}" for each in introduced
    ]


def _place_and_title(finding: Finding) -> str:
    return f"{finding.location} {finding.title}"
