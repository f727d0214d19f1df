"""Everything that `gandalf doctor` looks at, in order."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from gandalf import __version__
from gandalf.errors import InputError, UnavailableError
from gandalf.llm.cost import is_priced
from gandalf.llm.provider import NO_MODEL, ModelStatus, Provider
from gandalf.settings import SETTINGS_FILE, Settings
from gandalf_cli.bundling.configuration import find_settings, read_file
from gandalf_cli.doctor.probe import DIAGNOSIS, FAILED, OK, SKIPPED, WARNING, Diagnosis, Probe, assess_email, examine
from gandalf_cli.doctor.rehearsal import check_rehearsal
from gandalf_cli.doctor.scanners import check_scanners
from gandalf_cli.doctor.sharing import check_sharing
from gandalf_cli.doctor.smoke import smoke_test
from gandalf_cli.doctor.variables import check_variables
from gandalf_cli.fix.sandbox.choice import find_sandbox
from gandalf_cli.gates.gate import OUTAGE_REMEDY, DeployTarget, uses_service
from gandalf_cli.gates.remote.client import ServiceClient
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import run_git
from gandalf_cli.pipeline.next_steps import write_command, write_late_audit
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.target import open_gate

# The first that can be told to ignore the user's own configuration, through GIT_CONFIG_GLOBAL.
_OLDEST_GIT = (2, 32)
_RETIREMENT_NOTICE = timedelta(days=90)
# A deploy waits out a short outage. A person who asks what is wrong wants to know now.
_RETRY_SECONDS = 2


def examine_all(options: Options, hand_offs: int | None) -> Iterator[Probe]:
    """With `hand_offs`, the smoke test follows."""
    yield (git := examine("git", _check_git))
    repository = None if git.status is FAILED else Repository.find()
    path = options.config or find_settings(repository)
    yield (valid := examine("settings", _check_settings, path, repository))

    settings = read_file(path).settings if path and valid.status is not FAILED else Settings()
    project = options.project or settings.project or (repository.name if repository else "default")
    if uses_service():
        service, email, model = _examine_service(project, settings, options.checks_only)
    else:
        service = Probe("service", SKIPPED, "GANDALF_URL is not set, so audits run in this process")
        email = Probe("email", SKIPPED, "only the service sends any")
        model = examine("model", _do_without_model if options.checks_only else _check_model, settings)
    yield from (service, email, model)
    if repository and not uses_service():
        yield examine("sharing", check_sharing, repository)
    if repository and service.status is not FAILED:
        yield examine("deploys", _check_deploys, DeployTarget(project, options.environment), repository, options)
    if repository and valid.status is not FAILED:
        yield examine("rehearsal", check_rehearsal, settings, repository)
        yield examine("variables", check_variables, settings, repository, options.environment)
        yield examine("scanners", check_scanners, settings, repository)
    yield examine("sandbox", _check_sandbox, settings)
    if hand_offs and service.status is not FAILED:
        yield from smoke_test(settings.model if model.status in (OK, WARNING) else None, hand_offs)


def _check_git() -> Diagnosis:
    numbers = re.findall(r"\d+", run_git(Path.cwd(), "version").decode())[:3]
    version = ".".join(numbers)
    if tuple(map(int, numbers)) < _OLDEST_GIT:
        return FAILED, f"git {version} is too old: install {'.'.join(map(str, _OLDEST_GIT))} or later"
    if not (repository := Repository.find()):
        return WARNING, f"git {version}, but this folder is in no repository: only `audit --diff` works here"
    if repository.is_shallow:
        return WARNING, "this shallow clone may lack the base of a change: run `git fetch --unshallow`"
    return OK, f"git {version}"


def _check_settings(path: Path | None, repository: Repository | None) -> Diagnosis:
    if not path:
        return OK, f"no {SETTINGS_FILE}, so the defaults hold: `gandalf init` writes one"
    settings = read_file(path).settings
    warnings = [
        *_settings_warnings(settings),
        *(_repository_warnings(repository, path.resolve(), settings) if repository else ()),
    ]
    return (WARNING, "; ".join(warnings)) if warnings else (OK, f"{path} is valid")


def _examine_service(project: str, settings: Settings, checks_only: bool) -> Iterator[Probe]:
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
    yield Probe("model", *(_assess_model(model, settings) if model else _do_without_model(settings)))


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


def _check_model(settings: Settings) -> Diagnosis:
    if not (provider := Provider.from_environment(os.environ)):
        return FAILED, NO_MODEL
    from gandalf.review.model_probe import describe_model

    status = describe_model(provider, settings.model, settings.max_tokens)
    return _assess_model(status, settings)


def _do_without_model(settings: Settings) -> Diagnosis:
    if settings.require_review:
        return FAILED, "`require_review` refuses a checks-only pass: configure a model, or unset it"
    return SKIPPED, "checks only"


def _assess_model(model: ModelStatus, settings: Settings) -> Diagnosis:
    if not model.served:
        return FAILED, f"{model.name}: {model.problem}"
    retires = model.retires_at and model.retires_at.astimezone(UTC)
    served = f"{model.name} is served " + (f"until {retires:%Y-%m-%d}" if retires else "with no known retirement date")
    if model.lifecycle == "deprecated" or (retires and retires - datetime.now(UTC) < _RETIREMENT_NOTICE):
        return WARNING, f"{served}, and on its way out: change the `model` setting"
    if not is_priced(settings.model_copy(update={"model": model.name})):
        return WARNING, f"{served}, but its cost is unknown: give its price under [prices]"
    return OK, served


def _check_deploys(target: DeployTarget, repository: Repository, options: Options) -> Diagnosis:
    log = open_gate(target, repository).deploys()
    if not log.live:
        record = write_command(options, "deployed", "REV")
        return WARNING, f"no deploy of {target} is on record: run `{record}` for what is live"
    if not repository.lookup(log.live):
        return WARNING, f"this clone lacks the live commit: run `git fetch origin {log.live}`"
    if audit := write_late_audit(options, log.unreviewed):
        return WARNING, f"a deploy to {target} has not been audited yet: run `{audit}`"
    return OK, f"{log.live[:12]} is live in {target}"


def _check_sandbox(settings: Settings) -> Diagnosis:
    try:
        return OK, find_sandbox(settings.fix.image).name
    except InputError as error:
        return WARNING, f"only `gandalf fix` needs one, but {error}"


def _settings_warnings(settings: Settings) -> Iterator[str]:
    if not settings.enabled:
        yield "`enabled` is false, so every change is skipped"
    if settings.checks:
        from gandalf.checks.catalogue import all_checks

        for name in sorted(settings.checks.keys() - {each.name for each in all_checks()}):
            yield f"`checks.{name}` names no check: see `gandalf checks`"


def _repository_warnings(repository: Repository, path: Path, settings: Settings) -> Iterator[str]:
    for name, module in settings.modules.items():
        for document in filter(None, (module.spec, *module.docs)):
            if not (repository.root / document).is_file():
                yield f"`modules.{name}` names {document}, which is not there: give its path from the repository's root"
    is_own = path.name == SETTINGS_FILE and path.is_relative_to(repository.root)
    if is_own and repository.status("--untracked-files", "--ignored", "--", str(path)):
        yield f"{SETTINGS_FILE} is not committed, so it is not in force"
