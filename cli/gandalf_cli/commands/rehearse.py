from dataclasses import replace

import click

from gandalf.change.change import Change
from gandalf.checks.catalogue import all_checks
from gandalf.report.formats import ReportFormat
from gandalf.settings import Scope
from gandalf_cli.gates.standalone.auditing import audit_here
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.auditing import exit_code, show_report
from gandalf_cli.pipeline.before_deploy import without_promise
from gandalf_cli.pipeline.options import Options, rehearsal_options
from gandalf_cli.pipeline.selection import select_change
from gandalf_cli.pipeline.target import connect
from gandalf_cli.rehearsal.engine import installation
from gandalf_cli.storage import FolderStore
from gandalf_cli.terminal import EXIT_CODES_HELP, Exit, say, show, show_json


@click.command("rehearse", epilog=EXIT_CODES_HELP)
@click.option("--install", is_flag=True, help="Fetch PGlite into your cache, and do nothing else.")
@rehearsal_options
def command(options: Options, install: bool) -> Exit:
    """Run a change's migrations on a real PostgreSQL, and try what they open.

    It prints the findings of the rehearsal and of the other database checks. It calls no model, and puts nothing on
    record.
    """
    if install:
        say("Installing PGlite, if it is not there…")
        is_new = installation.install()
        if options.format is ReportFormat.JSON:
            show_json({"installed": True, "already": not is_new})
        else:
            show(f"PGlite is {'now' if is_new else 'already'} installed.")
        return Exit.PASSED
    options = replace(options, rehearse=True, checks_only=True, runs_scanners=False)
    change = select_change(options, connect(options, Repository.open()))
    if not change.bundle.rehearsals and options.format is ReportFormat.TEXT and not options.output:
        for line in (*change.bundle.notes, "The change touches no migration, so there is nothing to rehearse."):
            show(line)
        return Exit.PASSED
    report = audit_here(_for_database_checks(change), FolderStore(None, kinds=()), options.timeout)
    show_report(without_promise(report), options)
    return exit_code(report, options)


def _for_database_checks(change: Change) -> Change:
    others = {each.name: "off" for each in all_checks() if each.scope not in (Scope.DB, Scope.RLS)}
    changes = {"checks": change.settings.checks | others, "require_review": False, "enabled": True, "scanners": {}}
    return replace(change, settings=change.settings.model_copy(update=changes))
