"""The standalone gate: the gate's rules, applied to this clone's ledger or to the one that its team shares."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from gandalf.change.change import Change
from gandalf.change.hiding import Hiding
from gandalf.errors import InputError, UnavailableError
from gandalf.records.deploys import NewDeploy, Stage
from gandalf.records.findings import Decision, FindingStatus, Tracked
from gandalf.records.reports import STATUS_ROWS, ProjectStatus, ReportEntry, ReportStatus, Totals
from gandalf.records.rules import decisions
from gandalf.records.rules.restoring import restore_code
from gandalf.records.views.findings import (
    describe_decided,
    find_in_report,
    find_sighting,
    list_covered,
    list_live,
    list_tracked,
)
from gandalf.records.views.outcomes import with_outcome
from gandalf.report.assessment import Store
from gandalf.report.progress import OnProgress
from gandalf.report.report import Report, Resolution, Verdict
from gandalf.settings import load_settings
from gandalf_cli.gates.file_lock import DeployLock
from gandalf_cli.gates.gate import OUTAGE_REMEDY, DeployLog, DeployTarget, HeldLock, OnWait, no_such
from gandalf_cli.gates.lease import hold_in_emergency
from gandalf_cli.gates.standalone.auditing import audit_here, audit_on_record
from gandalf_cli.gates.standalone.deploy_record import DeployRecord
from gandalf_cli.gates.standalone.ledger import Ledger, ProjectRecord
from gandalf_cli.gates.standalone.ledgers import Ledgers
from gandalf_cli.gates.standalone.team_lock import find_holder
from gandalf_cli.git.repository import Repository, current_user
from gandalf_cli.storage import FolderStore
from gandalf_cli.terminal import say

if TYPE_CHECKING:
    from gandalf_cli.gates.task_findings import TaskFindings

_FINGERPRINT = re.compile(r"(?:v\d+:)?[0-9a-fA-F]{8,64}")


class StandaloneGate:
    def __init__(self, target: DeployTarget, repository: Repository | None, emergency: bool = False) -> None:
        self.target, self.repository, self._emergency = target, repository, emergency
        self.user: str | None = None
        self._ledgers = Ledgers(target, repository, emergency)

    def is_shared(self) -> bool:
        return self._ledgers.team is not None

    def shares(self, report_id: str) -> bool:
        return self._ledgers.shares(report_id)

    def audit(
        self,
        change: Change,
        timeout: float,
        on_progress: OnProgress,
        trial: Store | None = None,
        task: "TaskFindings | None" = None,
    ) -> Report:
        self._ledgers.connect(in_haste=bool(trial or change.bundle.experiment))
        if trial:
            return audit_here(change, trial, timeout, restore_code(self._ledger.read().state, change), on_progress)
        return audit_on_record(self._ledgers, change, FolderStore(self.repository), timeout, on_progress, task)

    def has_model(self) -> bool:
        from gandalf.llm.provider import Provider  # a skipped change does not wait for it to load

        return Provider.from_environment(os.environ) is not None

    def memory_mb(self) -> int | None:
        return None

    def hiding(self, project: str) -> Hiding:
        return Hiding()

    def live(self, fetch: bool = False) -> str | None:
        if self.is_shared():
            return self._ledgers.shared_live()
        refs = self._ledger.refs(self.target.environment)
        try:
            if fetch and (origin := self._ledgers.origin):
                origin.require()
                refs.fetch()
        except UnavailableError as error:
            if refs.is_shared() and not self._emergency:
                raise UnavailableError(f"{error}: {OUTAGE_REMEDY}") from None
            say(f"Warning: {error}. Going on with this clone's record of deploys.")
        return refs.live()

    def was_live(self, commit: str) -> bool:
        return commit in self._ledger.history(self.target.environment)

    def deploys(self) -> DeployLog:
        self._ledgers.send_kept()
        environment, team = self.target.environment, self._ledgers.team
        history = self._ledger.history(environment) if team else self._ledger.refs(environment).history()
        holder = (team and find_holder(team, self.target)) or DeployLock(self.target, self.repository).holder()
        return DeployLog(next(iter(history), None), history, self._ledger.read().unreviewed(environment), holder)

    def record(self, deploy: NewDeploy) -> None:
        (record := DeployRecord(self.target, self._ledger)).add(deploy)
        self._keep_if_unsure(record, deploy)

    def record_or_keep(self, deploy: NewDeploy) -> None:
        if (origin := self._ledgers.origin) and origin.problem and deploy.stage is not Stage.STARTED:
            origin.refresh()  # it may be back
        (record := DeployRecord(self.target, self._ledger)).add_or_keep(deploy)
        self._keep_if_unsure(record, deploy)

    @contextmanager
    def lock(self, holder: str, timeout: float, on_wait: OnWait) -> Iterator[HeldLock]:
        own = DeployLock(self.target, self.repository).hold(holder, timeout, on_wait)
        if self._emergency and self.is_shared():
            with hold_in_emergency(own, self._ledgers.hold_lease(holder, timeout, on_wait)) as held:
                yield held
        else:
            with own, self._ledgers.hold_lease(holder, timeout, on_wait) as held:
                yield held

    def take_over_lock(self, holder: str, lease_token: str) -> AbstractContextManager[HeldLock]:
        return self._ledgers.hold_lease(holder, 0, say, lease_token)

    def status(self) -> ProjectStatus:
        record, opened = self._ledger.read(), list(self.reports(status=ReportStatus.OPEN))
        environment = self.target.environment
        self._ledgers.tell_of_unshared()
        return ProjectStatus(
            **self.target._asdict(),
            enabled=load_settings(record.settings)[0].enabled,
            open_reports=opened[:STATUS_ROWS],
            more_open=len(opened) > STATUS_ROWS,
            live_findings=list_live(record.state, environment, self._ledger.live(environment))[:STATUS_ROWS],
            month=_this_month(record.entries),
        )

    def reports(self, verdict: str | None = None, status: str | None = None) -> Iterator[ReportEntry]:
        entries = (each for each in self._ledger.read().latest if each.environment == self.target.environment)
        return (each for each in entries if verdict in (None, each.verdict) and status in (None, each.status))

    def search(self, start: str) -> Iterator[ReportEntry]:
        return (each for each in self._ledger.read().entries if each.id.startswith(start))

    def report(self, report_id: str) -> Report:
        entry = self._entry(self._ledger.read(), report_id)
        return with_outcome(self._ledger.report(report_id), entry)

    def resolve(self, report_id: str, reason: str, everywhere: bool) -> ReportEntry:
        by, now = self._who(), datetime.now(UTC)

        def edit(record: ProjectRecord) -> ReportEntry:
            entry = self._entry(record, report_id)
            resolution = Resolution(report_id=entry.id, resolved_at=now, resolved_by=by, reason=reason)
            record.apply(decisions.resolve(record.state, entry, self._ledger.report(entry.id), resolution, everywhere))
            return self._entry(record, report_id)

        return self._ledgers.decide(edit)

    def close(self, report_id: str, reason: str) -> ReportEntry:
        by, now = self._who(), datetime.now(UTC)

        def edit(record: ProjectRecord) -> ReportEntry:
            record.apply(decisions.close(record.state, self._entry(record, report_id), by, reason, now))
            return self._entry(record, report_id)

        return self._ledgers.decide(edit)

    def findings(self, status: FindingStatus | None = None) -> Iterator[Tracked]:
        tracked = list_tracked(self._ledger.read().state, self._ledger.live(self.target.environment))
        return (each for each in tracked if status in (None, each.status))

    def decide(self, fingerprint: str, status: FindingStatus, reason: str, report_id: str | None = None) -> Tracked:
        if not _FINGERPRINT.fullmatch(fingerprint):
            raise InputError("name a finding by its fingerprint, or its first 8 digits at least")
        now = datetime.now(UTC)
        decision = Decision(status=status, by=self._who(), at=now, reason=reason)

        def edit(record: ProjectRecord) -> Tracked:
            reports = (self._ledger.find_report(each.id) for each in reversed(record.entries))
            if report_id:
                sighting = find_in_report(self._ledger.report(self._entry(record, report_id).id), fingerprint, now)
            else:
                sighting = find_sighting(record.state, fingerprint, (), filter(None, reports), now)
            if not sighting:
                raise no_such(self, f"finding {fingerprint}", "findings")
            shown_in = self._ledger.find_report(sighting.report_id) if sighting.report_id else None
            covered = list_covered(record.state, sighting, shown_in, now)
            decided = [record.decide(each, decision) for each in (sighting, *covered)]
            return describe_decided(record.state, decided, self._ledger.live(self.target.environment))

        return self._ledgers.decide(edit)

    @property
    def _ledger(self) -> Ledger:
        return self._ledgers.of(self.target.project)

    def _keep_if_unsure(self, record: DeployRecord, deploy: NewDeploy) -> None:
        """An origin that does not answer may hold a state that this clone has not heard of."""
        if (origin := self._ledgers.origin) and origin.problem and not origin.state:
            record.keep_for_team(deploy, None if origin.has_answered or not self._emergency else origin.problem)

    def _entry(self, record: ProjectRecord, report_id: str) -> ReportEntry:
        first_try = record.retries.get(report_id, report_id)
        if entry := next((each for each in record.entries if each.id == first_try), None):
            return entry
        raise no_such(self, f"report {report_id}", "reports")

    def _who(self) -> str:
        return self.user or current_user(self.repository)


def _this_month(entries: list[ReportEntry]) -> Totals:
    start = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    paid = [each for each in entries if each.created_at >= start]
    counted = [each for each in paid if each.counted]
    return Totals(
        audits=len(counted),
        approved=sum(each.verdict is Verdict.APPROVED for each in counted),
        blocking=sum(each.verdict is Verdict.BLOCKING for each in counted),
        findings=sum(each.new_findings or 0 for each in paid),
        cost_usd=round(sum(round(each.cost_usd or 0, 6) for each in paid), 6),
        unpriced=sum(each.cost_usd is None for each in paid),
    )
