"""A proposal in the service, where an admin can decide on it. The service never applies one."""

from typing import Any

from gandalf_cli.fix.proposal import Proposal
from gandalf_cli.gates.remote.client import ServiceClient

_ROUTE = "/api/admin/audit/proposals"
# The service's bounds on a line, on a list of them, and on the tests' output.
_MAX_LINE, _MAX_LINES, _MAX_OUTPUT = 500, 50, 20_000
_SENT_AS_IS = (
    "id project environment report_id title summary patch patch_hash tree verdict checks_only attempts cost_usd"
)


def post(proposal: Proposal, by: str) -> None:
    tests = {
        "passed": all(run.passed for run in proposal.tests),
        "commands": _lines([run.command for run in proposal.tests]),
        "output": "\n\n".join(run.log() for run in proposal.tests)[-_MAX_OUTPUT:],
    }
    facts = proposal.model_dump(mode="json", include=set(_SENT_AS_IS.split()))
    _call("POST", _ROUTE, facts | {"flags": _lines(proposal.marks), "tests": tests, "by": by})


def ruling(proposal: Proposal) -> tuple[str, str, str]:
    """Its status there, who decided, and why. A ruling on another patch is none."""
    found = _call("GET", f"{_ROUTE}/{proposal.id}")
    status = found["status"] if found["patch_hash"] == proposal.patch_hash else "pending"
    return status, found["decided_by"] or "", found["reason"]


def tell(proposal: Proposal, status: str) -> None:
    body = {"status": status, "patch_hash": proposal.patch_hash, "by": proposal.decided_by, "reason": proposal.reason}
    _call("PATCH", f"{_ROUTE}/{proposal.id}", body)


def _lines(lines: list[str]) -> list[str]:
    return [line[:_MAX_LINE] for line in lines[:_MAX_LINES]]


def _call(method: str, path: str, body: object = None) -> Any:
    return ServiceClient.from_environment().call(method, path, body)
