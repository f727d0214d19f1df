from pathlib import Path

import click

from gandalf.errors import InputError
from gandalf.settings import SETTINGS_FILE, parse_settings
from gandalf_cli.git.repository import Repository
from gandalf_cli.project_profile import ProjectProfile, profile_project, write_settings
from gandalf_cli.storage import write_whole
from gandalf_cli.terminal import json_option, show, show_json, show_table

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
    found = profile_project(repository)
    text = write_settings(found)
    parse_settings(text)
    if not dry_run:
        write_whole(path, text.encode())
    if as_json:
        show_json({"path": path, "written": not dry_run, **vars(found), "text": text})
    elif dry_run:
        click.echo(text, nl=False)
    else:
        _show_summary(found)


def _show_summary(found: ProjectProfile) -> None:
    modules = [name + (f" ({module.spec})" if module.spec else "") for name, module in found.modules.items()]
    show(f"Wrote {SETTINGS_FILE} for {found.project}.")
    show_table(
        [
            *([["  Paths", ", ".join(found.paths)]] if found.paths else []),
            ["  Stack", ", ".join(found.stack) or "not recognised: describe it under `rules`"],
            ["  Modules", ", ".join(modules) or "none yet"],
            ["  Tests", "; ".join(found.commands) or "none found: name them under [fix]"],
        ]
    )
    if len(found.apps) > 1:
        show(f"If these are deployed apart, run `gandalf init` in each instead: {', '.join(found.apps)}")
    show("")
    show("Next:")
    show_table(_NEXT)
