"""`--loop`: fix, commit and audit, until the audit approves. Then deploy."""

import io
import sys
import textwrap
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace

from gandalf.errors import InputError
from gandalf.report.formats import ReportFormat, summary
from gandalf_cli.bundling.masking import mask_typed
from gandalf_cli.fix.approval import display
from gandalf_cli.fix.approval.proposal import LocalProposal
from gandalf_cli.fix.fixer import Fixer, nothing_to_fix
from gandalf_cli.fix.outcome import FixOutcome, FixStatus
from gandalf_cli.fix.task import Task, say_task
from gandalf_cli.gates.gate import Gate
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError
from gandalf_cli.pipeline.auditing import run_audit
from gandalf_cli.pipeline.deploying import Deployment, no_deploy_on_record
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.selection import select_change
from gandalf_cli.terminal import one_line, say

_MAX_WIDTH = 72


@dataclass
class FixLoop:
    fixer: Fixer
    limit: int
    _applied: list[LocalProposal] = field(default_factory=list)

    def run(self, task: Task) -> FixOutcome:
        """Every round is audited from the first one's base, whatever `HEAD~1` has come to mean."""
        repository = self.fixer.repository
        options = replace(self.fixer.options, base=task.change.bundle.base, head=None, build_passed=False)
        while task.findings:
            if len(self._applied) == self.limit:
                return self._stop(task)
            say(f"Round {len(self._applied) + 1} of at most {self.limit}")
            outcome = self.fixer.fix(task)
            if outcome.outcome is not FixStatus.APPLIED:
                return outcome.model_copy(update={"proposals": self._applied + outcome.proposals})
            self._applied += outcome.proposals
            _commit(outcome.proposals[0], repository)
            task = self._audit(options)
        return self._finish(task)

    def _audit(self, options: Options) -> Task:
        change = select_change(options, self.fixer.gate)
        report = run_audit(self.fixer.spending.capped(change), self.fixer.gate, options)
        self.fixer.spending.add(report.usage)
        return Task.of(change, report)

    def _stop(self, task: Task) -> FixOutcome:
        say_task(task)
        message = f"Gave up: the limit of {self.limit} rounds is reached: raise --max-rounds."
        return FixOutcome(outcome=FixStatus.GAVE_UP, message=message, proposals=self._applied, report=task.report)

    def _finish(self, task: Task) -> FixOutcome:
        assert task.report
        outcome = nothing_to_fix(task.report).model_copy(update={"proposals": self._applied})
        if outcome.outcome is not FixStatus.NOTHING_TO_FIX:
            return outcome
        rounds, cost = len(self._applied), display.cost(self.fixer.spending.cost_usd)
        message = f"{summary.verdict(task.report)} after {rounds} round{'s' * (rounds != 1)} of fixes, for {cost}."
        return outcome.model_copy(update={"outcome": FixStatus.APPROVED, "message": message})


def check_ready(options: Options, repository: Repository, gate: Gate, deploys: bool) -> None:
    """What would stop the loop at its end stops it before anything is spent."""
    if rows := repository.uncommitted():
        raise InputError(f"--loop commits, and {rows[0][3:]} is uncommitted: commit, stash or ignore it first")
    try:
        repository.git("var", "GIT_COMMITTER_IDENT")
    except GitError:
        raise InputError("--loop commits, and git does not know who you are: set user.name and user.email") from None
    if deploys and options.base is None and not gate.live(fetch=True):
        raise no_deploy_on_record(gate)


def deploy(command: Sequence[str], options: Options, repository: Repository) -> int:
    """As `gandalf deploy` does it, lock and audit included. Only the text form has room for that audit's report."""
    with redirect_stdout(sys.stdout if options.format is ReportFormat.TEXT else io.StringIO()):
        return Deployment(repository, replace(options, output=None, advisory=False), command).run()


def _commit(proposal: LocalProposal, repository: Repository) -> None:
    subject = textwrap.shorten(one_line(f"Fix: {proposal.title}"), _MAX_WIDTH, placeholder="…")
    trailers = f"Gandalf-Report: {proposal.report_id}\nGandalf-Proposal: {proposal.id}"
    body = f"{textwrap.fill(one_line(proposal.summary), _MAX_WIDTH)}\n\n{trailers}"
    try:
        repository.git("--literal-pathspecs", "add", "--all", "--", *proposal.files)
        repository.git("--literal-pathspecs", "commit", "--quiet", "-m", subject, "-m", body, "--", *proposal.files)
    except GitError as error:
        cause = mask_typed(str(error), repository)  # a hook may quote the code
        raise InputError(
            f"the patch is applied, but was not committed ({cause}): commit it, and run this again"
        ) from None
    say(f"{display.standing(proposal)} Committed as {repository.resolve('HEAD')[:12]}.")
