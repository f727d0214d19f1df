"""The report, whose JSON form is a public contract."""

from datetime import datetime, timedelta
from enum import StrEnum
from operator import not_
from typing import Literal

from pydantic import Field

from gandalf.change.bundle import Purpose
from gandalf.change.diff import FileStatus
from gandalf.change.priority.classifier import Review
from gandalf.change.priority.ranking import Priority
from gandalf.change.rehearsal import Rehearsal, RehearsalOutcome
from gandalf.change.scanners import ScannerRun
from gandalf.report.finding import Finding, Record, Round, format_location
from gandalf.report.places import each_place
from gandalf.settings import Severity
from gandalf.translations import Language, Message

SWITCHED_OFF = Message("Nothing was audited: the auditor is switched off.")


class Verdict(StrEnum):
    BLOCKING = "BLOCKING"
    NEEDS_FIX = "NEEDS_FIX"
    INCOMPLETE = "INCOMPLETE"
    APPROVED = "APPROVED"
    SKIP = "SKIP"


class Counts(Record):
    critical: int = 0
    error: int = 0
    warning: int = 0
    info: int = 0


class Usage(Record):
    """What this audit paid for. `input_tokens` leaves out the prompt cache's reads and writes, as the API does."""

    model: str | None = None
    requests: int = 0
    stored_answers: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = Field(0.0, description="Null when the model has no known price.")
    seconds: float = 0.0


class Estimate(Record):
    """What a review would take."""

    model: str
    files: int
    requests: int = Field(description="The first of each batch. Reading other files and verifying findings take more.")
    input_tokens: int = Field(description="Of those requests.")
    low_usd: float = Field(description="If each gets a short answer at once.")
    high_usd: float = Field(description="If each reads all that it may, and uses all of `max_tokens`.")
    priced: bool = Field(description="False if the model has no known price, and counts as the dearest.")
    max_cost_usd: float


class FileCoverage(Record):
    path: str
    old_path: str | None = None
    status: FileStatus
    priority: Priority
    review: Review
    reason: str
    unread: bool = Field(False, description="Neither the model nor a check of its language read what it gains.")
    digest: str = Field("", exclude_if=not_, description="Of an unreviewed file's diff, which a waiver covers.")


class Dropped(Record):
    """A finding that does not count, and why."""

    finding: Finding
    reason: str


class Impact(Record):
    """Something that changed, what uses it, and how that could break."""

    subject: str
    callers: list[str] = []
    scenario: str = ""


class RefusedRead(Record):
    """Something that the model asked for, and got in part or not at all."""

    asked: str = Field(description='A path, or a call such as `search("text")`.')
    reason: str


class Mend(Record):
    """The code that a review cited as mending an open finding."""

    fingerprint: str
    file: str
    line: int
    evidence: str
    reason: str

    @property
    def location(self) -> str:
        return format_location(self.file, self.line)


class Resolution(Record):
    report_id: str
    resolved_at: datetime
    resolved_by: str
    reason: str


class Report(Record):
    version: Literal[1] = Field(1, alias="schema")
    id: str
    created_at: datetime
    project: str
    environment: str
    base: str | None
    head: str | None
    subject: str = ""
    commits: list[str] = []
    change: str = Field(description="The digest of the exact change.")
    purpose: Purpose = Purpose.DEPLOY

    priority: Priority
    priority_file: str | None = None
    priority_rule: str | None = None
    verdict: Verdict
    complete: bool
    passed: bool
    fail_on: Severity
    checks_only: bool
    switched_off: bool = False
    resolution: Resolution | None = Field(None, description="Set where it passes only by a person's waiver.")
    waived: list[str] = Field([], description="The fingerprints of its findings that a person has let through.")
    first_raised: list[str] | None = Field(None, description="The fingerprints that no earlier audit had raised.")
    not_live: list[str] = Field([], exclude_if=not_, description="A scan's fingerprints that are not known to be live.")
    language: Language = Language.EN
    notes: list[str] = []

    counts: Counts
    findings: list[Finding]
    hidden: list[Finding] = Field([], description="Below `report_threshold`. They count all the same.")
    dismissed: list[Dropped] = []
    dropped: list[Dropped] = []
    fixed: list[Finding] = Field([], description="Open findings whose code is gone, or is mended.")
    mends: list[Mend] = []
    unmended: list[str] = Field([], description="The fingerprints of open findings that its review found unmended.")
    live: list[Finding] = Field([], description="Open findings that the base has too. They stop nothing.")
    unchecked: list[Finding] = Field([], description="Open findings that it ships, and that the settings leave out.")
    cascade: list[Impact] = []
    positives: list[str] = []
    tests: list[str] = Field([], description="Test files worth running.")
    rehearsals: list[Rehearsal] = Field([], exclude_if=not_, description="Their facts are among the findings.")
    scanners: list[ScannerRun] = Field([], exclude_if=not_, description="Their results are among the findings.")
    files: list[FileCoverage]
    refused_reads: list[RefusedRead] = []

    usage: Usage
    estimate: Estimate | None = Field(None, exclude_if=not_, description="`gandalf scan` adds it. It is not stored.")
    reused: bool = False
    assessment: str | None = Field(
        None, description="The key under which its findings are stored, unless part of it failed."
    )
    # Set only to show it later: what has become of it, and the fingerprints of findings that need no more work.
    sequel: str = Field("", exclude=True)
    settled: set[str] = Field(set(), exclude=True)

    @property
    def counted(self) -> list[Finding]:
        """Every place by itself, as in `stopping` and `listed`."""
        return each_place(self.findings + self.hidden)

    @property
    def new_findings(self) -> list[Finding]:
        """Those that the figures count. Format 1 counted the ones that were not left from an earlier round."""
        findings = self.findings + self.hidden
        if self.first_raised is None:
            return [] if self.reused else [each for each in findings if each.round is not Round.REMAINING]
        raised = set(self.first_raised)
        return [each for each in findings if all(place.fingerprint in raised for place in each.places)]

    @property
    def stopping(self) -> list[Finding]:
        waived = set(self.waived)
        return [each for each in self.counted if each.severity.reaches(self.fail_on) and each.fingerprint not in waived]

    @property
    def stopping_joined(self) -> list[Finding]:
        """Each finding that stops the change, once and with all its places."""
        stopping = {each.id for each in self.stopping}
        return [each for each in self.findings + self.hidden if each.id in stopping]

    @property
    def listed(self) -> list[Finding]:
        """Those that are shown, and those that `report_threshold` hides although they reach `fail_on`."""
        return each_place(self.findings + [each for each in self.hidden if each.severity.reaches(self.fail_on)])

    @property
    def dismissed_places(self) -> list[Finding]:
        return each_place(each.finding for each in self.dismissed)

    @property
    def is_scan(self) -> bool:
        return self.purpose is Purpose.SCAN

    @property
    def lacks_review(self) -> bool:
        return self.checks_only and self.verdict is not Verdict.SKIP

    @property
    def unrehearsed(self) -> list[Rehearsal]:
        return [each for each in self.rehearsals if each.outcome is not RehearsalOutcome.REHEARSED]

    @property
    def audited(self) -> bool:
        """Whether the auditor was on. A report of format 1 says so only in its notes."""
        return not self.switched_off and SWITCHED_OFF not in self.notes

    def started_at(self, ended: datetime) -> datetime:
        return ended - timedelta(seconds=self.usage.seconds)


def list_unreviewed(files: list[FileCoverage]) -> list[str]:
    return [file.path for file in files if file.review is Review.UNREVIEWED]
