"""Finding the host, the pull request and the token in a CI job's variables."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from ssl import SSLContext

import httpx2

from gandalf.errors import InputError
from gandalf_cli.pull_requests.hosts import github, gitlab
from gandalf_cli.pull_requests.hosts.host import Host, PullRequest

_EVENTS = ("pull_request", "issue_comment", "pull_request_review_comment")
_RUN_IN_JOB = "run this in a pull request's job on GitHub Actions or GitLab CI, and elsewhere run `gandalf audit`"


def find_host(environ: Mapping[str, str]) -> Host:
    """It sends no request."""
    if environ.get("GITHUB_EVENT_NAME"):
        return _find_github(environ)
    if environ.get("CI_API_V4_URL"):
        return _find_gitlab(environ)
    raise InputError(f"there is no pull request here: {_RUN_IN_JOB}")


def _find_github(environ: Mapping[str, str]) -> Host:
    event = environ["GITHUB_EVENT_NAME"]
    if event == "pull_request_target":
        raise InputError("`pull_request_target` gives a fork's change a write token: start the job on `pull_request`")
    if event not in _EVENTS:
        raise InputError(
            f"a `{event}` event has no pull request: start the job on `pull_request`, or run `gandalf audit`"
        )
    repository = _variable(environ, "GITHUB_REPOSITORY", r"[\w.-]+/[\w.-]+")
    # Such as acme/shop/.github/workflows/gandalf.yml@refs/heads/main.
    own_workflow = environ.get("GITHUB_WORKFLOW_REF", "").partition("@refs/")[0]
    return github.GitHub(
        repository_url=f"{_address(environ, 'GITHUB_API_URL')}/repos/{repository}",
        graphql_url=_address(environ, "GITHUB_GRAPHQL_URL"),
        number=_number_in_event(Path(_variable(environ, "GITHUB_EVENT_PATH"))),
        token=_token(environ, "GITHUB_TOKEN", github.TOKEN_REMEDY),
        workflow=(environ.get("GANDALF_CHECK_WORKFLOW") or own_workflow).rpartition("/")[2],
    )


def _number_in_event(path: Path) -> int:
    try:
        event = json.loads(path.read_bytes())
        if "issue" not in event:
            return int(event["pull_request"]["number"])
        if "pull_request" in event["issue"]:
            return int(event["issue"]["number"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"GITHUB_EVENT_PATH names no pull request's event: {_RUN_IN_JOB}") from None
    raise InputError("that comment is on an issue: give the job the condition `if: github.event.issue.pull_request`")


def _find_gitlab(environ: Mapping[str, str]) -> Host:
    if not environ.get("CI_MERGE_REQUEST_IID"):
        raise InputError("this pipeline has no merge request: give the job the rule `if: $CI_MERGE_REQUEST_IID`")
    # In a fork's pipeline, CI_PROJECT_ID is the fork.
    project = _variable(environ, "CI_MERGE_REQUEST_PROJECT_ID", r"\d+")
    number = int(_variable(environ, "CI_MERGE_REQUEST_IID", r"\d+"))
    if environ.get("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", project) != project and not environ.get("GITLAB_TOKEN"):
        return gitlab.GitLabFork(_describe_fork(environ, number))
    token = _token(environ, "GITLAB_TOKEN", f"a job's own token cannot comment, so {gitlab.TOKEN_REMEDY}")
    return gitlab.GitLab(_address(environ, "CI_API_V4_URL"), token, int(project), number, _trust(environ))


def _trust(environ: Mapping[str, str]) -> SSLContext | None:
    """The runner hands on the authority that it trusts its GitLab by. The system's own still count."""
    if not (path := environ.get("CI_SERVER_TLS_CA_FILE")):
        return None
    context = httpx2.create_ssl_context()
    try:
        context.load_verify_locations(path)
    except OSError:
        raise InputError(
            "CI_SERVER_TLS_CA_FILE names no file of certificates: pass that file on, or unset it"
        ) from None
    return context


def _describe_fork(environ: Mapping[str, str], number: int) -> PullRequest:
    # The first is set only where the job's own commit is the result of the merge.
    head = environ.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or _variable(environ, "CI_COMMIT_SHA")
    return PullRequest(number, head, _variable(environ, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"), is_open=True)


def _variable(environ: Mapping[str, str], name: str, form: str = ".+") -> str:
    value = environ.get(name, "")
    if not re.fullmatch(form, value):
        raise InputError(f"{name} is not as the host sets it: pass the job's variables on to Gandalf, unchanged")
    return value


def _address(environ: Mapping[str, str], name: str) -> str:
    address = _variable(environ, name, r"https?://[^\s/]\S*").rstrip("/")
    try:
        httpx2.URL(address)
    except httpx2.InvalidURL:
        raise InputError(f"{name} is no address: pass the job's variables on to Gandalf, unchanged") from None
    return address


def _token(environ: Mapping[str, str], name: str, remedy: str) -> str:
    """One that cannot stand in a header would be quoted in the library's error."""
    token = environ.get(name, "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"{name} holds no token: {remedy}")
    return token
