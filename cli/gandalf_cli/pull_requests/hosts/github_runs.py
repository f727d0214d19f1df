"""Repeating a pull request's own workflow run, which keeps the token that it first had: read-only, for a fork."""

from http import HTTPStatus
from time import sleep
from typing import Any
from urllib.parse import quote

from gandalf.errors import InputError
from gandalf_cli.pull_requests.hosts.api import HostApi, HostRefusedError
from gandalf_cli.pull_requests.hosts.host import ReadOnlyError

_POLL_SECONDS = 10
_MAX_POLLS = 60


def run_again(api: HostApi, workflow: str, number: int) -> bool:
    """A run in progress may have read the decisions already, and cannot be repeated yet, so it is waited for."""
    pull = api.call("GET", f"/pulls/{number}")
    if not (run := _latest_run(api, workflow, pull)):
        return False
    path, attempt = f"/actions/runs/{run['id']}", run["run_attempt"]

    def has_restarted() -> bool:
        return bool(api.call("GET", path)["run_attempt"] > attempt)

    for _ in range(_MAX_POLLS):
        if run["status"] == "completed":
            break
        sleep(_POLL_SECONDS)
        run = api.call("GET", path)
        # A push starts a run of its own, which repeating this older one could cancel.
        if run["run_attempt"] > attempt or api.call("GET", f"/pulls/{number}")["head"]["sha"] != run["head_sha"]:
            return True
    # Whether a newcomer's code runs at all is for a maintainer to say.
    if run["status"] != "completed" or run["conclusion"] == "action_required":
        return False
    try:
        # The whole run, since one that passed has no failed job, and its comments are out of date too.
        api.create(f"{path}/rerun", None, has_restarted)
    except ReadOnlyError as error:
        if "not accessible by" in str(error):
            raise
        # The same status says that the run is over 30 days old, or that another comment's job was quicker.
        return has_restarted()
    return True


def _latest_run(api: HostApi, workflow: str, pull: Any) -> Any:
    path = f"/actions/workflows/{quote(workflow, safe='')}/runs"
    try:
        pages = list(api.pages(path, event="pull_request", head_sha=pull["head"]["sha"]))
    except HostRefusedError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            raise InputError(
                f"there is no workflow `{workflow}`: give the name of the check's file as the Action's "
                "`check-workflow`, or in GANDALF_CHECK_WORKFLOW"
            ) from None
        raise
    runs = [run for page in pages for run in page["workflow_runs"] if _belongs(run, pull)]
    return max(runs, key=lambda run: run["id"], default=None)


def _belongs(run: Any, pull: Any) -> bool:
    """Two pull requests can have the same head. A fork's run lists no pull request of this repository."""
    source, wanted = run["head_repository"], pull["head"]["repo"]
    return bool(source and wanted) and (source["id"], run["head_branch"]) == (wanted["id"], pull["head"]["ref"])
