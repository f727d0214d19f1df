"""One fix, from a task to a decision."""

import os
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass

from gandalf.change.secrets import Detector
from gandalf.llm.budget import MAX_COST_REACHED
from gandalf.llm.client import Model
from gandalf.llm.provider import Provider
from gandalf.llm.run import ModelRun
from gandalf.records.rules.decisions import REASON_PLACEHOLDER
from gandalf.report.formats import summary
from gandalf.report.report import Report
from gandalf_cli.fix import display
from gandalf_cli.fix.agent import Work, work_on
from gandalf_cli.fix.answers import NoAnswers
from gandalf_cli.fix.asking import seek_decision
from gandalf_cli.fix.author import Author
from gandalf_cli.fix.corrections import refuse_repeats
from gandalf_cli.fix.decision import Decisions
from gandalf_cli.fix.handover import hand_over
from gandalf_cli.fix.judge import Judge
from gandalf_cli.fix.outcome import Ending, Outcome, show_proposal
from gandalf_cli.fix.plan import project_commands
from gandalf_cli.fix.proposal import Proposal, Proposals, Status
from gandalf_cli.fix.sandbox import Unconfined, find_sandbox
from gandalf_cli.fix.snapshot import take_snapshot
from gandalf_cli.fix.spending import Spending
from gandalf_cli.fix.suite import Suite
from gandalf_cli.fix.task import Task, past_secrets
from gandalf_cli.fix.trial import Trial
from gandalf_cli.gates.gate import Gate
from gandalf_cli.gates.opening import uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.options import Options
from gandalf_cli.terminal import say

_ENDINGS = {Status.PENDING: Ending.PENDING, Status.APPLIED: Ending.APPLIED, Status.REJECTED: Ending.REJECTED}
_NO_MODEL = "no exact correction is left to try, and no model is configured: set ANTHROPIC_API_KEY"
_CHECKS_ONLY = "no exact correction is left to try, and --checks-only calls no model: leave it out"


@dataclass(frozen=True)
class Fixer:
    repository: Repository
    gate: Gate
    options: Options
    spending: Spending
    tests: Sequence[str] = ()
    no_sandbox: bool = False
    yes: bool = False
    wait: bool | None = None

    def fix(self, task: Task) -> Outcome:
        if task.report and not task.findings:
            return nothing_to_fix(task.report)
        display.tell_task(task)
        work, proposal = self._work(task)
        ending, message = Ending.INCOMPLETE if work.outage else Ending.GAVE_UP, f"Gave up: {work.stopped}."
        report = (work.best and work.best.report) or task.report
        if not proposal:
            return Outcome(outcome=ending, message=message, report=report)

        show_proposal(proposal, self.options)
        logs = str(Proposals(self.repository.root).folder(proposal))
        if proposal.status is Status.RED:
            message += f"{_older_failure(proposal)} The best patch and the logs are in {logs}"
        else:
            proposal = self._decide(proposal, work)
            ending, message = _ENDINGS[proposal.status], display.standing(proposal)
        return Outcome(outcome=ending, message=message, proposals=[proposal], logs=logs, report=report)

    def with_revocation(self, outcome: Outcome) -> Outcome:
        """Ends its message with what a person must do about the secrets in its report's commits."""
        if not (past := past_secrets(outcome.report)):
            return outcome
        first, project = past[0], ["--project", self.options.project] if self.options.project else []
        short = summary.short_fingerprint(first.fingerprint)
        dismiss = shlex.join(["gandalf", "findings", "dismiss", short, "--reason", REASON_PLACEHOLDER, *project])
        on_record = any(each.fingerprint == first.fingerprint for each in self.gate.findings())
        how = f": {dismiss}" if on_record else " that `gandalf audit` reports."
        more = f" (and {len(past) - 1} more)" * (len(past) > 1)
        advice = f"A secret from {first.file}{more} stays in git's history. Revoke it, then dismiss the finding{how}"
        return outcome.model_copy(update={"message": f"{outcome.message} {advice}"})

    def _work(self, task: Task) -> tuple[Work, Proposal | None]:
        settings, provider = task.change.settings, Provider.from_environment(os.environ)
        absent = _NO_MODEL if not provider else _CHECKS_ONLY if self.options.checks_only else ""
        if absent and not any(finding.edits for finding in task.findings):
            return Work(stopped=absent), None
        commands = project_commands(self.tests, settings.fix.commands, self.repository)
        sandbox = Unconfined() if self.no_sandbox else find_sandbox(settings.fix.image)
        known = task.found.copy()
        Detector(known).mask("\n".join(commands))
        with take_snapshot(self.repository.root, settings.fix.include, self.options.output, known) as snapshot:
            refuse_repeats(task, snapshot, self.repository)
            suite = Suite(snapshot, sandbox, commands, settings.fix.timeout)
            trial = Trial(self.repository, self.gate, self.options.timeout)
            judge = Judge.prepare(task, suite, trial, self.spending, chosen=bool(self.tests))
            run = ModelRun(NoAnswers(), provider, deadline=time.monotonic() + self.options.timeout)
            with Model(settings.model_copy(update={"max_cost_usd": self.spending.left}), run) as model:
                work = work_on(judge, Author(judge, model, absent))
            return work, hand_over(work.best, work.attempts, judge) if work.best else None

    def _decide(self, proposal: Proposal, work: Work) -> Proposal:
        if work.stopped:
            say(f"This patch fixes only a part: {work.stopped}.")
        decisions = Decisions(self.repository)
        proposal = decisions.post(proposal) if uses_service() else proposal
        seek_decision(proposal, decisions, self.yes, self.wait, self.options.timeout)
        return decisions.proposals.find(proposal.id)


def _older_failure(proposal: Proposal) -> str:
    """No patch for a report is likely to mend a command that fails for another reason, such as a missing package."""
    older = {run.command for run in proposal.tests_before if not run.passed}
    command = next((run.command for run in proposal.tests if not run.passed and run.command in older), None)
    advice = f" `{command}` did not pass before any edit either: mend that, or name other commands with --test."
    return advice if command and proposal.report_id else ""


def nothing_to_fix(report: Report) -> Outcome:
    if (causes := summary.unreviewed(report)) and not past_secrets(report):
        message = f"No finding to fix, but the audit is incomplete: {next(iter(causes))}."
        return Outcome(
            outcome=Ending.GAVE_UP if MAX_COST_REACHED in causes else Ending.INCOMPLETE, message=message, report=report
        )
    if past_secrets(report):
        return Outcome(outcome=Ending.GAVE_UP, message="Nothing is left that a patch can fix.", report=report)
    message = f"Nothing to fix: the verdict is {summary.verdict(report)}."
    return Outcome(outcome=Ending.NOTHING_TO_FIX, message=message, report=report)
