"""Testing a patch in the sandbox, then auditing it."""

from dataclasses import dataclass, field, replace

from gandalf.change.paths import may_be_test
from gandalf.errors import InputError
from gandalf.report.finding import MODEL_SOURCE, Category, Finding
from gandalf.report.formats import summary
from gandalf.report.places import each_place
from gandalf.report.report import Report
from gandalf.translations import Message
from gandalf_cli.fix.editing.draft import CandidatePatch
from gandalf_cli.fix.task import Task, fixable_findings, list_objections, past_secrets
from gandalf_cli.fix.verifying.commands import named_commands, with_scripts
from gandalf_cli.fix.verifying.patch_audit import PatchAuditor
from gandalf_cli.fix.verifying.risk_flags import list_risk_flags
from gandalf_cli.fix.verifying.suite import CommandRun, RunResult, Suite
from gandalf_cli.fix.workspace.patch import TreePatch
from gandalf_cli.terminal import say


@dataclass(frozen=True)
class Attempt:
    task: Task
    candidate: CandidatePatch
    runs: list[CommandRun] = field(default_factory=list)
    # The audit of the patched change. A patch that fails its tests gets none.
    report: Report | None = None
    risk_flags: list[str] = field(default_factory=list)

    @property
    def remaining(self) -> list[Finding]:
        if not self.report:
            return self.task.findings
        present = {finding.fingerprint for finding in fixable_findings(self.report)}
        if self.task.is_live:
            present |= _list_unfixed(self.task.findings, self.report)
        return [finding for finding in self.task.findings if finding.fingerprint in present]

    @property
    def introduced(self) -> list[Finding]:
        known = {finding.fingerprint for finding in self.task.findings}
        present = fixable_findings(self.report) if self.report else []
        return [finding for finding in present if finding.fingerprint not in known]

    @property
    def green(self) -> bool:
        """The tests pass, the audit finds nothing new, and at least one finding is gone."""
        helps = not self.task.findings or len(self.remaining) < len(self.task.findings)
        return self.report is not None and not self.introduced and helps

    @property
    def fixes_all(self) -> bool:
        return self.green and not self.remaining

    @property
    def rank(self) -> tuple[bool, int, int, int]:
        passed = sum(run.passed for run in self.runs)
        return self.green, passed, -len(self.remaining) - len(self.introduced), -len(self.risk_flags)


def _list_unfixed(live: list[Finding], report: Report) -> set[str]:
    """An audit names each live finding that a patch fixes, but for a secret: that one it only no longer lists."""
    fixed, listed = ({f.fingerprint for f in each_place(found)} for found in (report.fixed, report.live))
    patched = {each.path for each in report.files}
    removed = (f for f in live if f.category is Category.SECRETS and f.file in patched and f.fingerprint not in listed)
    return {each.fingerprint for each in live} - fixed - {each.fingerprint for each in removed}


@dataclass(frozen=True)
class Verifier:
    task: Task
    suite: Suite
    # The same commands, before any edit.
    baseline: list[CommandRun]
    auditor: PatchAuditor

    @classmethod
    def prepare(cls, task: Task, suite: Suite, auditor: PatchAuditor, chosen: bool) -> "Verifier":
        """Runs the tests before any edit, with those that the report names.

        Of those, one that cannot run here is left out, and so is one that fails if commands were `chosen` with --test.
        """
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
        return cls(task, replace(suite, commands=list(kept)), list(kept.values()), auditor)

    def verify(self, candidate: CandidatePatch) -> Attempt:
        patch = candidate.draft.patch
        runs = self.suite.run(patch, lambda run: say(f"  {run.describe(self.baseline)}"))
        flags = list_risk_flags(patch, with_scripts(self.suite.commands, self.suite.snapshot))
        if not all(run.passed for run in runs):
            return Attempt(self.task, candidate, runs, risk_flags=flags)
        report = self.auditor.audit_patch(self.task, candidate.draft)
        flags += self._flag_fewer_tests(runs) + self._flag_reliance_on_new_tests(patch) + self._flag_unreviewed(report)
        attempt = Attempt(self.task, candidate, runs, report, flags)
        say(f"  Audit of the patched change: {summary.verdict(report)}")
        for row in list_objections(attempt.remaining + past_secrets(report), attempt.introduced):
            say(f"    {row}")
        return attempt

    def _flag_fewer_tests(self, runs: list[CommandRun]) -> list[str]:
        """Code can skip tests, or end the runner early, without touching a test file."""
        pairs = zip(self.baseline, runs, strict=True)
        fewer = (now for before, now in pairs if now.test_count < before.test_count)
        return [Message("`{command}` runs fewer tests than before", command=run.command) for run in fewer]

    def _flag_reliance_on_new_tests(self, patch: TreePatch) -> list[str]:
        """A new test file is loaded with the others, and can replace the code that they test."""
        kept = {path: each for path, each in patch.files.items() if each.before is not None or not may_be_test(path)}
        if kept == patch.files:
            return []
        say("  Testing again without the new test files")
        runs = self.suite.run(TreePatch(kept))
        failed = (run for run in runs if run.result in (RunResult.FAILED, RunResult.TIMED_OUT))
        return [Message("`{command}` passes only with the new test files", command=run.command) for run in failed]

    def _flag_unreviewed(self, report: Report) -> list[str]:
        """What the first audit left unreviewed too is not the patch's fault, if checks can tell that it worked."""
        earlier, by_checks = self.task.report, all(each.source != MODEL_SOURCE for each in self.task.findings)
        known = summary.unreviewed(earlier) if earlier and by_checks else {}
        causes = (cause for cause in summary.unreviewed(report) if cause not in known)
        return [Message("its audit is incomplete: {cause}", cause=cause) for cause in causes]
