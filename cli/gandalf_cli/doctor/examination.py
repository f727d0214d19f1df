"""Everything that `gandalf doctor` looks at, in order."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from gandalf.errors import InputError
from gandalf.settings import Settings
from gandalf_cli.configuration import read_file
from gandalf_cli.doctor.checkout import check_git, check_sandbox, check_settings
from gandalf_cli.doctor.model import check_own_model, do_without_model
from gandalf_cli.doctor.result import Health, Outcome, Result, examine
from gandalf_cli.gates.gate import Target
from gandalf_cli.gates.opening import open_gate, uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.options import Options
from gandalf_cli.working_settings import find_settings


def examine_all(options: Options, hand_offs: int | None) -> Iterator[Result]:
    """With `hand_offs`, the smoke test follows."""
    yield (git := examine("git", check_git))
    repository = None if git.status is Health.FAILED else Repository.find(Path.cwd())
    path = options.config or find_settings(repository)
    yield examine("settings", partial(check_settings, path, repository))

    settings = _usable_settings(path)
    project = options.project or settings.project or (repository.name if repository else "default")
    service, email, model = _examine_gate(project, settings, options.checks_only)
    yield from (service, email, model)
    if repository and service.status is not Health.FAILED:
        yield examine("deploys", partial(_check_deploys, Target(project, options.environment), repository))
    yield examine("sandbox", partial(check_sandbox, settings))

    if hand_offs and service.status is not Health.FAILED:
        from gandalf_cli.doctor.smoke import smoke_test

        yield from smoke_test(settings.model if model.status in (Health.OK, Health.WARNING) else None, hand_offs)


def _usable_settings(path: Path | None) -> Settings:
    with suppress(InputError, OSError):  # the examination of the settings has said why
        return read_file(path).settings if path else Settings()
    return Settings()


def _examine_gate(project: str, settings: Settings, checks_only: bool) -> Iterator[Result]:
    if uses_service():
        from gandalf_cli.doctor.service import examine_service

        yield from examine_service(project, settings, checks_only)
        return
    yield Result("service", Health.SKIPPED, "GANDALF_URL is not set, so audits run in this process")
    yield Result("email", Health.SKIPPED, "only the service sends any")
    yield examine("model", partial(do_without_model if checks_only else check_own_model, settings))


def _check_deploys(target: Target, repository: Repository) -> Outcome:
    log = open_gate(target, repository).deploys()
    if not log.live:
        return Health.WARNING, f"no deploy of {target} is on record: run `gandalf deployed REV` for what is live"
    if not repository.lookup(log.live):
        return Health.WARNING, f"this clone lacks the live commit: run `git fetch origin {log.live}`"
    if log.unreviewed:
        return Health.WARNING, f"a deploy to {target} has not been audited yet: see `gandalf status`"
    return Health.OK, f"{log.live[:12]} is live in {target}"
