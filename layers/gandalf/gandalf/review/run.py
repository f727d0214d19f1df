"""What one audit is given: access to the model, what earlier audits left, and its callbacks."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gandalf.llm.run import ModelRun
from gandalf.records.findings import Tracked
from gandalf.report.finding import Finding
from gandalf.report.progress import OnProgress


@dataclass(frozen=True)
class AuditHistory:
    """What the model is told about earlier audits and scans."""

    dismissed: list[Tracked] = field(default_factory=list)
    scanner_findings: list[Tracked] = field(default_factory=list)
    # By module. A module whose memory is older than its spec has none here, and the model gets its spec.
    memories: dict[str, str] = field(default_factory=dict)
    open_findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class AuditRun(ModelRun):
    history: AuditHistory = field(default_factory=AuditHistory)
    on_progress: OnProgress = lambda _: None
    # Called before `cancelled_by` is asked for the last time, so that the caller accepts no later cancelling.
    on_concluding: Callable[[], None] = lambda: None
