"""The hourly check: notifies of warnings that were left open too long, and sends the digests that are due."""

from boto3.dynamodb.conditions import Attr

from gandalf.change.bundle import Purpose
from gandalf.service.aws.items import Update, sortable
from gandalf.service.aws.service import Service
from gandalf.service.history.reports import OpenReport
from gandalf.service.notifications.email import send_due
from gandalf.service.notifications.notification import OVERDUE_AFTER, Notification, creation_writes
from gandalf.service.projects import list_projects


def check_overdue(service: Service) -> int:
    """Returns how many notifications it created. A second run creates none of them again."""
    return sum(_check_project(service, project) for project in list_projects(service))


def _check_project(service: Service, project: str) -> int:
    span = ("0", f"{sortable(service.now() - OVERDUE_AFTER)}~")
    old = service.table.query(OpenReport, f"open#{project}", between=span)
    due = (each for each in old if each.entry.warnings_only and each.entry.purpose is not Purpose.AUDIT)
    raised = [each for each in due if not each.overdue and _notify_overdue(service, each)]
    send_due(service, project, Notification.overdue(raised[0].entry) if raised else None)
    return len(raised)


def _notify_overdue(service: Service, report: OpenReport) -> bool:
    """The condition fails for a report that has closed since it was listed."""
    mark = Update(report.key, set={"overdue": True}, when=Attr("overdue").eq(False))
    return service.table.write(mark, *creation_writes(Notification.overdue(report.entry), service.now()))
