from collections.abc import Sequence
from itertools import islice

import click

from gandalf.records.reports import ReportEntry, ReportStatus, Source
from gandalf.report.formats import ReportFormat, render
from gandalf.report.report import Verdict
from gandalf_cli.bundling.masking import read_subjects
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options, format_option, read_report_id, target_options
from gandalf_cli.pipeline.target import complete_id, connect
from gandalf_cli.terminal import show_json, show_table, wants_colour

_MAX_SUBJECT = 50


@click.command("reports")
@click.argument("report_id", metavar="[ID]", callback=read_report_id, required=False)
@click.option("--verdict", type=click.Choice(Verdict, case_sensitive=False))
@click.option("--status", type=click.Choice(ReportStatus, case_sensitive=False))
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@target_options
@format_option
def command(options: Options, report_id: str | None, verdict: Verdict | None, status: str | None, limit: int) -> None:
    """List the reports, the newest first, or print the one whose id starts with ID."""
    gate = connect(options, Repository.find())
    if report_id:
        report = gate.report(complete_id(report_id, gate))
        return click.echo(render(report, options.format, colour=wants_colour()), nl=False)
    if options.format not in (ReportFormat.TEXT, ReportFormat.JSON):
        raise click.UsageError(f"--format {options.format} is for one report: give its ID.")
    rows = list(islice(gate.reports(verdict, status), limit))
    return show_json({"reports": rows}) if options.format is ReportFormat.JSON else show_reports(rows, gate.repository)


def show_reports(rows: Sequence[ReportEntry], repository: Repository | None) -> None:
    """A shared state has no subjects, so they are read from the commits."""
    heads = {each.head for each in rows if each.head and not each.subject}
    subjects = (
        read_subjects(repository, [each for each in heads if repository.lookup(each) == each]) if repository else {}
    )
    rows = [each.copy_with(subject=each.subject or subjects.get(each.head or "", "")) for each in rows]
    show_table([("ID", "DATE (UTC)", "VERDICT", "C/E/W/I", "STATUS", "COMMIT"), *map(_row, rows)], "No reports.")


def _row(entry: ReportEntry) -> tuple[str, ...]:
    return (
        entry.id,
        f"{entry.created_at:%Y-%m-%d %H:%M}",
        entry.verdict + (" (checks only)" if entry.checks_only and entry.verdict is not Verdict.SKIP else ""),
        "{critical}/{error}/{warning}/{info}".format_map(dict(entry.counts)),
        (entry.status or ("scan" if entry.source is Source.SCAN else "-"))
        + ", shipped" * bool(entry.shipping)
        + ", no deploy" * entry.is_idle,
        f"{(entry.head or '-')[:7]} {entry.subject[:_MAX_SUBJECT]}",
    )
