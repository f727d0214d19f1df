"""A proposal's models: what the agent sends, what is stored and listed, and the decisions about it."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.change.packs import Sha256
from gandalf.change.secrets import redact
from gandalf.records.proposals import Staleness
from gandalf.report.finding import Record
from gandalf.report.report import Verdict
from gandalf.service.auth.actor import Act, PersonName
from gandalf.service.aws.items import Item, Key, sortable
from gandalf.service.history.reports import ReportId
from gandalf.service.projects import InProject
from gandalf.settings import Name, Severity

MAX_PATCH = 1_000_000

ShortText = Annotated[str, StringConstraints(max_length=500), AfterValidator(lambda text: redact(text))]
LongText = Annotated[str, StringConstraints(max_length=20_000), AfterValidator(lambda text: redact(text))]


class ProposalStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    APPLIED = "applied"
    WITHDRAWN = "withdrawn"
    # Never stored. A pending proposal is shown as stale, and an approved one as failed, while something blocks it.
    STALE = "stale"
    FAILED = "failed"


class TestResult(Record):
    passed: bool
    commands: list[ShortText] = Field([], max_length=50)
    output: LongText = ""


class Remaining(Record):
    severity: Severity
    title: ShortText
    file: ShortText
    line: int = Field(ge=0)


class Obstacle(Record):
    """Why the agent cannot apply a patch."""

    changed: list[ShortText] = Field([], max_length=50, description="Files that are no longer as they were tested.")
    error: ShortText = Field("", description="Any other cause.")


class Approval(Record):
    by: str | None
    at: datetime
    reason: str


class ProposalFields(InProject):
    id: ReportId
    environment: Name = DEFAULT_ENVIRONMENT
    report_id: ReportId | None = None
    title: ShortText
    patch_hash: Sha256 = Field(description="Names the patch that the agent holds. A decision must repeat it.")
    tree: ShortText = Field("", description="The tree that the patch was tested on.")
    verdict: Verdict | None = Field(None, description="Of the patched change.")
    checks_only: bool = Field(False, description="Whether that verdict is of the checks alone.")
    flags: list[ShortText] = Field([], max_length=50, description="Why it needs a careful look: it edits a test, say.")
    remaining_count: int = Field(0, ge=0, le=1_000_000, description="How many findings the patch leaves.")
    attempts: int = Field(1, ge=0, le=1000)
    cost_usd: Annotated[float, Field(ge=0, le=1e6), AfterValidator(lambda cost: round(cost, 6))] | None = None
    by: PersonName = ""


class ProposalContents(Record):
    summary: LongText = ""
    patch: str = Field(min_length=1, max_length=MAX_PATCH, description="A unified diff. It is kept redacted.")
    tests: TestResult
    remaining: list[Remaining] = Field([], max_length=50, description="The first of the findings that it leaves.")


class NewProposal(ProposalFields, ProposalContents):
    pass


class ProposalLine(Item, ProposalFields):
    """What the list shows. The contents are in the bucket."""

    created_at: datetime
    green: bool
    status: ProposalStatus = ProposalStatus.PENDING
    decided_at: datetime | None = None
    decided_by: str | None = None
    reason: str = ""
    approval: Approval | None = Field(None, description="Of one that was withdrawn after it had been approved.")
    stale: Staleness | None = Field(None, description="Why it is `stale`.")
    replaced_by: str | None = None
    obstacle: Obstacle | None = None
    heard_at: datetime | None = Field(None, description="When the agent last said that it was waiting.")

    @property
    def key(self) -> Key:
        return Key(f"proposals#{self.project}", f"{sortable(self.created_at)}_{self.id}")


class Proposal(ProposalLine, ProposalContents):
    pass


class ProposalPointer(Item):
    """From a proposal's id to the key of its `ProposalLine`."""

    KEY = "proposal#{id}", "-"
    id: str
    line: tuple[str, str]


class ProposalPage(Record):
    proposals: list[ProposalLine]
    cursor: str | None


class Ruling(Act):
    status: Literal["approved", "rejected", "applied", "withdrawn"]
    patch_hash: Sha256


class AgentNote(Record):
    model_config = ConfigDict(extra="forbid")

    patch_hash: Sha256
    waiting: bool = Field(False, description="A command waits for the decision, and will say so again in a minute.")
    obstacle: Obstacle | None = Field(None, description="Null says that the patch can be applied.")
