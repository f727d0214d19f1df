"""The standalone gate: the gate's rules, applied to this clone's ledger or to the one that its team shares."""

import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from gandalf.change.bundle import Purpose
from gandalf.change.change import Change
from gandalf.change.hiding import Hiding
from gandalf.errors import InputError, UnavailableError
from gandalf.records.deploys import NewDeploy, Stage
from gandalf.records.findings import Decision, FindingStatus, Tracked
from gandalf.records.reports import STATUS_ROWS, ProjectStatus, ReportEntry, ReportStatus, Source, Totals
from gandalf.records.rules import decisions
from gandalf.records.rules.counting import find_first_try, make_entry
from gandalf.records.rules.deploys import brings_settings, covers
from gandalf.records.rules.recording import record_audit
from gandalf.records.rules.restoring import restore_code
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
from gandalf_cli.gates.gate import OUTAGE_REMEDY, DeployLog, DeployTarget, HeldLock, OnWait, no_such
from gandalf_cli.gates.lease import hold_in_emergency
from gandalf_cli.gates.standalone.deploy_record import DeployRecord
from gandalf_cli.gates.standalone.ledger import Ledger, ProjectRecord
from gandalf_cli.gates.standalone.ledgers import Ledgers
from gandalf_cli.gates.standalone.team_ledger import TeamLedger
from gandalf_cli.gates.standalone.team_lock import find_holder
from gandalf_cli.git.repository import Repository, current_user
from gandalf_cli.storage import FolderStore
from gandalf_cli.terminal import say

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

    def audit(self, change: Change, timeout: float, on_progress: OnProgress, trial: Store | None = None) -> Report:
        bundle = change.bundle
        self._ledgers.connect(on_trust=bool(trial or bundle.experiment))
        if trial:
            return audit_here(change, trial, timeout, restore_code(self._ledger.read().state, change), on_progress)
        self._ledgers.send_kept()
        ledger = self._ledgers.of(bundle.project)  # the base's settings name the project, as in the service
        record = ledger.read()
        if bundle.settings is None:
            hiding = bundle.hiding | Hiding.in_file(record.settings)
            last_known = load_settings(record.settings)[0]
            change = replace(change, settings=last_known, bundle=bundle.model_copy(update={"hiding": hiding}))
        state, earlier = restore_code(record.state, change), _find_earlier(ledger, record, change)
        report = audit_here(change, FolderStore(self.repository), timeout, state, on_progress, earlier)
        ledger.save_report(report)
        self._record_audit(ledger, change, report, brings_settings(bundle, self._live_in))
        if not report.passed:
            self._ledgers.tell_of_unshared()
        return report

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
        tracked = list_tracked(self._ledger.read().state, self._live_in(self.target.environment))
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
            return describe_decided(record.state, decided, self._live_in(self.target.environment))

        return self._ledgers.decide(edit)

    @property
    def _ledger(self) -> Ledger:
        return self._ledgers.of(self.target.project)

    def _record_audit(self, ledger: Ledger, change: Change, report: Report, keeps_settings: bool) -> None:
        """The team gets no experiment. An audit that it cannot be given becomes one, unless a deploy rests on it."""
        source = Source.EXPERIMENT if change.bundle.experiment else Source.AUTO

        def edit(record: ProjectRecord) -> None:
            _add_audit(record, change, report, source)
            record.settings = (change.bundle.settings or "") if keeps_settings else record.settings

        if isinstance(ledger, TeamLedger) and source is Source.AUTO:
            try:
                return ledger.update(edit)
            except UnavailableError as error:
                if report.purpose is not Purpose.AUDIT:
                    raise UnavailableError(f"{error}. Nothing was deployed: {OUTAGE_REMEDY}") from None
                say(f"Warning: this audit is on record in this clone only, since {error}.")
                source = Source.EXPERIMENT
        return ledger.own.update(edit)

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

    def _live_in(self, environment: str) -> str | None:
        return next(iter(self._ledger.history(environment)), None)


def _find_earlier(ledger: Ledger, record: ProjectRecord, change: Change) -> Report | None:
    """The last review of the same commits, which another clone may have paid for."""
    bundle = change.bundle
    if not isinstance(ledger, TeamLedger) or bundle.checks_only or not bundle.head:
        return None
    reviews = (each for each in record.latest if each.source is Source.AUTO and not each.checks_only)
    same = (ledger.find_report(each.id) for each in reviews if (each.base, each.head) == (bundle.base, bundle.head))
    return next((each for each in same if each and not each.reused), None)


def _add_audit(record: ProjectRecord, change: Change, report: Report, source: Source) -> None:
    if any(each.id == report.id for each in record.entries):  # its push landed, and the answer was lost
        return
    state, unreviewed = restore_code(record.state, change), record.unreviewed(report.environment)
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
    change: Change,
    store: Store,
    timeout: float,
    state: State | None = None,
    on_progress: OnProgress = lambda _: None,
    earlier: Report | None = None,
) -> Report:
    """Runs the engine in this process, and puts nothing on record."""
    if not needs_audit(change):
        return conclude_skip(str(uuid.uuid4()), change, state or State())
    from gandalf.audit import audit  # a skipped change does not wait for the checks to load
    from gandalf.llm.provider import Provider
    from gandalf.review.run import AuditRun

    provider, deadline = Provider.from_environment(os.environ), time.monotonic() + timeout
    return audit(change, AuditRun(store, provider, deadline, on_progress=on_progress), state, earlier)
