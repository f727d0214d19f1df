"""What one probe found, and the probe of the model, which serves with and without the service."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from gandalf.errors import InputError, UnavailableError
from gandalf.llm.cost import is_priced
from gandalf.llm.provider import ModelStatus
from gandalf.settings import Settings

_RETIREMENT_NOTICE = timedelta(days=90)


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


def do_without_model(settings: Settings) -> Diagnosis:
    if settings.require_review:
        return FAILED, "`require_review` refuses a checks-only pass: configure a model, or unset it"
    return SKIPPED, "checks only"


def assess_model(model: ModelStatus, settings: Settings) -> Diagnosis:
    if not model.served:
        return FAILED, f"{model.name}: {model.problem}"
    retires = model.retires_at and model.retires_at.astimezone(UTC)
    served = f"{model.name} is served " + (f"until {retires:%Y-%m-%d}" if retires else "with no known retirement date")
    if model.lifecycle == "deprecated" or (retires and retires - datetime.now(UTC) < _RETIREMENT_NOTICE):
        return WARNING, f"{served}, and on its way out: change the `model` setting"
    if not is_priced(settings.model_copy(update={"model": model.name})):
        return WARNING, f"{served}, but its cost is unknown: give its price under [prices]"
    return OK, served
