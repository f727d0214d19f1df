"""The service, as this project's deploys would find it."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from gandalf import __version__
from gandalf.errors import InputError, UnavailableError
from gandalf.llm.provider import NO_MODEL, Provider
from gandalf.report.finding import Record
from gandalf.settings import Settings
from gandalf_cli.doctor.result import Diagnosis, Probe, ProbeStatus
from gandalf_cli.gates.remote.client import ADMIN, ServiceClient

DIAGNOSIS = f"{ADMIN}/diagnosis"
# A deploy waits out a hiccup. A person who asks what is wrong wants to know now.
_PATIENCE_SECONDS = 2
_NOTICE = timedelta(days=90)


def examine_service(project: str, settings: Settings, checks_only: bool) -> Iterator[Probe]:
    try:
        service = replace(ServiceClient.from_environment(), retry_seconds=_PATIENCE_SECONDS)
        version = _version(service)
        found = _diagnose(service, {"project": project, "model": settings.model})
    except (InputError, UnavailableError) as error:
        yield Probe("service", ProbeStatus.FAILED, _as_diagnosis(error))
        yield from (Probe(name, ProbeStatus.SKIPPED, "only the service can tell") for name in ("email", "model"))
        return
    yield Probe("service", *_assess_service(service.url, version, found["enabled"], project))
    yield Probe("email", *assess_email(found["email"]))
    model = found["model"] and not checks_only and ModelAvailability.model_validate(found["model"])
    yield Probe("model", *(assess_model(model, settings) if model else do_without_model(settings)))


def assess_email(subscribers: dict[str, Any]) -> Diagnosis:
    if subscribers["confirmed"]:
        return ProbeStatus.OK, "the address for alerts is confirmed"
    if subscribers["pending"]:
        return ProbeStatus.FAILED, "the address for alerts is not confirmed: follow the link in the email from AWS"
    return (
        ProbeStatus.FAILED,
        "nobody gets the alerts: set the stack's AlertEmail, or subscribe to its Notifications topic",
    )


def _diagnose(service: ServiceClient, question: dict[str, str]) -> Any:
    """With a fraction of a CPU, the functions may not start within one request. By the next they are warm."""
    found = service.call("POST", DIAGNOSIS, question)
    return service.call("POST", DIAGNOSIS, question) if (found["model"] or {}).get("timed_out") else found


def _version(service: ServiceClient) -> str:
    health = service.call("GET", "/health")
    if not (isinstance(health, dict) and "version" in health):
        raise InputError("what answered at GANDALF_URL is not Gandalf: check the address")
    return str(health["version"])


def _assess_service(url: str, version: str, enabled: bool, project: str) -> Diagnosis:
    if not enabled:
        return (
            ProbeStatus.WARNING,
            f"the auditor is switched off for {project}: switch it on at {url}/backoffice/settings",
        )
    if version != __version__:
        return ProbeStatus.WARNING, f"{url} runs {version}, and this client is {__version__}: upgrade the older one"
    return ProbeStatus.OK, f"{url} runs {version}, and takes the token"


def _as_diagnosis(error: Exception) -> str:
    """The client's remedy for an outage is meant for someone who is deploying."""
    cause, found, _ = str(error).partition(": try again")
    return cause + ": check GANDALF_URL" * bool(found)


class ModelAvailability(Record):
    name: str
    served: bool
    lifecycle: str | None = None
    retires_at: datetime | None = None
    problem: str = ""


def check_own_model(settings: Settings) -> Diagnosis:
    if not (provider := Provider.from_environment(os.environ)):
        return ProbeStatus.FAILED, NO_MODEL
    from gandalf.review.model_probe import describe_model

    status = describe_model(provider, settings.model, settings.max_tokens)
    return assess_model(ModelAvailability(name=settings.model, **vars(status)), settings)


def do_without_model(settings: Settings) -> Diagnosis:
    if settings.require_review:
        return ProbeStatus.FAILED, "`require_review` refuses a checks-only pass: configure a model, or unset it"
    return ProbeStatus.SKIPPED, "checks only"


def assess_model(model: ModelAvailability, settings: Settings) -> Diagnosis:
    from gandalf.llm.prices import is_priced

    if not model.served:
        return ProbeStatus.FAILED, f"{model.name}: {model.problem}"
    retires = model.retires_at and model.retires_at.astimezone(UTC)
    served = f"{model.name} is served " + (f"until {retires:%Y-%m-%d}" if retires else "with no known retirement date")
    if model.lifecycle == "deprecated" or (retires and retires - datetime.now(UTC) < _NOTICE):
        return ProbeStatus.WARNING, f"{served}, and on its way out: change the `model` setting"
    if not is_priced(settings.model_copy(update={"model": model.name})):
        return ProbeStatus.WARNING, f"{served}, but its cost is unknown: give its price under [prices]"
    return ProbeStatus.OK, served
