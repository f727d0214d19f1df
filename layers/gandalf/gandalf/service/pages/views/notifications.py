"""The admins' notifications."""

from gandalf.service.notifications.email import headline
from gandalf.service.notifications.notification import (
    PAGE,
    find_notification,
    list_notifications,
    mark_read,
    unread_ids,
)
from gandalf.service.pages.rendering import Reply, redirect
from gandalf.service.pages.request import UserRequest


def show(request: UserRequest) -> Reply:
    cursor = request.query.get("cursor", "")[:200]
    inbox = list_notifications(request.service, request.project, cursor) if cursor else request.inbox
    return request.render("notifications.html", inbox=inbox, headline=headline)


def open_one(request: UserRequest) -> Reply:
    """Redirects to its subject. It stays unread for a member, or if another site sent the browser here."""
    notification = find_notification(request.service, request.project, request.query.get("id", "-")[:200])
    if notification is None:
        return redirect(request.link("notifications"))
    if request.is_admin and request.header("sec-fetch-site") not in ("cross-site", "same-site"):
        mark_read(request.service, request.project, [notification.id])
    return redirect(f"/backoffice/audit/{notification.report_id}" if notification.report_id else request.link("audit"))


def mark_all(request: UserRequest) -> Reply:
    """The form names those that its page showed and all older ones, so one that came meanwhile stays unread."""
    ids = [each[:200] for each in request.form.get("id", [])[:PAGE] if each]
    if through := request.field("through")[:200]:
        ids += unread_ids(request.service, request.project, through)
    mark_read(request.service, request.project, ids)
    return request.confirm("read")
