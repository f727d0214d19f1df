"""Following the service's drill: whether Step Functions and Lambda keep the rules that lanes rely on."""

import time
from typing import Any

from gandalf_cli.doctor.result import Health, Outcome
from gandalf_cli.doctor.service import DIAGNOSIS
from gandalf_cli.gates.remote.client import ServiceClient

_ROUTE = f"{DIAGNOSIS}/drill"
# A step that Lambda refuses is tried again for 31 s. Only after that could the sweep restart the lane, and hide it.
_STALL_SECONDS = 25
_PAUSE_SECONDS = 0.5


class Drill:
    def __init__(self, service: ServiceClient, hand_offs: int) -> None:
        self._service, self._hand_offs = service, hand_offs
        self._finished: dict[str, Any] | None = None

    def hand_off_in_a_row(self) -> Outcome:
        started = self._service.call("POST", _ROUTE, {"hand_offs": self._hand_offs})
        if left := self._drain():
            stall = f"the lane stalled after {started['waiting'] - left} of {started['waiting']} steps"
            return Health.FAILED, f"{stall}: look for RecursiveInvocationException in the workflow's executions"
        self._finished = started
        return Health.OK, f"{self._hand_offs} in a row, each execution started by the one before"

    def reuse_names(self) -> Outcome:
        if not self._finished:
            return Health.SKIPPED, "the hand-offs have to work first"
        if not self._finished["joined"]:
            return Health.FAILED, "starting an execution that was running did not join it, so executions can overlap"
        self._service.call("POST", _ROUTE, {"hand_offs": 0, "turn": self._finished["turn"]})
        if self._drain():
            return Health.FAILED, "a closed execution's name was not refused, so a lane would not recover from a crash"
        return Health.OK, "starting a running one again does nothing, and a closed one is replaced"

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
