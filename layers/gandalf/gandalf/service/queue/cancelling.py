"""Cancelling an audit. One that waits ends at once, and one that runs ends when its attempt notices."""

from boto3.dynamodb.conditions import Attr

from gandalf.change.change import Change
from gandalf.errors import ConflictError
from gandalf.records.rules.verdict import without_waivers
from gandalf.service.auth.actor import Actor
from gandalf.service.aws.items import PRESENT, Update
from gandalf.service.aws.service import Service
from gandalf.service.project_settings import settings_for
from gandalf.service.queue import lane
from gandalf.service.queue.audits import Audit, load_audit, load_bundle
from gandalf.service.queue.recording import conclude_unfinished, state_for, store_report
from gandalf.translations import Message

_NOT_CANCELLED = PRESENT & Attr("cancelled_by").not_exists()


def cancel(service: Service, audit: Audit, actor: Actor) -> Audit:
    """Cancelling again changes nothing. If this fails halfway, the audit ends as cancelled when its turn comes."""
    under_way = _NOT_CANCELLED & Attr("concluding").not_exists() & Attr("verdict").not_exists()
    service.table.write(Update(audit.key, set={"cancelled_by": str(actor)}, when=under_way))
    audit = load_audit(service, audit.id)
    if not audit.cancelled_by:
        raise ConflictError(Message("it is too late to cancel that audit: it has reached its verdict"))
    return audit if audit.started_at or audit.verdict else _end_waiting(service, audit)


def close_to_cancelling(service: Service, audit: Audit) -> None:
    """From now on the audit cannot be cancelled. It has no effect on one that already is."""
    service.table.write(Update(audit.key, set={"concluding": True}, when=_NOT_CANCELLED))


def who_cancelled(service: Service, audit: Audit) -> str | None:
    return load_audit(service, audit.id).cancelled_by


def _end_waiting(service: Service, audit: Audit) -> Audit:
    bundle, recorded = load_bundle(service, audit), not audit.terms.trial
    change = Change.read(bundle, settings_for(service, bundle))
    cause = Message("the audit was cancelled by {who} before it started, so no check has run", who=audit.cancelled_by)
    report = conclude_unfinished(audit, change, without_waivers(state_for(service, audit)), cause)
    ending = {"verdict": store_report(service, audit, change, report, recorded).verdict, "recorded": recorded}
    service.table.write(Update(audit.key, set=ending))
    lane.leave(service, audit.lane, audit.id)
    return audit.model_copy(update=ending)
