"""Testing a patch in the sandbox, then auditing it."""

from dataclasses import dataclass, field, replace

from gandalf.change.paths import may_be_test
from gandalf.errors import InputError
from gandalf.report.finding import MODEL_SOURCE, Finding
from gandalf.report.formats import summary
from gandalf.report.report import Report
from gandalf.translations import Message
from gandalf_cli.fix.editing.draft import CandidatePatch, Draft
from gandalf_cli.fix.task import FixBudget, Task, fixable_findings, objections, past_secrets
from gandalf_cli.fix.verifying.commands import named_commands, with_scripts
from gandalf_cli.fix.verifying.patch_audit import PatchAuditor, follow, patched_change
from gandalf_cli.fix.verifying.risk_flags import list_risk_flags
from gandalf_cli.fix.verifying.suite import CommandRun, RunResult, Suite
from gandalf_cli.fix.workspace.patch import TreePatch
from gandalf_cli.fix.workspace.scratch_repo import ScratchRepo
from gandalf_cli.terminal import say


@dataclass(frozen=True)
class Attempt:
    task: Task
    idea: CandidatePatch
    runs: list[CommandRun] = field(default_factory=list)
    # The audit of the patched change. A patch that fails its tests gets none.
    report: Report | None = None
    marks: list[str] = field(default_factory=list)

    @property
    def remaining(self) -> list[Finding]:
        if not self.report:
            return self.task.findings
        present = {finding.fingerprint for finding in fixable_findings(self.report)}
        return [finding for finding in self.task.findings if finding.fingerprint in present]

    @property
    def introduced(self) -> list[Finding]:
        known = {finding.fingerprint for finding in self.task.findings}
        return (
            [finding for finding in fixable_findings(self.report) if finding.fingerprint not in known]
            if self.report
            else []
        )

    @property
    def green(self) -> bool:
        """The tests pass, the audit finds nothing new, and at least one finding is gone."""
        helps = not self.task.findings or len(self.remaining) < len(self.task.findings)
        return self.report is not None and not self.introduced and helps

    @property
    def settles(self) -> bool:
        return self.green and not self.remaining

    @property
    def merit(self) -> tuple[bool, int, int, int]:
        passed = sum(run.passed for run in self.runs)
        return self.green, passed, -len(self.remaining) - len(self.introduced), -len(self.marks)


@dataclass(frozen=True)
class Verifier:
    task: Task
    suite: Suite
    # The same commands, before any edit.
    baseline: list[CommandRun]
    trial: PatchAuditor
    shadow: ScratchRepo
    spending: FixBudget

    @classmethod
    def prepare(cls, task: Task, suite: Suite, trial: PatchAuditor, spending: FixBudget, chosen: bool) -> "Verifier":
        """Adds the report's tests that run here. Beside commands `chosen` with --test, only those that pass."""
        own = suite.commands
        named = named_commands(task.report.tests if task.report else [], own, suite.snapshot)
        say(f"Testing before any edit ({suite.sandbox.name})")
        runs = replace(suite, commands=own + named).run(TreePatch(), lambda run: say(f"  {run.describe()}"))
        if missing := next((run for run in runs[: len(own)] if run.result is RunResult.NOT_FOUND), None):
            cause = missing.stderr.rpartition("\n")[2]
            raise InputError(
                f"`{missing.command}` cannot run in the sandbox ({cause}): install the project's dependencies, "
                "or name another command with --test"
            )
        usable = [RunResult.PASSED] if chosen else [RunResult.PASSED, RunResult.FAILED, RunResult.TIMED_OUT]
        kept = {c: run for c, run in zip(own + named, runs, strict=True) if c in own or run.result in usable}
        for command in (each for each in named if each not in kept):
            say(f"  Left out: {command}")
        shadow = ScratchRepo.create(trial.repository, suite.snapshot.scratch / "shadow.git")
        return cls(task, replace(suite, commands=list(kept)), list(kept.values()), trial, shadow, spending)

    def assess(self, idea: CandidatePatch) -> Attempt:
        patch = idea.draft.patch
        runs = self.suite.run(patch, lambda run: say(f"  {run.describe(self.baseline)}"))
        marks = list_risk_flags(patch, with_scripts(self.suite.commands, self.suite.snapshot))
        if not all(run.passed for run in runs):
            return Attempt(self.task, idea, runs, marks=marks)
        report = self._audit(idea.draft)
        marks += self._losses(runs) + self._props(patch) + self._gaps(report)
        attempt = Attempt(self.task, idea, runs, report, marks)
        _say_audit(attempt)
        return attempt

    def _audit(self, draft: Draft) -> Report:
        patched = patched_change(self.task, draft, self.shadow)
        report = self.trial.audit(self.spending.capped(patched))
        self.spending.add(report.usage)
        report, usage = follow(self.task, self.spending.capped(patched), report, self.trial)
        self.spending.add(usage)
        return report

    def _losses(self, runs: list[CommandRun]) -> list[str]:
        """Code can skip tests, or end the runner early, without touching a test file."""
        pairs = zip(self.baseline, runs, strict=True)
        fewer = (now for before, now in pairs if now.tally < before.tally)
        return [Message("`{command}` runs fewer tests than before", command=run.command) for run in fewer]

    def _props(self, patch: TreePatch) -> list[str]:
        """A new test file is loaded with the others, and can replace the code that they test."""
        rest = TreePatch(
            {path: each for path, each in patch.files.items() if each.before is not None or not may_be_test(path)}
        )
        if rest == patch:
            return []
        say("  Testing again without the new test files")
        failed = (run for run in self.suite.run(rest) if run.result in (RunResult.FAILED, RunResult.TIMED_OUT))
        return [Message("`{command}` passes only with the new test files", command=run.command) for run in failed]

    def _gaps(self, report: Report) -> list[str]:
        """A gap that the report had too is no fault of the patch, where the checks can tell that a finding is gone."""
        earlier, by_checks = self.task.report, all(each.source != MODEL_SOURCE for each in self.task.findings)
        known = summary.unreviewed(earlier) if earlier and by_checks else {}
        causes = (cause for cause in summary.unreviewed(report) if cause not in known)
        return [Message("its audit is incomplete: {cause}", cause=cause) for cause in causes]


def _say_audit(attempt: Attempt) -> None:
    if attempt.report:
        say(f"  Audit of the patched change: {summary.verdict(attempt.report)}")
    for row in objections(attempt.remaining + past_secrets(attempt.report), attempt.introduced):
        say(f"    {row}")
