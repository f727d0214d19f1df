"""What the terminal shows: each step as it happens, then the patch, its tests and its cost."""

from collections.abc import Iterator

import click

from gandalf.records.proposals import Staleness
from gandalf.report.formats.escaping import printable, printable_lines
from gandalf.translations import Language, Translator
from gandalf_cli.fix.approval.proposal import LocalProposal, LocalStatus, PendingState
from gandalf_cli.fix.task import objections

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_HEADERS = ("diff --git ", "new file mode ", "deleted file mode ")
_LAST_ROWS = 15


def describe(proposal: LocalProposal) -> str:
    """With colour codes, which `click.echo` takes out for a pipe or a file."""
    rows = [
        click.style(printable(f"Proposal {proposal.short_id}: {proposal.title}"), bold=True),
        *printable_lines(proposal.summary),
        "",
        *map(_colour, printable_lines(proposal.patch)),
        "",
        *_results(proposal),
        f"Cost:   {cost(proposal.cost_usd)}, {proposal.attempts} attempt{'s' * (proposal.attempts > 1)}",
        *(click.style(printable(f"Marked: {mark}"), fg="yellow", bold=True) for mark in proposal.marks),
    ]
    return "\n".join(rows)


def standing(proposal: LocalProposal) -> str:
    reason = f": {proposal.reason}" if proposal.reason else "."
    approve, reject = (f"`gandalf fix {action} {proposal.short_id}`" for action in ("approve", "reject"))
    return {
        PendingState.WAITING: f"Not applied yet. Decide with {approve}, or {reject}.",
        PendingState.APPROVED: f"Approved by {proposal.approved_by}, and not applied yet. Apply it with {approve}.",
        PendingState.FAILED: f"Approved by {proposal.approved_by}, but it could not be applied. {cause(proposal)}",
        PendingState.STALE: f"Not applied, and no longer waiting. {cause(proposal)}",
        LocalStatus.APPLIED: f"Applied to {', '.join(proposal.files)}, approved by {proposal.decided_by}.",
        LocalStatus.REJECTED: f"Nothing was changed. Rejected by {proposal.decided_by}{reason}",
        LocalStatus.RED: "Nothing was changed: no patch was green.",
    }[proposal.standing or proposal.status]


def cause(proposal: LocalProposal) -> str:
    """Why it is stale, or could not be applied."""
    if proposal.stale and not (proposal.obstacle and proposal.stale is Staleness.AGENT_GONE):
        return Translator(Language.EN)(f"proposal.stale.{proposal.stale}")
    return proposal.obstacle


def list_row(proposal: LocalProposal) -> list[str]:
    """Its id, time, status, title and what else there is to know."""
    shown = proposal.status if proposal.standing in (None, PendingState.WAITING) else proposal.standing
    by = proposal.decided_by or proposal.approved_by
    credit = f"{'Rejected' if proposal.status is LocalStatus.REJECTED else 'Approved'} by {by}." if by else ""
    remark = " ".join(filter(None, [credit, cause(proposal) if proposal.standing else proposal.reason]))
    status = f"{shown}{', marked' * bool(proposal.marks)}"
    return [proposal.short_id, f"{proposal.created_at:%Y-%m-%d %H:%M}", status, proposal.title, remark]


def cost(cost_usd: float | None) -> str:
    return Translator(Language.EN).cost(cost_usd)


def _results(proposal: LocalProposal) -> Iterator[str]:
    for run in proposal.tests:
        result = printable(f"{run.describe(proposal.tests_before)} [{proposal.sandbox}]")
        yield "Tests:  " + click.style(result, fg="green" if run.passed else "red")
        output = "" if run.passed else f"{run.stdout}\n{run.stderr}".strip()
        yield from (f"        {row}" for row in printable_lines(output)[-_LAST_ROWS:] if output)
    if proposal.verdict:
        yield f"Audit:  {proposal.verdict}{' (checks only)' * proposal.checks_only}"
        yield from (f"        {printable(row)}" for row in objections(proposal.remaining, proposal.introduced))


def _colour(row: str) -> str:
    return click.style(row, dim=True) if row.startswith(_HEADERS) else click.style(row, fg=_COLOURS.get(row[:1]))
