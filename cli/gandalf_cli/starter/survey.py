"""What a project is made of, and the settings file that follows from it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gandalf.change.diff import to_text
from gandalf.code.imports.workspace import shared_database
from gandalf.settings import SETTINGS_FILE, Scope
from gandalf.settings.model import Module
from gandalf_cli.fix.detect import detect_commands
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import run_git
from gandalf_cli.starter.modules import as_pattern, detect_modules
from gandalf_cli.starter.stack import detect_stack

_WIDTH = 100
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|\.venv|venv|site-packages)/")
_APP = re.compile(r"((?:apps|services)/[^/]+)/(?:package\.json|pyproject\.toml)")


@dataclass(frozen=True)
class Survey:
    project: str
    paths: list[str]
    stack: list[str]
    modules: dict[str, Module]
    commands: list[str]
    # Folders that may each be deployed alone.
    apps: list[str]


def survey(repository: Repository) -> Survey:
    """In a folder below the root, that folder is one project of a monorepo."""
    folder, prefix = repository.root / repository.prefix, repository.prefix
    paths = _list_files(folder)
    name = f"{repository.name}-{PurePosixPath(prefix).name}"
    return Survey(
        project=re.sub(r"[^A-Za-z0-9_]+", "-", name)[:64].strip("-") if prefix else repository.name,
        paths=list(map(as_pattern, [prefix, *_shared_databases(repository)])) if prefix else [],
        stack=detect_stack(repository.root, paths),
        modules=detect_modules(paths),
        commands=detect_commands(folder),
        apps=sorted({found[1] for path in paths if (found := _APP.fullmatch(path.removeprefix(prefix)))}),
    )


def _list_files(folder: Path) -> list[str]:
    listing = run_git(folder, "ls-files", "-z", "--full-name", "--cached", "--others", "--exclude-standard")
    return sorted({path for name in listing.split(b"\0")[:-1] if not _INSTALLED.search(path := to_text(name))})


def _shared_databases(repository: Repository) -> list[str]:
    """The database folders that stand outside every app, and are no project of their own."""
    paths = _list_files(repository.root)
    projects = (
        repository.prefix,
        *(path.removesuffix(SETTINGS_FILE) for path in paths if path.endswith(f"/{SETTINGS_FILE}")),
    )
    return sorted({folder for path in paths if (folder := shared_database(path)) and not folder.startswith(projects)})


def write_settings(found: Survey) -> str:
    return "".join(f"{row}\n" for row in (*_general(found), *_fix(found), *_modules(found)))


def _general(found: Survey) -> Iterator[str]:
    yield "# Gandalf reads this file from the base of a change, so an edit takes effect once it is deployed."
    yield _setting("project", found.project)
    if found.paths:
        yield _setting("paths", found.paths)
    yield "\n# What the review should know: your tables, rate limiters, and the patterns that you forbid."
    yield _setting("rules", [f"Stack: {', '.join(found.stack)}."] if found.stack else [])
    yield '\n# fail_on = "warning"  # or "error", or "critical"'
    yield '# language = "en"      # or "fr"'
    yield f"# scopes = {json.dumps([scope for scope in Scope if scope is not Scope.GENERAL])}"
    yield '\n[checks]\n# `gandalf checks` lists them. Each takes a severity, or "off".'


def _fix(found: Survey) -> Iterator[str]:
    yield "\n[fix]\n# What `gandalf fix` runs, with no network, before it proposes a patch."
    yield _setting("commands", found.commands) if found.commands else '# commands = ["make test"]'


def _modules(found: Survey) -> Iterator[str]:
    if found.modules:
        yield "\n# A module's first review reads its `spec`. Files outside these take their module from their folder."
    for index, (name, module) in enumerate(found.modules.items()):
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
