"""What only a deployment can prove. Every audit here is a trial, under a project of its own: nothing goes on record."""

import hashlib
import secrets
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Any

from urllib3 import encode_multipart_formdata

from gandalf.change.bundle import Bundle
from gandalf.errors import UnavailableError
from gandalf.report.formats import summary
from gandalf.report.report import Report
from gandalf_cli.doctor.result import Diagnosis, Probe, ProbeStatus, examine
from gandalf_cli.doctor.service import DIAGNOSIS, assess_email
from gandalf_cli.gates.remote.client import RefusedError, ServiceClient, submit

_PROJECT = "gandalf-smoke"
_GATE = "/api/cron/code-audit"
_TRIAL = {"project": _PROJECT, "trial": "true", "checks_only": "true"}
_AUDIT_SECONDS = 180
_POLL_SECONDS = 20
# More than one execution takes, so that the order has to survive a hand-off.
_IN_A_ROW = 12
_RIVALS = 8
# One defect for each of the layer's parsers, by the check that finds it.
_DEFECTS = {
    "check:table_without_rls": ("supabase/migrations/1_notes.sql", "create table public.notes (id uuid primary key);"),
    "check:async_callback": (
        "lib/notes.ts",
        "export const f = (ids) => { ids.forEach(async (id) => { await g(id) }) }",
    ),
}
_ROUTE = f"{DIAGNOSIS}/drill"
# A step that Lambda refuses is tried again for 31 s. Only after that could the sweep restart the lane, and hide it.
_STALL_SECONDS = 25
_PAUSE_SECONDS = 0.5


def smoke_test(model: str | None, hand_offs: int) -> Iterator[Probe]:
    service = ServiceClient.from_environment(admin=True)
    drill = HandOffTest(service, hand_offs)
    steps: dict[str, Callable[[], Diagnosis]] = {
        "tokens": partial(_refuses_strangers, service),
        "audit": partial(_stops_defects, service),
        "upload": partial(_takes_uploads, service),
        "order": partial(_keeps_order, service),
        "lock": partial(_has_one_winner, service),
        "hand-offs": drill.hand_off_in_a_row,
        "executions": drill.reuse_names,
        "review": partial(_reviews, service, model),
        "test email": partial(_sends_email, service),
    }
    return (examine(name, step) for name, step in steps.items())


def _refuses_strangers(service: ServiceClient) -> Diagnosis:
    stranger = replace(service, token=secrets.token_hex(24))
    for path in (f"/api/deploys/{_PROJECT}/production", f"{DIAGNOSIS}/drill"):
        if not _is_refused(partial(stranger.call, "GET", path), HTTPStatus.UNAUTHORIZED):
            return ProbeStatus.FAILED, f"{path} answers a wrong token: redeploy the stack"
    return ProbeStatus.OK, "a wrong token is refused"


def _stops_defects(service: ServiceClient) -> Diagnosis:
    report = _audit(service, "".join(_new_file(*defect) for defect in _DEFECTS.values()), checks_only=True)
    if missed := sorted(_DEFECTS.keys() - {finding.source for finding in report.findings}):
        return ProbeStatus.FAILED, f"{report.verdict}, without {', '.join(missed)}: {_causes(report) or 'see the log'}"
    return ProbeStatus.OK, "a gzipped bundle went through the workflow, and its defects were stopped"


def _takes_uploads(service: ServiceClient) -> Diagnosis:
    body = _harmless().encode()
    ticket = service.call("POST", f"{_GATE}/uploads", {"size": len(body), "sha256": hashlib.sha256(body).hexdigest()})

    def post(data: bytes) -> None:
        form, content_type = encode_multipart_formdata([*ticket["fields"].items(), ("file", ("diff", data))])
        service.send(urllib.request.Request(ticket["url"], form, {"Content-Type": content_type}))

    bounded = _is_refused(partial(post, body * 2), HTTPStatus.BAD_REQUEST)
    post(body)
    if not _wait(service, service.call("POST", _GATE, b"", query=_TRIAL | {"upload": ticket["id"]})).passed:
        return ProbeStatus.FAILED, "an uploaded change that is harmless did not pass: see the log"
    if not bounded:
        return ProbeStatus.WARNING, "an upload was audited, but the bucket does not enforce the size that a form allows"
    return ProbeStatus.OK, "an upload was audited, and one past its announced size was refused"


def _keeps_order(service: ServiceClient) -> Diagnosis:
    sent = [service.call("POST", _GATE, _harmless().encode(), query=_TRIAL) for _ in range(_IN_A_ROW)]
    times = [_wait(service, standing).created_at for standing in sent]
    if times != sorted(times):
        return ProbeStatus.FAILED, "audits of one project ended out of order: see the workflow's executions"
    return ProbeStatus.OK, f"{_IN_A_ROW} audits ended in the order of their arrival"


def _has_one_winner(service: ServiceClient) -> Diagnosis:
    route = f"/api/deploys/{_PROJECT}/race-{secrets.token_hex(4)}/lease"

    def wins(token: str) -> bool:
        claim = {"token": token, "holder": "gandalf doctor --smoke", "seconds": 60}
        return not _is_refused(partial(service.call, "PUT", route, claim), HTTPStatus.CONFLICT)

    tokens = [secrets.token_hex(16) for _ in range(_RIVALS)]
    with ThreadPoolExecutor(_RIVALS) as pool:
        winners = [token for token, won in zip(tokens, pool.map(wins, tokens), strict=True) if won]
    for token in winners:
        service.call("DELETE", route, query={"token": token})
    found = f"{len(winners)} of {_RIVALS} deploys that asked at once got the lock"
    return ProbeStatus.OK if len(winners) == 1 else ProbeStatus.FAILED, found


def _reviews(service: ServiceClient, model: str | None) -> Diagnosis:
    if not model:
        return ProbeStatus.SKIPPED, "there is no model to try"
    report = _audit(service, _harmless(), settings=f'model = "{model}"')
    if not (report.complete and report.usage.requests):
        return ProbeStatus.FAILED, _causes(report) or "the model was not asked"
    return ProbeStatus.OK, summary.usage(report)


def _sends_email(service: ServiceClient) -> Diagnosis:
    health, detail = assess_email(service.call("POST", f"{DIAGNOSIS}/email"))
    return health, "sent: look for it in the admins' inbox" if health is ProbeStatus.OK else detail


def _audit(service: ServiceClient, diff: str, **fields: Any) -> Report:
    return submit(service, Bundle(project=_PROJECT, diff=diff, **fields), _AUDIT_SECONDS, lambda _: None, trial=True)


def _wait(service: ServiceClient, standing: dict[str, Any]) -> Report:
    for _ in range(_AUDIT_SECONDS // _POLL_SECONDS):
        standing = service.call("GET", f"{_GATE}/{standing['id']}", query={"wait": _POLL_SECONDS})
        if standing["status"] == "done":
            return Report.model_validate(standing)
    raise UnavailableError(f"an audit is still {standing['status']}: see the workflow's executions")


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


class HandOffTest:
    def __init__(self, service: ServiceClient, hand_offs: int) -> None:
        self._service, self._hand_offs = service, hand_offs
        self._finished: dict[str, Any] | None = None

    def hand_off_in_a_row(self) -> Diagnosis:
        started = self._service.call("POST", _ROUTE, {"hand_offs": self._hand_offs})
        if left := self._drain():
            stall = f"the lane stalled after {started['waiting'] - left} of {started['waiting']} steps"
            return ProbeStatus.FAILED, f"{stall}: look for RecursiveInvocationException in the workflow's executions"
        self._finished = started
        return ProbeStatus.OK, f"{self._hand_offs} in a row, each execution started by the one before"

    def reuse_names(self) -> Diagnosis:
        if not self._finished:
            return ProbeStatus.SKIPPED, "the hand-offs have to work first"
        if not self._finished["joined"]:
            return (
                ProbeStatus.FAILED,
                "starting an execution that was running did not join it, so executions can overlap",
            )
        self._service.call("POST", _ROUTE, {"hand_offs": 0, "turn": self._finished["turn"]})
        if self._drain():
            return (
                ProbeStatus.FAILED,
                "a closed execution's name was not refused, so a lane would not recover from a crash",
            )
        return ProbeStatus.OK, "starting a running one again does nothing, and a closed one is replaced"

    def _drain(self) -> int:
        """Returns how many errands were left when the lane stopped moving."""
        seen, moved = None, time.monotonic()
        while left := int(self._service.call("GET", _ROUTE)["waiting"]):
            if left != seen:
                seen, moved = left, time.monotonic()
            elif time.monotonic() - moved > _STALL_SECONDS:
                break
            time.sleep(_PAUSE_SECONDS)
        return left
