import click

from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options, read_report_id, target_options
from gandalf_cli.pipeline.target import ask_decision_reason, complete_id, connect
from gandalf_cli.terminal import json_option, show, show_json


@click.command("close")
@click.argument("report_id", metavar="ID", callback=read_report_id)
@click.option("--reason", help="What became of the change. It goes on record.")
@target_options
@json_option
def command(options: Options, report_id: str, reason: str | None, as_json: bool) -> None:
    """Close a report with no pass: its change was dropped, or mended elsewhere."""
    gate = connect(options, Repository.find())
    why = ask_decision_reason(reason, gate)
    entry = gate.close(complete_id(report_id, gate), why)
    return show_json(entry) if as_json else show("Closed, with no pass: a change that ships its code is still stopped.")
