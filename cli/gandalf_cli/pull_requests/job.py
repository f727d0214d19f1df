"""The CI job that runs for a pull request, and the commits that it audits. None of this needs a token."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from gandalf.errors import InputError
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import OWN_IDENTITY, run_git
from gandalf_cli.pull_requests.hosts.host import PullRequest

_COMMENT_EVENTS = ("issue_comment", "pull_request_review_comment")
_FETCH_SECONDS = 300
# So that the same two commits always give the same merge.
_MERGER = OWN_IDENTITY | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2000-01-01T00:00:00Z")


class PullJob(NamedTuple):
    environment: str
    # The pull request's head when the job began, and its target. A comment's job is told neither.
    head: str = ""
    target_branch: str = ""
    target_commit: str = ""
    from_fork: bool = False
    # Whether a comment starts a job on this host.
    hears_comments: bool = True
    # What makes this host fetch the whole history.
    depth_remedy: str = "give actions/checkout `fetch-depth: 0`"

    @property
    def is_for_comment(self) -> bool:
        return not self.head


def read_job() -> PullJob:
    try:
        if os.environ.get("CI_MERGE_REQUEST_IID"):
            return _read_gitlab_job()
        if os.environ.get("GITHUB_EVENT_PATH") and (job := _read_github_job()):
            return job
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"the job's description of its pull request is damaged or incomplete ({error})") from None
    raise InputError("this is not a pull request's job on GitHub Actions or GitLab CI: use `gandalf audit` here")


def find_base(job: PullJob, repository: Repository, head: str) -> str:
    """`head` is the pull request's, or that merged into its target."""
    _require_history(job, repository)
    if not repository.contains(head, job.head):
        raise InputError("the checkout does not hold the pull request: run this on the `pull_request` event")
    branch = repository.lookup(f"refs/remotes/origin/{job.target_branch}")
    # A checkout may be older than the job, and a branch that has merged the pull request would leave nothing to audit.
    if branch and not repository.contains(branch, job.head) and repository.contains(branch, job.target_commit):
        target = branch
    else:
        target = repository.lookup(job.target_commit) or branch or repository.resolve(job.target_commit)
    return repository.merge_base(head, target) or repository.empty_tree


def fetch_merged(job: PullJob, repository: Repository, pull: PullRequest) -> tuple[str, str]:
    """The tip of its target, and the pull request merged into that. Both stay git's data: nothing is checked out."""
    _require_history(job, repository)
    branch = f"refs/remotes/origin/{pull.base_branch}"
    refs = (f"refs/pull/{pull.number}/head", f"+refs/heads/{pull.base_branch}:{branch}")
    run_git(repository.root, "fetch", "--no-tags", "--no-recurse-submodules", "origin", *refs, timeout=_FETCH_SECONDS)
    target, head = repository.resolve(branch), repository.resolve(pull.head)
    if repository.contains(head, target):
        return target, head
    tree, _, conflicts = repository.git("merge-tree", "--write-tree", target, head, fine=(0, 1)).partition("\n")
    if conflicts or not tree:
        raise InputError(f"the pull request conflicts with {pull.base_branch}: settle that, and comment again")
    merge = ("commit-tree", "--no-gpg-sign", "-p", target, "-p", head, "-m", f"Merge {head} into {target}", tree)
    return target, run_git(repository.root, *merge, variables=_MERGER).decode().strip()


def _read_gitlab_job() -> PullJob:
    given = os.environ
    # The two `_BRANCH_SHA` are empty unless the pipeline runs on the merged result.
    return PullJob(
        environment=f"mr-{int(given['CI_MERGE_REQUEST_IID'])}",
        head=given.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or given["CI_COMMIT_SHA"],
        target_branch=given.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", ""),
        target_commit=given.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA") or given["CI_MERGE_REQUEST_DIFF_BASE_SHA"],
        from_fork=given.get("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != given.get("CI_MERGE_REQUEST_PROJECT_ID"),
        hears_comments=False,
        depth_remedy='give the job the variable `GIT_DEPTH: "0"`',
    )


def _read_github_job() -> PullJob | None:
    event = dict(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))
    issue = event.get("issue") or {}
    if not (pull := issue if "pull_request" in issue else event.get("pull_request")):
        return None
    environment = f"pr-{int(pull['number'])}"
    if os.environ.get("GITHUB_EVENT_NAME") in _COMMENT_EVENTS:
        return PullJob(environment)
    head, base = pull["head"], pull["base"]
    # A fork that was deleted has no `repo`.
    from_fork = (head.get("repo") or {}).get("id") != (base.get("repo") or {}).get("id")
    return PullJob(environment, head["sha"], base["ref"], base["sha"], from_fork)


def _require_history(job: PullJob, repository: Repository) -> None:
    if repository.is_shallow:
        raise InputError(f"this checkout lacks the history that holds the base: {job.depth_remedy}")
