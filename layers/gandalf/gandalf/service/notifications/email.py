"""Emailing notifications: at most one email an hour for a project. The rest go into the next daily digest."""

import unicodedata
from datetime import UTC, datetime, timedelta

from boto3.dynamodb.conditions import Attr
from botocore.exceptions import BotoCoreError, ClientError

from gandalf.report.formats.escaping import one_line
from gandalf.report.formats.summary import count_findings
from gandalf.service.aws.items import Delete, Key, Update, sortable
from gandalf.service.aws.service import Service
from gandalf.service.notifications.notification import Notification, NotificationKind, Unsent, creation_writes
from gandalf.service.project_settings import current_settings
from gandalf.service.telemetry import logger
from gandalf.translations import Language, Translator

COOLDOWN = timedelta(hours=1)
DIGEST_HOUR = 8  # UTC
# An SNS message holds 256 KB. The rest stays due, and goes out an hour later.
_MAX_DIGEST = 100
_MAX_DIGEST_BYTES = 250_000
_MAX_SUBJECT = 99
_MAX_MESSAGE_BYTES = 256 * 1024


def notify(service: Service, notification: Notification) -> None:
    """Stores the notification and emails it. Calling it again does nothing."""
    if service.table.write(*creation_writes(notification, service.now())):
        send_due(service, notification.project, notification)


def send_due(service: Service, project: str, new: Notification | None = None) -> None:
    """Emails the digest if it is due, or else `new`. The digest goes first, so that a busy project still gets one."""
    unsent = list(service.table.query(Unsent, f"outbox#{project}", limit=_MAX_DIGEST))
    digest = any(each.since < _last_digest_time(service.now()) for each in unsent)
    due = [each.notification for each in unsent] if digest else [new] if new else []
    is_unsent = due and service.table.get(Unsent, Unsent.key_of(notification=due[0]))
    if not is_unsent or not (claim := _claim_hour(service, project)):
        return
    try:
        sent = _send(service, project, due, digest)
    except (BotoCoreError, ClientError) as error:
        # An audit must not fail over its email. The notification stays in the outbox, for the digest.
        logger().error("An email was not sent", exc_info=error, project=project)
        service.table.write(Delete(Key(f"mail#{project}"), when=Attr("sent_at").eq(claim)))
        return
    for notification in sent:
        service.table.write(Delete(Unsent.key_of(notification=notification)))


def headline(notification: Notification, language: Language) -> str:
    was_audited = notification.kind is NotificationKind.OVERRIDE and notification.verdict
    return Translator(language)(
        "notice.overruled" if was_audited else f"notice.{notification.kind}", environment=notification.environment
    )


def _describe(notification: Notification, language: Language, site: str | None) -> str:
    """Each fact is kept to its one line, so that a commit's subject cannot pass for another notification."""
    say, counts = Translator(language), notification.counts
    facts = {
        "notice.commit": f"{(notification.head or '')[:12]} {notification.subject}",
        "findings": f"{say(f'verdict.{notification.verdict}')} ({count_findings(counts, say)})" if counts else "",
        "notice.by": notification.by,
        "reason": notification.reason,
    }
    rows = [f"{headline(notification, language)} ({notification.created_at:%Y-%m-%d %H:%M} UTC)"]
    rows += [say.label(key, one_line(fact)) for key, fact in facts.items() if fact.strip()]
    if report_id := notification.report_id:
        command = f"gandalf reports {report_id} --project {notification.project}"
        rows.append(f"{site.rstrip('/')}/backoffice/audit/{report_id}" if site else command)
    return "\n".join(rows)


def publish(service: Service, subject: str, message: str) -> None:
    """SNS refuses a subject that is long or has a control character, and a message past 256 KB."""
    printable = "".join(" " if unicodedata.category(each).startswith("C") else each for each in subject)
    service.sns.publish(
        TopicArn=service.config.topic,
        Subject=" ".join(printable.split())[:_MAX_SUBJECT],
        Message=message.encode()[:_MAX_MESSAGE_BYTES].decode(errors="ignore"),
    )


def _last_digest_time(now: datetime) -> datetime:
    today = now.astimezone(UTC).replace(hour=DIGEST_HOUR, minute=0, second=0, microsecond=0)
    return today if today <= now else today - timedelta(days=1)


def _claim_hour(service: Service, project: str) -> str | None:
    now = service.now()
    free = Attr("sent_at").not_exists() | Attr("sent_at").lte(sortable(now - COOLDOWN))
    claimed = service.table.write(Update(Key(f"mail#{project}"), set={"sent_at": sortable(now)}, when=free))
    return sortable(now) if claimed else None


def _send(service: Service, project: str, due: list[Notification], digest: bool) -> list[Notification]:
    """Returns the notifications that fitted in the message."""
    language = current_settings(service, project).language
    parts = [_describe(each, language, service.config.site) for each in due]
    while len("\n\n".join(parts).encode()) > _MAX_DIGEST_BYTES:
        parts.pop()
    subject = Translator(language)("notice.digest", n=len(parts)) if digest else headline(due[0], language)
    publish(service, f"[Gandalf] {project}: {subject}", "\n\n".join(parts))
    return due[: len(parts)]
