"""What is left for a person to do after `gandalf init`, as commands that run in the folder where it did."""

import shlex
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from gandalf.settings import Settings
from gandalf.settings.presets import PRESETS
from gandalf_cli.gates.gate import uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.rehearsal.engine.connection import EngineError
from gandalf_cli.rehearsal.engine.location import OLDEST_NODE, find_node
from gandalf_cli.scanners.installing import describe_install, install_command, is_installed
from gandalf_cli.storage import read_text
from gandalf_cli.workflows.gitlab_main import INCLUDED, MAIN_FILE, may_skip_merge_requests, with_include
from gandalf_cli.workflows.origin import Platform, current_branch, origin_url
from gandalf_cli.workflows.plan import WorkflowPlan

_BRANCH = "add-gandalf"


class SetupStep(NamedTuple):
    # Empty for what is done on a web page or in an editor.
    command: str
    why: str


_SCAN = SetupStep("gandalf scan", "See what is wrong today. It stops nothing, and asks before it spends")


def list_steps(
    repository: Repository, plan: WorkflowPlan | None, files: list[str], settings: Settings
) -> Iterator[SetupStep]:
    """`files` are Gandalf's, as seen from this folder."""
    yield from _prepare_rehearsal() if settings.database.rehearse else ()
    yield from _prepare_scanners(settings)
    has_origin = bool(origin_url(repository))
    commit = f'git add {shlex.join(files)} && git commit -m "Add Gandalf"'
    if plan and not has_origin:
        yield SetupStep("", "Push this repository to its host, as the remote `origin`")
    service = plan.service if plan else uses_service()
    if service and not uses_service():
        yield SetupStep("", "The jobs keep their records in the service: set GANDALF_URL and GANDALF_TOKEN here too")
    if uses_service() and not service:
        yield SetupStep("unset GANDALF_URL", "The jobs keep their records on origin, so use those here too")
    if (plan or has_origin) and not service:
        yield SetupStep("gandalf share", "Keep decisions and the record of deploys on origin, for every clone and job")
    if not plan:
        yield SetupStep(commit, "Commit the settings, which count once they are in the base of a change")
        yield _SCAN
        yield SetupStep("gandalf replay --last 50 --checks-only", "See what would have been stopped")
        yield SetupStep(
            "gandalf deployed", "Once that commit is live. Then put `gandalf deploy --` before your deploys"
        )
        return
    if plan.deploy:
        live = shlex.quote(f"origin/{plan.branch}")
        # The settings may not be committed yet.
        project = plan.inputs.get("project", settings.project or repository.name).strip("\"'")
        live += f" --project {shlex.quote(project)}" * (project != repository.name)
        yield SetupStep(
            f"gandalf deployed {live}", "Record what is live now. If that is another commit, name it instead"
        )
    if plan.service:
        yield SetupStep(
            "", "For decisions by comment, give the jobs a token with the member role: see `gandalf tokens`"
        )
    yield from _prepare_github(plan) if plan.platform is Platform.GITHUB else _prepare_gitlab(plan, repository)
    if current_branch(repository) in (plan.branch, ""):
        yield SetupStep(f"git switch -c {_free_branch(repository)}", "Start a branch")
    yield SetupStep(commit, "Commit")
    if plan.platform is Platform.GITHUB:
        yield SetupStep("git push -u origin HEAD", "Push, and open a pull request at the link that this prints")
    else:
        yield SetupStep("git push -u origin HEAD -o merge_request.create", "Push, and open a merge request")
    yield _SCAN


def _prepare_rehearsal() -> Iterator[SetupStep]:
    try:
        find_node()
    except EngineError:
        yield SetupStep("", f"Install Node {OLDEST_NODE} or later, with npm, which the rehearsal of migrations needs")
    yield SetupStep(
        "gandalf rehearse --install", "Download the rehearsal's PostgreSQL, once on each machine that audits"
    )


def _prepare_scanners(settings: Settings) -> Iterator[SetupStep]:
    for name in (name for name in settings.scanners if name in PRESETS and not is_installed(name)):
        command, why = install_command(name), f"Install {name} on each machine that audits"
        yield SetupStep(command, why if command else f"{why}: {describe_install(name)}")


def _prepare_github(plan: WorkflowPlan) -> Iterator[SetupStep]:
    where = "or in the repository's Settings, under Secrets and variables, Actions"
    if plan.service and "url" not in plan.inputs:
        yield SetupStep('gh variable set GANDALF_URL --body "$GANDALF_URL"', f"Name the service, here {where}")
    for name in _secrets(plan):
        yield SetupStep(f"gh secret set {name}", f"Add this secret, here {where}")
    copy = plan.source.address.path
    yield SetupStep("", f"If {copy} is private, let this repository use it: in its Settings, Actions, General, Access")


def _prepare_gitlab(plan: WorkflowPlan, repository: Repository) -> Iterator[SetupStep]:
    token = "Create a project access token with the Developer role and the scopes api and write_repository"
    yield SetupStep("", f"{token}, in Settings, Access tokens. If your plan has none, use a bot account's token")
    names = ["GITLAB_TOKEN (that token)", *["GANDALF_URL"] * plan.service, *_secrets(plan, deploy=False)]
    yield SetupStep("", f"In Settings, CI/CD, Variables, add as masked and not protected: {', '.join(names)}")
    if plan.secrets:
        yield SetupStep("", f"There too, add as masked and protected: {', '.join(plan.secrets)}")
    copy = plan.source.address.path
    if plan.has_source_nearby:
        yield SetupStep("", f"If {copy} is private, add this project in its Settings, CI/CD, Job token permissions")
    else:
        yield SetupStep(
            "",
            f"A job has no login for {plan.source.address.server}. If {copy} is private, push it to this GitLab, "
            f"delete {plan.path('check')}, and run this again with --source GROUP/NAME@{plan.source.revision}",
        )
    if plan.stages.is_guess:
        yield SetupStep(
            "",
            f"{MAIN_FILE} includes files from elsewhere. If they set `stages`, give each job in {INCLUDED} "
            "one of those as its `stage`, or GitLab refuses the pipeline",
        )
    main = read_text(repository.root / MAIN_FILE)
    if with_include(main) is None:
        yield SetupStep("", f'Add `local: "{INCLUDED}"` to the `include` of {MAIN_FILE}, and commit it')
    if may_skip_merge_requests(main):
        yield SetupStep(
            "", f'See that the `workflow` of {MAIN_FILE} allows $CI_PIPELINE_SOURCE == "merge_request_event"'
        )


def _secrets(plan: WorkflowPlan, deploy: bool = True) -> list[str]:
    own = ["GANDALF_TOKEN"] if plan.service else [] if plan.checks_only else ["ANTHROPIC_API_KEY"]
    # A job that is there has its secret already.
    own = [] if ("token" if plan.service else "anthropic-api-key") in plan.inputs else own
    return own + list(plan.secrets) * deploy


def _free_branch(repository: Repository) -> str:
    names = (_BRANCH if number == 1 else f"{_BRANCH}-{number}" for number in count(1))
    return next(name for name in names if not (repository.lookup(name) or repository.lookup(f"origin/{name}")))
