"""From the action's inputs and the workflow's event to a command line."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from gandalf.change.bundle import DEFAULT_ENVIRONMENT
from gandalf.errors import InputError, describe
from gandalf.llm.provider import Provider
from gandalf.settings.model import NAME_PATTERN
from gandalf_cli.gates.gate import uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.target import connect

_NameOrEmpty = Annotated[str, StringConstraints(pattern=f"^$|{NAME_PATTERN}")]


class Inputs(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=lambda name: name.replace("_", "-"))

    url: str = ""
    token: str = ""
    anthropic_api_key: str = ""
    anthropic_workspace_id: str = ""
    deploy: str = ""
    base: str = ""
    project: _NameOrEmpty = ""
    environment: _NameOrEmpty = ""
    checks_only: bool = False
    build_passed: bool = False
    advisory: bool = False

    @classmethod
    def read(cls) -> "Inputs":
        """An expression that finds nothing gives an empty input, which stands for the default."""
        given = json.loads(os.environ.pop("ACTION_INPUTS"))
        try:
            return cls.model_validate({name: value for name, value in given.items() if value})
        except ValidationError as error:
            raise InputError(f"the input {describe(error)}") from None

    @property
    def variables(self) -> dict[str, str]:
        """An input that is not given leaves the job's own variable as it is."""
        named = {
            "GANDALF_URL": self.url,
            "GANDALF_TOKEN": self.token,
            "ANTHROPIC_API_KEY": self.anthropic_api_key,
            "ANTHROPIC_WORKSPACE_ID": self.anthropic_workspace_id,
        }
        return {name: value for name, value in named.items() if value}


def withheld_secrets(inputs: Inputs) -> str | None:
    """What to say of a run that GitHub gives no secrets, and that audits on the runner instead. A deploy never does."""
    if inputs.deploy or os.environ.get("GANDALF_TOKEN") or os.environ.get("GANDALF_ADMIN_TOKEN"):
        return None
    if os.environ.get("GITHUB_ACTOR") == "dependabot[bot]":
        whom, remedy = "Dependabot", "add the token or the key to the repository's Dependabot secrets"
    elif _is_from_fork(_read_event().get("pull_request")):
        whom, remedy = "a fork", "push its commits to a branch of this repository"
    else:
        return None
    if not Provider.from_environment(os.environ):
        return f"GitHub gives {whom} no secrets, so only the checks run. For a review, {remedy}."
    return f"GitHub gives {whom} no token, so the runner audits." if uses_service() else None


def arguments(inputs: Inputs, report: Path) -> list[str]:
    event = _read_event()
    pull = None if inputs.deploy else event.get("pull_request")
    environment = inputs.environment or (f"pr-{pull['number']}" if pull else DEFAULT_ENVIRONMENT)
    base = inputs.base or (None if inputs.deploy else _find_base(event, Options(inputs.project or None, environment)))
    values = {"base": base, "project": inputs.project, "environment": environment, "format": "json", "output": report}
    switches = {"checks-only": inputs.checks_only, "build-passed": inputs.build_passed, "advisory": inputs.advisory}
    flags = [f"--{name}={value}" for name, value in values.items() if value]
    flags += [f"--{name}" for name, on in switches.items() if on]
    if inputs.deploy:
        return ["deploy", *flags, "--", "bash", "-eo", "pipefail", "-c", inputs.deploy]
    return ["audit", *flags]


def _read_event() -> dict[str, Any]:
    return dict(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))


def _is_from_fork(pull: dict[str, Any] | None) -> bool:
    """A deleted fork has no `repo`. The flag `fork` would also be true within a repository that is itself one."""
    if not pull:
        return False
    head, base = ((pull[side].get("repo") or {}).get("id") for side in ("head", "base"))
    return bool(head != base)


def _find_base(event: dict[str, Any], options: Options) -> str | None:
    repository = Repository.open()
    if repository.is_shallow:
        raise InputError("this checkout lacks the history that holds the base: give actions/checkout `fetch-depth: 0`")
    if pull := event.get("pull_request"):
        return _fork_point(repository, pull)
    if group := event.get("merge_group"):
        return str(group["base_sha"])
    if live := connect(options, repository).live(fetch=True):
        return live
    if not (before := event.get("before")):
        return None
    # A new branch starts at a commit of zeros, and a forced push at one that the checkout may lack.
    return repository.lookup(before) or _start_of_branch(repository, event["repository"]["default_branch"])


def _fork_point(repository: Repository, pull: dict[str, Any]) -> str:
    """The checkout is the pull request's head, or that merged into the base branch as it stands now."""
    if not repository.contains("HEAD", pull["head"]["sha"]):
        raise InputError("the checkout does not hold the pull request: run this on the `pull_request` event")
    branch = repository.lookup(f"refs/remotes/origin/{pull['base']['ref']}")
    merged = branch and repository.contains(branch, pull["head"]["sha"])
    target = branch if branch and not merged else repository.resolve(pull["base"]["sha"])
    return repository.git("merge-base", "HEAD", target)


def _start_of_branch(repository: Repository, default_branch: str) -> str:
    if os.environ.get("GITHUB_REF") == f"refs/heads/{default_branch}":
        return repository.empty_tree
    return repository.git("merge-base", "HEAD", f"refs/remotes/origin/{default_branch}")
