"""What one audit is given to work with, and the result of its review."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.priority.classifier import Review
from gandalf.database.paths import database_key
from gandalf.llm.provider import ModelRun
from gandalf.records.findings import Tracked
from gandalf.report.assessment import ReadLog
from gandalf.report.finding import REHEARSAL_SOURCES, Finding
from gandalf.report.progress import OnProgress
from gandalf.report.report import Dropped, Impact, Mend, RefusedRead, Usage
from gandalf.translations import Translator


def may_quote_hidden(finding: Finding | Tracked, change: Change) -> bool:
    """Whether it comes from the rehearsal of a folder with a hidden file. It may be from an earlier audit's."""
    if not (change.hiding and (finding.proof or finding.source in REHEARSAL_SOURCES)):
        return False
    folders = [each.folder for each in change.bundle.rehearsals if each.holds(finding.file)]
    # Prisma gives each migration a folder, under any name.
    own = database_key(finding.file.removesuffix("/migration.sql"))[0]
    return any(map(change.hides_part_of, folders or [own]))


@dataclass(frozen=True)
class AuditHistory:
    """What the model is told about earlier audits and scans."""

    dismissed: list[Tracked] = field(default_factory=list)
    scanner_findings: list[Tracked] = field(default_factory=list)
    # By module. A module whose memory is older than its spec has none here, and the model gets its spec.
    memories: dict[str, str] = field(default_factory=dict)
    open_findings: list[Finding] = field(default_factory=list)

    def for_model(self, change: Change) -> "AuditHistory":
        """Without the findings that may quote a hidden file, or one that the change moves to a hidden path."""
        moved = dict(change.hiding.moved)

        def is_shown(finding: Tracked | Finding) -> bool:
            return not (change.is_hidden(finding.file) or finding.file in moved or may_quote_hidden(finding, change))

        return replace(
            self,
            dismissed=list(filter(is_shown, self.dismissed)),
            scanner_findings=list(filter(is_shown, self.scanner_findings)),
            open_findings=list(filter(is_shown, self.open_findings)),
        )


@dataclass(frozen=True)
class AuditRun(ModelRun):
    history: AuditHistory = field(default_factory=AuditHistory)
    on_progress: OnProgress = lambda _: None
    # Called before `cancelled_by` is asked for the last time, so that the caller accepts no later cancelling.
    on_concluding: Callable[[], None] = lambda: None


class RaisedIn(NamedTuple):
    """The first pass's conversation that raised a finding."""

    batch: tuple[str, ...]
    # The paths that it was shown or that it read.
    opened: frozenset[str]


@dataclass
class ReviewResult:
    findings: list[Finding] = field(default_factory=list)
    # The files that needed the model's review and did not get it.
    coverage: dict[str, tuple[Review, str]] = field(default_factory=dict)
    dropped: list[Dropped] = field(default_factory=list)
    mends: list[Mend] = field(default_factory=list)
    # The fingerprints of the open findings that it was asked about, and cited no mend of.
    unmended: list[str] = field(default_factory=list)
    cascade: list[Impact] = field(default_factory=list)
    positives: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    # By a finding's file and title.
    origins: dict[tuple[str, str], RaisedIn] = field(default_factory=dict)
    refused_reads: list[RefusedRead] = field(default_factory=list)
    read: ReadLog | None = None

    def include(self, part: "ReviewResult") -> None:
        self.findings += part.findings
        self.coverage |= part.coverage
        self.dropped += part.dropped
        self.mends += part.mends
        self.unmended += part.unmended
        self.origins |= part.origins
        self.cascade += part.cascade
        self.positives = list(dict.fromkeys(self.positives + part.positives))
        self.tests = list(dict.fromkeys(self.tests + part.tests))
        self.notes = list(dict.fromkeys(self.notes + part.notes))

    def translated(self, say: Translator) -> "ReviewResult":
        """The passes compare reasons in English, so this comes after them all."""
        dropped = [each.copy_with(reason=say.retell(each.reason)) for each in self.dropped]
        refused = [each.copy_with(reason=say.retell(each.reason)) for each in self.refused_reads]
        return replace(self, dropped=dropped, refused_reads=refused, notes=list(map(say.retell, self.notes)))
