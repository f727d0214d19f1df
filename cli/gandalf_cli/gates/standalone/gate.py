"""The standalone gate: the gate's rules, applied to the ledger and the deploy refs."""

import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, datetime

from gandalf.change.change import Change
from gandalf.change.hiding import Hiding
from gandalf.errors import InputError, UnavailableError
from gandalf.records.deploys import DeployKind, NewDeploy, Stage
from gandalf.records.findings import Decision, FindingStatus, Tracked
from gandalf.records.reports import STATUS_ROWS, ProjectStatus, ReportEntry, ReportStatus, Source, Totals
from gandalf.records.rules import decisions
from gandalf.records.rules.counting import find_first_try, make_entry
from gandalf.records.rules.deploys import audits_of, brings_settings, classify_deploy, covers, mark_live
from gandalf.records.rules.recording import record_audit
from gandalf.records.rules.verdict import conclude_skip, needs_audit
from gandalf.records.state import State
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
from gandalf_cli.gates.gate import OUTAGE_REMEDY, DeployLog, DeployTarget, HeldLock, OnWait
from gandalf_cli.gates.outbox import Outbox
from gandalf_cli.gates.standalone.ledger import DamagedError, Ledger, ProjectRecord
from gandalf_cli.gates.standalone.refs import DeployRefs
from gandalf_cli.git.repository import Repository, current_user
from gandalf_cli.storage import FolderStore
from gandalf_cli.terminal import say

_FINGERPRINT = re.compile(r"(?:v\d+:)?[0-9a-fA-F]{8,64}")


class StandaloneGate:
    def __init__(self, target: DeployTarget, repository: Repository | None, emergency: bool = False) -> None:
        self.target, self.repository, self._emergency = target, repository, emergency
        self._ledger = Ledger(target.project, repository)
        self._outbox = Outbox(self._ledger.folder / "outbox", target)
        self.user: str | None = None

    def shares(self, report_id: str) -> bool:
        return False

    def audit(self, change: Change, timeout: float, on_progress: OnProgress, trial: Store | None = None) -> Report:
        if trial:
            return audit_here(change, trial, timeout, self._ledger.read().state, on_progress)
        self._send_outbox()
        bundle = change.bundle
        ledger = Ledger(bundle.project, self.repository)  # the base's settings name the project, as in the service
        record = ledger.read()
        if bundle.settings is None:
            hiding = bundle.hiding | Hiding.in_file(record.settings)
            last_known = load_settings(record.settings)[0]
            change = replace(change, settings=last_known, bundle=bundle.model_copy(update={"hiding": hiding}))
        report = audit_here(change, FolderStore(self.repository), timeout, record.state, on_progress)
        ledger.save_report(report)
        with ledger.edit() as record:
            _record_audit(record, change, report)
            if brings_settings(bundle, self._live_in):
                record.settings = bundle.settings or ""
        return report

    def hiding(self, project: str) -> Hiding:
        return Hiding()

    def live(self, fetch: bool = False) -> str | None:
        refs = self._refs()
        try:
            if fetch:
                refs.fetch()
        except UnavailableError as error:
            if refs.is_shared() and not self._emergency:
                raise UnavailableError(f"{error}: {OUTAGE_REMEDY}") from None
            say(f"Warning: {error}. Going on with this clone's.")
        return refs.live()

    def was_live(self, commit: str) -> bool:
        return commit in self._refs().history()

    def deploys(self) -> DeployLog:
        self._send_outbox()
        history, unreviewed = self._refs().history(), self._ledger.read().unreviewed(self.target.environment)
        holder = DeployLock(self.target, self.repository).holder()
        return DeployLog(next(iter(history), None), history, unreviewed, holder)

    def record(self, deploy: NewDeploy) -> None:
        self._send_outbox()
        refs = self._refs()
        history = refs.history()
        self._record_deploy(self.target, deploy, next(iter(history), None), deploy.commit in history)
        if deploy.stage is Stage.DONE:
            refs.record(deploy.commit)

    def record_or_keep(self, deploy: NewDeploy) -> None:
        try:
            self.record(deploy)
        except DamagedError as error:
            self._outbox.keep(deploy)
            if deploy.stage is Stage.DONE:
                self._refs().record(deploy.commit)
                say(f"Warning: {error}. The rest of this deploy's record waits until then.")

    def lock(self, holder: str, timeout: float, on_wait: OnWait) -> AbstractContextManager[HeldLock]:
        return DeployLock(self.target, self.repository).hold(holder, timeout, on_wait)

    def status(self) -> ProjectStatus:
        record, opened = self._ledger.read(), list(self.reports(status=ReportStatus.OPEN))
        environment = self.target.environment
        return ProjectStatus(
            **self.target._asdict(),
            enabled=load_settings(record.settings)[0].enabled,
            open_reports=opened[:STATUS_ROWS],
            more_open=len(opened) > STATUS_ROWS,
            live_findings=list_live(record.state, environment, self._live_in(environment))[:STATUS_ROWS],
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
        with self._ledger.edit() as record:
            entry = self._entry(record, report_id)
            report, by = self._ledger.report(entry.id), self._who()
            resolution = Resolution(report_id=entry.id, resolved_at=datetime.now(UTC), resolved_by=by, reason=reason)
            record.apply(decisions.resolve(record.state, entry, report, resolution, everywhere))
        return self._entry(record, report_id)

    def close(self, report_id: str, reason: str) -> ReportEntry:
        with self._ledger.edit() as record:
            entry = self._entry(record, report_id)
            record.apply(decisions.close(record.state, entry, self._who(), reason, datetime.now(UTC)))
        return self._entry(record, report_id)

    def findings(self, status: FindingStatus | None = None) -> Iterator[Tracked]:
        tracked = list_tracked(self._ledger.read().state, self._live_in(self.target.environment))
        return (each for each in tracked if status in (None, each.status))

    def decide(self, fingerprint: str, status: FindingStatus, reason: str, report_id: str | None = None) -> Tracked:
        if not _FINGERPRINT.fullmatch(fingerprint):
            raise InputError("name a finding by its fingerprint, or its first 8 digits at least")
        project, now = self.target.project, datetime.now(UTC)
        with self._ledger.edit() as record:
            reports = (self._ledger.find_report(each.id) for each in reversed(record.entries))
            if report_id:
                sighting = find_in_report(self._ledger.report(self._entry(record, report_id).id), fingerprint, now)
            else:
                sighting = find_sighting(record.state, fingerprint, (), filter(None, reports), now)
            if not sighting:
                raise InputError(f"the project {project} has no finding {fingerprint}: see `gandalf findings`")
            decision = Decision(status=status, by=self._who(), at=now, reason=reason)
            shown_in = self._ledger.find_report(sighting.report_id) if sighting.report_id else None
            covered = list_covered(record.state, sighting, shown_in, now)
            decided = [record.decide(each, decision) for each in (sighting, *covered)]
        return describe_decided(record.state, decided, self._live_in(self.target.environment))

    def _record_deploy(self, target: DeployTarget, new: NewDeploy, live: str | None, was_live: bool) -> None:
        with self._ledger.edit() as record:
            audits = audits_of(new, record.latest, self._ledger.find_report)
            deploy, unreviewed = classify_deploy(new, live, was_live, audits)
            others = [each for each in record.deploys.get(target.environment, []) if each.id != deploy.id]
            record.deploys[target.environment] = others + [deploy] * unreviewed
            if deploy.stage is Stage.DONE:
                record.apply(mark_live(record.state, target.environment, deploy, new.commits))

    def _send_outbox(self) -> None:
        """Adds to the ledger the deploys that it could not take before. Their refs are written already."""
        self._outbox.send(lambda to, kept: self._record_deploy(to, kept, kept.base, kept.kind is DeployKind.ROLLBACK))

    def _entry(self, record: ProjectRecord, report_id: str) -> ReportEntry:
        first_try = record.retries.get(report_id, report_id)
        if entry := next((each for each in record.entries if each.id == first_try), None):
            return entry
        raise InputError(f"the project {self.target.project} has no report {report_id}: see `gandalf reports`")

    def _who(self) -> str:
        return self.user or current_user(self.repository)

    def _live_in(self, environment: str) -> str | None:
        target = self.target._replace(environment=environment)
        return DeployRefs(self.repository, target).live() if self.repository else None

    def _refs(self) -> DeployRefs:
        if not self.repository:
            raise InputError("with no service, deploys are recorded in a git repository: run this in one")
        return DeployRefs(self.repository, self.target)


def _record_audit(record: ProjectRecord, change: Change, report: Report) -> None:
    bundle, state, unreviewed = change.bundle, record.state, record.unreviewed(report.environment)
    source = Source.EXPERIMENT if bundle.experiment else Source.AUTO
    entry = make_entry(state, report, source, datetime.now(UTC), unreviewed)
    if first := find_first_try(state, entry, report, record.latest):
        record.retries[report.id] = first.id
        entry = entry.model_copy(update={"saved": False, "repeat": True, "status": None})
    record.entries.append(entry)
    record.apply(record_audit(state, change, report, first or entry, unreviewed, entry.created_at))
    if source is Source.AUTO:
        record.reviewed += [str(each.id) for each in unreviewed if covers(report, each)]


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


def audit_here(
    change: Change, store: Store, timeout: float, state: State | None = None, on_progress: OnProgress = lambda _: None
) -> Report:
    """Runs the engine in this process, and puts nothing on record."""
    if not needs_audit(change):
        return conclude_skip(str(uuid.uuid4()), change, state or State())
    from gandalf.audit import audit  # a skipped change does not wait for the checks to load
    from gandalf.llm.provider import Provider
    from gandalf.review.run import AuditRun

    provider, deadline = Provider.from_environment(os.environ), time.monotonic() + timeout
    return audit(change, AuditRun(store, provider, deadline, on_progress=on_progress), state)
