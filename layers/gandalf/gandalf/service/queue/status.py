"""Watching the queue: where an audit is, waiting for its verdict, and the sweep that restarts stalled lanes."""

import time
from enum import StrEnum

from aws_lambda_powertools.metrics import MetricUnit
from pydantic import BaseModel, Field

from gandalf.report.progress import Progress
from gandalf.service.aws.service import Service
from gandalf.service.queue.audits import Audit, events_since, find_readable_audit, load_audit
from gandalf.service.queue.lane import all_lanes, experiments_lane, read_lane, try_start_worker
from gandalf.service.telemetry import measure

# A quick audit is seen at once, and a slow one costs few reads.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 1.0
_LISTED_PER_LANE = 5


class AuditStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"


class AuditProgress(BaseModel):
    id: str
    status: AuditStatus
    position: int | None = Field(None, description="A queued audit's place in its lane, where 1 is the head.")
    events: list[Progress] = Field([], description="The progress that came after the first `after` events.")
    next: int = Field(0, description="The `after` to send next time.")


def wait_for_audit(service: Service, audit_id: str, wait: float = 0, after: int | None = None) -> AuditProgress:
    """Waits for the verdict. With `after`, it also returns as soon as there is any progress."""
    deadline, pause = time.monotonic() + wait, _FIRST_PAUSE
    audit = load_audit(service, audit_id)
    if not audit.verdict:
        try_start_worker(service, read_lane(service, audit.lane))
    first = latest = read_progress(service, audit, after)
    while latest.status is not AuditStatus.DONE and (left := deadline - time.monotonic()) > 0:
        if after is not None and (latest.events or latest != first):
            break
        time.sleep(min(pause, left))
        pause = min(pause * 1.3, _LONGEST_PAUSE)
        latest = read_progress(service, load_audit(service, audit_id), after)
    return latest


def read_progress(service: Service, audit: Audit, after: int | None = None) -> AuditProgress:
    started = audit.started_at is not None
    events = events_since(service, audit.id, after) if started and after is not None else []
    position = None if started or audit.verdict else _position(service, audit)
    status = AuditStatus.DONE if audit.verdict else AuditStatus.QUEUED if position else AuditStatus.RUNNING
    return AuditProgress(id=audit.id, status=status, position=position, events=events, next=(after or 0) + len(events))


def list_under_way(service: Service, project: str) -> list[Audit]:
    """The first few of each of the project's lanes."""
    lanes = (read_lane(service, name) for name in (project, experiments_lane(project)))
    found = (find_readable_audit(service, each) for lane in lanes for each in lane.pending[:_LISTED_PER_LANE])
    return [audit for audit in found if audit and not audit.verdict]


def sweep(service: Service) -> int:
    """Runs every minute, and starts any lane that nobody is polling. Returns how many audits are waiting."""
    lanes = [lane for lane in all_lanes(service) if lane.pending]
    for lane in lanes:
        try_start_worker(service, lane)
    heads = filter(None, (find_readable_audit(service, lane.pending[0]) for lane in lanes))
    waits = ((service.now() - head.submitted_at).total_seconds() for head in heads)
    measure(MetricUnit.Seconds, OldestWaitingSeconds=max(waits, default=0))
    return sum(len(lane.pending) for lane in lanes)


def _position(service: Service, audit: Audit) -> int | None:
    pending = read_lane(service, audit.lane).pending
    return pending.index(audit.id) + 1 if audit.id in pending else None
