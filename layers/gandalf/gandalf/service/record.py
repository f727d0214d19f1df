"""Putting an audit on record. Every step can run again after a crash, and changes nothing the second time."""

from functools import partial

from gandalf.change.change import Change
from gandalf.records.deploys import brings_settings
from gandalf.records.recording import record_audit
from gandalf.records.reports import ReportStatus, Source
from gandalf.records.state import State, Update
from gandalf.report.report import Report
from gandalf.service.alerts.email import send_due
from gandalf.service.alerts.notification import Notification, announce
from gandalf.service.deploys import clear_reviewed, live_commit
from gandalf.service.history.entry import Entry, Open, Pointer
from gandalf.service.history.reports import find_entry, load_entry, load_report, save_report
from gandalf.service.history.state import update_state
from gandalf.service.history.tally import add_to_tallies, count_cost, count_fix, count_report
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

    def rule(state: State) -> Update:
        entry = find_entry(service, report.id) or _enter(service, state, change, report, source)
        return record_audit(state, change, report, entry)

    update_state(service, report.project, rule)
    entry = load_entry(service, report.id)
    if source is Source.AUTO and brings_settings(change.bundle, partial(live_commit, service, report.project)):
        remember_file(service, change.bundle)
    if not source.is_experiment:
        learn(service, change, report, entry.created_at)
        track_report(service, report, change.settings, entry.created_at)
        clear_reviewed(service, report)
    if entry.status is ReportStatus.OPEN:
        send_due(service, entry.project, Notification.stopped(entry))
    return report


def _enter(service: Service, state: State, change: Change, report: Report, source: Source) -> Entry:
    """The line, its counters and its notification are one transaction, so each is written exactly once."""
    saved = source is not Source.MANUAL or change.settings.auto_save
    entry = Entry.of(report, source, service.now(), saved=saved, correction=bool(state.stops_in(report.environment)))

    counts = count_cost(report) if source.is_experiment else count_report(report, change.settings)
    endings = record_audit(state, change, report, entry).endings if report.passed and state.stops else {}
    if corrected := [each for each, ending in endings.items() if ending.status is ReportStatus.PASSED]:
        rounds = len({state.stops[each].change for each in corrected})
        counts |= count_fix(load_entry(service, corrected[0]).created_at, entry.created_at, rounds)
    writes: list[Write] = [Put(Pointer(id=entry.id, entry=entry.key), when=ABSENT), Put(entry)]
    writes += add_to_tallies(entry.project, entry.created_at, counts)
    if report.complete and not report.usage.stored_answers and not source.is_experiment:
        writes += note_tokens(entry, report.usage)
    if entry.status is ReportStatus.OPEN:
        writes += [Put(Open(entry=entry)), *announce(Notification.stopped(entry), entry.created_at)]

    save_report(service, report)
    register_project(service, entry.project)
    return entry if service.table.write(*writes) else load_entry(service, entry.id)
