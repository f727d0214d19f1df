import json
import re
from collections.abc import Iterator
from pathlib import Path

import click

from gandalf.errors import InputError
from gandalf.settings import SETTINGS_FILE, Scope, parse_settings
from gandalf_cli.git.repository import Repository
from gandalf_cli.project_profile import ProjectProfile, profile_project
from gandalf_cli.storage import write_whole
from gandalf_cli.terminal import json_option, show, show_json, show_table

_WIDTH = 100
_NEXT = [
    ["  gandalf replay --last 50 --checks-only", "see what would have been stopped"],
    [f"  git add {SETTINGS_FILE} && git commit", "settings count once they are in the base of a change"],
    ["  gandalf deployed", "once that commit is live"],
    ["  gandalf deploy -- YOUR-DEPLOY-COMMAND", "from then on"],
]


@click.command("init")
@click.option("--force", is_flag=True, help=f"Replace an existing {SETTINGS_FILE}.")
@click.option("--dry-run", is_flag=True, help="Print the file, and write nothing.")
@json_option
def command(force: bool, dry_run: bool, as_json: bool) -> None:
    """Write a starting .gandalf.toml for the project in this folder."""
    path = Path.cwd() / SETTINGS_FILE
    if not (repository := Repository.find(path.parent)):
        raise InputError("this folder is not in a git repository: run `git init` first")
    if (path.exists() or path.is_symlink()) and not (force or dry_run):
        raise InputError(f"{SETTINGS_FILE} exists already: compare it with --dry-run, or replace it with --force")
    profile = profile_project(repository)
    text = "".join(f"{line}\n" for line in _settings_lines(profile))
    parse_settings(text)
    if not dry_run:
        write_whole(path, text.encode())
    if as_json:
        show_json({"path": path, "written": not dry_run, **vars(profile), "text": text})
    elif dry_run:
        click.echo(text, nl=False)
    else:
        _show_summary(profile)


def _show_summary(profile: ProjectProfile) -> None:
    modules = [name + (f" ({module.spec})" if module.spec else "") for name, module in profile.modules.items()]
    show(f"Wrote {SETTINGS_FILE} for {profile.project}.")
    rows = [["  Paths", ", ".join(profile.paths)]] if profile.paths else []
    rows.append(["  Stack", ", ".join(profile.stack) or "not recognised: describe it under `rules`"])
    rows.append(["  Modules", ", ".join(modules) or "none yet"])
    rows.append(["  Tests", "; ".join(profile.commands) or "none found: name them under [fix]"])
    show_table(rows)
    if len(profile.apps) > 1:
        show(f"If these are deployed apart, run `gandalf init` in each instead: {', '.join(profile.apps)}")
    show("")
    show("Next:")
    show_table(_NEXT)


def _settings_lines(profile: ProjectProfile) -> Iterator[str]:
    yield "# Gandalf reads this file from the base of a change, so an edit takes effect once it is deployed."
    yield _setting("project", profile.project)
    if profile.paths:
        yield _setting("paths", profile.paths)
    yield "\n# What the review should know: your tables, rate limiters, and the patterns that you forbid."
    yield _setting("rules", [f"Stack: {', '.join(profile.stack)}."] if profile.stack else [])
    yield '\n# fail_on = "warning"  # or "error", or "critical"'
    yield '# language = "en"      # or "fr"'
    yield f"# scopes = {json.dumps([scope for scope in Scope if scope is not Scope.GENERAL])}"
    yield '\n[checks]\n# `gandalf checks` lists them. Each takes a severity, or "off".'
    yield "\n[fix]\n# What `gandalf fix` runs, with no network, before it proposes a patch."
    yield _setting("commands", profile.commands) if profile.commands else '# commands = ["make test"]'
    if profile.modules:
        yield "\n# A module's first review reads its `spec`. Files outside these take their module from their folder."
    for index, (name, module) in enumerate(profile.modules.items()):
        key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _quote(name)
        yield "\n" * bool(index) + f"[modules.{key}]"
        yield from (_setting(setting, value) for setting, value in module if value)


def _setting(key: str, value: str | list[str]) -> str:
    if isinstance(value, str):
        return f"{key} = {_quote(value)}"
    row = f"{key} = [{', '.join(map(_quote, value))}]"
    return row if len(row) <= _WIDTH else "\n".join([f"{key} = [", *(f"  {_quote(each)}," for each in value), "]"])


def _quote(text: str) -> str:
    """A JSON string is a TOML string, but for one control character."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
