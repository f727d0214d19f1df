"""Getting a person's decision on a green patch: at the terminal, from another one, or from the back office."""

import select
import sys
import termios
import time

import click

from gandalf.errors import UnavailableError
from gandalf_cli.fix.approval.decisions import Decisions
from gandalf_cli.fix.approval.proposal import LocalProposal, LocalStatus
from gandalf_cli.terminal import say

_POLL_SECONDS = 1.0
_QUESTION = "Apply this patch? [y]es, [n]o, or Enter to decide later: "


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
    if at_terminal:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the patch was shown is no answer
        click.echo(_QUESTION, nl=False, err=True)
    while proposal.status is LocalStatus.PENDING and time.monotonic() < deadline:
        typed, _, _ = select.select([sys.stdin] if at_terminal else [], [], [], _POLL_SECONDS)
        if typed:
            return _follow(sys.stdin.readline().strip().lower(), proposal, decisions)
        proposal = decisions.refresh(proposal)
    click.echo(err=True, nl=at_terminal)
    return proposal


def _follow(answer: str, proposal: LocalProposal, decisions: Decisions) -> LocalProposal:
    if answer in ("y", "yes"):
        return decisions.approve(proposal)
    return decisions.reject(proposal) if answer in ("n", "no") else proposal
