"""A person's decision on an open report: resolving it lets its findings through, and closing it does not."""

from gandalf.records.rules import decisions
from gandalf.records.state import State, StateUpdate
from gandalf.report.report import Resolution
from gandalf.service.auth.actor import Actor
from gandalf.service.aws.service import Service
from gandalf.service.history.reports import Entry, load_entry, load_report
from gandalf.service.history.state import update_state
from gandalf.service.notifications.email import notify
from gandalf.service.notifications.notification import Notification
from gandalf.service.project_settings import current_settings


def resolve(service: Service, report_id: str, reason: str, actor: Actor, everywhere: bool = False) -> Entry:
    """Also notifies the admins, once however often it is called."""
    entry = _load(service, report_id, actor)
    report = load_report(service, entry.id)
    asked = Resolution(report_id=entry.id, resolved_at=service.now(), resolved_by=str(actor), reason=reason)

    def rule(state: State) -> StateUpdate:
        return decisions.resolve(state, load_entry(service, report_id), report, asked, everywhere)

    waivers = update_state(service, entry.project, rule).state.waivers
    given = [each.resolution for each in waivers if each.resolution.report_id == entry.id][-1]
    notify(service, Notification.resolved(entry, given))
    return load_entry(service, report_id)


def close(service: Service, report_id: str, reason: str, actor: Actor) -> Entry:
    entry = _load(service, report_id, actor)

    def rule(state: State) -> StateUpdate:
        return decisions.close(state, load_entry(service, report_id), str(actor), reason, service.now())

    update_state(service, entry.project, rule)
    return load_entry(service, report_id)


def _load(service: Service, report_id: str, actor: Actor) -> Entry:
    entry = load_entry(service, report_id)
    actor.require_may_decide(current_settings(service, entry.project))
    return entry
