"""Audits that put nothing on record, and write nothing to the repository."""

from dataclasses import dataclass

from gandalf.change.change import Change
from gandalf.report.report import Report
from gandalf_cli.bundling import read_change
from gandalf_cli.configuration import Configuration
from gandalf_cli.engine import audit_here
from gandalf_cli.fix.answers import HeldAnswers
from gandalf_cli.fix.patch import Patch
from gandalf_cli.fix.shadow import Shadow
from gandalf_cli.fix.task import Task
from gandalf_cli.gates.gate import Gate
from gandalf_cli.gates.remote.gate import RemoteGate
from gandalf_cli.gates.standalone.gate import StandaloneGate
from gandalf_cli.git.repository import Repository
from gandalf_cli.progress import show_progress


@dataclass(frozen=True)
class Trial:
    repository: Repository
    gate: Gate
    timeout: float

    def audit(self, change: Change) -> Report:
        with show_progress() as on_progress:
            if isinstance(self.gate, RemoteGate):
                return self.gate.audit(change, self.timeout, on_progress, trial=True)
            state = StandaloneGate(self.gate.target, self.repository).state()
            return audit_here(change, HeldAnswers(self.repository), self.timeout, state, on_progress)


def patched_change(task: Task, patch: Patch, shadow: Shadow) -> Change:
    """A report's change with the patch on top, or for an issue the patch alone. No build is attested for it."""
    bundle, real = task.change.bundle, shadow.real
    before, after = shadow.trees(bundle.head or real.staged_tree(), patch)
    base = str(real.lookup(bundle.base, "tree")) if task.report and bundle.base else before
    labels = bundle.model_dump(include={"project", "environment", "checks_only", "commits"})
    configuration = Configuration(bundle.settings or "", task.change.settings)
    return read_change(shadow.repository, base, after, configuration, **labels, subject=f"Fix: {task.title}")
