from collections.abc import Iterator, Sequence

import click

from gandalf.records.findings import FindingStatus, Tracked
from gandalf.records.views.findings import join_tracked
from gandalf.report.finding import format_location
from gandalf.report.formats.summary import short_fingerprint
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.next_steps import write_command
from gandalf_cli.pipeline.options import Options, read_report_id, target_options
from gandalf_cli.pipeline.target import ask_decision_reason, complete_id, connect
from gandalf_cli.terminal import json_option, say, show_json, show_table

_STATUS = click.Choice(FindingStatus, case_sensitive=False)
_reason_option = click.option("--reason", help="Why. It goes on record, and later reviews read it.")
_report_option = click.option(
    "--report",
    "report_id",
    metavar="ID",
    callback=read_report_id,
    help="Cover the places that this report shows.  [default: the last that counted the finding]",
)
_MAX_PLACES = 20


@click.group("findings", invoke_without_command=True)
@click.option("--status", type=_STATUS)
@target_options
@json_option
def command(options: Options, status: FindingStatus | None, as_json: bool) -> None:
    """List the findings, or change one's status."""
    if click.get_current_context().invoked_subcommand:
        if options != Options() or status or as_json:
            raise click.UsageError("Put the options after the subcommand.")
        return None
    rows = list(connect(options, Repository.find()).findings(status))
    return show_json({"findings": rows}) if as_json else show_findings(join_tracked(rows))


@command.command()
@click.argument("fingerprint")
@click.option("--accepted-risk", is_flag=True, help="It is real, and you accept it.")
@_reason_option
@_report_option
@target_options
@json_option
def dismiss(
    options: Options, fingerprint: str, accepted_risk: bool, reason: str | None, report_id: str | None, as_json: bool
) -> None:
    """Mark a finding as a false positive, so that it stops counting."""
    status = FindingStatus.ACCEPTED_RISK if accepted_risk else FindingStatus.FALSE_POSITIVE
    _decide(options, fingerprint, status, reason, report_id, as_json)


@command.command("set")
@click.argument("fingerprint")
@click.argument("status", type=_STATUS)
@_reason_option
@_report_option
@target_options
@json_option
def set_status(
    options: Options, fingerprint: str, status: FindingStatus, reason: str | None, report_id: str | None, as_json: bool
) -> None:
    """Give a finding any status. `open` undoes a dismissal."""
    _decide(options, fingerprint, status, reason, report_id, as_json)


def _decide(
    options: Options, fingerprint: str, status: FindingStatus, reason: str | None, report_id: str | None, as_json: bool
) -> None:
    repository = Repository.find()
    gate = connect(options, repository)
    why = ask_decision_reason(reason, gate) if status.dismisses or reason else ""
    row = gate.decide(fingerprint, status, why, report_id and complete_id(report_id, gate))
    if row.live and status.active:
        listing = write_command(options, "status")
        say(f"Its code is live in {options.environment}, so it stops no deploy there. `{listing}` lists it.")
    return show_json(row) if as_json else show_findings([row])


def show_findings(findings: Sequence[Tracked]) -> None:
    rows = (row for each in findings for row in _rows(each))
    show_table([("FINGERPRINT", "SEVERITY", "STATUS", "PLACE", "TITLE"), *rows], "No findings.")


def _rows(finding: Tracked) -> Iterator[tuple[str, ...]]:
    for place in (finding, *finding.other_places[:_MAX_PLACES]):
        status, where = place.status + ", live" * place.live, format_location(place.file, place.line)
        title = place.title if place is finding or place.title != finding.title else "  (the same finding)"
        yield short_fingerprint(place.fingerprint), place.severity, status, where, title
    if more := len(finding.other_places[_MAX_PLACES:]):
        yield "", "", "", f"and {more} more", ""
