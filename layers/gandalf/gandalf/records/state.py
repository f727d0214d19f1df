"""All that the gate's rules know of a project."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import datetime
from operator import not_
from typing import Literal, Self

from pydantic import Field

from gandalf.change.bundle import Purpose
from gandalf.change.priority.classifier import Review
from gandalf.records.deploys import Shipping
from gandalf.records.findings import Decision, FindingStatus, Sighting, Tracked
from gandalf.records.locations.anchors import Anchor
from gandalf.records.locations.code_index import digest, plain_rows
from gandalf.records.locations.digests import CodeDigests
from gandalf.records.reports import Ending
from gandalf.report.finding import Finding, Record
from gandalf.report.report import Report, Resolution
from gandalf.settings import Severity

_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_MAX_COMMITS = 30
_MAX_ENVIRONMENTS = 20


def commit_key(revision: str | None) -> str:
    """Empty for a label such as `main` or `HEAD`, which is another commit each time."""
    return digest(revision) if revision and _COMMIT.fullmatch(revision) else ""


def subject_digest(subject: str) -> str:
    """What stands for a commit's subject in a shared state. It begins with a line break, which no subject has."""
    return subject if not subject or subject.startswith("\n") else f"\n{digest(subject)}"


class KnownFinding(Record):
    """A finding that a gate's audit raised. It is never forgotten: fixed code can come back."""

    finding: Finding
    first_seen: datetime
    # The last report that counted it, and the last whose own review or check raised it.
    report_id: str
    raised_in: str
    subject: str = ""
    # A shared state has these in place of the finding's evidence.
    quote: CodeDigests | None = Field(None, exclude_if=not_)
    # Only bare diffs have raised it.
    bare: bool = False
    # None for one from a report of format 1, until an audit has its code.
    anchor: Anchor | None = None
    # For a check's main place, the other files that it broke when it was first counted. No later audit changes them.
    first_impacted: list[str] | None = None
    # The other files that its code has moved to.
    moved_to: list[str] = []
    # The code that a review cited as mending it. The finding is back in a change that lacks this.
    mend: Anchor | None = None
    mend_rearranged: bool = False
    # Digests of the latest changes whose review found it unmended.
    unmended_in: list[str] = []
    # Digests of the latest commits that have the fault and that lack it, and of the one that fixed it.
    holding: list[str] = []
    lacking: list[str] = []
    fixed_in: str | None = None
    # By environment, the deploy that took it live.
    shipped: dict[str, Shipping] = {}
    # Where only scans have raised it: a digest of the first one's commit, and whether it has yet to go live.
    scanned_in: str | None = Field(None, exclude_if=not_)
    ahead: bool = Field(False, exclude_if=not_)

    @property
    def sighting(self) -> Sighting:
        return Sighting.of(self.finding, self.report_id, self.first_seen)

    @property
    def quoted(self) -> CodeDigests:
        return self.quote or CodeDigests.of(plain_rows(self.finding.evidence))

    @property
    def first_reach(self) -> list[str]:
        return self.finding.impacted if self.first_impacted is None else self.first_impacted

    def unmended_by(self, change: str) -> Self:
        return self.copy_with(unmended_in=list(dict.fromkeys([*self.unmended_in, change]))[-_MAX_COMMITS:])

    def shipped_by(self, environment: str, shipping: Shipping) -> Self:
        return self.copy_with(shipped=self.shipped | {environment: shipping})

    def seen_in(self, commit: str | None, holds: bool) -> Self:
        """`commit` is a `commit_key`. An unnamed base is only ever recorded as lacking the fault."""
        if commit is None or (holds and not commit):
            return self
        holding, lacking = ([each for each in side if each != commit] for side in (self.holding, self.lacking))
        (holding if holds else lacking).append(commit)
        return self.copy_with(holding=holding[-_MAX_COMMITS:], lacking=lacking[-_MAX_COMMITS:])


class RoundRead(Record):
    """What a review read and raised, as digests."""

    # By path, each changed declaration.
    blocks: dict[str, list[str]]
    # The rows that its findings quote.
    quoted: list[str]


class Stop(Record):
    """An open report, with what must be fixed or reviewed before it ends."""

    environment: str
    head: str | None
    change: str
    checks_only: bool
    read: RoundRead | None = None
    findings: list[str]
    # By path, a digest of the diff of each file that went unreviewed.
    unreviewed: dict[str, str]
    purpose: Purpose = Purpose.DEPLOY
    # Its change went live all the same.
    shipped: bool = False
    # Another change has passed for its environment since.
    overtaken: bool = False
    # A later deploy of the same work was stopped too, and its report replaces this one.
    superseded: bool = False

    @classmethod
    def of(cls, report: Report) -> "Stop":
        return cls(
            **report.model_dump(include={"environment", "head", "change", "checks_only", "purpose"}),
            findings=[finding.fingerprint for finding in report.stopping],
            unreviewed={each.path: each.digest for each in report.files if each.review is Review.UNREVIEWED},
        )

    def precedes(self, report: Report) -> bool:
        """Whether `report` is of the same change, or of one that includes this one's commit."""
        has_commit = bool(commit_key(self.head)) and self.head in (report.head, *report.commits)
        return has_commit or self.change == report.change


class Waiver(Record):
    """A person's permission to ship what one report showed, and nothing else."""

    resolution: Resolution
    # None stands for every environment.
    environment: str | None
    change: str
    findings: dict[str, Severity]
    unreviewed: dict[str, str]
    # False where its report gave no causes: one fingerprint then stood for a check's further places too.
    by_place: bool = False


class State(Record):
    format: Literal[1] = 1
    # By fingerprint.
    findings: dict[str, KnownFinding] = {}
    # By report id, the oldest first.
    stops: dict[str, Stop] = {}
    waivers: list[Waiver] = []
    # By report id, digests of its changed lines. They were there when its findings were raised, so they mend none.
    lines: dict[str, list[str]] = {}
    # Digests of the latest findings and verdicts that the figures have counted.
    counted: list[str] = []
    # Those that were last deployed to, or audited for a deploy, the latest last.
    environments: list[str] = []
    # By environment, the audit (not for a deploy) that ended its last stop. Its commit may be on any branch.
    corrections: dict[str, str] = {}
    # The findings whose status has been changed. Each store keeps these its own way.
    decided: dict[str, Tracked] = Field({}, exclude=True)

    def status(self, fingerprint: str) -> FindingStatus:
        return self.decided[fingerprint].status if fingerprint in self.decided else FindingStatus.OPEN

    @property
    def fingerprints(self) -> set[str]:
        return {*self.findings, *self.decided}

    def stops_in(self, environment: str) -> dict[str, Stop]:
        return {report_id: stop for report_id, stop in self.stops.items() if stop.environment == environment}

    def waivers_in(self, environment: str) -> list[Waiver]:
        """The oldest first."""
        return [each for each in self.waivers if each.environment in (None, environment)]

    def without_stops(self, ended: Container[str]) -> Self:
        return self.copy_with(stops={key: stop for key, stop in self.stops.items() if key not in ended})

    def used_in(self, environment: str) -> Self:
        others = [each for each in self.environments if each != environment]
        corrections = {name: report_id for name, report_id in self.corrections.items() if name != environment}
        return self.copy_with(environments=[*others, environment][-_MAX_ENVIRONMENTS:], corrections=corrections)


@dataclass(frozen=True)
class StateUpdate:
    """The result of a rule, for the store to write."""

    state: State
    decisions: list[tuple[Sighting, Decision]] = field(default_factory=list)
    # By report id.
    endings: dict[str, Ending] = field(default_factory=dict)
    shipped: dict[str, Shipping] = field(default_factory=dict)
