"""What one examination found."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from gandalf.errors import InputError, UnavailableError


class ProbeStatus(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


# The words hold the remedy, where there is something to mend.
Diagnosis = tuple[ProbeStatus, str]


@dataclass(frozen=True)
class Probe:
    name: str
    status: ProbeStatus
    detail: str


def examine(name: str, look: Callable[[], Diagnosis]) -> Probe:
    """A failure is the result, and the other examinations go on."""
    try:
        return Probe(name, *look())
    except (InputError, UnavailableError, OSError) as error:
        return Probe(name, ProbeStatus.FAILED, str(error))
