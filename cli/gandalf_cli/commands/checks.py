import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gandalf.errors import InputError
from gandalf.settings import Settings
from gandalf.translations import Translator
from gandalf_cli.bundling.configuration import read_working_settings
from gandalf_cli.git.repository import Repository
from gandalf_cli.terminal import json_option, say, show_json, show_table

if TYPE_CHECKING:
    from gandalf.checks.check import Check

_WIDTH = 100


@click.command("checks")
@click.argument("name", required=False)
@click.option("--config", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Under these settings.")
@json_option
def command(name: str | None, config: Path | None, as_json: bool) -> None:
    """List the checks with their severity in this project, or explain the one that is named."""
    from gandalf.checks.catalogue import all_checks, no_such_check  # `gandalf --help` does not wait for these

    settings = read_working_settings(Repository.find(Path.cwd()), config).settings
    checks = {check.name: check for check in sorted(all_checks(), key=lambda check: check.scope)}
    if name is not None:
        if not (named := checks.get(name.removeprefix("check:"))):
            raise InputError(no_such_check(name, suggestions=3))
        _explain(named, settings, as_json)
    elif as_json:
        show_json({"checks": [_facts(check, settings) for check in checks.values()]})
    else:
        listed = (_facts(check, settings) for check in checks.values())
        rows = ([each["scope"], each["name"], _severity(each), each["summary"]] for each in listed)
        show_table([["Scope", "Check", "Severity", "Reports that"], *rows])
        say("`gandalf checks NAME` explains one.")
        say('To change one, put `NAME = "off"` or a severity under [checks] in .gandalf.toml.')
    for unknown in sorted(settings.checks.keys() - checks.keys()):
        say(f"Settings: `checks.{unknown}` names no check.")


def _facts(check: "Check", settings: Settings) -> dict[str, str]:
    return {
        "name": check.name,
        "scope": check.scope,
        "category": check.category,
        "severity": check.severity_in(settings) or "off",
        "default_severity": check.severity,
        "summary": Translator(settings.language).tell(check.summary),
    }


def _severity(facts: dict[str, str]) -> str:
    default = f" (default: {facts['default_severity']})" if facts["severity"] != facts["default_severity"] else ""
    return facts["severity"] + default


def _explain(check: "Check", settings: Settings, as_json: bool) -> None:
    translator, facts = Translator(settings.language), _facts(check, settings)
    paragraphs, example = list(map(translator.tell, check.explanation.paragraphs)), check.explanation.example._asdict()
    if as_json:
        show_json({**facts, "explanation": paragraphs, "example": example})
        return
    prose = (textwrap.fill(each, _WIDTH, break_on_hyphens=False) for each in (facts["summary"], *paragraphs))
    heading = f"{check.name} · {check.scope} · {_severity(facts)}"
    click.echo("\n\n".join([heading, *prose, *_listings(example, translator)]))


def _listings(example: dict[str, dict[str, str]], translator: Translator) -> Iterator[str]:
    for part, files in example.items():
        for path, text in files.items():
            yield f"{translator.label(f'example.{part}', path)}\n{textwrap.indent(text.rstrip(), '    ')}"
