"""From the action's inputs and the workflow's event to a command line."""

import os
from pathlib import Path

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.errors import InputError
from gandalf.llm.provider import Provider
from gandalf_cli.gates.gate import uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.github.event import WorkflowEvent
from gandalf_cli.github.inputs import Inputs
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.target import connect


def withheld_secrets(inputs: Inputs, event: WorkflowEvent) -> str | None:
    """What to say of a run that GitHub gives no secrets, and that audits on the runner instead. A deploy never does."""
    if inputs.deploy or event.is_comment or os.environ.get("GANDALF_TOKEN") or os.environ.get("GANDALF_ADMIN_TOKEN"):
        return None
    if os.environ.get("GITHUB_ACTOR") == "dependabot[bot]":
        whom, remedy = "Dependabot", "add the token or the key to the repository's Dependabot secrets"
    elif event.job and event.job.from_fork:
        whom, remedy = "a fork", "push its commits to a branch of this repository"
    else:
        return None
    if not (inputs.checks_only or Provider.from_environment(os.environ)):
        return f"GitHub gives {whom} no secrets, so only the checks run. For a review, {remedy}."
    return f"GitHub gives {whom} no token, so the runner audits." if uses_service() else None


def arguments(inputs: Inputs, event: WorkflowEvent, report: Path) -> list[str]:
    """All but the deploy command."""
    if inputs.deploy:
        command, base = "deploy", inputs.base
    elif event.job:
        command, base = "pull-request", inputs.base
    else:
        command, base = "audit", inputs.base or _find_base(inputs, event)
    values = {
        "base": base,
        "project": inputs.project,
        "environment": inputs.environment,
        "config": inputs.config,
        "override": inputs.override,
    } | ({} if inputs.skips_audit else {"format": "json", "output": str(report)})
    switches = {
        "checks-only": inputs.checks_only,
        "build-passed": inputs.build_passed,
        "rehearse": inputs.rehearse,
        "install-rehearsal": True,
        "advisory": inputs.advisory,
        "rollback": inputs.rollback,
        "force": inputs.force and bool(inputs.deploy),
    }
    flags = [f"--{name}={value}" for name, value in values.items() if value]
    flags += [f"--sarif={path}" for row in inputs.sarif.splitlines() if (path := row.strip())]
    return [command, *flags, *(f"--{name}" for name, on in switches.items() if on)]


def _find_base(inputs: Inputs, event: WorkflowEvent) -> str:
    """Empty where the command's own choice is the right one."""
    repository = Repository.open()
    if repository.is_shallow:
        raise InputError("this checkout lacks the history that holds the base: give actions/checkout `fetch-depth: 0`")
    if group := event.payload.get("merge_group"):
        return str(group["base_sha"])
    config = Path(inputs.config) if inputs.config and Path(inputs.config).is_file() else None
    options = Options(inputs.project or None, inputs.environment or DEFAULT_ENVIRONMENT, config)
    if live := connect(options, repository).live(fetch=True):
        return live
    if not (before := event.payload.get("before")):
        return ""
    # A new branch starts at a commit of zeros, and a forced push at one that the checkout may lack.
    return repository.lookup(before) or _start_of_branch(repository, event.default_branch)


def _start_of_branch(repository: Repository, default_branch: str) -> str:
    if os.environ.get("GITHUB_REF") == f"refs/heads/{default_branch}":
        return repository.empty_tree
    return repository.git("merge-base", "HEAD", f"refs/remotes/origin/{default_branch}")
