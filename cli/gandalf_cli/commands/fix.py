from typing import Any

import click

from gandalf_cli.fix.approval.console import describe_proposal, describe_status, list_row
from gandalf_cli.fix.approval.decisions import Decisions
from gandalf_cli.fix.outcome import present
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import MAX_REASON, Options, audit_options
from gandalf_cli.terminal import json_option, show, show_json, show_table, wants_colour

_EPILOG = """\b
Afterwards:
  gandalf fix list | show ID | approve ID | reject ID

\b
Exit codes:
  0  the patch was applied, the loop reached APPROVED, or there was nothing to fix
  1  no patch was applied: it waits for a decision, was rejected, or none was green;
     or a secret in git's history has to be revoked
  2  bad usage, settings or input, or no sandbox
  3  an audit was incomplete, or the model or the service did not answer
  A deploy command that fails passes on its own code."""


class _Fix(click.Command):
    """A group could not tell its subcommands from the deploy command that follows `--`."""

    def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        if args and (action := _ACTIONS.get(args[0])):
            return action.make_context(f"{info_name} {args[0]}", args[1:], parent, **extra)
        return super().make_context(info_name, args, parent, **extra)


@click.command("fix", cls=_Fix, epilog=_EPILOG)
@click.option("--issue", metavar="TEXT", help="Fix this, and not the last report's findings.")
@click.option("--finding", "findings", metavar="FINGERPRINT", multiple=True, help="Fix this one of a scan's findings.")
@click.option("--test", "tests", metavar="CMD", multiple=True, help="A shell command that must pass. May be repeated.")
@click.option("--no-sandbox", is_flag=True, help="Run the tests unconfined, though still in the copy.")
@click.option("--yes", is_flag=True, help="Approve a green patch, unless it is marked.")
@click.option(
    "--wait/--no-wait", default=None, help="Wait for a decision.  [default: at a terminal, or with a service]"
)
@click.option("--loop", is_flag=True, help="Fix, commit and audit until APPROVED, then run DEPLOY.")
@click.option("--max-rounds", type=click.IntRange(1, 100), default=5, show_default=True, help="The loop's limit.")
@click.option("--max-cost", type=click.FloatRange(0, 1e6), metavar="USD", help="[default: the setting max_cost_usd]")
@audit_options
@click.argument("deploy", metavar="[-- DEPLOY...]", nargs=-1)
def command(options: Options, **flags: Any) -> int:
    """Make and test a patch for the last report, in a copy, and apply it once a person approves."""
    from gandalf_cli.fix.fixer import FixFlags  # `gandalf --help` does not wait for the engine to load
    from gandalf_cli.fix.run import run_fix

    if options.sarif:
        raise click.UsageError("--sarif holds results from before the patch: declare the scanner in the settings.")
    outcome = run_fix(FixFlags(**flags), options, Repository.open())
    present(outcome, options)
    return outcome.exit_code(options)


@click.command()
@json_option
def _list(as_json: bool) -> None:
    """List this work tree's proposals, the newest first."""
    decisions = Decisions(Repository.open())
    proposals = list(map(decisions.proposals.masked, decisions.sync(decisions.proposals.all())))
    if as_json:
        return show_json({"proposals": proposals})
    return show_table([["ID", "MADE (UTC)", "STATUS", "TITLE", "NOTE"], *map(list_row, proposals)], "No proposals.")


@click.command()
@click.argument("start", metavar="ID")
@json_option
def _show(start: str, as_json: bool) -> None:
    """Show a proposal's patch and results."""
    decisions = Decisions(Repository.open())
    proposals = decisions.proposals
    proposal = proposals.masked(decisions.sync([proposals.find(start)])[0])
    if as_json:
        return show_json(proposal)
    click.echo(describe_proposal(proposal), color=wants_colour())
    show(f"Logs:   {proposals.folder(proposal)}")
    return show(describe_status(proposal))


@click.command()
@click.argument("start", metavar="ID")
@json_option
def _approve(start: str, as_json: bool) -> None:
    """Apply a green patch to the work tree, if that is still the one it was tested on."""
    decisions = Decisions(Repository.open())
    proposal = decisions.proposals.masked(decisions.approve(decisions.proposals.find(start)))
    return show_json(proposal) if as_json else show(describe_status(proposal))


@click.command()
@click.argument("start", metavar="ID")
@click.option("--reason", default="", help="It is kept with the proposal.")
@json_option
def _reject(start: str, reason: str, as_json: bool) -> None:
    """Reject a patch. The repository stays as it is."""
    if len(reason) > MAX_REASON:
        raise click.UsageError(f"--reason takes up to {MAX_REASON} characters.")
    decisions = Decisions(Repository.open())
    proposal = decisions.proposals.masked(decisions.reject(decisions.proposals.find(start), reason))
    return show_json(proposal) if as_json else show(describe_status(proposal))


_ACTIONS = {"list": _list, "show": _show, "approve": _approve, "reject": _reject}
