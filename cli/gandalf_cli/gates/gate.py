"""What the commands need of a gate, whether that is the service or the standalone one."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, Protocol

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.change.change import Change
from gandalf.change.hiding import Hiding
from gandalf.errors import InputError
from gandalf.records.deploys import Deploy, NewDeploy
from gandalf.records.findings import FindingStatus, Tracked
from gandalf.records.reports import ProjectStatus, ReportEntry
from gandalf.report.assessment import Store
from gandalf.report.progress import OnProgress
from gandalf.report.report import Report
from gandalf_cli.git.repository import Repository

if TYPE_CHECKING:
    from gandalf_cli.gates.task_findings import TaskFindings

OUTAGE_REMEDY = "try again, or in an emergency deploy with --override REASON"
# Called with a sentence that says who holds the lock.
OnWait = Callable[[str], None]


def uses_service() -> bool:
    return bool(os.environ.get("GANDALF_URL", "").strip())


class DeployTarget(NamedTuple):
    project: str
    environment: str

    def __str__(self) -> str:
        return f"{self.project}/{self.environment}"


class DeployLog(NamedTuple):
    live: str | None
    # Commits that have been live, the latest first.
    history: list[str]
    unreviewed: list[Deploy]
    holder: str | None


class HeldLock(NamedTuple):
    # Raises if the lock has been lost.
    confirm: Callable[[], None] = lambda: None
    # With this, another process can go on holding the team's lease.
    lease_token: str | None = None


class Gate(Protocol):
    target: DeployTarget
    repository: Repository | None
    # The name under which decisions go on record, if not the one that git has.
    user: str | None

    def is_shared(self) -> bool:
        """Whether every clone has the same records."""

    def shares(self, report_id: str) -> bool:
        """Whether other clones can see this report, and decide on it."""

    def audit(
        self,
        change: Change,
        timeout: float,
        on_progress: OnProgress,
        trial: Store | None = None,
        task: "TaskFindings | None" = None,
    ) -> Report:
        """A trial puts nothing on record. A standalone gate keeps its answers in the store that is given.

        An experiment in a `task` counts the findings that are open there, and adds its own to them.
        """

    def has_model(self) -> bool: ...

    def memory_mb(self) -> int | None:
        """What the service has for an audit."""

    def hiding(self, project: str) -> Hiding:
        """What the service's admins keep from the model."""

    def live(self, fetch: bool = False) -> str | None:
        """With `fetch`, a standalone gate reads its origin's record first."""

    def was_live(self, commit: str) -> bool: ...

    def deploys(self) -> DeployLog: ...

    def record(self, deploy: NewDeploy) -> None: ...

    def record_or_keep(self, deploy: NewDeploy) -> None:
        """For a deploy that goes ahead regardless. A record that cannot be taken now waits in the outbox."""

    def lock(self, holder: str, timeout: float, on_wait: OnWait) -> AbstractContextManager[HeldLock]: ...

    def take_over_lock(self, holder: str, lease_token: str) -> AbstractContextManager[HeldLock]:
        """Goes on renewing the lease of a client that has died."""

    def status(self) -> ProjectStatus: ...

    def reports(self, verdict: str | None = None, status: str | None = None) -> Iterator[ReportEntry]:
        """The newest first."""

    def search(self, start: str) -> Iterator[ReportEntry]:
        """The reports whose id starts so, in every environment of the project."""

    def report(self, report_id: str) -> Report: ...

    def resolve(self, report_id: str, reason: str, everywhere: bool) -> ReportEntry: ...

    def close(self, report_id: str, reason: str) -> ReportEntry: ...

    def findings(self, status: FindingStatus | None = None) -> Iterator[Tracked]: ...

    def decide(self, fingerprint: str, status: FindingStatus, reason: str, report_id: str | None = None) -> Tracked:
        """`fingerprint` may be cut short, with or without its version. It covers the places that the report shows."""


def no_such(gate: Gate, what: str, listing: str) -> InputError:
    """`listing` is the command that lists them."""
    project, environment = gate.target
    where = f"--project {project}" + f" --environment {environment}" * (environment != DEFAULT_ENVIRONMENT)
    elsewhere = "" if gate.is_shared() else ". If a CI job raised it, run `gandalf share`, and then that job again"
    return InputError(f"the project {project} has no {what}: see `gandalf {listing} {where}`{elsewhere}")
