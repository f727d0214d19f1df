"""What one audit is given: access to the model, what earlier audits left, and its callbacks."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gandalf.llm.run import ModelRun
from gandalf.records.findings import Tracked
from gandalf.report.finding import Finding, Record
from gandalf.report.progress import OnProgress


class Weakness(Record):
    """An open finding of a scanner."""

    tool: str
    rule: str
    title: str
    file: str
    line: int


@dataclass(frozen=True)
class AuditHistory:
    dismissed: list[Tracked] = field(default_factory=list)
    weaknesses: list[Weakness] = field(default_factory=list)
    # By module, and only where it was written at the spec's present version. Other modules get their spec.
    memories: dict[str, str] = field(default_factory=dict)
    open_findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class AuditRun(ModelRun):
    history: AuditHistory = field(default_factory=AuditHistory)
    on_progress: OnProgress = lambda _: None
    # Called before `cancelled_by` is asked for the last time, so that the caller accepts no later cancelling.
    on_concluding: Callable[[], None] = lambda: None
