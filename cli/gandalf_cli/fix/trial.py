"""Audits that put nothing on record, and write nothing to the repository."""

from dataclasses import dataclass, replace

from gandalf.change.change import Change
from gandalf.change.redaction import ChangeText
from gandalf.change.secrets import KnownSecrets, redact
from gandalf.report.report import Report
from gandalf_cli.bundling import read_change
from gandalf_cli.configuration import Configuration
from gandalf_cli.engine import audit_here
from gandalf_cli.fix.answers import HeldAnswers
from gandalf_cli.fix.draft import Draft
from gandalf_cli.fix.shadow import Shadow
from gandalf_cli.fix.task import Task
from gandalf_cli.gates.gate import Gate
from gandalf_cli.gates.remote.gate import RemoteGate
from gandalf_cli.gates.standalone.gate import StandaloneGate
from gandalf_cli.git.repository import Repository
from gandalf_cli.progress import show_progress

_PROSE = {"system_prompt", "rules", "guards", "dismissed"}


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


def patched_change(task: Task, draft: Draft, shadow: Shadow) -> Change:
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
