"""Running the engine in this process, and putting its report on record."""

import os
import time
import uuid
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from gandalf.change.bundle import Purpose
from gandalf.change.change import Change
from gandalf.change.hiding import Hiding
from gandalf.errors import UnavailableError
from gandalf.records.reports import Source
from gandalf.records.rules.counting import find_first_try, make_entry
from gandalf.records.rules.deploys import brings_settings, covers
from gandalf.records.rules.recording import record_audit
from gandalf.records.rules.restoring import restore_code
from gandalf.records.rules.verdict import conclude_skip, needs_audit
from gandalf.records.state import State
from gandalf.report.assessment import Store
from gandalf.report.progress import OnProgress
from gandalf.report.report import Report
from gandalf.settings import load_settings
from gandalf.translations import Message, Translator
from gandalf_cli.gates.gate import OUTAGE_REMEDY
from gandalf_cli.gates.standalone.ledger import Ledger, ProjectRecord
from gandalf_cli.gates.standalone.ledgers import Ledgers
from gandalf_cli.gates.standalone.team_ledger import TeamLedger
from gandalf_cli.terminal import say

if TYPE_CHECKING:
    from gandalf_cli.gates.task_findings import TaskFindings

_OUT_OF_REACH = Message("The origin could not be read, so findings and decisions that the team shares may be missing.")


def audit_on_record(
    ledgers: Ledgers, change: Change, store: Store, timeout: float, on_progress: OnProgress, task: "TaskFindings | None"
) -> Report:
    ledgers.send_kept()
    bundle = change.bundle
    ledger = ledgers.of(bundle.project)  # the base's settings name the project, as in the service
    record = ledger.read()
    if bundle.settings is None:
        hiding = bundle.hiding | Hiding.in_file(record.settings)
        last_known = load_settings(record.settings)[0]
        change = replace(change, settings=last_known, bundle=bundle.model_copy(update={"hiding": hiding}))
    state = restore_code(task.added_to(record.state) if task else record.state, change)
    report = audit_here(change, store, timeout, state, on_progress, _find_earlier(ledger, record, change))
    if task:
        task.record(state, change, report)
    if ledgers.may_be_behind:
        report = report.copy_with(notes=[*report.notes, Translator(report.language).tell(_OUT_OF_REACH)])
    ledger.save_report(report)
    _record(ledger, change, report)
    if not report.passed:
        ledgers.tell_of_unshared()
    return report


def audit_here(
    change: Change,
    store: Store,
    timeout: float,
    state: State | None = None,
    on_progress: OnProgress = lambda _: None,
    earlier: Report | None = None,
) -> Report:
    """Runs the engine in this process, and puts nothing on record."""
    if not needs_audit(change):
        return conclude_skip(str(uuid.uuid4()), change, state or State())
    from gandalf.audit import audit  # a skipped change does not wait for the checks to load
    from gandalf.llm.provider import Provider
    from gandalf.review.run import AuditRun

    provider, deadline = Provider.from_environment(os.environ), time.monotonic() + timeout
    return audit(change, AuditRun(store, provider, deadline, on_progress=on_progress), state, earlier)


def _record(ledger: Ledger, change: Change, report: Report) -> None:
    """The team gets no experiment. An audit that it cannot be given becomes one, unless a deploy rests on it."""
    bundle = change.bundle
    source = Source.of(bundle)

    def edit(record: ProjectRecord) -> None:
        _add_audit(record, change, report, source)
        is_for_team = isinstance(ledger, TeamLedger) and source is Source.AUTO
        if is_for_team and report.assessment and not report.reused and (name := _name_review(change)):
            record.reviews = record.reviews | {name: report.id}
        if brings_settings(bundle, ledger.live):
            record.settings = bundle.settings or ""

    if isinstance(ledger, TeamLedger) and not source.is_experiment:
        try:
            return ledger.update(edit)
        except UnavailableError as error:
            if report.is_scan:
                raise UnavailableError(f"{error}. The scan is not on record: try again") from None
            if report.purpose is not Purpose.AUDIT:
                raise UnavailableError(f"{error}. Nothing was deployed: {OUTAGE_REMEDY}") from None
            say(f"Warning: this audit is on record in this clone only, since {error}.")
            source = Source.EXPERIMENT
    return ledger.own.update(edit)


def _find_earlier(ledger: Ledger, record: ProjectRecord, change: Change) -> Report | None:
    """Another clone may have paid for a review of it, in a pull request or in this job's first run."""
    report_id = record.reviews.get(_name_review(change)) if record.reviews else None
    return ledger.find_report(report_id) if report_id else None


def _name_review(change: Change) -> str:
    """The review can read any file of the head. Empty where there is none, or no review."""
    bundle, snapshot = change.bundle, change.snapshot
    return f"{snapshot.id} {bundle.change_digest()}" if snapshot and not bundle.checks_only else ""


def _add_audit(record: ProjectRecord, change: Change, report: Report, source: Source) -> None:
    if any(each.id == report.id for each in record.entries):  # its push landed, and the answer was lost
        return
    state, unreviewed = restore_code(record.state, change), record.unreviewed(report.environment)
    entry = make_entry(state, report, source, datetime.now(UTC), unreviewed)
    if first := find_first_try(state, entry, report, record.latest):
        record.retries[report.id] = first.id
        entry = entry.model_copy(update={"saved": False, "repeat": True, "status": None})
    record.entries.append(entry)
    record.apply(record_audit(state, change, report, first or entry, unreviewed, entry.created_at))
    if source is Source.AUTO:
        record.reviewed += [str(each.id) for each in unreviewed if covers(report, each)]
