"""A report's entry in the history. The report itself never changes: its entry holds what became of it."""

from datetime import datetime
from enum import StrEnum
from typing import Literal, Self

from pydantic import Field

from gandalf.change.bundle import Bundle, Purpose
from gandalf.change.paths import is_translation
from gandalf.change.priority.ranking import Priority
from gandalf.records.deploys import Shipping
from gandalf.records.findings import Tracked
from gandalf.report.finding import Record
from gandalf.report.report import Counts, Report, Resolution, Verdict

MAX_SUBJECT = 200


class Source(StrEnum):
    AUTO = "auto"
    MANUAL = "manual"
    RERUN = "rerun"
    # Of work that is not committed, or under settings that are only being tried.
    EXPERIMENT = "experiment"
    SCAN = "scan"

    @property
    def is_experiment(self) -> bool:
        """It changes no setting, memory, tracked finding or figure but the cost."""
        return self in (Source.MANUAL, Source.EXPERIMENT)

    @property
    def is_counted(self) -> bool:
        """Whether the figures count more of it than its cost."""
        return self in (Source.AUTO, Source.RERUN)

    @classmethod
    def of(cls, bundle: Bundle) -> "Source":
        return cls.EXPERIMENT if bundle.experiment else cls.SCAN if bundle.is_scan else cls.AUTO


class ReportStatus(StrEnum):
    PASSED = "passed"
    RESOLVED = "resolved"
    CLOSED = "closed"
    OPEN = "open"


class Ending(Record):
    """How an open report ends: by a later audit, or by a person."""

    status: ReportStatus
    at: datetime
    audit: str | None = None
    by: str | None = None
    reason: str | None = None

    @classmethod
    def of(cls, resolution: Resolution) -> "Ending":
        at, by = resolution.resolved_at, resolution.resolved_by
        return cls(status=ReportStatus.RESOLVED, at=at, by=by, reason=resolution.reason)


class ReportEntry(Record):
    format: Literal[1] = 1
    id: str
    project: str
    environment: str
    created_at: datetime
    source: Source
    purpose: Purpose = Purpose.DEPLOY
    verdict: Verdict
    passed: bool
    checks_only: bool
    priority: Priority
    base: str | None = None
    head: str | None = None
    subject: str = ""
    change: str
    counts: Counts
    new_findings: int | None = Field(None, description="Those that no earlier audit had raised. Format 1 has null.")
    cost_usd: float | None = None
    saved: bool = Field(True, description="False for a manual audit that `auto_save` keeps out of the history.")
    correction: bool = Field(False, description="It follows up an open report of its environment.")
    translations: bool = False
    repeat: bool = Field(False, description="Its verdict is an earlier audit's again, so no figure counts it twice.")

    status: ReportStatus | None = Field(None, description="Null for a scan, an experiment or a rerun opening none.")
    closed_at: datetime | None = None
    closed_by: str | None = Field(None, description="The id of the audit that closed it.")
    resolved_at: datetime | None = None
    resolved_by: str | None = Field(None, description="Who let it through, or closed it by hand.")
    reason: str | None = None
    shipping: Shipping | None = Field(None, description="Set where its change went live while it was open.")

    @property
    def counted(self) -> bool:
        """Whether it is one of the audits of the figures."""
        return self.source.is_counted and not self.repeat

    @property
    def stopped_a_deploy(self) -> bool:
        return not self.passed and self.source is Source.AUTO and self.purpose is Purpose.DEPLOY

    @property
    def is_idle(self) -> bool:
        """It is open, and no deploy has tried to ship its change."""
        return self.status is ReportStatus.OPEN and self.purpose is Purpose.AUDIT and not self.shipping

    @property
    def warnings_only(self) -> bool:
        return self.verdict is Verdict.NEEDS_FIX and not self.counts.error

    @classmethod
    def of(cls, report: Report, source: Source, now: datetime) -> Self:
        copied = {"id", "project", "environment", "verdict", "passed", "checks_only", "priority", "base", "head"}
        status = ReportStatus.PASSED if report.passed else ReportStatus.OPEN if source is Source.AUTO else None
        entry = cls(
            **report.model_dump(include=copied | {"change", "counts"}),
            created_at=now,
            source=source,
            subject=report.subject[:MAX_SUBJECT],
            purpose=Purpose.AUDIT if source.is_experiment else report.purpose,
            new_findings=len(report.new_findings) if source.is_counted else 0,
            cost_usd=report.usage.cost_usd,
            translations=any(is_translation(file.path) for file in report.files),
            status=None if report.is_scan else status,
        )
        return entry.ended(Ending.of(report.resolution)) if report.resolution else entry

    def ended(self, ending: Ending) -> Self:
        moment = "resolved_at" if ending.status is ReportStatus.RESOLVED else "closed_at"
        facts = {"status": ending.status, "closed_by": ending.audit, "resolved_by": ending.by, "reason": ending.reason}
        return self.copy_with(**facts, **{moment: ending.at})


class Totals(Record):
    audits: int
    approved: int
    blocking: int
    findings: int = Field(description="Each counts once, however many rounds it remains.")
    cost_usd: float
    unpriced: int = Field(description="Audits whose cost is unknown, and so not in `cost_usd`.")


class ProjectStatus(Record):
    project: str
    environment: str
    enabled: bool
    open_reports: list[ReportEntry] = Field(description="Newest first.")
    more_open: bool
    live_findings: list[Tracked] = Field([], description="The findings whose code is live there, the gravest first.")
    month: Totals = Field(description="This calendar month in UTC, over all environments.")


# How many open reports and live findings a status lists.
STATUS_ROWS = 50
