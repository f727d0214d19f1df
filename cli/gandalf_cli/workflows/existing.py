"""The jobs that already run Gandalf for a project. Those that `init` adds must agree with them.

The files are read as text, like GitLab's main one.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import run_git
from gandalf_cli.storage import read_text
from gandalf_cli.workflows.gitlab_main import pipeline_files
from gandalf_cli.workflows.origin import Platform
from gandalf_cli.workflows.plan import WorkflowPlan

_YAML = (".yml", ".yaml")
_COMMAND = r"\bgandalf (?:audit|deploy|pull-request)\b"
_ACTION = r"^ *id: gandalf *$|^ *uses: .*gandalf"
# The Action's inputs that new jobs take over, and the variables that stand for them.
_CARRIED = {
    "url": "GANDALF_URL",
    "token": "GANDALF_TOKEN",
    "project": "",
    "rehearse": "",
    "anthropic-api-key": "ANTHROPIC_API_KEY",
    "anthropic-workspace-id": "ANTHROPIC_WORKSPACE_ID",
}


class ExistingJob(NamedTuple):
    path: str
    # Whether it has the file and the name that `init` gives it.
    by_init: bool
    deploys: bool
    reviews: bool
    service: bool
    # As they are written.
    inputs: dict[str, str]


def read_yaml_files(repository: Repository) -> dict[str, str]:
    """Of the work tree, by their paths from the root."""
    listed = run_git(repository.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    paths = os.fsdecode(listed).split("\0")
    return {path: read_text(repository.root / path) for path in paths if path.endswith(_YAML)}


def read_committed_yaml_files(repository: Repository) -> dict[str, str]:
    tree = repository.tree(repository.lookup("HEAD") or repository.empty_tree)
    return tree.read(path for path in tree.paths if path.endswith(_YAML))


def find_jobs(plan: WorkflowPlan, files: Mapping[str, str]) -> list[ExistingJob]:
    return list((_github_jobs if plan.platform is Platform.GITHUB else _gitlab_jobs)(plan, files))


def _github_jobs(plan: WorkflowPlan, files: Mapping[str, str]) -> Iterator[ExistingJob]:
    for path in (path for path in files if path.startswith(".github/workflows/")):
        text = _without_comments(files[path])
        for step in re.split(r"^ *- +(?=[\w-]+:)", text, flags=re.MULTILINE):
            if not (_has(f"{_ACTION}|{_COMMAND}", step) or f"uses: {plan.source.address.path}@" in step):
                continue
            # A comment's job neither audits nor deploys.
            if _value("check-workflow", step) or _folder(step) != plan.folder:
                continue
            given = {name: _value(name, step) or _value(variable, text) for name, variable in _CARRIED.items()}
            inputs = _project_flag(step) | {name: value for name, value in given.items() if value}
            deploys = bool(_value("deploy", step)) or "gandalf deploy" in step
            reviews = _value("checks-only", step).strip("\"'") != "true" and "--checks-only" not in step
            yield ExistingJob(path, _is_by_init(plan, path, text), deploys, reviews, "url" in inputs, inputs)


def _gitlab_jobs(plan: WorkflowPlan, files: Mapping[str, str]) -> Iterator[ExistingJob]:
    """Every job gets the project's variables, so only the header that `init` writes tells of a service."""
    written = [path for path in files if path.startswith(".gitlab/gandalf")]
    for path in dict.fromkeys([*written, *pipeline_files(files)]):
        text = _without_comments(files[path])
        by_init, commands = _is_by_init(plan, path, text), re.findall(_COMMAND, text)
        if by_init or (_folder(text) == plan.folder and not _has(r"^ *extends: \.gandalf-", text)):
            reviews = len(commands) > text.count("--checks-only")
            service = _has(r"^# +GANDALF_URL and GANDALF_TOKEN\s*$", files[path])
            for command in commands:
                yield ExistingJob(path, by_init, command.endswith("deploy"), reviews, service, _project_flag(text))


def _is_by_init(plan: WorkflowPlan, path: str, text: str) -> bool:
    name = PurePosixPath(path).stem
    return path in (plan.path("check"), plan.path("deploy")) and _has(rf"^ *{name}: *$", text)


def _folder(text: str) -> str:
    """Where Gandalf runs, as a plan names it."""
    moved = re.search(r"\bcd (?:-- )?([^&;\n]+)", re.split(_COMMAND, text)[0]) if _has(_COMMAND, text) else None
    named = _value("working-directory", text) or (moved[1] if moved else "")
    return "/".join(PurePosixPath(named.strip("\"' ")).parts)


def _project_flag(text: str) -> dict[str, str]:
    found = re.search(rf"{_COMMAND}(?:(?! -- ).)* --project[ =]([\w.-]+)", text)
    return {"project": found[1]} if found else {}


def _value(key: str, text: str) -> str:
    found = re.search(rf"^ *{key}: +(\S.*)", text, re.MULTILINE) if key else None
    return found[1].rstrip() if found else ""


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.MULTILINE))


def _without_comments(text: str) -> str:
    return re.sub(r"(?:^| )#.*", "", text, flags=re.MULTILINE)
