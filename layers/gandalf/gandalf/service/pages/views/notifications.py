"""What the admins have been told."""

from gandalf.service.notifications.email import headline
from gandalf.service.notifications.notification import (
    PAGE,
    find_notification,
    list_notifications,
    mark_read,
    unread_ids,
)
from gandalf.service.pages.rendering import Reply, redirect
from gandalf.service.pages.request import Visit
from gandalf.service.pages.site import Site


def add(site: Site) -> None:
    site.for_members("GET", "/backoffice/notifications", show)
    site.for_members("GET", "/backoffice/notifications/open", open_one)
    site.for_admins("POST", "/backoffice/notifications/read", mark_all)


def show(visit: Visit) -> Reply:
    cursor = visit.query.get("cursor", "")[:200]
    inbox = list_notifications(visit.service, visit.project, cursor) if cursor else visit.inbox
    return visit.render("notifications.html", inbox=inbox, headline=headline)


def open_one(visit: Visit) -> Reply:
    """Goes to what it is about. It stays unread if another site sent the browser here, or for a member."""
    notification = find_notification(visit.service, visit.project, visit.query.get("id", "-")[:200])
    if notification is None:
        return redirect(visit.link("notifications"))
    if visit.is_admin and visit.header("sec-fetch-site") not in ("cross-site", "same-site"):
        mark_read(visit.service, visit.project, [notification.id])
    return redirect(f"/backoffice/audit/{notification.report_id}" if notification.report_id else visit.link("audit"))


def mark_all(visit: Visit) -> Reply:
    """The form names those of the first page, and where that ends, so one that came meanwhile stays unread."""
    ids = [each[:200] for each in visit.form.get("id", [])[:PAGE] if each]
    if through := visit.field("through")[:200]:
        ids += unread_ids(visit.service, visit.project, through)
    mark_read(visit.service, visit.project, ids)
    return visit.confirm("read")
