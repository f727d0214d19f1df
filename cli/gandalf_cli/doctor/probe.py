"""What one probe found, and what the examination and the smoke test share."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from gandalf.errors import InputError, UnavailableError
from gandalf_cli.gates.remote.client import ADMIN

DIAGNOSIS = f"{ADMIN}/diagnosis"


class ProbeStatus(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


OK, WARNING, FAILED, SKIPPED = ProbeStatus
# The text includes the remedy, where there is something to fix.
Diagnosis = tuple[ProbeStatus, str]


@dataclass(frozen=True)
class Probe:
    name: str
    status: ProbeStatus
    detail: str


def examine(name: str, probe: Callable[..., Diagnosis], *args: object) -> Probe:
    """An error becomes the result, so that the other probes still run."""
    try:
        return Probe(name, *probe(*args))
    except (InputError, UnavailableError, OSError) as error:
        return Probe(name, FAILED, str(error))


def assess_email(subscribers: dict[str, Any]) -> Diagnosis:
    if subscribers["confirmed"]:
        return OK, "the address for alerts is confirmed"
    if subscribers["pending"]:
        return FAILED, "the address for alerts is not confirmed: follow the link in the email from AWS"
    return FAILED, "nobody gets the alerts: set the stack's AlertEmail, or subscribe to its Notifications topic"
