"""What is stored of an audit while it passes through the queue: its options, its bundle and its progress."""

import gzip
import hashlib
from datetime import datetime, timedelta
from itertools import accumulate

from pydantic import BaseModel, ConfigDict

from gandalf.change.bundle import Bundle, Purpose
from gandalf.records.reports import Source
from gandalf.report.progress import Progress
from gandalf.report.report import Report, Verdict
from gandalf.service.aws.items import Item, Put
from gandalf.service.aws.service import Service
from gandalf.service.errors import NotFoundError, UnreadableRecordError
from gandalf.service.history.reports import load_report
from gandalf.translations import Message

# An item holds 400 KB. The findings that do not fit in an event still come with the report.
_MAX_EVENT_BYTES = 100_000
_EVENTS_AT_ONCE = 20


class AuditOptions(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    source: Source = Source.AUTO
    # Ask the model again, whatever is stored.
    fresh: bool = False
    # Audit it, but keep no record: no report opens or closes, and nobody is notified.
    trial: bool = False
    # The id of the stored snapshot that the review may read.
    snapshot: str | None = None

    @property
    def is_experiment(self) -> bool:
        """Whether it changes nothing that a deploy reads."""
        return self.source.is_experiment or self.trial


class Audit(Item):
    """Kept as long as its bundle. The report outlives both."""

    KEY = "audit#{id}", "-"
    id: str
    project: str
    environment: str
    subject: str = ""
    purpose: Purpose = Purpose.DEPLOY
    terms: AuditOptions
    # Set where it waits in another lane than its project's own.
    other_lane: str | None = None
    # The SHA-256 of the redacted bundle, and the upload that brought it.
    bundle: str
    upload: str | None = None
    submitted_at: datetime
    kept_until: datetime
    started_at: datetime | None = None
    # Whichever of these two is set first keeps the other from being set.
    cancelled_by: str | None = None
    concluding: bool | None = None
    verdict: Verdict | None = None
    recorded: bool = False
    # Set once a trial's cost has been counted.
    paid: bool | None = None

    @property
    def discard_at(self) -> datetime:
        return self.kept_until

    @property
    def lane(self) -> str:
        return self.other_lane or self.project

    @property
    def report_key(self) -> str:
        return f"{'reports' if self.recorded else 'unrecorded'}/{self.id}.json"


class Event(Item):
    """One step of an audit's progress. They are numbered from 1, across all its attempts."""

    KEY = "audit#{audit_id}", "event#{number:06}"
    audit_id: str
    number: int
    at: datetime
    progress: Progress

    @property
    def discard_at(self) -> datetime:
        return self.at + timedelta(days=1)


def find_audit(service: Service, audit_id: str) -> Audit | None:
    return service.table.get(Audit, Audit.key_of(id=audit_id))


def find_readable_audit(service: Service, audit_id: str) -> Audit | None:
    """Returns None for an unreadable audit too, since that must not block its lane."""
    try:
        return find_audit(service, audit_id)
    except UnreadableRecordError:
        return None


def load_audit(service: Service, audit_id: str) -> Audit:
    if audit := find_audit(service, audit_id):
        return audit
    raise NotFoundError(
        Message("no audit has that id, or it has expired: its report is under /api/admin/audit/reports")
    )


def store_bundle(service: Service, digest: str, text: bytes) -> None:
    service.bucket.put(_bundle_key(digest), gzip.compress(text, compresslevel=1))


def load_bundle(service: Service, audit: Audit) -> Bundle:
    stored = service.bucket.get(_bundle_key(audit.bundle))
    text = gzip.decompress(stored) if stored else b""
    if hashlib.sha256(text).hexdigest() != audit.bundle:
        raise NotFoundError(Message("that audit's change is no longer stored: send it again"))
    return Bundle.model_validate_json(text)


def load_audit_report(service: Service, audit: Audit) -> Report:
    if audit.recorded:
        return load_report(service, audit.id)
    if stored := service.bucket.get(audit.report_key):
        return Report.model_validate_json(stored)
    raise NotFoundError(Message("that report was not on record, and has expired: send the change again"))


def count_events(service: Service, audit_id: str) -> int:
    last = next(service.table.query(Event, f"audit#{audit_id}", prefix="event#", reverse=True, limit=1), None)
    return last.number if last else 0


def events_since(service: Service, audit_id: str, seen: int) -> list[Progress]:
    """The next few events after the first `seen`."""
    last = Event.key_of(audit_id=audit_id, number=seen)
    return [event.progress for event in service.table.query(Event, last.pk, after=last.sk, limit=_EVENTS_AT_ONCE)]


def add_event(service: Service, audit_id: str, number: int, progress: Progress) -> None:
    sizes = accumulate(len(finding.model_dump_json().encode()) for finding in progress.findings)
    fitting = [finding for finding, size in zip(progress.findings, sizes, strict=True) if size <= _MAX_EVENT_BYTES]
    shortened = progress.model_copy(update={"findings": fitting})
    service.table.write(Put(Event(audit_id=audit_id, number=number, at=service.now(), progress=shortened)))


def _bundle_key(digest: str) -> str:
    return f"bundles/{digest}.json.gz"
