"""Taking in a change: redact it, classify it, and answer at once or put it in its lane."""

import hashlib
import uuid
from datetime import timedelta

from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.errors import ConflictError
from gandalf.records.reports import MAX_SUBJECT, Source
from gandalf.records.rules.verdict import conclude_skip, needs_audit
from gandalf.report.legacy_fingerprints import add_legacy_fingerprints
from gandalf.service.aws.items import ABSENT, Put
from gandalf.service.aws.service import Service
from gandalf.service.errors import QueueFullError
from gandalf.service.history.state import read_state
from gandalf.service.project_settings import settings_for, with_last_hiding
from gandalf.service.queue import lane
from gandalf.service.queue.audits import Audit, AuditOptions, find_audit, store_bundle
from gandalf.service.queue.lane import try_start_worker
from gandalf.service.queue.recording import state_for, store_report
from gandalf.translations import Message

_KEYED_AUDITS = uuid.UUID("6f0f7d0e-3c57-4b4e-9a43-2f6f3f1f8a11")


def submit(
    service: Service, bundle: Bundle, options: AuditOptions, key: str | None = None, upload: str | None = None
) -> Audit:
    """A change that is sent again with the same idempotency `key` gets the audit that it got the first time."""
    if service.config.checks_only:
        bundle = bundle.model_copy(update={"checks_only": True})
    if (bundle.experiment or bundle.is_scan) and options.source is not Source.MANUAL:
        options = options.model_copy(update={"source": Source.of(bundle)})
    bundle = with_last_hiding(service, bundle, options.source is Source.RERUN)
    change = Change.read(bundle, settings_for(service, bundle))
    change = add_legacy_fingerprints(change, lambda: read_state(service, bundle.project).fingerprints)
    text, now = change.bundle.model_dump_json().encode(), service.now()
    audit = Audit(
        id=keyed_id(key) if key else str(uuid.uuid4()),
        project=bundle.project,
        environment=bundle.environment,
        purpose=bundle.purpose,
        subject=change.bundle.subject[:MAX_SUBJECT],
        terms=options,
        other_lane=lane.experiments_lane(bundle.project) if options.is_experiment else None,
        bundle=hashlib.sha256(text).hexdigest(),
        upload=upload,
        submitted_at=now,
        kept_until=now + timedelta(days=service.config.retention_days),
    )
    if key and (earlier := _earlier_submission(service, audit)):
        return earlier
    store_bundle(service, audit.bundle, text)
    return _skip(service, audit, change) or _enqueue(service, audit)


def keyed_id(key: str) -> str:
    return str(uuid.uuid5(_KEYED_AUDITS, key))


def _earlier_submission(service: Service, audit: Audit) -> Audit | None:
    earlier = find_audit(service, audit.id)
    if earlier and (earlier.bundle, earlier.terms) != (audit.bundle, audit.terms):
        raise ConflictError(Message("that Idempotency-Key was used for another change: give each change its own key"))
    return earlier


def _skip(service: Service, audit: Audit, change: Change) -> Audit | None:
    if needs_audit(change):
        return None
    report = conclude_skip(audit.id, change, state_for(service, audit))
    report = store_report(service, audit, change, report, recorded=not audit.terms.trial)
    done = audit.model_copy(update={"verdict": report.verdict, "recorded": not audit.terms.trial})
    return done if service.table.write(Put(done, when=ABSENT)) else _earlier_submission(service, audit)


def _enqueue(service: Service, audit: Audit) -> Audit:
    joined = service.table.write(Put(audit, when=ABSENT), lane.join(audit.lane, audit.id))
    admitted = audit if joined else _earlier_submission(service, audit)
    try_start_worker(service, lane.read_lane(service, audit.lane))
    if admitted is None:
        raise QueueFullError(
            Message(
                "{n} audits of {project} are waiting: try again in a few minutes",
                n=lane.MAX_WAITING,
                project=audit.project,
            )
        )
    return admitted
