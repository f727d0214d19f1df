from pathlib import Path

import click

from gandalf.translations import Translator
from gandalf_cli.bundling.configuration import read_working_settings
from gandalf_cli.git.repository import Repository
from gandalf_cli.terminal import json_option, say, show_json, show_table


@click.command("checks")
@click.option("--config", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Under these settings.")
@json_option
def command(config: Path | None, as_json: bool) -> None:
    """List the checks, with their severity in this project."""
    from gandalf.checks.catalogue import all_checks  # `gandalf --help` does not wait for the parsers to load

    settings = read_working_settings(Repository.find(Path.cwd()), config).settings
    checks = [
        {
            "name": each.name,
            "scope": each.scope,
            "category": each.category,
            "severity": each.severity_in(settings) or "off",
            "default_severity": each.severity,
            "summary": Translator(settings.language).tell(each.summary),
        }
        for each in sorted(all_checks(), key=lambda each: each.scope)
    ]
    if as_json:
        show_json({"checks": checks})
    else:
        show_table([["Scope", "Check", "Severity", "Reports that"], *map(_row, checks)])
        say('To change one, put `NAME = "off"` or a severity under [checks] in .gandalf.toml.')
    for name in sorted(settings.checks.keys() - {each["name"] for each in checks}):
        say(f"Settings: `checks.{name}` names no check.")


def _row(check: dict[str, str]) -> list[str]:
    default = f" (default: {check['default_severity']})" if check["severity"] != check["default_severity"] else ""
    return [check["scope"], check["name"], check["severity"] + default, check["summary"]]
