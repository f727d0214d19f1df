from pathlib import Path

import click

from gandalf_cli.bundling.configuration import read_working_settings
from gandalf_cli.git.repository import Repository
from gandalf_cli.terminal import json_option, say, show_json, show_table


@click.command("checks")
@click.argument("name", required=False)
@click.option("--config", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Under these settings.")
@json_option
def command(name: str | None, config: Path | None, as_json: bool) -> None:
    """List the checks with their severity in this project, or explain the one that is named."""
    # `gandalf --help` does not wait for the checks to load.
    from gandalf_cli.check_help import describe_check, describe_severity, explain, find_check, list_checks

    settings = read_working_settings(Repository.find(Path.cwd()), config).settings
    listed = list_checks(settings)
    if name is not None and as_json:
        show_json(describe_check(find_check(name), settings))
    elif name is not None:
        click.echo(explain(find_check(name), settings))
    elif as_json:
        show_json({"checks": listed})
    else:
        rows = ([each["scope"], each["name"], describe_severity(each), each["summary"]] for each in listed)
        show_table([["Scope", "Check", "Severity", "Reports that"], *rows])
        say("A finding that a check is not sure of is `info`. `gandalf checks NAME` explains one.")
        say('To change one, put `NAME = "off"` or a severity under [checks] in .gandalf.toml.')
    for unknown in sorted(settings.checks.keys() - {each["name"] for each in listed}):
        say(f"Settings: `checks.{unknown}` names no check.")
