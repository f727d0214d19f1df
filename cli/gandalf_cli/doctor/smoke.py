"""What only a deployment can prove. Every audit here is a trial, under a project of its own: nothing goes on record."""

import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Any

from gandalf.change.bundle import Bundle
from gandalf.errors import UnavailableError
from gandalf.report.formats import summary
from gandalf.report.report import Report
from gandalf_cli.doctor.probe import DIAGNOSIS, FAILED, OK, SKIPPED, WARNING, Diagnosis, Probe, assess_email, examine
from gandalf_cli.gates.remote.client import AUDIT_ROUTE, RefusedError, ServiceClient, request_upload, submit, upload

_PROJECT = "gandalf-smoke"
_TRIAL = {"project": _PROJECT, "trial": "true", "checks_only": "true"}
_AUDIT_SECONDS = 180
_POLL_SECONDS = 20
# More than one execution takes, so that the order has to survive a hand-off.
_IN_A_ROW = 12
_RACERS = 8
# One defect for each of the layer's parsers, by the check that finds it.
_DEFECTS = {
    "check:table_without_rls": ("supabase/migrations/1_notes.sql", "create table public.notes (id uuid primary key);"),
    "check:async_callback": ("lib/a.ts", "export const f = (ids) => { ids.forEach(async (id) => { await g(id) }) }"),
}
_QUEUE_ROUTE = f"{DIAGNOSIS}/drill"
# A step that Lambda refuses is tried again for 31 s. Only after that could the sweep restart the lane, and hide it.
_STALL_SECONDS = 25
_PAUSE_SECONDS = 0.5


class HandOffTest:
    """Runs empty steps through a lane, to see that Step Functions and Lambda keep the rules that lanes rely on."""

    def __init__(self, service: ServiceClient, hand_offs: int) -> None:
        self._service, self._hand_offs = service, hand_offs
        self._finished: dict[str, Any] | None = None

    def hand_off_in_a_row(self) -> Diagnosis:
        started = self._service.call("POST", _QUEUE_ROUTE, {"hand_offs": self._hand_offs})
        if left := self._drain():
            stall = f"the lane stalled after {started['waiting'] - left} of {started['waiting']} steps"
            return FAILED, f"{stall}: look for RecursiveInvocationException in the workflow's executions"
        self._finished = started
        return OK, f"{self._hand_offs} in a row, each execution started by the one before"

    def reuse_names(self) -> Diagnosis:
        if not self._finished:
            return SKIPPED, "the hand-offs have to work first"
        if not self._finished["joined"]:
            return FAILED, "starting an execution that was running did not join it, so executions can overlap"
        self._service.call("POST", _QUEUE_ROUTE, {"hand_offs": 0, "turn": self._finished["turn"]})
        if self._drain():
            return FAILED, "a closed execution's name was not refused, so a lane would not recover from a crash"
        return OK, "starting a running one again does nothing, and a closed one is replaced"

    def _drain(self) -> int:
        """Returns how many steps were left when the lane stopped moving."""
        seen, moved = None, time.monotonic()
        while left := int(self._service.call("GET", _QUEUE_ROUTE)["waiting"]):
            if left != seen:
                seen, moved = left, time.monotonic()
            elif time.monotonic() - moved > _STALL_SECONDS:
                break
            time.sleep(_PAUSE_SECONDS)
        return left


def smoke_test(model: str | None, hand_offs: int) -> Iterator[Probe]:
    service = ServiceClient.from_environment(admin=True)
    queue = HandOffTest(service, hand_offs)
    yield examine("tokens", _refuses_wrong_token, service)
    yield examine("audit", _stops_defects, service)
    yield examine("upload", _takes_uploads, service)
    yield examine("order", _keeps_order, service)
    yield examine("lock", _has_one_winner, service)
    yield examine("hand-offs", queue.hand_off_in_a_row)
    yield examine("executions", queue.reuse_names)
    yield examine("review", _reviews, service, model)
    yield examine("test email", _sends_email, service)


def _refuses_wrong_token(service: ServiceClient) -> Diagnosis:
    wrong = replace(service, token=secrets.token_hex(24))
    for path in (f"/api/deploys/{_PROJECT}/production", _QUEUE_ROUTE):
        if not _is_refused(partial(wrong.call, "GET", path), HTTPStatus.UNAUTHORIZED):
            return FAILED, f"{path} answers a wrong token: redeploy the stack"
    return OK, "a wrong token is refused"


def _stops_defects(service: ServiceClient) -> Diagnosis:
    report = _audit(service, "".join(_new_file(*defect) for defect in _DEFECTS.values()), checks_only=True)
    if missed := sorted(_DEFECTS.keys() - {finding.source for finding in report.findings}):
        return FAILED, f"{report.verdict}, without {', '.join(missed)}: {_causes(report) or 'see the log'}"
    return OK, "a gzipped bundle went through the workflow, and its defects were stopped"


def _takes_uploads(service: ServiceClient) -> Diagnosis:
    ticket = request_upload(service, body := _harmless().encode())
    bounded = _is_refused(partial(upload, service, ticket, body * 2), HTTPStatus.BAD_REQUEST)
    upload(service, ticket, body)
    if not _wait(service, service.call("POST", AUDIT_ROUTE, b"", query=_TRIAL | {"upload": ticket["id"]})).passed:
        return FAILED, "an uploaded change that is harmless did not pass: see the log"
    if not bounded:
        return WARNING, "an upload was audited, but the bucket does not enforce the size that a form allows"
    return OK, "an upload was audited, and one past its announced size was refused"


def _keeps_order(service: ServiceClient) -> Diagnosis:
    sent = [service.call("POST", AUDIT_ROUTE, _harmless().encode(), query=_TRIAL) for _ in range(_IN_A_ROW)]
    times = [_wait(service, audit).created_at for audit in sent]
    if times != sorted(times):
        return FAILED, "audits of one project ended out of order: see the workflow's executions"
    return OK, f"{_IN_A_ROW} audits ended in the order of their arrival"


def _has_one_winner(service: ServiceClient) -> Diagnosis:
    route = f"/api/deploys/{_PROJECT}/race-{secrets.token_hex(4)}/lease"

    def wins(token: str) -> bool:
        claim = {"token": token, "holder": "gandalf doctor --smoke", "seconds": 60}
        return not _is_refused(partial(service.call, "PUT", route, claim), HTTPStatus.CONFLICT)

    tokens = [secrets.token_hex(16) for _ in range(_RACERS)]
    with ThreadPoolExecutor(_RACERS) as pool:
        winners = [token for token, won in zip(tokens, pool.map(wins, tokens), strict=True) if won]
    for token in winners:
        service.call("DELETE", route, query={"token": token})
    found = f"{len(winners)} of {_RACERS} deploys that asked at once got the lock"
    return OK if len(winners) == 1 else FAILED, found


def _reviews(service: ServiceClient, model: str | None) -> Diagnosis:
    if not model:
        return SKIPPED, "there is no model to try"
    report = _audit(service, _harmless(), settings=f'model = "{model}"')
    if not (report.complete and report.usage.requests):
        return FAILED, _causes(report) or "the model was not asked"
    return OK, summary.usage(report)


def _sends_email(service: ServiceClient) -> Diagnosis:
    health, detail = assess_email(service.call("POST", f"{DIAGNOSIS}/email"))
    return health, "sent: look for it in the admins' inbox" if health is OK else detail


def _audit(service: ServiceClient, diff: str, **fields: Any) -> Report:
    return submit(service, Bundle(project=_PROJECT, diff=diff, **fields), _AUDIT_SECONDS, lambda _: None, trial=True)


def _wait(service: ServiceClient, audit: dict[str, Any]) -> Report:
    for _ in range(_AUDIT_SECONDS // _POLL_SECONDS):
        audit = service.call("GET", f"{AUDIT_ROUTE}/{audit['id']}", query={"wait": _POLL_SECONDS})
        if audit["status"] == "done":
            return Report.model_validate(audit)
    raise UnavailableError(f"an audit is still {audit['status']}: see the workflow's executions")


def _is_refused(request: Callable[[], object], status: HTTPStatus) -> bool:
    try:
        request()
    except RefusedError as error:
        if error.status != status:
            raise
        return True
    return False


def _causes(report: Report) -> str:
    return "; ".join(summary.unreviewed(report))


def _harmless() -> str:
    """Never the same twice, so that nothing is answered from the store."""
    return _new_file("lib/limit.ts", f"export const limit = {secrets.randbelow(10**9)}")


def _new_file(path: str, row: str) -> str:
    return f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{row}\n"
