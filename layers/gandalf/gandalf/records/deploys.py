"""What went live. Whatever lies between two live commits passed a complete audit, or is on record as unreviewed."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from enum import StrEnum
from itertools import chain
from typing import Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from gandalf.change.bundle import DEFAULT_ENVIRONMENT, MAX_COMMITS, Bundle, Revision
from gandalf.records.reports import Entry
from gandalf.records.state import KnownFinding, State, commit_key
from gandalf.report.report import Report


class DeployKind(StrEnum):
    DEPLOY = "deploy"
    ROLLBACK = "rollback"
    OVERRIDE = "override"


class Stage(StrEnum):
    STARTED = "started"
    DONE = "done"
    FAILED = "failed"


class Deploy(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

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

    @model_validator(mode="after")
    def _override_has_its_reason(self) -> Self:
        if self.kind is DeployKind.OVERRIDE and not (self.reason or "").strip():
            raise ValueError("an override needs a reason")
        return self


class NewDeploy(Deploy):
    commits: list[Revision] = Field(
        [], max_length=MAX_COMMITS, description="Those that it ships, which tell the open findings that go live."
    )

    def ended(self, shipped: bool) -> Self:
        return self.model_copy(update={"stage": Stage.DONE if shipped else Stage.FAILED, "at": datetime.now(UTC)})


def audits_of(deploy: Deploy, entries: Iterable[Entry], load: Callable[[str], Report | None]) -> Iterator[Report]:
    """The reports that may speak for a deploy: the one that it names, then its commit's, the newest first."""
    named = [str(deploy.report_id)] if deploy.report_id else []
    own = (each.id for each in entries if each.head == deploy.commit and not each.source.is_experiment)
    return filter(None, map(load, chain(named, own)))


def admit(told: Deploy, live: str | None, was_live: bool, audits: Iterable[Report]) -> tuple[Deploy, bool]:
    """The deploy as it goes on record, and whether that is as unreviewed. `live` is the commit that it replaces."""
    deploy = Deploy.model_validate(dict(told, base=live or told.base))
    reason = deploy.reason
    if deploy.kind is not DeployKind.OVERRIDE:
        # With nothing live before it, a commit that was recorded by hand is where the gate begins.
        if was_live or deploy.commit == deploy.base or not (live or told.report_id):
            return deploy, False
        report = next((each for each in audits if _spans(each, deploy)), None)
        if report and covers(report, deploy):
            return deploy, False
        reason = reason or _why_unreviewed(report)
    return deploy.model_copy(update={"reason": reason, "by": deploy.by or "unknown"}), deploy.stage is not Stage.FAILED


def covers(report: Report, deploy: Deploy) -> bool:
    return report.passed and report.complete and report.audited and _spans(report, deploy)


def ship_findings(state: State, deploy: Deploy, commits: list[str]) -> State:
    """No audit has said what an unaudited commit holds. It has what its base or its commits had, unless they fix it."""
    commit, shipped = commit_key(deploy.commit), set(map(commit_key, commits))
    inherited = shipped | (
        {commit_key(deploy.base)} if deploy.base and deploy.kind is not DeployKind.ROLLBACK else set()
    )

    def follow(known: KnownFinding) -> KnownFinding:
        holds = commit in known.holding or (not inherited.isdisjoint(known.holding) and known.fixed_in not in shipped)
        return known.seen_in(commit, holds=True) if holds and commit not in known.lacking else known

    return state.model_copy(update={"findings": {mark: follow(known) for mark, known in state.findings.items()}})


def brings_settings(bundle: Bundle, live: Callable[[str], str | None]) -> bool:
    """Whether its settings become the project's last known ones: not from a branch, an old base or `--config`.

    `live` gives an environment's live commit.
    """
    if bundle.settings is None or bundle.own_settings or bundle.experiment:
        return False
    commits = set(filter(None, map(live, {bundle.environment, DEFAULT_ENVIRONMENT})))
    return not commits or bundle.base in commits


def _spans(report: Report, deploy: Deploy) -> bool:
    """Whether an audit starts at or before a deploy's base, and ends at or after its commit."""
    starts_early = deploy.base in (None, report.base) or deploy.base in report.commits
    return starts_early and deploy.commit in (report.head, *report.commits)


def _why_unreviewed(report: Report | None) -> str:
    if report is None:
        return "no audit of this range is on record"
    if not report.audited:
        return "the auditor was switched off"
    if resolution := report.resolution:
        return f"{resolution.resolved_by} let unreviewed files through: {resolution.reason}"[:2000]
    return f"it shipped although its audit was {report.verdict}"
