"""A job that can write to the repository runs none of a pull request's code, and takes none of its settings."""

import os
from pathlib import Path

from gandalf.errors import InputError
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError, run_git
from gandalf_cli.github.event import WorkflowEvent
from gandalf_cli.github.inputs import Inputs

_INSTEAD = "use it on `push` or `workflow_dispatch`"
_PROBE_SECONDS = 60


def refuse_untrusted(inputs: Inputs, event: WorkflowEvent) -> None:
    repository = Repository.open()
    if _acts_for_outsiders(event) and (inputs.deploy or inputs.config):
        name = "deploy" if inputs.deploy else "config"
        raise InputError(f"`{name}` is refused on `{event.name}`, where a pull request meets your secrets: {_INSTEAD}")
    if event.is_comment:
        _require_default_branch(repository, event)
    is_unmerged = bool(event.pull_request) and not event.pull_request.get("merged")
    if inputs.config and (is_unmerged or event.name == "merge_group") and _is_checked_out(inputs.config, repository):
        raise InputError(
            "`config` names a file of the pull request, which would choose its own settings: "
            f"name one outside the workspace, or {_INSTEAD}"
        )
    if inputs.deploy and is_unmerged and _can_push(repository):
        raise InputError(
            "`deploy` would run the pull request's code in a job that can push: "
            f"give the job `permissions: contents: read`, or {_INSTEAD}"
        )


def _acts_for_outsiders(event: WorkflowEvent) -> bool:
    """Whoever opens a pull request, or comments on one, can start these events, and they may hold a write token."""
    if event.name == "workflow_run":
        return str(event.payload["workflow_run"]["event"]).startswith(("pull_request", "issue_comment"))
    return event.is_comment or event.name == "pull_request_target"


def _require_default_branch(repository: Repository, event: WorkflowEvent) -> None:
    """The checkout's settings say where a decision is recorded. For a comment on the diff, it is the pull request's
    merge commit unless the workflow names another."""
    tip = repository.lookup(f"refs/remotes/origin/{event.default_branch}")
    if not (tip and repository.contains(tip, repository.resolve("HEAD"))):
        raise InputError(
            "a comment is answered from the default branch, and this checkout is another: give actions/checkout "
            "`ref: ${{ github.event.repository.default_branch }}`"
        )


def _is_checked_out(name: str, repository: Repository) -> bool:
    """Every step of the path counts, since a link in the checkout can lead anywhere."""
    path = Path(os.path.normpath(Path(name).absolute()))
    folders = (repository.root, Path(os.environ.get("GITHUB_WORKSPACE") or repository.root).resolve())
    steps = (Path(name), path, *path.parents)
    return any(step.resolve().is_relative_to(folder) for step in steps for folder in folders)


def _can_push(repository: Repository) -> bool:
    """A job is not told its permissions. A dry run is refused as a push would be, and writes nothing."""
    try:
        probe = ("push", "--dry-run", "--no-verify", "origin", "HEAD:refs/gandalf-team/probe")
        run_git(repository.root, *probe, timeout=_PROBE_SECONDS)
    except GitError:
        return False
    return True
