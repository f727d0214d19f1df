"""A proposal at the terminal: showing it, and waiting for a decision from here, elsewhere or the back office."""

import select
import sys
import time
from collections.abc import Iterator

import click

from gandalf.errors import UnavailableError
from gandalf.report.formats.escaping import printable, printable_lines
from gandalf_cli.fix.approval.decisions import Decisions
from gandalf_cli.fix.approval.proposal import LocalProposal, LocalStatus, PendingState
from gandalf_cli.fix.task import list_objections
from gandalf_cli.terminal import ENGLISH, say

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_HEADERS = ("diff --git ", "new file mode ", "deleted file mode ")
_LAST_ROWS = 15
_POLL_SECONDS = 1.0
_QUESTION = "Apply this patch? [y]es, [n]o, or Enter to decide later: "


def describe_proposal(proposal: LocalProposal) -> str:
    """With colour codes, which `click.echo` takes out for a pipe or a file."""
    rows = [
        click.style(printable(f"Proposal {proposal.short_id}: {proposal.title}"), bold=True),
        *printable_lines(proposal.summary),
        "",
        *map(_colour, printable_lines(proposal.patch)),
        "",
        *_results(proposal),
        f"Cost:   {ENGLISH.cost(proposal.cost_usd)}, {proposal.attempts} attempt{'s' * (proposal.attempts > 1)}",
        *(click.style(printable(f"Marked: {mark}"), fg="yellow", bold=True) for mark in proposal.marks),
    ]
    return "\n".join(rows)


def describe_status(proposal: LocalProposal) -> str:
    reason, cause = f": {proposal.reason}" if proposal.reason else ".", proposal.why_not_applied
    approve, reject = (f"`gandalf fix {action} {proposal.short_id}`" for action in ("approve", "reject"))
    return {
        PendingState.WAITING: f"Not applied yet. Decide with {approve}, or {reject}.",
        PendingState.APPROVED: f"Approved by {proposal.approved_by}, and not applied yet. Apply it with {approve}.",
        PendingState.FAILED: f"Approved by {proposal.approved_by}, but it could not be applied. {cause}",
        PendingState.STALE: f"Not applied, and no longer waiting. {cause}",
        LocalStatus.APPLIED: f"Applied to {', '.join(proposal.files)}, approved by {proposal.decided_by}.",
        LocalStatus.REJECTED: f"Nothing was changed. Rejected by {proposal.decided_by}{reason}",
        LocalStatus.RED: "Nothing was changed: no patch was green.",
    }[proposal.standing or proposal.status]


def list_row(proposal: LocalProposal) -> list[str]:
    """Its id, time, status, title and what else there is to know."""
    shown = proposal.status if proposal.standing in (None, PendingState.WAITING) else proposal.standing
    by = proposal.decided_by or proposal.approved_by
    credit = f"{'Rejected' if proposal.status is LocalStatus.REJECTED else 'Approved'} by {by}." if by else ""
    remark = " ".join(filter(None, [credit, proposal.why_not_applied if proposal.standing else proposal.reason]))
    status = f"{shown}{', marked' * bool(proposal.marks)}"
    return [proposal.short_id, f"{proposal.created_at:%Y-%m-%d %H:%M}", status, proposal.title, remark]


def seek_decision(
    proposal: LocalProposal, decisions: Decisions, yes: bool, wait: bool | None, timeout: float
) -> LocalProposal:
    """Unless `wait` says otherwise, it waits where someone is likely to answer."""
    if yes and not proposal.marks:
        return decisions.approve(proposal)
    if yes:
        say("--yes does not approve a marked patch: a person has to.")
    at_terminal = sys.stdin.isatty() and sys.stderr.isatty()
    if not (at_terminal or (proposal.posted and not yes) if wait is None else wait):
        return proposal
    if proposal.posted or not at_terminal:
        place = "in the back office, or " if proposal.posted else ""
        say(f"Waiting for a decision {place}by `gandalf fix approve {proposal.short_id}` or `reject`.")
    try:
        return _wait(proposal, decisions, at_terminal, time.monotonic() + timeout)
    except UnavailableError as error:
        say(f"No longer waiting: {error}")
        return proposal


def _wait(proposal: LocalProposal, decisions: Decisions, at_terminal: bool, deadline: float) -> LocalProposal:
    import termios  # Windows lacks it, and `gandalf --help` loads this module

    if at_terminal:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the patch was shown is no answer
        click.echo(_QUESTION, nl=False, err=True)
    while proposal.status is LocalStatus.PENDING and time.monotonic() < deadline:
        typed, _, _ = select.select([sys.stdin] if at_terminal else [], [], [], _POLL_SECONDS)
        if typed:
            if (answer := sys.stdin.readline().strip().lower()) in ("y", "yes"):
                return decisions.approve(proposal)
            return decisions.reject(proposal) if answer in ("n", "no") else proposal
        proposal = decisions.refresh(proposal)
    click.echo(err=True, nl=at_terminal)
    return proposal


def _results(proposal: LocalProposal) -> Iterator[str]:
    for run in proposal.tests:
        result = printable(f"{run.describe(proposal.tests_before)} [{proposal.sandbox}]")
        yield "Tests:  " + click.style(result, fg="green" if run.passed else "red")
        output = "" if run.passed else f"{run.stdout}\n{run.stderr}".strip()
        yield from (f"        {row}" for row in printable_lines(output)[-_LAST_ROWS:] if output)
    if proposal.verdict:
        yield f"Audit:  {proposal.verdict}{' (checks only)' * proposal.checks_only}"
        yield from (f"        {printable(row)}" for row in list_objections(proposal.remaining, proposal.introduced))


def _colour(row: str) -> str:
    return click.style(row, dim=True) if row.startswith(_HEADERS) else click.style(row, fg=_COLOURS.get(row[:1]))
