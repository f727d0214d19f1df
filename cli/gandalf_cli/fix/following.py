"""Following the model's findings that are on no record, such as those of `--staged`, by the gate's own rules."""

import os
import time

from gandalf.change.change import Change
from gandalf.code.project import Project
from gandalf.llm.provider import Provider
from gandalf.records.locations.code_index import ChangeIndex
from gandalf.records.rules.tracker import Tracker, anchor_finding
from gandalf.records.rules.verdict import conclude
from gandalf.records.state import KnownFinding, State, commit_key
from gandalf.report.assessment import Assessment
from gandalf.report.finding import MODEL_SOURCE, Finding
from gandalf.report.report import Report, Usage
from gandalf.review.review import review_open_findings
from gandalf.review.run import AuditRun
from gandalf_cli.fix.answers import HeldAnswers
from gandalf_cli.fix.task import Task
from gandalf_cli.fix.trial import Trial


def follow(task: Task, patched: Change, report: Report, trial: Trial) -> tuple[Report, Usage]:
    """The patch's report, with the findings that it is only silent about, and what it cost to ask about them."""
    told = [*report.counted, *report.fixed, *(each.finding for each in report.dismissed)]
    marks = {finding.fingerprint for finding in told}
    lost = [each for each in task.findings if each.source == MODEL_SOURCE and each.fingerprint not in marks]
    if not (lost and task.report):
        return report, Usage()
    tracker = Tracker(_as_if_recorded(task.change, task.report, lost), patched)
    assessment = Assessment(files=report.files, findings=report.counted)
    run = AuditRun(
        HeldAnswers(trial.repository), Provider.from_environment(os.environ), time.monotonic() + trial.timeout
    )
    answered = review_open_findings(Project(patched), tracker, assessment, run, Usage())
    again = conclude(report.id, tracker, assessment, answered.mends)
    update = {name: getattr(again, name) for name in ("verdict", "counts", "findings", "hidden")} | {
        "passed": report.passed and all(each.fingerprint in report.waived for each in again.stopping),
        "fixed": report.fixed + again.fixed,
        "mends": report.mends + again.mends,
        "notes": report.notes + answered.notes,
    }
    return report.model_copy(update=update), answered.usage


def _as_if_recorded(change: Change, report: Report, findings: list[Finding]) -> State:
    index = ChangeIndex(change)
    known = {
        finding.fingerprint: KnownFinding(
            finding=finding,
            first_seen=report.created_at,
            report_id=report.id,
            raised_in=report.id,
            anchor=anchor_finding(index, finding),
            holding=list(filter(None, [commit_key(report.head)])),
            lacking=[commit_key(report.base)],
        )
        for finding in findings
    }
    return State(findings=known, lines={report.id: sorted(index.lines)})
