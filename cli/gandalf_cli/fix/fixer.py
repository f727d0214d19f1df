"""One fix: patches are written and verified in turn, and the best becomes a proposal for a person to decide."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from gandalf.change.secrets import Detector, KnownSecrets, redact
from gandalf.errors import UnavailableError
from gandalf.llm.client import Model
from gandalf.llm.errors import BudgetError
from gandalf.llm.provider import ModelRun, Provider
from gandalf.records.rules.decisions import REASON_PLACEHOLDER
from gandalf.report.finding import Finding, Proof
from gandalf.report.formats import summary
from gandalf_cli.fix.approval.approval_lock import ApprovalLock, hash_patch
from gandalf_cli.fix.approval.console import describe_status, seek_decision
from gandalf_cli.fix.approval.decisions import Decisions
from gandalf_cli.fix.approval.proposal import LocalProposal, LocalStatus, ProposalFolder
from gandalf_cli.fix.outcome import FixOutcome, FixStatus, nothing_to_fix, show_proposal
from gandalf_cli.fix.patch_writer import GaveUpError, PatchWriter, refuse_repeats
from gandalf_cli.fix.sandbox.choice import Unconfined, find_sandbox
from gandalf_cli.fix.task import FixBudget, Task, past_secrets, say_task
from gandalf_cli.fix.verifying.commands import project_commands
from gandalf_cli.fix.verifying.patch_audit import PatchAuditor
from gandalf_cli.fix.verifying.suite import CommandRun, Suite
from gandalf_cli.fix.verifying.verifier import Attempt, Verifier
from gandalf_cli.fix.workspace.snapshot import take_snapshot
from gandalf_cli.fix.workspace.worktree import tree_hash
from gandalf_cli.gates.gate import Gate, uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.next_steps import write_command
from gandalf_cli.pipeline.options import Options
from gandalf_cli.storage import FolderStore
from gandalf_cli.terminal import say

_NO_MODEL = "no exact correction is left to try, and no model is configured: set ANTHROPIC_API_KEY"
_CHECKS_ONLY = "no exact correction is left to try, and --checks-only calls no model: leave it out"
MAX_ATTEMPTS = 4


@dataclass(frozen=True)
class FixFlags:
    issue: str | None
    findings: Sequence[str]
    tests: Sequence[str]
    no_sandbox: bool
    yes: bool
    wait: bool | None
    loop: bool
    max_rounds: int
    max_cost: float | None
    deploy: Sequence[str]


@dataclass
class AgentRun:
    attempts: list[Attempt] = field(default_factory=list)
    # Why the agent stopped short of a patch that fixes everything.
    stopped: str = ""
    # Whether that was the model or the service failing to answer.
    outage: bool = False

    @property
    def best(self) -> Attempt | None:
        """Among equals, the latest."""
        return max(reversed(self.attempts), key=lambda attempt: attempt.rank, default=None)


@dataclass(frozen=True)
class Fixer:
    repository: Repository
    gate: Gate
    options: Options
    flags: FixFlags
    budget: FixBudget

    @property
    def auditor(self) -> PatchAuditor:
        return PatchAuditor(self.repository, self.gate, self.options.timeout, self.budget)

    def fix(self, task: Task) -> FixOutcome:
        if task.report and not task.findings:
            return nothing_to_fix(task.report)
        say_task(task)
        work, proposal = self._propose(task)
        status, message = FixStatus.INCOMPLETE if work.outage else FixStatus.GAVE_UP, f"Gave up: {work.stopped}."
        report = (work.best and work.best.report) or task.report
        if not proposal:
            return FixOutcome(outcome=status, message=message, report=report)

        show_proposal(proposal, self.options)
        logs = str(ProposalFolder(self.repository.root).folder(proposal))
        if proposal.status is LocalStatus.RED:
            message += f"{_advice_on_earlier_failure(proposal)} The best patch and the logs are in {logs}"
        else:
            proposal = self._decide(proposal, work)
            status, message = FixStatus(proposal.status), describe_status(proposal)
        return FixOutcome(outcome=status, message=message, proposals=[proposal], logs=logs, report=report)

    def with_revocation_advice(self, outcome: FixOutcome) -> FixOutcome:
        """Adds to the message what a person must do about the secrets that stay in git's history."""
        if not (past := past_secrets(outcome.report)):
            return outcome
        first, target = past[0], Options(self.options.project, self.options.environment)
        short = summary.short_fingerprint(first.fingerprint)
        dismiss = write_command(target, "findings", "dismiss", short, "--reason", REASON_PLACEHOLDER)
        on_record = any(each.fingerprint == first.fingerprint for each in self.gate.findings())
        how = f": {dismiss}" if on_record else " that `gandalf audit` reports."
        more = f" (and {len(past) - 1} more)" * (len(past) > 1)
        advice = f"A secret from {first.file}{more} stays in git's history. Revoke it, then dismiss the finding{how}"
        return outcome.model_copy(update={"message": f"{outcome.message} {advice}"})

    def _propose(self, task: Task) -> tuple[AgentRun, LocalProposal | None]:
        settings, provider = task.change.settings, Provider.from_environment(os.environ)
        no_model = _NO_MODEL if not provider else _CHECKS_ONLY if self.options.checks_only else ""
        if no_model and not any(finding.edits for finding in task.findings):
            return AgentRun(stopped=no_model), None
        commands = project_commands(self.flags.tests, settings.fix.commands, self.repository)
        sandbox = Unconfined() if self.flags.no_sandbox else find_sandbox(settings.fix.image)
        known = task.change.found.copy()
        Detector(known).mask("\n".join(commands))
        with take_snapshot(self.repository.root, settings.fix.include, self.options.output, known) as snapshot:
            if not self.options.worktree:
                refuse_repeats(task, snapshot, self.repository)
            suite = Suite(snapshot, sandbox, commands, settings.fix.timeout)
            verifier = Verifier.prepare(task, suite, self.auditor, chosen=bool(self.flags.tests))
            # No answer is stored: whoever runs the agent again wants another patch, and not a replay.
            run = ModelRun(FolderStore(self.repository, kinds=()), provider, time.monotonic() + self.options.timeout)
            with Model(settings.model_copy(update={"max_cost_usd": self.budget.left}), run) as model:
                work = _run_agent(PatchWriter(verifier, model, no_model), verifier)
            return work, _save_proposal(work.best, work.attempts, verifier) if work.best else None

    def _decide(self, proposal: LocalProposal, work: AgentRun) -> LocalProposal:
        if work.stopped:
            say(f"This patch fixes only a part: {work.stopped}.")
        decisions = Decisions(self.repository)
        proposal = decisions.post(proposal) if uses_service() else proposal
        seek_decision(proposal, decisions, self.flags.yes, self.flags.wait, self.options.timeout)
        return decisions.proposals.find(proposal.id)


def _advice_on_earlier_failure(proposal: LocalProposal) -> str:
    """No patch for a report is likely to mend a command that fails for another reason, such as a missing package."""
    older = {run.command for run in proposal.tests_before if not run.passed}
    command = next((run.command for run in proposal.tests if not run.passed and run.command in older), None)
    advice = f" `{command}` did not pass before any edit either: mend that, or name other commands with --test."
    return advice if command and proposal.report_id else ""


def _run_agent(writer: PatchWriter, verifier: Verifier) -> AgentRun:
    attempts: list[Attempt] = []
    try:
        for number in range(1, MAX_ATTEMPTS + 1):
            candidate = writer.propose(attempts[-1] if attempts else None)
            say(f"Attempt {number} of {MAX_ATTEMPTS}: {candidate.summary}")
            attempts.append(verifier.verify(candidate))
            if attempts[-1].fixes_all:
                return AgentRun(attempts)
    except BudgetError:
        problem = f"the next request could take the cost past its limit of ${verifier.auditor.budget.limit:g}"
        return AgentRun(attempts, f"{problem}: raise --max-cost")
    except (GaveUpError, UnavailableError) as error:
        return AgentRun(attempts, str(error).rstrip("."), outage=isinstance(error, UnavailableError))
    return AgentRun(attempts, f"{MAX_ATTEMPTS} attempts were not enough")


def _save_proposal(best: Attempt, attempts: list[Attempt], verifier: Verifier) -> LocalProposal:
    task, snapshot, draft = verifier.task, verifier.suite.snapshot, best.candidate.draft
    lock = ApprovalLock.of(draft.patch, snapshot)
    remaining = best.remaining + past_secrets(best.report or task.report)
    proposal = LocalProposal(
        status=LocalStatus.PENDING if best.green else LocalStatus.RED,
        project=task.change.bundle.project,
        environment=task.change.bundle.environment,
        report_id=task.report.id if task.report else None,
        title=task.title(draft.found),
        summary=best.candidate.summary,
        language=task.language,
        files=list(draft.patch.files),
        patch=draft.diff,
        patch_hash=hash_patch(draft.patch, draft.diff, snapshot.root),
        tree=tree_hash(lock.manifest),
        marks=best.risk_flags,
        sandbox=verifier.suite.sandbox.name,
        tests_before=[run.shortened() for run in verifier.baseline],
        tests=[run.shortened() for run in best.runs],
        verdict=best.report.verdict if best.report else None,
        checks_only=bool(best.report and best.report.checks_only),
        remaining=[_masked(each, draft.found) for each in remaining],
        introduced=[_masked(each, draft.found) for each in best.introduced],
        attempts=len(attempts),
        cost_usd=verifier.auditor.budget.cost_usd,
    )
    texts = {"patch.diff": draft.diff, "before.log": _log(verifier.baseline)}
    for number, attempt in enumerate(attempts, 1):
        texts[f"attempt-{number}.diff"] = attempt.candidate.draft.diff
        findings = attempt.remaining + attempt.introduced if attempt.report else []
        objections = "".join(f"The audit objects: {each.file}:{each.line} {each.title}\n" for each in findings)
        texts[f"attempt-{number}.log"] = _log(attempt.runs) + redact(objections, known=draft.found)
    ProposalFolder(snapshot.root).add(proposal, lock, texts)
    return proposal


def _masked(finding: Finding, known: KnownSecrets) -> Finding:
    """The agent has searched files that the finding's audit did not."""
    prose = {name: redact(getattr(finding, name), known=known) for name in ("title", "evidence", "explanation", "fix")}
    edits = [
        edit.model_copy(update={name: redact(getattr(edit, name), edit.path, known) for name in ("search", "replace")})
        for edit in finding.edits
    ]
    proof = finding.proof and Proof(**{name: redact(text, known=known) for name, text in finding.proof})
    return finding.model_copy(update=prose | {"edits": edits, "proof": proof})


def _log(runs: list[CommandRun]) -> str:
    return "".join(f"{run.log()}\n\n" for run in runs)
