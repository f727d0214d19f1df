from collections.abc import Sequence

import click

from gandalf.records.findings import FindingStatus, Tracked
from gandalf.report.finding import format_location
from gandalf.report.formats.summary import short_fingerprint
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options, ask_reason, target_options
from gandalf_cli.pipeline.target import connect
from gandalf_cli.terminal import json_option, say, show_json, show_table

_STATUS = click.Choice(FindingStatus, case_sensitive=False)
_reason_option = click.option("--reason", help="Why. It goes on record, and later reviews read it.")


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
    return show_json({"findings": rows}) if as_json else show_findings(rows)


@command.command()
@click.argument("fingerprint")
@click.option("--accepted-risk", is_flag=True, help="It is real, and you accept it.")
@_reason_option
@target_options
@json_option
def dismiss(options: Options, fingerprint: str, accepted_risk: bool, reason: str | None, as_json: bool) -> None:
    """Mark a finding as a false positive, so that it stops counting."""
    status = FindingStatus.ACCEPTED_RISK if accepted_risk else FindingStatus.FALSE_POSITIVE
    _decide(options, fingerprint, status, reason, as_json)


@command.command("set")
@click.argument("fingerprint")
@click.argument("status", type=_STATUS)
@_reason_option
@target_options
@json_option
def set_status(options: Options, fingerprint: str, status: FindingStatus, reason: str | None, as_json: bool) -> None:
    """Give a finding any status. `open` undoes a dismissal."""
    _decide(options, fingerprint, status, reason, as_json)


def _decide(options: Options, fingerprint: str, status: FindingStatus, reason: str | None, as_json: bool) -> None:
    repository = Repository.find()
    why = ask_reason(reason, repository) if status.dismisses or reason else ""
    row = connect(options, repository).decide(fingerprint, status, why)
    if row.live and status.active:
        say(f"Its code is live in {options.environment}, so it stops no deploy there. `gandalf status` lists it.")
    return show_json(row) if as_json else show_findings([row])


def show_findings(rows: Sequence[Tracked]) -> None:
    show_table([("FINGERPRINT", "SEVERITY", "STATUS", "PLACE", "TITLE"), *map(_row, rows)], "No findings.")


def _row(each: Tracked) -> tuple[str, ...]:
    status = each.status + ", live" * each.live
    return short_fingerprint(each.fingerprint), each.severity, status, format_location(each.file, each.line), each.title
