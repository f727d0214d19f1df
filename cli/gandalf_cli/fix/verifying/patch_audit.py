"""Audits that put nothing on record, and write nothing to the repository."""

import os
import time
from dataclasses import dataclass, replace

from gandalf.change.change import Change
from gandalf.change.redaction import ChangeText
from gandalf.change.secrets import KnownSecrets, redact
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
from gandalf_cli.bundling.configuration import Configuration
from gandalf_cli.bundling.reading import read_change
from gandalf_cli.fix.editing.draft import Draft
from gandalf_cli.fix.task import Task
from gandalf_cli.fix.workspace.scratch_repo import ScratchRepo
from gandalf_cli.fix.workspace.state import PendingAnswers
from gandalf_cli.gates.gate import Gate
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.auditing import show_progress

_PROSE = {"system_prompt", "rules", "guards", "dismissed"}


@dataclass(frozen=True)
class PatchAuditor:
    repository: Repository
    gate: Gate
    timeout: float

    def audit(self, change: Change) -> Report:
        with show_progress() as on_progress:
            return self.gate.audit_unrecorded(change, self.timeout, on_progress, PendingAnswers(self.repository))


def patched_change(task: Task, draft: Draft, shadow: ScratchRepo) -> Change:
    """A report's change with the patch on top, or for an issue the patch alone. No build is attested for it."""
    bundle, real = task.change.bundle, shadow.real
    before, after = shadow.trees(bundle.head or real.staged_tree(), draft.patch)
    base = bundle.base if task.report and bundle.base else before
    if task.report and bundle.head and real.lookup(bundle.head):
        after = shadow.commit(after, bundle.head)  # so that the range's commits are searched, as they will be
    # Open findings are followed by the real base. The id of a patched tree could confirm a guess at a password in it.
    named = {"project", "environment", "checks_only", "base", "commits", "former_fingerprints"}
    labels = bundle.model_dump(include=named) | {"head": None, "subject": f"Fix: {task.title(draft.found)}"}
    configuration = Configuration(bundle.settings or "", task.change.settings)
    known = draft.found.copy()
    # As in any audit, a password that is also a setting's value is no secret.
    known.leave(f"{bundle.project} {task.change.settings.model_dump_json(exclude=_PROSE)}")
    # A finding is known by the code that it quotes: masked anew, it would seem to be gone.
    known.leave("\n".join(finding.evidence for finding in task.findings))
    return _masked(read_change(shadow.repository, base, after, configuration, **labels), known)


def _masked(change: Change, known: KnownSecrets) -> Change:
    """The line that showed a value to be a secret may be no part of this change."""
    material = ChangeText(change.bundle, change.settings, list(change.files.values()))
    masked = material.rewrite(lambda text, path: redact(text, path, known))
    return replace(Change.of(masked.bundle, masked.settings, masked.files), found=known)


def follow(task: Task, patched: Change, report: Report, trial: PatchAuditor) -> tuple[Report, Usage]:
    """The patch's report, with the findings that it is only silent about, and what it cost to ask about them."""
    told = [*report.counted, *report.fixed, *(each.finding for each in report.dismissed)]
    marks = {finding.fingerprint for finding in told}
    lost = [each for each in task.findings if each.source == MODEL_SOURCE and each.fingerprint not in marks]
    if not (lost and task.report):
        return report, Usage()
    tracker = Tracker(_as_if_recorded(task.change, task.report, lost), patched)
    assessment = Assessment(files=report.files, findings=report.counted)
    run = AuditRun(
        PendingAnswers(trial.repository), Provider.from_environment(os.environ), time.monotonic() + trial.timeout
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
