"""One attempt at the audit at the head of a lane. It may be killed at any step, so every step can be repeated."""

import time
from dataclasses import replace
from datetime import timedelta
from itertools import count

from gandalf import audit as engine
from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.code.project import forget_trees
from gandalf.llm.errors import PostponedError
from gandalf.records.findings import Origin
from gandalf.records.rules.verdict import without_waivers
from gandalf.records.state import State
from gandalf.report.progress import OnProgress
from gandalf.report.report import Report
from gandalf.review.run import AuditHistory, AuditRun
from gandalf.service.aws.items import Delete, Update
from gandalf.service.aws.service import Service
from gandalf.service.history.finding_log import read_tracked
from gandalf.service.memory.modules import fresh_memories
from gandalf.service.project_settings import settings_for
from gandalf.service.queue import audits, lane
from gandalf.service.queue.audits import Audit
from gandalf.service.queue.cancelling import close_to_cancelling, who_cancelled
from gandalf.service.queue.provider import find_provider
from gandalf.service.queue.recording import conclude_unfinished, state_for, store_report
from gandalf.service.snapshots.reading import StoredSnapshot
from gandalf.service.telemetry import logger, measure
from gandalf.settings import Settings
from gandalf.translations import Message

MAX_CRASHES = 2
# From an audit's first attempt to its verdict, however often it is postponed.
_OVERALL_TIME = timedelta(minutes=30)
# Kept back from the Lambda's time, to store its progress before the deadline.
_RESERVE_SECONDS = 60
_CRASHED = Message(
    "the audit crashed twice: see the service's log, and if memory ran out, raise the stack's MemorySize"
)


def attempt(service: Service, lane_name: str, audit_id: str, seconds_left: float) -> None:
    postpone_at = time.monotonic() + seconds_left - _RESERVE_SECONDS
    claim = lane.claim(service, lane_name, audit_id, seconds_left)
    if claim is None:
        return
    try:
        _work(service, claim, audit_id, postpone_at)
    except Exception as error:
        claim.release(crashed=not isinstance(error, PostponedError))
        raise
    finally:
        forget_trees()  # a warm function would carry them into the next audit


def _read_history(service: Service, change: Change) -> AuditHistory:
    """What only the service can tell the model: scanners' findings, and the modules' memories."""
    paths = {path for file in change.files.values() for path in (file.path, file.old_path)}
    scanned = read_tracked(service, change.bundle.project, Origin.SCAN)
    found = sorted((f for f in scanned if f.status.active and f.file in paths), key=lambda f: (f.file, f.line))
    return AuditHistory(scanner_findings=found, memories=fresh_memories(service, change))


def _work(service: Service, claim: lane.Claim, audit_id: str, postpone_at: float) -> None:
    audit = audits.find_readable_audit(service, audit_id)
    if audit is None:
        logger().warning("An id that names no readable audit was taken off its lane", id=audit_id)
        claim.finish(Delete(Audit.key_of(id=audit_id)))
        return
    if audit.verdict:  # it was cancelled while it waited
        claim.finish()
        return
    # After repeated crashes, each attempt skips one more step: the engine, then reading the change, then recording.
    readable, recorded = claim.crashes <= MAX_CRASHES, claim.crashes <= MAX_CRASHES + 1 and not audit.terms.trial
    change, report = _audit(service, audit, claim.crashes, postpone_at) if readable else _without_change(audit)
    report = store_report(service, audit, change, report, recorded)
    claim.finish(Update(audit.key, set={"verdict": report.verdict, "recorded": recorded}))
    _log_verdict(service, audit, report)


def _audit(service: Service, audit: Audit, crashes: int, postpone_at: float) -> tuple[Change, Report]:
    """Settings, dismissals and memory are read now, not at submission, to include what earlier audits left."""
    bundle = audits.load_bundle(service, audit)
    change = Change.read(bundle, settings_for(service, bundle))
    if audit.terms.snapshot:
        change = replace(change, snapshot=StoredSnapshot(service, audit.terms.snapshot, change.bundle))
    state = state_for(service, audit)
    if crashes < MAX_CRASHES:
        return change, engine.audit(change, _prepare_run(service, audit, change, postpone_at), state)
    close_to_cancelling(service, audit)
    state = without_waivers(state) if who_cancelled(service, audit) else state
    return change, conclude_unfinished(audit, change, state, _CRASHED)


def _prepare_run(service: Service, audit: Audit, change: Change, postpone_at: float) -> AuditRun:
    started_at = audit.started_at or service.now()
    if not audit.started_at:
        service.table.write(Update(audit.key, set={"started_at": started_at}))
    return AuditRun(
        id=audit.id,
        store=service.bucket,
        provider=None if service.config.checks_only else find_provider(service),
        deadline=time.monotonic() + (started_at + _OVERALL_TIME - service.now()).total_seconds(),
        postpone_at=postpone_at,
        history=_read_history(service, change),
        on_progress=_progress_writer(service, audit),
        fresh=audit.terms.fresh,
        cancelled_by=lambda: who_cancelled(service, audit),
        on_concluding=lambda: close_to_cancelling(service, audit),
    )


def _progress_writer(service: Service, audit: Audit) -> OnProgress:
    numbers = count(1 + (audits.count_events(service, audit.id) if audit.started_at else 0))
    return lambda progress: audits.add_event(service, audit.id, next(numbers), progress)


def _without_change(audit: Audit) -> tuple[Change, Report]:
    change = Change.read(Bundle(project=audit.project, environment=audit.environment, diff="", paths=[]), Settings())
    return change, conclude_unfinished(audit, change, State(), _CRASHED).model_copy(update={"change": audit.bundle})


def _log_verdict(service: Service, audit: Audit, report: Report) -> None:
    seconds = (service.now() - audit.submitted_at).total_seconds()
    facts = {"id": audit.id, "project": audit.project, "files": len(report.files), "cost_usd": report.usage.cost_usd}
    logger().info(f"{audit.project}: {report.verdict}", seconds=round(seconds, 2), extra=facts)
    measure(Audits=1, IncompleteAudits=int(not (report.complete or who_cancelled(service, audit))))
