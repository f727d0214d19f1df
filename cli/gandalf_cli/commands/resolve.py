import click

from gandalf.records.rules.decisions import REASON_PLACEHOLDER
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.next_steps import write_command
from gandalf_cli.pipeline.options import Options, read_report_id, target_options
from gandalf_cli.pipeline.target import ask_decision_reason, complete_id, connect
from gandalf_cli.terminal import json_option, show, show_json


@click.command("resolve")
@click.argument("report_id", metavar="ID", callback=read_report_id)
@click.option("--reason", help="Why this may ship. It goes on record.")
@click.option("--all-environments", is_flag=True, help="Let it through everywhere, and not only where it was stopped.")
@target_options
@json_option
def command(options: Options, report_id: str, reason: str | None, all_environments: bool, as_json: bool) -> None:
    """Let through what a report showed, and nothing that is found later."""
    repository = Repository.find()
    why = ask_decision_reason(reason, gate := connect(options, repository))
    entry = gate.resolve(complete_id(report_id, gate), why, all_environments)
    if as_json:
        return show_json(entry)
    if all_environments:
        return show(f"Resolved. What this report showed may now be deployed to every environment of {entry.project}.")
    widen = write_command(options, "resolve", entry.id, "--all-environments", "--reason", REASON_PLACEHOLDER)
    show(f"Resolved. What this report showed may now be deployed to {entry.project}/{entry.environment} only.")
    return show(f"To widen that: {widen}")
