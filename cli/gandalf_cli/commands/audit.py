from dataclasses import replace

import click

from gandalf.change.change import Change
from gandalf.report.report import Report
from gandalf_cli.gates.gate import Gate
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.auditing import exit_code, present, run_audit
from gandalf_cli.pipeline.options import Options, audit_options
from gandalf_cli.pipeline.selection import select_change, write_worktree_audit
from gandalf_cli.pipeline.target import connect
from gandalf_cli.pipeline.variables import look_up_variables
from gandalf_cli.terminal import EXIT_CODES_HELP, Exit, say


@click.command("audit", epilog=EXIT_CODES_HELP)
@audit_options
def command(options: Options) -> Exit:
    """Audit a change, print the report, and exit with the verdict."""
    gate = connect(options, Repository.find())
    change = look_up_variables(select_change(options, gate), gate.repository)
    report = run_audit(change, gate, options)
    (_present_uncommitted if options.uncommitted else present)(report, change, gate, options)
    return exit_code(report, options)


def _present_uncommitted(report: Report, change: Change, gate: Gate, options: Options) -> None:
    """Such work is only part of what a deploy would ship."""
    from gandalf_cli.pipeline.before_deploy import find_undeployed_base, without_promise

    present(without_promise(report), change, gate, options)
    if base := find_undeployed_base(report, gate):
        say("A finding that is open in the base is not live yet, so it may stop a deploy.")
        say(f"To audit it too: {write_worktree_audit(replace(options, base=base[:12]))}")
