"""A task's open findings, added to the service's report. The service knows nothing of them, so it seeks no mend."""

from contextlib import suppress

from gandalf.change.change import Change
from gandalf.records.reports import ReportStatus
from gandalf.records.rules.tracker import Tracker
from gandalf.records.rules.verdict import conclude
from gandalf.records.state import State
from gandalf.report.assessment import Assessment
from gandalf.report.report import Report
from gandalf.translations import Message, Translator
from gandalf_cli.gates.gate import Gate
from gandalf_cli.gates.remote.client import RefusedError
from gandalf_cli.gates.task_findings import TaskFindings

_NO_MEND = Message(
    "With the service, a finding of an earlier round counts for as long as its code is there, even if other code "
    "mends it. A person can settle it."
)


def carry_findings(task: TaskFindings, gate: Gate, change: Change, report: Report) -> Report:
    state = task.added_to(_read_decisions(task, gate))
    assessment = Assessment(files=report.files, findings=report.counted, checked=report.complete)
    whole = conclude(report.id, Tracker(state, change), assessment, report.mends)
    judged = {each.fingerprint for each in (*report.stopping, *report.dismissed_places)} | set(report.waived)
    if any(each.carried_from and each.fingerprint not in judged for each in whole.stopping):
        counted = {name: getattr(whole, name) for name in ("verdict", "counts", "findings", "hidden")}
        notes = [*report.notes, Translator(report.language).tell(_NO_MEND)]
        report = report.copy_with(**counted, passed=False, resolution=None, notes=notes)
    task.record(state, change, whole)
    task.keep(task.state, task.state.findings.keys() - report.waived)
    return report


def _read_decisions(task: TaskFindings, gate: Gate) -> State:
    """It also drops from the task what a person has let through. A token that may not ask leaves all open."""
    if findings := task.state.findings:
        with suppress(RefusedError):
            shown = (entry for start in {each.raised_in for each in findings.values()} for entry in gate.search(start))
            resolved = {each.id for each in shown if each.status is ReportStatus.RESOLVED}
            task.keep(task.state, {key for key, each in findings.items() if each.raised_in not in resolved})
            return State(decided={each.fingerprint: each for each in gate.findings() if each.status.dismisses})
    return State()
