"""Recording an audit's report. Every step can run again after a crash, and changes nothing the second time."""

from functools import partial

from boto3.dynamodb.conditions import Attr

from gandalf.change.change import Change
from gandalf.records import reports
from gandalf.records.reports import ReportStatus, Source
from gandalf.records.rules.counting import find_first_try, find_fix, make_entry
from gandalf.records.rules.deploys import brings_settings
from gandalf.records.rules.recording import record_audit
from gandalf.records.rules.tracker import Tracker
from gandalf.records.rules.verdict import conclude, conclude_failure, leave_incomplete
from gandalf.records.state import State, StateUpdate
from gandalf.report.assessment import Assessment
from gandalf.report.report import Report
from gandalf.service.aws.items import ABSENT, Put, Update, Write
from gandalf.service.aws.service import Service
from gandalf.service.deploys.recording import clear_reviewed
from gandalf.service.findings.push import track_report
from gandalf.service.history.counters import count_audit, count_cost, count_fix, counter_updates
from gandalf.service.history.deploy_log import list_unreviewed, live_commit
from gandalf.service.history.reports import (
    Entry,
    EntryPointer,
    OpenReport,
    find_entry,
    load_entry,
    load_report,
    recent_entries,
    save_report,
)
from gandalf.service.history.state import read_state, update_state
from gandalf.service.memory.iq import token_count_writes
from gandalf.service.memory.modules import learn
from gandalf.service.notifications.email import send_due
from gandalf.service.notifications.notification import Notification, creation_writes
from gandalf.service.project_settings import remember_file
from gandalf.service.projects import register_project
from gandalf.service.queue.audits import Audit
from gandalf.translations import Message, Translator


def _record(service: Service, change: Change, report: Report, source: Source) -> Report:
    """Returns the report that is on record, which after a crash is that of the first attempt."""
    if find_entry(service, report.id):
        report = load_report(service, report.id)
    unreviewed = [] if source.is_experiment else list_unreviewed(service, report.project, report.environment)

    def rule(state: State) -> StateUpdate:
        stored, now = find_entry(service, report.id), service.now()
        entry = stored or _choose_entry(
            service, state, change, make_entry(state, report, source, now, unreviewed), report
        )
        update = record_audit(state, change, report, entry, unreviewed, now)
        if not stored:
            fix = find_fix(state, update.endings, partial(load_entry, service))
            _write_entry(service, report, entry, count_audit(entry, report, change.settings) | count_fix(fix, now))
        return update

    update_state(service, report.project, rule)
    entry = load_entry(service, report.id)
    if source is Source.AUTO and brings_settings(change.bundle, partial(live_commit, service, report.project)):
        remember_file(service, change.bundle)
    if not source.is_experiment:
        track_report(service, report, change.settings, entry.created_at)
    if source.is_counted:
        learn(service, change, report, entry.created_at)
        clear_reviewed(service, report, unreviewed)
    if notification := Notification.opened(entry):
        send_due(service, entry.project, notification)
    return report


def conclude_unfinished(audit: Audit, change: Change, state: State, cause: Message) -> Report:
    """The report of an audit that crashed or was cancelled before the engine could write one."""
    reason = Translator(change.settings.language).tell(cause)
    if change.files:
        return conclude_failure(audit.id, change, reason, state)
    report = conclude(audit.id, Tracker(state, change), leave_incomplete(Assessment(files=[]), reason))
    return report.model_copy(update={"priority": report.files[0].priority})


def store_report(service: Service, audit: Audit, change: Change, report: Report, recorded: bool) -> Report:
    """Returns the stored report, which may be an earlier attempt's."""
    if recorded:
        return _record(service, change, report, audit.terms.source)
    service.bucket.put(audit.report_key, report.model_dump_json().encode())
    if report.usage.requests and audit.terms.trial:  # it is on no record, but it was paid for
        paid = Update(audit.key, set={"paid": True}, when=Attr("paid").not_exists())
        service.table.write(paid, *counter_updates(audit.project, service.now(), count_cost(report)))
    return report


def state_for(service: Service, audit: Audit) -> State:
    """A manual audit belongs to no chain and ships nothing, so only the dismissals apply to it."""
    state = read_state(service, audit.project)
    return State(decided=state.decided) if audit.terms.source is Source.MANUAL else state


def _choose_entry(service: Service, state: State, change: Change, entry: reports.ReportEntry, report: Report) -> Entry:
    """The report's own entry or, for a retry, that of its first try."""
    saved = entry.source is not Source.MANUAL or change.settings.auto_save
    first = find_first_try(state, entry, report, recent_entries(service, report.project))
    return Entry.model_validate(dict(first) if first else dict(entry, saved=saved))


def _write_entry(service: Service, report: Report, entry: Entry, counts: dict[str, float]) -> None:
    """The entry, its counters and its notification are one transaction, so each is written exactly once."""
    transaction: list[Write] = [Put(EntryPointer(id=report.id, entry=entry.key), when=ABSENT)]
    transaction += counter_updates(entry.project, service.now(), counts)
    if entry.id == report.id:
        transaction.append(Put(entry))
        if report.complete and not report.usage.stored_answers and entry.source.is_counted:
            transaction += token_count_writes(entry, report.usage)
        if entry.status is ReportStatus.OPEN:
            transaction.append(Put(OpenReport(entry=entry)))
        if notification := Notification.opened(entry):
            transaction += creation_writes(notification, entry.created_at)
    save_report(service, report)
    if not entry.source.is_experiment:
        register_project(service, entry.project)
    service.table.write(*transaction)
