"""What a notification says."""

from gandalf.report.formats.escaping import one_line
from gandalf.report.formats.summary import count_findings
from gandalf.service.alerts.notification import Notification, NotificationKind
from gandalf.translations import Language, Translator


def headline(notification: Notification, language: Language) -> str:
    was_audited = notification.kind is NotificationKind.OVERRIDE and notification.verdict
    return Translator(language)(
        "notice.overruled" if was_audited else f"notice.{notification.kind}", environment=notification.environment
    )


def describe(notification: Notification, language: Language, site: str | None) -> str:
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
        rows.append(f"{site.rstrip('/')}/backoffice/audit/{report_id}" if site else f"gandalf reports {report_id}")
    return "\n".join(rows)
