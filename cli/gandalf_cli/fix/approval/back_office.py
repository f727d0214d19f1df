"""A proposal in the service, where an admin can decide on it. The service never applies one."""

from dataclasses import replace
from http import HTTPStatus
from typing import Any

from gandalf.errors import InputError
from gandalf.records.proposals import Staleness
from gandalf.report.finding import Record
from gandalf.report.places import join_places
from gandalf_cli.fix.approval.approval_lock import TreeChangedError
from gandalf_cli.fix.approval.proposal import LocalProposal, LocalStatus
from gandalf_cli.gates.remote.client import RefusedError, ServiceClient
from gandalf_cli.terminal import say

_ROUTE = "/api/admin/audit/proposals"
# The service's bounds on a line, on a list of them, and on the tests' output.
_MAX_LINE, _MAX_LINES, _MAX_OUTPUT = 500, 50, 20_000
_SENT_AS_IS = (
    "id project environment report_id title summary patch patch_hash tree verdict checks_only attempts cost_usd"
)
_BRIEF_SECONDS = 10


class RemoteDecision(Record):
    status: str = "pending"
    decided_by: str | None = None
    reason: str = ""
    stale: Staleness | None = None


def post(proposal: LocalProposal, by: str) -> None:
    tests = {
        "passed": all(run.passed for run in proposal.tests),
        "commands": _lines([run.command for run in proposal.tests]),
        "output": "\n\n".join(run.log(proposal.language) for run in proposal.tests)[-_MAX_OUTPUT:],
    }
    facts = proposal.model_dump(mode="json", include=set(_SENT_AS_IS.split()))
    left = join_places(proposal.remaining)
    remaining = [
        {"severity": each.severity, "title": each.title[:_MAX_LINE], "file": each.file[:_MAX_LINE], "line": each.line}
        for each in left[:_MAX_LINES]
    ]
    facts |= {"remaining": remaining, "remaining_count": len(left)}
    _call("POST", _ROUTE, facts | {"flags": _lines(proposal.marks), "tests": tests, "by": by})


def fetch_decision(proposal: LocalProposal, brief: bool = False) -> RemoteDecision:
    """A decision that was made on another patch does not count."""
    found = _call("GET", f"{_ROUTE}/{proposal.id}", brief=brief)
    return RemoteDecision.model_validate(found) if found["patch_hash"] == proposal.patch_hash else RemoteDecision()


def send_obstacle(proposal: LocalProposal, obstacle: InputError | None, waiting: bool = False) -> None:
    body: dict[str, object] = {"patch_hash": proposal.patch_hash, "waiting": waiting}
    if isinstance(obstacle, TreeChangedError):
        body["obstacle"] = {"changed": _lines(obstacle.changed)}
    elif obstacle:
        body["obstacle"] = {"error": str(obstacle)[:_MAX_LINE]}
    _call("POST", f"{_ROUTE}/{proposal.id}/agent", body, brief=True)


def send_decision(proposal: LocalProposal, brief: bool = False) -> str:
    """Returns who is on record as having decided, which for a named token is its own name."""
    status = "applied" if proposal.status is LocalStatus.APPLIED else "withdrawn"
    body = {"status": status, "patch_hash": proposal.patch_hash, "by": proposal.decided_by, "reason": proposal.reason}
    try:
        return str(_call("PATCH", f"{_ROUTE}/{proposal.id}", body, brief)["decided_by"])
    except RefusedError as error:
        if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):  # sending it again would not change those
            raise
        say(f"The back office did not take the decision on {proposal.short_id}: {error}")
        return proposal.decided_by


def _lines(lines: list[str]) -> list[str]:
    return [line[:_MAX_LINE] for line in lines[:_MAX_LINES]]


def _call(method: str, path: str, body: object = None, brief: bool = False) -> Any:
    """A `brief` call is tried once."""
    client = ServiceClient.from_environment()
    return (replace(client, retry_seconds=0, max_timeout=_BRIEF_SECONDS) if brief else client).call(method, path, body)
