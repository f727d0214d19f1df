"""A deploy as it is stored, and the route that it took through the gate."""

import uuid
from datetime import UTC, datetime
from enum import StrEnum
from typing import Self

from pydantic import AwareDatetime, Field, model_validator

from gandalf.change.bundle import MAX_COMMITS, Revision
from gandalf.report.finding import Record
from gandalf.report.report import Resolution

MAX_SUBJECTS = 20
# The reasons that the gate itself gives for an unreviewed deploy.
NO_AUDIT = "no audit of this range is on record"
PAST_A_STOP = "it shipped although its audit was "


class DeployKind(StrEnum):
    DEPLOY = "deploy"
    ROLLBACK = "rollback"
    OVERRIDE = "override"


class Stage(StrEnum):
    STARTED = "started"
    DONE = "done"
    FAILED = "failed"


class Route(StrEnum):
    """The way that a deploy took through the gate, or round it."""

    REVIEWED = "reviewed"
    CHECKS_ONLY = "checks_only"
    # Nothing in it needed an audit.
    SKIPPED = "skipped"
    WAIVED = "waived"
    # Its audit did not pass.
    ADVISORY = "advisory"
    OVERRIDE = "override"
    # The auditor was off, or no audit of its range is on record.
    UNAUDITED = "unaudited"
    ROLLBACK = "rollback"
    # The first commit on record, or one that was live already.
    RECORDED = "recorded"


class Shipping(Record):
    """Who let something go live, how and why."""

    route: Route
    by: str
    reason: str
    at: datetime

    @classmethod
    def waived(cls, given: Resolution) -> "Shipping":
        return cls(route=Route.WAIVED, by=given.resolved_by, reason=given.reason, at=given.resolved_at)


class Deploy(Record):
    id: uuid.UUID = Field(description="Chosen by the client, so that sending it again records nothing twice.")
    commit: Revision
    base: Revision | None = Field(None, description="What was live before. The service fills it in.")
    kind: DeployKind = DeployKind.DEPLOY
    reason: str | None = Field(None, max_length=2000, description="An override needs one.")
    by: str | None = Field(None, max_length=200)
    at: AwareDatetime | None = Field(None, description="Only for a record that is sent late. A future one is now.")
    stage: Stage = Field(
        Stage.DONE,
        description="`started` lists an unreviewed deploy before its command runs. "
        "Under the same id, `done` then makes it live and `failed` takes it back.",
    )
    report_id: uuid.UUID | None = Field(None, description="Its audit. By default the last one of its commit.")
    route: Route | None = Field(None, description="The gate fills it in. Null in a record of format 1.")
    waiver: Shipping | None = Field(None, description="Who let it through, and why. The gate fills it in.")

    @model_validator(mode="after")
    def _override_has_its_reason(self) -> Self:
        if self.kind is DeployKind.OVERRIDE and not (self.reason or "").strip():
            raise ValueError("an override needs a reason")
        return self

    @property
    def shipping(self) -> Shipping:
        if self.waiver:
            return self.waiver
        route = self.route or (Route.OVERRIDE if self.kind is DeployKind.OVERRIDE else Route.UNAUDITED)
        # A reason that the gate itself gave adds nothing to the route.
        reason = "" if (self.reason or "").startswith((NO_AUDIT, PAST_A_STOP)) else self.reason or ""
        return Shipping(route=route, by=self.by or "", reason=reason, at=self.at or datetime.now(UTC))


class NewDeploy(Deploy):
    commits: list[Revision] = Field(
        [], max_length=MAX_COMMITS, description="Those that it ships, which tell the open findings that go live."
    )
    subjects: dict[Revision, str] = Field({}, max_length=MAX_SUBJECTS, description="Of the latest of those commits.")

    def ended(self, shipped: bool) -> Self:
        return self.copy_with(stage=Stage.DONE if shipped else Stage.FAILED, at=datetime.now(UTC))
