"""Taking in a change: redact it, classify it, and answer at once or put it in its lane."""

import hashlib
import uuid
from datetime import timedelta

from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.errors import ConflictError
from gandalf.records.reports import Source
from gandalf.records.rules.verdict import conclude_skip, needs_audit
from gandalf.report.legacy_fingerprints import add_legacy_fingerprints
from gandalf.service.aws.items import ABSENT, Put
from gandalf.service.aws.service import Service
from gandalf.service.errors import QueueFullError
from gandalf.service.history.state import read_state
from gandalf.service.project_settings import settings_for
from gandalf.service.queue import lane
from gandalf.service.queue.audits import MAX_SUBJECT, Audit, Terms, look_up_audit, store_bundle
from gandalf.service.queue.lane import nudge
from gandalf.service.queue.recording import keep_report, recall_state
from gandalf.translations import Message

_KEYED_AUDITS = uuid.UUID("6f0f7d0e-3c57-4b4e-9a43-2f6f3f1f8a11")


def submit(
    service: Service, bundle: Bundle, terms: Terms, idempotency_key: str | None = None, upload: str | None = None
) -> Audit:
    """Sent again under the same key, a change gets the audit that it got the first time."""
    if service.environment.checks_only:
        bundle = bundle.model_copy(update={"checks_only": True})
    if bundle.experiment and terms.source is not Source.MANUAL:
        terms = terms.model_copy(update={"source": Source.EXPERIMENT})
    change = Change.read(bundle, settings_for(service, bundle))
    change = add_legacy_fingerprints(change, lambda: read_state(service, bundle.project).fingerprints)
    text, now = change.bundle.model_dump_json().encode(), service.now()
    audit = Audit(
        id=keyed_id(idempotency_key) if idempotency_key else str(uuid.uuid4()),
        project=bundle.project,
        environment=bundle.environment,
        purpose=bundle.purpose,
        subject=change.bundle.subject[:MAX_SUBJECT],
        terms=terms,
        other_lane=lane.experiments_lane(bundle.project) if terms.is_experiment else None,
        bundle=hashlib.sha256(text).hexdigest(),
        upload=upload,
        submitted_at=now,
        kept_until=now + timedelta(days=service.environment.retention_days),
    )
    if idempotency_key and (earlier := _repeated(service, audit)):
        return earlier
    store_bundle(service, audit.bundle, text)
    return _skip(service, audit, change) or _enqueue(service, audit)


def keyed_id(idempotency_key: str) -> str:
    return str(uuid.uuid5(_KEYED_AUDITS, idempotency_key))


def _repeated(service: Service, audit: Audit) -> Audit | None:
    earlier = look_up_audit(service, audit.id)
    if earlier and (earlier.bundle, earlier.terms) != (audit.bundle, audit.terms):
        raise ConflictError(Message("that Idempotency-Key was used for another change: give each change its own key"))
    return earlier


def _skip(service: Service, audit: Audit, change: Change) -> Audit | None:
    if needs_audit(change):
        return None
    report = conclude_skip(audit.id, change, recall_state(service, audit))
    report = keep_report(service, audit, change, report, recorded=not audit.terms.trial)
    done = audit.model_copy(update={"verdict": report.verdict, "recorded": not audit.terms.trial})
    return done if service.table.write(Put(done, when=ABSENT)) else _repeated(service, audit)


def _enqueue(service: Service, audit: Audit) -> Audit:
    joined = service.table.write(Put(audit, when=ABSENT), lane.join(audit.lane, audit.id))
    admitted = audit if joined else _repeated(service, audit)
    nudge(service, lane.read_lane(service, audit.lane))
    if admitted is None:
        raise QueueFullError(
            Message(
                "{n} audits of {project} are waiting: try again in a few minutes",
                n=lane.MAX_WAITING,
                project=audit.project,
            )
        )
    return admitted
