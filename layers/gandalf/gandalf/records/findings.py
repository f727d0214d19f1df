"""A finding as it is tracked: where it was last seen, and what has been decided about it."""

from datetime import datetime
from enum import StrEnum
from operator import not_

from pydantic import Field, computed_field

from gandalf.records.deploys import Shipping
from gandalf.report.finding import Category, Edit, Finding, PlaceRole, Proof, Record, Round, SecondOpinion
from gandalf.settings import Scope, Severity

# A report holds the whole text. The Security Center reads all of a project's findings at once.
MAX_TEXT = 2000
MAX_LINE = 500
HISTORY_KEPT = 20
# Who changed a status, where no person did.
SYSTEM = "gandalf"


class Origin(StrEnum):
    CODE = "code"
    SCAN = "scan"


class FindingStatus(StrEnum):
    OPEN = "open"
    IN_PROGRESS = "in_progress"
    RESOLVED = "resolved"
    FALSE_POSITIVE = "false_positive"
    ACCEPTED_RISK = "accepted_risk"

    @property
    def dismisses(self) -> bool:
        return self in (FindingStatus.FALSE_POSITIVE, FindingStatus.ACCEPTED_RISK)

    @property
    def active(self) -> bool:
        return self in (FindingStatus.OPEN, FindingStatus.IN_PROGRESS)


class Sighting(Record):
    """A finding as it was last seen."""

    fingerprint: str
    origin: Origin
    tool: str = Field(description="The scanner's name, or `gandalf`.")
    rule: str = Field(description="The scanner's rule, `model` or `check:NAME`.")
    severity: Severity
    category: Category
    title: str
    file: str
    line: int
    end_line: int
    evidence: str = ""
    explanation: str = ""
    fix: str = ""
    cause: str = Field("", description="What it shares with the other places of its finding, if it can have any.")
    role: PlaceRole = PlaceRole.MAIN
    report_id: str | None = None
    first_seen: datetime

    @computed_field  # type: ignore[prop-decorator]
    @property
    def owasp(self) -> str | None:
        return self.category.owasp

    @classmethod
    def of(cls, finding: Finding, report_id: str | None, now: datetime) -> "Sighting":
        return cls(
            **finding.model_dump(include={"fingerprint", "severity", "category", "file", "line", "end_line"}),
            cause=finding.cause,
            role=finding.role,
            origin=Origin.CODE,
            tool="gandalf",
            rule=finding.source,
            title=finding.title[:MAX_LINE],
            evidence=finding.evidence[:MAX_TEXT],
            explanation=finding.explanation[:MAX_TEXT],
            fix=finding.fix[:MAX_TEXT],
            report_id=report_id,
            first_seen=now,
        )


class Decision(Record):
    status: FindingStatus
    by: str
    at: datetime
    reason: str = ""


class Tracked(Sighting):
    status: FindingStatus = FindingStatus.OPEN
    history: list[Decision] = Field([], description="Who changed the status, when and why, newest first.")
    live: bool = Field(False, description="Its code is known to be live in the environment that was asked about.")
    shipping: Shipping | None = Field(None, description="In a status: who let it go live there, if anyone did.")
    # As in its last report, where a gate's audit raised it.
    id: str = ""
    scope: Scope | None = None
    proof: Proof | None = Field(None, exclude_if=not_)
    edits: list[Edit] = []
    impacted: list[str] = []
    round: Round | None = None
    second_opinion: SecondOpinion | None = None
    other_places: list["Tracked"] = Field([], exclude_if=not_, description="The others that a decision has covered.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def source(self) -> str:
        return self.rule

    @property
    def places(self) -> list["Tracked"]:
        return [self, *self.other_places]

    @property
    def settled_by_hand(self) -> bool:
        return not self.status.active and self.history[0].by != SYSTEM
