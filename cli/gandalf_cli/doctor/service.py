"""The service, as this project's deploys would find it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gandalf import __version__
from gandalf.errors import InputError, UnavailableError
from gandalf.llm.provider import ModelStatus
from gandalf.settings import Settings
from gandalf_cli.doctor.probe import (
    FAILED,
    OK,
    SKIPPED,
    WARNING,
    Diagnosis,
    Probe,
    assess_model,
    do_without_model,
)
from gandalf_cli.gates.gate import OUTAGE_REMEDY
from gandalf_cli.gates.remote.client import ADMIN, ServiceClient

DIAGNOSIS = f"{ADMIN}/diagnosis"
# A deploy waits out a short outage. A person who asks what is wrong wants to know now.
_RETRY_SECONDS = 2


def examine_service(project: str, settings: Settings, checks_only: bool) -> Iterator[Probe]:
    try:
        service = replace(ServiceClient.from_environment(), retry_seconds=_RETRY_SECONDS)
        if not (isinstance(health := service.call("GET", "/health"), dict) and "version" in health):
            raise InputError("what answered at GANDALF_URL is not Gandalf: check the address")
        found = _diagnose(service, {"project": project, "model": settings.model})
    except (InputError, UnavailableError) as error:
        yield Probe("service", FAILED, str(error).replace(OUTAGE_REMEDY, "check GANDALF_URL"))
        yield from (Probe(name, SKIPPED, "only the service can tell") for name in ("email", "model"))
        return
    yield Probe("service", *_assess_service(service.url, str(health["version"]), found["enabled"], project))
    yield Probe("email", *assess_email(found["email"]))
    model = found["model"] and not checks_only and ModelStatus.model_validate(found["model"])
    yield Probe("model", *(assess_model(model, settings) if model else do_without_model(settings)))


def assess_email(subscribers: dict[str, Any]) -> Diagnosis:
    if subscribers["confirmed"]:
        return OK, "the address for alerts is confirmed"
    if subscribers["pending"]:
        return FAILED, "the address for alerts is not confirmed: follow the link in the email from AWS"
    return FAILED, "nobody gets the alerts: set the stack's AlertEmail, or subscribe to its Notifications topic"


def _diagnose(service: ServiceClient, question: dict[str, str]) -> Any:
    """With little CPU, the functions may not start within one request, so a timeout is tried once more."""
    found = service.call("POST", DIAGNOSIS, question)
    return service.call("POST", DIAGNOSIS, question) if (found["model"] or {}).get("timed_out") else found


def _assess_service(url: str, version: str, enabled: bool, project: str) -> Diagnosis:
    if not enabled:
        return WARNING, f"the auditor is switched off for {project}: switch it on at {url}/backoffice/settings"
    if version != __version__:
        return WARNING, f"{url} runs {version}, and this client is {__version__}: upgrade the older one"
    return OK, f"{url} runs {version}, and takes the token"
