"""How `gandalf fix` ended, for a person or for a program."""

from enum import StrEnum

import click

from gandalf.llm.cost import MAX_COST_REACHED
from gandalf.report.finding import Record
from gandalf.report.formats import ReportFormat, render, summary
from gandalf.report.places import environment_of
from gandalf.report.report import Report
from gandalf_cli.fix.approval.console import describe_proposal
from gandalf_cli.fix.approval.proposal import LocalProposal
from gandalf_cli.fix.task import past_secrets
from gandalf_cli.pipeline.options import Options
from gandalf_cli.terminal import Exit, say, wants_colour, without_controls


class FixStatus(StrEnum):
    NOTHING_TO_FIX = "nothing_to_fix"
    APPLIED = "applied"
    APPROVED = "approved"
    PENDING = "pending"
    REJECTED = "rejected"
    GAVE_UP = "gave_up"
    INCOMPLETE = "incomplete"


class FixOutcome(Record):
    """Its JSON form is what `--format json` prints."""

    outcome: FixStatus
    message: str
    proposals: list[LocalProposal] = []
    # The folder with the last proposal's patches and logs.
    logs: str | None = None
    # The last audit: of the last patch, or in a loop of the last commit.
    report: Report | None = None
    cost_usd: float | None = 0.0
    deploy_exit_code: int | None = None

    def exit_code(self, options: Options) -> int:
        if self.deploy_exit_code or options.advisory:
            return self.deploy_exit_code or Exit.PASSED
        if self.outcome in (FixStatus.PENDING, FixStatus.REJECTED, FixStatus.GAVE_UP):
            return Exit.STOPPED
        return Exit.UNREVIEWED if self.outcome is FixStatus.INCOMPLETE else Exit.PASSED


def nothing_to_fix(report: Report) -> FixOutcome:
    status, message = FixStatus.NOTHING_TO_FIX, f"Nothing to fix: the verdict is {summary.verdict(report)}."
    if past_secrets(report) or any(map(environment_of, report.stopping)):
        status, message = FixStatus.GAVE_UP, "Nothing is left that a patch can fix."
    elif causes := summary.unreviewed(report):
        status = FixStatus.GAVE_UP if MAX_COST_REACHED in causes else FixStatus.INCOMPLETE
        message = f"No finding to fix, but the audit is incomplete: {next(iter(causes))}."
    return FixOutcome(outcome=status, message=message, report=report)


def show_proposal(proposal: LocalProposal, options: Options) -> None:
    """A person sees the patch before deciding, wherever the result goes."""
    aside = options.format is not ReportFormat.TEXT or options.output is not None
    click.echo(f"\n{describe_proposal(proposal)}\n", err=aside, color=wants_colour() and not aside)


def present(outcome: FixOutcome, options: Options) -> None:
    if options.format is ReportFormat.TEXT and not options.output:
        return click.echo(without_controls(outcome.message))
    say(outcome.message)
    with click.open_file(str(options.output or "-"), "w", encoding="utf-8") as file:
        return click.echo(_render(outcome, options.format), file)


def _render(outcome: FixOutcome, form: ReportFormat) -> str:
    if form is ReportFormat.JSON:
        return outcome.model_dump_json(indent=2)
    if form is ReportFormat.TEXT:
        return "\n\n".join([*map(describe_proposal, outcome.proposals), without_controls(outcome.message)])
    return render(outcome.report, form).rstrip("\n") if outcome.report else ""
