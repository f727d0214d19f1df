"""Putting an audit on record. Every step can run again after a crash, and changes nothing the second time."""

from functools import partial

from gandalf.change.change import Change
from gandalf.records import reports
from gandalf.records.reports import ReportStatus, Source
from gandalf.records.rules.counting import find_first_try, find_fix, make_entry
from gandalf.records.rules.deploys import brings_settings
from gandalf.records.rules.recording import record_audit
from gandalf.records.state import State, StateUpdate
from gandalf.report.report import Report
from gandalf.service.alerts.email import send_due
from gandalf.service.alerts.notification import Notification, announce
from gandalf.service.deploys import clear_reviewed
from gandalf.service.history.deploy_log import list_unreviewed, live_commit
from gandalf.service.history.entry import Entry, Open, Pointer
from gandalf.service.history.reports import find_entry, load_entry, load_report, recent_entries, save_report
from gandalf.service.history.state import update_state
from gandalf.service.history.tally import add_to_tallies, count_audit, count_fix
from gandalf.service.knowledge.experience import note_tokens
from gandalf.service.knowledge.memory import learn
from gandalf.service.project_settings import remember_file
from gandalf.service.projects import register_project
from gandalf.service.security.tracking import track_report
from gandalf.service.service import Service
from gandalf.service.writes import ABSENT, Put, Write


def record(service: Service, change: Change, report: Report, source: Source) -> Report:
    """Returns the report that is on record, which after a crash is that of the first attempt."""
    if find_entry(service, report.id):
        report = load_report(service, report.id)
    unreviewed = [] if source.is_experiment else list_unreviewed(service, report.project, report.environment)

    def rule(state: State) -> StateUpdate:
        stored = find_entry(service, report.id)
        entry = stored or _choose_entry(
            service, state, change, make_entry(state, report, source, service.now(), unreviewed), report
        )
        seen = entry if entry.id == report.id else entry.model_copy(update={"created_at": service.now()})
        update = record_audit(state, change, report, seen, unreviewed)
        if not stored:
            fix = find_fix(state, update.endings, partial(load_entry, service))
            _enter(
                service, report, entry, count_audit(entry, report, change.settings) | count_fix(fix, seen.created_at)
            )
        return update

    update_state(service, report.project, rule)
    entry = load_entry(service, report.id)
    if source is Source.AUTO and brings_settings(change.bundle, partial(live_commit, service, report.project)):
        remember_file(service, change.bundle)
    if not source.is_experiment:
        learn(service, change, report, entry.created_at)
        track_report(service, report, change.settings, entry.created_at)
        clear_reviewed(service, report, unreviewed)
    if notification := Notification.opened(entry):
        send_due(service, entry.project, notification)
    return report


def _choose_entry(service: Service, state: State, change: Change, entry: reports.Entry, report: Report) -> Entry:
    """Its own line or, for a retry, that of its first try."""
    saved = entry.source is not Source.MANUAL or change.settings.auto_save
    first = find_first_try(state, entry, report, recent_entries(service, report.project))
    return Entry.model_validate(dict(first) if first else dict(entry, saved=saved))


def _enter(service: Service, report: Report, entry: Entry, counts: dict[str, float]) -> None:
    """The line, its counters and its notification are one transaction, so each is written exactly once."""
    writes: list[Write] = [Put(Pointer(id=report.id, entry=entry.key), when=ABSENT)]
    writes += add_to_tallies(entry.project, service.now(), counts)
    if entry.id == report.id:
        writes.append(Put(entry))
        if report.complete and not report.usage.stored_answers and not entry.source.is_experiment:
            writes += note_tokens(entry, report.usage)
        if entry.status is ReportStatus.OPEN:
            writes.append(Put(Open(entry=entry)))
        if notification := Notification.opened(entry):
            writes += announce(notification, entry.created_at)
    save_report(service, report)
    if not entry.source.is_experiment:
        register_project(service, entry.project)
    service.table.write(*writes)
