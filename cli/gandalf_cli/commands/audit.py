from pathlib import Path

import click

from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.auditing import exit_code, present, run_audit
from gandalf_cli.pipeline.options import Options, audit_options
from gandalf_cli.pipeline.selection import select_change
from gandalf_cli.pipeline.target import connect
from gandalf_cli.terminal import EXPLAINED, Exit


@click.command("audit", epilog=EXPLAINED)
@audit_options
def command(options: Options) -> Exit:
    """Audit a change, print the report, and exit with the verdict."""
    repository = Repository.find(Path.cwd())
    gate = connect(options, repository)
    change = select_change(options, repository, gate)
    report = run_audit(change, gate, options)
    present(report, change, repository, options)
    return exit_code(report, options)
