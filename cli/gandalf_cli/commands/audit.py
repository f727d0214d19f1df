import click

from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.auditing import exit_code, present, run_audit
from gandalf_cli.pipeline.options import Options, audit_options
from gandalf_cli.pipeline.selection import select_change
from gandalf_cli.pipeline.target import connect
from gandalf_cli.terminal import EXIT_CODES_HELP, Exit


@click.command("audit", epilog=EXIT_CODES_HELP)
@audit_options
def command(options: Options) -> Exit:
    """Audit a change, print the report, and exit with the verdict."""
    gate = connect(options, Repository.find())
    change = select_change(options, gate)
    report = run_audit(change, gate, options)
    present(report, change, gate, options)
    return exit_code(report, options)
