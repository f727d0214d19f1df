"""Notifications, and a project's inbox. An id is derived from the event, so no event is notified twice."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import Field

from gandalf.change.bundle import Purpose
from gandalf.records.deploys import Deploy, Route
from gandalf.records.reports import ReportEntry, ReportStatus, Source
from gandalf.report.finding import Record
from gandalf.report.report import Counts, Resolution, Verdict
from gandalf.service.aws.items import ABSENT, PRESENT, Delete, Item, Put, Update, Write, sortable
from gandalf.service.aws.service import Service

OVERDUE_AFTER = timedelta(hours=48)
_KEPT_FOR = timedelta(days=90)
PAGE = 100
_THREADS = 8


class NotificationKind(StrEnum):
    STOPPED = "stopped"
    OVERDUE = "overdue"
    RESOLVED = "resolved"
    OVERRIDE = "override"
    ADVISORY = "advisory"
    RERUN = "rerun"


class Notification(Item):
    KEY = "notice#{project}", "{id}"
    id: str
    kind: NotificationKind
    project: str
    environment: str
    created_at: datetime
    head: str | None = None
    subject: str = ""
    report_id: str | None = None
    verdict: Verdict | None = None
    counts: Counts | None = None
    by: str = Field("", description="Who resolved the report, or deployed.")
    reason: str = ""
    read: bool = False

    @property
    def discard_at(self) -> datetime | None:
        """An overdue report's notification stays until the report closes."""
        return None if self.kind is NotificationKind.OVERDUE else self.created_at + _KEPT_FOR

    @classmethod
    def opened(cls, entry: ReportEntry) -> "Notification | None":
        """For a report that has just opened. A plain audit gets none, and an advisory deploy gets one once it ships."""
        if entry.status is not ReportStatus.OPEN or entry.purpose is Purpose.AUDIT:
            return None
        if entry.source is Source.RERUN:
            return cls._about(entry, NotificationKind.RERUN, entry.created_at)
        return cls._about(entry, NotificationKind.STOPPED, entry.created_at) if entry.stopped_a_deploy else None

    @classmethod
    def shipped(cls, project: str, environment: str, deploy: Deploy, audit: ReportEntry | None) -> "Notification":
        """For a deploy that went live despite a stop, or bypassed the gate."""
        shipping = deploy.shipping
        kind = NotificationKind.ADVISORY if deploy.route is Route.ADVISORY else NotificationKind.OVERRIDE
        facts = {"subject"} if deploy.route is Route.UNAUDITED else {"subject", "verdict", "counts"}
        return cls(
            **(audit.model_dump(include=facts) | {"report_id": audit.id} if audit else {}),
            id=notification_id(kind, shipping.at, str(deploy.id)),
            kind=kind,
            project=project,
            environment=environment,
            created_at=shipping.at,
            head=deploy.commit,
            by=shipping.by,
            reason=shipping.reason,
        )

    @classmethod
    def overdue(cls, entry: ReportEntry) -> "Notification":
        return cls._about(entry, NotificationKind.OVERDUE, entry.created_at + OVERDUE_AFTER)

    @classmethod
    def resolved(cls, entry: ReportEntry, resolution: Resolution) -> "Notification":
        about = cls._about(entry, NotificationKind.RESOLVED, resolution.resolved_at)
        return about.model_copy(update={"by": resolution.resolved_by, "reason": resolution.reason})

    @classmethod
    def _about(cls, entry: ReportEntry, kind: NotificationKind, at: datetime) -> "Notification":
        facts = entry.model_dump(include={"project", "environment", "head", "subject", "verdict", "counts"})
        return cls(**facts, id=notification_id(kind, at, entry.id), kind=kind, created_at=at, report_id=entry.id)


class Unsent(Item):
    """A notification that no email has carried yet."""

    KEY = "outbox#{notification.project}", "{notification.id}"
    notification: Notification
    since: datetime


class Inbox(Record):
    notifications: list[Notification]
    unread: int = Field(description="On all pages.")
    cursor: str | None


def notification_id(kind: NotificationKind, at: datetime, about: str) -> str:
    return f"{sortable(at)}_{kind}_{about}"


def creation_writes(notification: Notification, now: datetime) -> list[Write]:
    return [Put(notification, when=ABSENT), Put(Unsent(notification=notification, since=now))]


def removal_writes(notification: Notification) -> list[Write]:
    return [Delete(notification.key), Delete(Unsent.key_of(notification=notification))]


def list_notifications(service: Service, project: str, cursor: str | None = None) -> Inbox:
    """Newest first."""
    found = list(service.table.query(Notification, f"notice#{project}", after=cursor, reverse=True, limit=PAGE + 1))
    page = found[:PAGE]
    whole = cursor is None and len(found) <= PAGE
    unread = sum(not each.read for each in page) if whole else len(unread_ids(service, project))
    return Inbox(notifications=page, unread=unread, cursor=page[-1].id if len(found) > PAGE else None)


def find_notification(service: Service, project: str, id: str) -> Notification | None:
    return service.table.get(Notification, Notification.key_of(project=project, id=id))


def unread_ids(service: Service, project: str, through: str = "~") -> list[str]:
    """The unread ones up to the id `through`. Nearly all expire after 90 days, so reading them all is cheap."""
    found = service.table.query_attributes(f"notice#{project}", ["read"], between=(min("0", through), through))
    return [each["sk"] for each in found if not each["read"]]


def mark_read(service: Service, project: str, ids: list[str] | None = None) -> None:
    """Without ids, all of them."""
    wanted = unread_ids(service, project) if ids is None else set(ids)
    writes = (
        Update(Notification.key_of(project=project, id=each), set={"read": True}, when=PRESENT) for each in wanted
    )
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(service.table.write, writes))
