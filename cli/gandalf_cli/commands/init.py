import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gandalf.errors import InputError
from gandalf.settings import SETTINGS_FILE, Scope, load_settings, parse_settings
from gandalf.settings.presets import PRESETS
from gandalf_cli.git.repository import Repository
from gandalf_cli.project_profile import ProjectProfile, profile_project
from gandalf_cli.scanners.installing import is_installed
from gandalf_cli.storage import read_text, write_whole
from gandalf_cli.terminal import json_option, show, show_json, show_table
from gandalf_cli.workflows.choosing import WorkflowFlags, choose_plan, has_terminal
from gandalf_cli.workflows.gitlab_main import MAIN_FILE, with_include
from gandalf_cli.workflows.next_steps import SetupStep, list_steps
from gandalf_cli.workflows.origin import Platform
from gandalf_cli.workflows.plan import WorkflowPlan

_WIDTH = 100


@click.command("init")
@click.option("--workflow/--no-workflow", default=None, help="Also write the CI jobs.  [default: ask on a terminal]")
@click.option("--host", type=click.Choice(Platform, case_sensitive=False), help="[default: from origin, or the files]")
@click.option("--source", metavar="OWNER/NAME@REV", help="The jobs' copy of Gandalf.  [default: the one installed]")
@click.option("--review/--checks-only", default=None, help="What the jobs run.  [default: as those there, or review]")
@click.option("--deploy", metavar="CMD", help="Also write a job that runs this shell command on a pass.")
@click.option("--secret", "secrets", metavar="NAME", multiple=True, help="A secret that CMD reads. Repeat it for more.")
@click.option(
    "--scanner", "scanners", type=click.Choice(PRESETS), multiple=True, help="Turn on this scanner. Repeat it for more."
)
@click.option("--force", is_flag=True, help=f"Replace an existing {SETTINGS_FILE}, and existing jobs of Gandalf's.")
@click.option("--dry-run", is_flag=True, help="Print the files, and write nothing.")
@json_option
def command(scanners: tuple[str, ...], force: bool, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Write a starting .gandalf.toml for the project in this folder, and the jobs for GitHub or GitLab."""
    path = Path.cwd() / SETTINGS_FILE
    if not (repository := Repository.find(path.parent)):
        raise InputError("this folder is not in a git repository: run `git init` first")
    may_ask = has_terminal() and not (dry_run or as_json)
    plan = choose_plan(WorkflowFlags(**flags), repository, may_ask, replacing=force or dry_run)
    profile = profile_project(repository, flags["deploy"] or "")
    is_kept = os.path.lexists(path) and not (force or dry_run)
    chosen = scanners or (_ask_for_scanners(profile) if may_ask and not is_kept else ())
    text = "".join(f"{line}\n" for line in _settings_lines(profile, chosen))
    settings = load_settings(read_text(path))[0] if is_kept else parse_settings(text)
    if lacking := [name for name in chosen if name not in settings.scanners]:
        raise InputError(f"{SETTINGS_FILE} is already there: add the line `[scanners.{lacking[0]}]` to its end")
    if not is_kept and (idle := [name for name in chosen if PRESETS[name].rules and name not in profile.scanners]):
        raise InputError(
            f"{idle[0]} needs source files, and your rules in {PRESETS[idle[0]].rules[0]}. For rules elsewhere, leave "
            f"out --scanner and name them in `config`, under `[scanners.{idle[0]}]`"
        )
    plan = plan and replace(plan, needs_node=settings.database.rehearse, scanners=tuple(settings.scanners))
    jobs = {os.path.relpath(repository.root / name): body for name, body in (plan.render() if plan else {}).items()}
    files = {SETTINGS_FILE: text} | jobs
    kept = [name for name in files if os.path.lexists(name) and not (force or dry_run)]
    files = {name: body for name, body in files.items() if name not in kept} | _include_jobs(plan, repository)
    if not files:
        raise InputError(f"{', '.join(kept)}: already there. Compare with --dry-run, or replace with --force")
    for name in () if dry_run else files:
        write_whole(Path(name), files[name].encode(errors="surrogateescape"))
    steps = list(list_steps(repository, plan, [*kept, *files], settings))
    if as_json:
        about = {"path": path, "written": not dry_run and SETTINGS_FILE in files, **vars(profile), "text": text}
        show_json(about | {"files": files, "kept": kept, "next": [step._asdict() for step in steps]})
    elif dry_run:
        click.echo("\n".join(f"# ==> {name}\n" * bool(plan) + body for name, body in files.items()), nl=False)
    else:
        _show_summary(profile, chosen, plan, list(files), kept)
        _show_steps(steps)


def _ask_for_scanners(profile: ProjectProfile) -> tuple[str, ...]:
    questions = {name: f"Run {name} too, for {PRESETS[name].purpose}?" for name in profile.scanners}
    return tuple(name for name, question in questions.items() if click.confirm(question, is_installed(name), err=True))


def _include_jobs(plan: WorkflowPlan | None, repository: Repository) -> dict[str, str]:
    """GitLab reads one file, which gains a line and loses none."""
    if not plan or plan.platform is not Platform.GITLAB:
        return {}
    main = (repository.root / MAIN_FILE).resolve()
    before = main.read_bytes().decode(errors="surrogateescape") if main.is_file() else ""
    after = with_include(before)
    return {os.path.relpath(main): after} if after and after != before else {}


def _show_summary(
    profile: ProjectProfile, scanners: Sequence[str], plan: WorkflowPlan | None, written: list[str], kept: list[str]
) -> None:
    if SETTINGS_FILE in written:
        _show_profile(profile, scanners)
    for name in written:
        if name != SETTINGS_FILE:
            show(f"Included the jobs in {name}." if name.endswith(MAIN_FILE) else f"Wrote {name}.")
    for name in kept:
        show(f"Kept {name}, which was already there. To have it written again, delete it first.")
    if plan:
        work = "the checks alone, with no model" if plan.checks_only else "the checks and Claude's review"
        show(f"The new jobs run {work}, and get Gandalf from {plan.source.action}.")
    else:
        show("To audit pull requests on GitHub or GitLab too: gandalf init --workflow")


def _show_profile(profile: ProjectProfile, scanners: Sequence[str]) -> None:
    modules = [name + (f" ({module.spec})" if module.spec else "") for name, module in profile.modules.items()]
    show(f"Wrote {SETTINGS_FILE} for {profile.project}.")
    rows = [["  Paths", ", ".join(profile.paths)]] if profile.paths else []
    rows.append(["  Stack", ", ".join(profile.stack) or "not recognised: describe it under `rules`"])
    rows.append(["  Modules", ", ".join(modules) or "none yet"])
    rows.append(["  Tests", "; ".join(profile.commands) or "none found: name them under [fix]"])
    if profile.migrations:
        rows.append(["  Rehearsal", _describe_rehearsal(profile.migrations)])
    offered = [name for name in profile.scanners if name not in scanners]
    states = {"on": scanners, f"to turn on in {SETTINGS_FILE}": offered}
    if listed := "; ".join(f"{state}: {', '.join(names)}" for state, names in states.items() if names):
        rows.append(["  Scanners", listed])
    if profile.listings:
        rows.append(["  Variables", "to stop a deploy that lacks one, turn on [variables]"])
    show_table(rows)
    if len(profile.apps) > 1:
        show(f"If these are deployed apart, run `gandalf init` in each instead: {', '.join(profile.apps)}")


def _describe_rehearsal(migrations: dict[str, bool | None]) -> str:
    if known := [folder for folder, is_postgres in migrations.items() if is_postgres]:
        return f"on, for {', '.join(known)}"
    if unsure := [folder for folder, is_postgres in migrations.items() if is_postgres is None]:
        return f"off: if {' or '.join(unsure)} is for PostgreSQL, turn it on under [database]"
    return "off, since the migrations are not for PostgreSQL"


def _show_steps(steps: list[SetupStep]) -> None:
    show("")
    show("Next:")
    for number, step in enumerate(steps, 1):
        show(f"  {number}. {step.why}{':' if step.command else '.'}")
        if step.command:
            show(f"       {step.command}")


def _settings_lines(profile: ProjectProfile, scanners: Sequence[str]) -> Iterator[str]:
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
    if profile.rehearse or None in profile.migrations.values():
        yield "\n[database]\n# Run new migrations on PostgreSQL. It needs Node, and `gandalf rehearse --install`."
        yield f"rehearse = {json.dumps(profile.rehearse)}"
        yield '# public = []  # what anyone may read or call: "name", "schema.name" or "bucket:NAME"'
        yield "# shared = []  # what every signed-in user may read and write"
    yield from _scanner_lines(profile, scanners)
    if profile.listings:
        yield "\n# Stop a deploy that needs a variable which production lacks. What deploys must be able to run this."
        yield "# [variables]"
        yield f"# production = {json.dumps(profile.listings if profile.listings[1:] else profile.listings[0])}"
    yield "\n[fix]\n# What `gandalf fix` runs, with no network, before it proposes a patch."
    yield _setting("commands", profile.commands) if profile.commands else '# commands = ["make test"]'
    if profile.modules:
        yield "\n# A module's first review reads its `spec`. Files outside these take their module from their folder."
    for index, (name, module) in enumerate(profile.modules.items()):
        key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _quote(name)
        yield "\n" * bool(index) + f"[modules.{key}]"
        yield from (_setting(setting, value) for setting, value in module if value)


def _scanner_lines(profile: ProjectProfile, chosen: Sequence[str]) -> Iterator[str]:
    """Those that fit and are not chosen are written as comments."""
    for name in dict.fromkeys([*profile.scanners, *chosen]):
        config = profile.scanners.get(name)
        yield f"\n# Run {name} for {PRESETS[name].purpose}. Each machine that audits then needs it."
        for line in [f"[scanners.{name}]", *([_setting("config", config)] if config else [])]:
            yield line if name in chosen else f"# {line}"


def _setting(key: str, value: str | list[str]) -> str:
    if isinstance(value, str):
        return f"{key} = {_quote(value)}"
    row = f"{key} = [{', '.join(map(_quote, value))}]"
    return row if len(row) <= _WIDTH else "\n".join([f"{key} = [", *(f"  {_quote(each)}," for each in value), "]"])


def _quote(text: str) -> str:
    """A JSON string is a TOML string, but for one control character."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
