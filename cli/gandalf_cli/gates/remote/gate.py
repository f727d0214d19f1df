"""The service's routes, as a gate."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from gandalf.change.change import Change
from gandalf.change.hiding import Hiding
from gandalf.errors import UnavailableError
from gandalf.records.deploys import Deploy, NewDeploy, Stage
from gandalf.records.findings import FindingStatus, Tracked
from gandalf.records.reports import ProjectStatus, ReportEntry
from gandalf.records.rules.verdict import needs_audit
from gandalf.records.views.outcomes import with_outcome
from gandalf.report.assessment import Store
from gandalf.report.progress import OnProgress
from gandalf.report.report import Report
from gandalf_cli.gates.file_lock import DeployLock
from gandalf_cli.gates.gate import DeployLog, DeployTarget, HeldLock, OnWait
from gandalf_cli.gates.lease import LeaseKeeper, hold_in_emergency
from gandalf_cli.gates.outbox import Outbox
from gandalf_cli.gates.remote.client import (
    ADMIN,
    AUDIT_ROUTE,
    RefusedError,
    ServiceClient,
    await_report,
    read_report,
    submit,
)
from gandalf_cli.git.repository import Repository, current_user
from gandalf_cli.storage import state_folder
from gandalf_cli.terminal import say

if TYPE_CHECKING:
    from gandalf_cli.gates.task_findings import TaskFindings

_EMERGENCY_SECONDS = 5
_LEASE_SECONDS = 30


class ServiceLease(LeaseKeeper):
    renew_seconds, retry_seconds = 8, 1

    def __init__(self, service: ServiceClient, route: str, holder: str, token: str | None = None) -> None:
        super().__init__(holder, token)
        self._service, self._route = service, route

    def claim(self, renew: bool) -> str | None:
        claim = {"token": self.token, "holder": self.holder, "seconds": _LEASE_SECONDS, "renew": renew}
        try:
            self._service.call("PUT", self._route, claim)
        except RefusedError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            return str(error.body.get("error", "another deploy holds it"))
        return None

    def release(self) -> None:
        replace(self._service, retry_seconds=0).call("DELETE", self._route, query={"token": self.token}, timeout=5)


class RemoteGate:
    def __init__(self, target: DeployTarget, repository: Repository | None) -> None:
        self.target, self.repository = target, repository
        self._service, self._admin = ServiceClient.from_environment(), ServiceClient.from_environment(admin=True)
        self._outbox = Outbox(state_folder(repository) / "outbox", target)
        # By project, the reply that `hiding` got, which the audit that follows need not ask for again.
        self._holdings: dict[str, Any] = {}
        self.user: str | None = None

    def is_shared(self) -> bool:
        return True

    def shares(self, report_id: str) -> bool:
        return True

    def audit(
        self,
        change: Change,
        timeout: float,
        on_progress: OnProgress,
        trial: Store | None = None,
        task: "TaskFindings | None" = None,
    ) -> Report:
        if task:
            from gandalf_cli.gates.remote.carrying import carry_findings  # only an agent waits for the rules to load

            return carry_findings(task, self, change, self.audit(change, timeout, on_progress, trial))
        self._outbox.send(self._post)
        if change.snapshot is None or change.bundle.checks_only or not needs_audit(change):
            return submit(self._service, change.bundle, timeout, on_progress, trial is not None)
        from gandalf_cli.gates.remote.snapshots import SnapshotSubmission  # only a review waits for it to load

        project = change.bundle.project
        holdings = self._holdings.pop(project, None) or self._read_holdings(project)
        audit = SnapshotSubmission(self._service, self.repository, change, trial is not None, timeout).send(holdings)
        return await_report(self._service, audit, timeout, on_progress)

    def has_model(self) -> bool:
        return bool(self._read_holdings(self.target.project)["wanted"])

    def memory_mb(self) -> int | None:
        return int(self._read_holdings(self.target.project).get("memory_mb") or 0) or None

    def hiding(self, project: str) -> Hiding:
        self._holdings[project] = self._read_holdings(project)
        return Hiding.of(self._holdings[project]["hide_from_model"])

    def live(self, fetch: bool = False) -> str | None:
        return self.deploys().live

    def was_live(self, commit: str) -> bool:
        return bool(self._service.call("GET", _route(self.target), query={"commit": commit})["was_live"])

    def deploys(self) -> DeployLog:
        self._outbox.send(self._post)
        state = self._service.call("GET", _route(self.target))
        return DeployLog(
            live=state["live"] and state["live"]["commit"],
            history=list(dict.fromkeys(each["commit"] for each in state["history"])),
            unreviewed=[Deploy.model_validate(each) for each in state["unreviewed"]],
            holder=state["lease"] and state["lease"]["holder"],
        )

    def record(self, deploy: NewDeploy) -> None:
        self._outbox.send(self._post)
        self._post(self.target, deploy.model_copy(update={"at": None}))

    def record_or_keep(self, deploy: NewDeploy) -> None:
        try:
            with _as_outage():
                self.record(deploy)
        except UnavailableError as error:
            self._outbox.keep(deploy)
            if deploy.stage is Stage.DONE:
                cause = "The service refused the token" if error.__cause__ else "The service is down"
                say(f"{cause}. The record is kept here: `gandalf status`, or the next audit, sends it.")

    def lock(self, holder: str, timeout: float, on_wait: OnWait) -> AbstractContextManager[HeldLock]:
        return self._lease(holder).hold(timeout, on_wait)

    def take_over_lock(self, holder: str, lease_token: str) -> AbstractContextManager[HeldLock]:
        return self._lease(holder, lease_token).hold(0, say)

    def status(self) -> ProjectStatus:
        return ProjectStatus.model_validate(self._admin.call("GET", f"{ADMIN}/status", query=self.target._asdict()))

    def reports(self, verdict: str | None = None, status: str | None = None) -> Iterator[ReportEntry]:
        query = self.target._asdict() | {"verdict": verdict, "status": status}
        return map(ReportEntry.model_validate, self._admin.pages(f"{ADMIN}/reports", "reports", query))

    def search(self, start: str) -> Iterator[ReportEntry]:
        rows = self._admin.pages(f"{ADMIN}/reports", "reports", {"project": self.target.project, "search": start})
        return (ReportEntry.model_validate(row) for row in rows if row["id"].startswith(start))

    def report(self, report_id: str) -> Report:
        found = self._admin.call("GET", f"{ADMIN}/reports/{report_id}")
        report = read_report(self._admin, (found.get("report") or {}) | found)
        return with_outcome(report, ReportEntry.model_validate(found["entry"]))

    def resolve(self, report_id: str, reason: str, everywhere: bool) -> ReportEntry:
        request = {"report_id": report_id, "all_environments": everywhere} | self._signed(reason)
        return ReportEntry.model_validate(self._admin.call("PATCH", f"{ADMIN}/reports", request))

    def close(self, report_id: str, reason: str) -> ReportEntry:
        closed = self._admin.call("POST", f"{ADMIN}/reports/{report_id}/close", self._signed(reason))
        return ReportEntry.model_validate(closed)

    def findings(self, status: FindingStatus | None = None) -> Iterator[Tracked]:
        query = self.target._asdict() | {"status": status, "unpushed": "true", "limit": 200}
        return map(Tracked.model_validate, self._admin.pages(f"{ADMIN}/findings", "findings", query))

    def decide(self, fingerprint: str, status: FindingStatus, reason: str, report_id: str | None = None) -> Tracked:
        request = self.target._asdict() | {"fingerprint": fingerprint, "status": status} | self._signed(reason)
        request |= {"report_id": report_id} if report_id else {}
        return Tracked.model_validate(self._admin.call("PATCH", f"{ADMIN}/findings", request))

    def _lease(self, holder: str, token: str | None = None) -> ServiceLease:
        return ServiceLease(self._service, f"{_route(self.target)}/lease", holder, token)

    def _read_holdings(self, project: str) -> Any:
        return self._service.call("GET", f"{AUDIT_ROUTE}/snapshots/{project}")

    def _signed(self, reason: str) -> dict[str, Any]:
        return {"reason": reason, "by": self.user or current_user(self.repository)}

    def _post(self, target: DeployTarget, deploy: NewDeploy) -> None:
        self._service.call("POST", _route(target), deploy.model_dump(mode="json"))


class EmergencyGate(RemoteGate):
    """For `--override`: tries the service once and briefly at each step, and goes on without it."""

    def __init__(self, target: DeployTarget, repository: Repository | None) -> None:
        super().__init__(target, repository)
        self._service = replace(self._service, retry_seconds=0, max_timeout=_EMERGENCY_SECONDS)

    def live(self, fetch: bool = False) -> str | None:
        with suppress(UnavailableError), _as_outage():
            return super().live()
        return None

    @contextmanager
    def lock(self, holder: str, timeout: float, on_wait: OnWait) -> Iterator[HeldLock]:
        own = DeployLock(self.target, self.repository).hold(holder, timeout, on_wait)
        with hold_in_emergency(own, self._hold_lease(holder, timeout, on_wait)) as held:
            yield held

    @contextmanager
    def _hold_lease(self, holder: str, timeout: float, on_wait: OnWait) -> Iterator[HeldLock]:
        with ExitStack() as stack:
            with _as_outage():
                held = stack.enter_context(super().lock(holder, timeout, on_wait))
            yield held


@contextmanager
def _as_outage() -> Iterator[None]:
    """A token that has expired must neither stop an override nor lose the record of what has shipped."""
    try:
        yield
    except RefusedError as error:
        if error.status != HTTPStatus.UNAUTHORIZED:
            raise
        raise UnavailableError(str(error)) from error


def _route(target: DeployTarget) -> str:
    return f"/api/deploys/{target}"
