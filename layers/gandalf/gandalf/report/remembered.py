"""What the model is told about the audits before this one."""

from dataclasses import dataclass, field
from typing import Protocol

from gandalf.report.finding import Category, Finding, Record


class Dismissal(Record):
    fingerprint: str
    reason: str
    category: Category | None = None
    title: str = ""
    file: str = ""


class Weakness(Record):
    """An open finding of a scanner."""

    tool: str
    rule: str
    title: str
    file: str
    line: int


@dataclass(frozen=True)
class AuditHistory:
    dismissals: list[Dismissal] = field(default_factory=list)
    weaknesses: list[Weakness] = field(default_factory=list)
    # By module, and only where it was written at the spec's present version. Other modules get their spec.
    memories: dict[str, str] = field(default_factory=dict)
    open_findings: list[Finding] = field(default_factory=list)


class Store(Protocol):
    """Keeps model answers and complete assessments. A key is a kind, a slash and a SHA-256."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...
