"""Everything that `gandalf doctor` looks at, in order."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from gandalf.errors import InputError
from gandalf.settings import SETTINGS_FILE, Settings
from gandalf_cli.bundling.configuration import find_settings, read_file
from gandalf_cli.doctor.result import Diagnosis, Probe, ProbeStatus, examine
from gandalf_cli.doctor.service import check_own_model, do_without_model
from gandalf_cli.gates.gate import DeployTarget, uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import run_git
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.target import open_gate

# The first that can be told to ignore the user's own configuration, through GIT_CONFIG_GLOBAL.
_OLDEST_GIT = (2, 32)


def examine_all(options: Options, hand_offs: int | None) -> Iterator[Probe]:
    """With `hand_offs`, the smoke test follows."""
    yield (git := examine("git", check_git))
    repository = None if git.status is ProbeStatus.FAILED else Repository.find()
    path = options.config or find_settings(repository)
    yield examine("settings", partial(check_settings, path, repository))

    settings = _usable_settings(path)
    project = options.project or settings.project or (repository.name if repository else "default")
    service, email, model = _examine_gate(project, settings, options.checks_only)
    yield from (service, email, model)
    if repository and service.status is not ProbeStatus.FAILED:
        yield examine("deploys", partial(_check_deploys, DeployTarget(project, options.environment), repository))
    yield examine("sandbox", partial(check_sandbox, settings))

    if hand_offs and service.status is not ProbeStatus.FAILED:
        from gandalf_cli.doctor.smoke import smoke_test

        yield from smoke_test(
            settings.model if model.status in (ProbeStatus.OK, ProbeStatus.WARNING) else None, hand_offs
        )


def _usable_settings(path: Path | None) -> Settings:
    with suppress(InputError, OSError):  # the examination of the settings has said why
        return read_file(path).settings if path else Settings()
    return Settings()


def _examine_gate(project: str, settings: Settings, checks_only: bool) -> Iterator[Probe]:
    if uses_service():
        from gandalf_cli.doctor.service import examine_service

        yield from examine_service(project, settings, checks_only)
        return
    yield Probe("service", ProbeStatus.SKIPPED, "GANDALF_URL is not set, so audits run in this process")
    yield Probe("email", ProbeStatus.SKIPPED, "only the service sends any")
    yield examine("model", partial(do_without_model if checks_only else check_own_model, settings))


def _check_deploys(target: DeployTarget, repository: Repository) -> Diagnosis:
    log = open_gate(target, repository).deploys()
    if not log.live:
        return ProbeStatus.WARNING, f"no deploy of {target} is on record: run `gandalf deployed REV` for what is live"
    if not repository.lookup(log.live):
        return ProbeStatus.WARNING, f"this clone lacks the live commit: run `git fetch origin {log.live}`"
    if log.unreviewed:
        return ProbeStatus.WARNING, f"a deploy to {target} has not been audited yet: see `gandalf status`"
    return ProbeStatus.OK, f"{log.live[:12]} is live in {target}"


def check_git() -> Diagnosis:
    numbers = re.findall(r"\d+", run_git(Path.cwd(), "version").decode())[:3]
    version = ".".join(numbers)
    if tuple(map(int, numbers)) < _OLDEST_GIT:
        return ProbeStatus.FAILED, f"git {version} is too old: install {'.'.join(map(str, _OLDEST_GIT))} or later"
    if not (repository := Repository.find()):
        return (
            ProbeStatus.WARNING,
            f"git {version}, but this folder is in no repository: only `audit --diff` works here",
        )
    if repository.is_shallow:
        return ProbeStatus.WARNING, "this shallow clone may lack the base of a change: run `git fetch --unshallow`"
    return ProbeStatus.OK, f"git {version}"


def check_settings(path: Path | None, repository: Repository | None) -> Diagnosis:
    if not path:
        return ProbeStatus.OK, f"no {SETTINGS_FILE}, so the defaults hold: `gandalf init` writes one"
    settings = read_file(path).settings
    doubts = [*_doubts(settings), *(_doubts_in(repository, path.resolve(), settings) if repository else ())]
    return (ProbeStatus.WARNING, "; ".join(doubts)) if doubts else (ProbeStatus.OK, f"{path} is valid")


def check_sandbox(settings: Settings) -> Diagnosis:
    from gandalf_cli.fix.sandbox.choice import find_sandbox

    try:
        return ProbeStatus.OK, find_sandbox(settings.fix.image).name
    except InputError as error:
        return ProbeStatus.WARNING, f"only `gandalf fix` needs one, but {error}"


def _doubts(settings: Settings) -> Iterator[str]:
    if not settings.enabled:
        yield "`enabled` is false, so every change is skipped"
    if settings.checks:
        from gandalf.checks.catalogue import all_checks

        for name in sorted(settings.checks.keys() - {each.name for each in all_checks()}):
            yield f"`checks.{name}` names no check: see `gandalf checks`"


def _doubts_in(repository: Repository, path: Path, settings: Settings) -> Iterator[str]:
    for name, module in settings.modules.items():
        for document in filter(None, (module.spec, *module.docs)):
            if not (repository.root / document).is_file():
                yield f"`modules.{name}` names {document}, which is not there: give its path from the repository's root"
    if path.name == SETTINGS_FILE and path.is_relative_to(repository.root):
        listing = ("--literal-pathspecs", "status", "--porcelain", "--untracked-files", "--ignored", "--", str(path))
        if repository.git(*listing):
            yield f"{SETTINGS_FILE} is not committed, so it is not in force"
