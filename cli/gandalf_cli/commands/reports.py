from itertools import islice
from pathlib import Path

import click

from gandalf.records.reports import ReportStatus
from gandalf.report.formats import ReportFormat, render
from gandalf.report.report import Verdict
from gandalf_cli.git.repository import Repository
from gandalf_cli.listing import show_reports
from gandalf_cli.options import Options, format_option, target_options
from gandalf_cli.report_ids import REPORT_ID, complete_id
from gandalf_cli.selection import connect
from gandalf_cli.terminal import show_json, wants_colour


@click.command("reports")
@click.argument("report_id", metavar="[ID]", type=REPORT_ID, required=False)
@click.option("--verdict", type=click.Choice(Verdict, case_sensitive=False))
@click.option("--status", type=click.Choice(ReportStatus, case_sensitive=False))
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@target_options
@format_option
def command(options: Options, report_id: str | None, verdict: Verdict | None, status: str | None, limit: int) -> None:
    """List the reports, the newest first, or print the one whose id starts with ID."""
    repository = Repository.find(Path.cwd())
    gate = connect(options, repository)
    if report_id:
        report = gate.report(complete_id(report_id, gate.target, repository))
        return click.echo(render(report, options.format, colour=wants_colour()), nl=False)
    if options.format not in (ReportFormat.TEXT, ReportFormat.JSON):
        raise click.UsageError(f"--format {options.format} is for one report: give its ID.")
    rows = list(islice(gate.reports(verdict, status), limit))
    return show_json({"reports": rows}) if options.format is ReportFormat.JSON else show_reports(rows)
