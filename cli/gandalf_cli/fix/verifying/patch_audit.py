"""Auditing a patched change. Nothing is put on record, and nothing is written to the repository."""

import os
import time
from collections.abc import Mapping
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
from gandalf.report.places import each_place
from gandalf.report.report import Report, Usage
from gandalf.review.review import review_open_findings
from gandalf.review.run import AuditRun
from gandalf_cli.bundling.configuration import Configuration
from gandalf_cli.bundling.reading import read_change
from gandalf_cli.bundling.snapshot import GitSnapshot
from gandalf_cli.fix.editing.draft import Draft
from gandalf_cli.fix.task import FixBudget, Task
from gandalf_cli.fix.workspace.patch import TreePatch
from gandalf_cli.fix.workspace.state import PendingAnswers
from gandalf_cli.gates.gate import Gate
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.scratch_repo import ScratchRepo
from gandalf_cli.pipeline.auditing import show_progress

_FREE_TEXT_SETTINGS = {"system_prompt", "rules", "guards", "dismissed"}


@dataclass(frozen=True)
class PatchAuditor:
    """Each audit may spend what is left of the budget, and is charged to it."""

    repository: Repository
    gate: Gate
    timeout: float
    budget: FixBudget

    def audit(self, change: Change) -> Report:
        with show_progress() as on_progress:
            store = PendingAnswers(self.repository)
            report = self.gate.audit(self.budget.capped(change), self.timeout, on_progress, trial=store)
        self.budget.add(report.usage)
        return report

    def audit_patch(self, task: Task, draft: Draft) -> Report:
        """Silence does not fix a model's finding. One on no record, as with `--staged`, gets the gate's rules here."""
        report = self.audit(patched := _patched_change(task, draft))
        mentioned = [*report.counted, *each_place(report.fixed), *report.dismissed_places]
        fingerprints = {finding.fingerprint for finding in mentioned}
        lost = [each for each in task.findings if each.source == MODEL_SOURCE and each.fingerprint not in fingerprints]
        if not (lost and task.report) or task.is_live:
            return report
        return self._review_open(report, self.budget.capped(patched), _as_if_recorded(task.change, task.report, lost))

    def _review_open(self, report: Report, patched: Change, state: State) -> Report:
        tracker, assessment = Tracker(state, patched), Assessment(files=report.files, findings=report.counted)
        provider, deadline = Provider.from_environment(os.environ), time.monotonic() + self.timeout
        run = AuditRun(PendingAnswers(self.repository), provider, deadline)
        answered = review_open_findings(Project(patched), tracker, assessment, run, Usage())
        self.budget.add(answered.usage)
        again = conclude(report.id, tracker, assessment, answered.mends)
        update = {name: getattr(again, name) for name in ("verdict", "counts", "findings", "hidden")} | {
            "passed": report.passed and all(each.fingerprint in report.waived for each in again.stopping),
            "fixed": report.fixed + again.fixed,
            "mends": report.mends + again.mends,
            "notes": report.notes + answered.notes,
        }
        return report.model_copy(update=update)


def _patched_change(task: Task, draft: Draft) -> Change:
    """A report's change with the patch on top, or for an issue the patch alone. No build is attested for it."""
    bundle, audited, files = task.change.bundle, task.change.snapshot, draft.patch.files
    assert isinstance(audited, GitSnapshot)
    scratch = ScratchRepo(audited.repository, draft.snapshot.scratch)
    before = _write_tree(scratch, audited.head, draft.patch, {path: each.before for path, each in files.items()})
    after = _write_tree(scratch, audited.head, draft.patch, {path: each.after for path, each in files.items()})
    base = bundle.base if task.report and bundle.base else before
    if task.report and audited.repository.lookup(audited.head):
        after = scratch.commit(after, audited.head)  # so that the range's commits are searched, as they will be
    # Open findings are followed by the real base. The id of a patched tree could confirm a guess at a password in it.
    named = {"project", "environment", "checks_only", "base", "commits", "former_fingerprints"}
    labels = bundle.model_dump(include=named) | {"head": None, "subject": f"Fix: {task.title(draft.found)}"}
    labels |= {"messages": bundle.messages, "description": bundle.description}
    configuration = Configuration(
        bundle.settings or "", task.change.settings, hiding=lambda: task.change.hiding, rehearse=bool(bundle.rehearsals)
    )
    known = draft.found.copy()
    # As in any audit, a password that is also a setting's value is no secret.
    known.leave(f"{bundle.project} {task.change.settings.model_dump_json(exclude=_FREE_TEXT_SETTINGS)}")
    # A finding is known by the code that it quotes: masked anew, it would seem to be gone.
    known.leave("\n".join(finding.evidence for finding in task.findings))
    patched = _masked(read_change(scratch.repository, base, after, configuration, **labels), known)
    return replace(patched, snapshot=GitSnapshot(scratch.repository, after, patched))


def _write_tree(scratch: ScratchRepo, revision: str, patch: TreePatch, contents: Mapping[str, bytes | None]) -> str:
    """The revision, with these contents for the patch's files."""
    scratch.git("read-tree", revision)
    for path, data in contents.items():
        if data is None:
            scratch.git("update-index", "--force-remove", "--", path)
            continue
        # With its path, a file gets the line ends that a commit would give it.
        blob = scratch.git("hash-object", "-w", "--stdin", f"--path={path}", stdin=data)
        mode = "100755" if patch.files[path].executable else "100644"
        scratch.git("update-index", "--add", "--replace", "--cacheinfo", mode, blob, path)
    return scratch.git("write-tree", "--missing-ok")


def _masked(change: Change, known: KnownSecrets) -> Change:
    """The line that showed a value to be a secret may be no part of this change."""
    text = ChangeText(change.bundle, change.settings, list(change.files.values()))
    masked = text.rewrite(lambda part, path: redact(part, path, known))
    return replace(Change.of(masked.bundle, masked.settings, masked.files), found=known)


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
