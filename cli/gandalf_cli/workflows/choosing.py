"""From the flags of `gandalf init`, the repository and a person's answers to a plan."""

import re
import sys
from dataclasses import dataclass, replace

import click

from gandalf.errors import InputError
from gandalf_cli.gates.gate import uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.terminal import say
from gandalf_cli.workflows.existing import ExistingJob, find_jobs, read_committed_yaml_files, read_yaml_files
from gandalf_cli.workflows.gitlab_main import choose_stages
from gandalf_cli.workflows.origin import Platform, RemoteAddress, default_branch, detect_platform, origin_url
from gandalf_cli.workflows.plan import WorkflowPlan
from gandalf_cli.workflows.source import GandalfSource, installed_source, parse_source

# GitHub's rule for the name of a secret.
_SECRET = re.compile(r"(?!GITHUB_)[A-Z_][A-Z0-9_]*", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class WorkflowFlags:
    """None is a flag that was not given."""

    workflow: bool | None = None
    host: Platform | None = None
    source: str | None = None
    review: bool | None = None
    deploy: str | None = None
    secrets: tuple[str, ...] = ()


def has_terminal() -> bool:
    return sys.stdin.isatty()


def choose_plan(flags: WorkflowFlags, repository: Repository, may_ask: bool, replacing: bool) -> WorkflowPlan | None:
    """None if no workflow is wanted. A script gets one only by a flag."""
    _check(flags)
    platform = flags.host or detect_platform(repository)
    if flags.workflow is False:
        return None
    if flags == WorkflowFlags():
        question = f"Audit pull requests with {platform.label if platform else 'GitHub Actions or GitLab CI'}?"
        if not (may_ask and click.confirm(question, default=bool(platform), err=True)):
            return None
    if not (platform or may_ask):
        raise InputError("neither the origin nor the files say where this is hosted: pass --host github or gitlab")
    platform = platform or click.prompt("Host", type=click.Choice(Platform, case_sensitive=False), err=True)
    origin, files = RemoteAddress.parse(origin_url(repository)), read_yaml_files(repository)
    plan = WorkflowPlan(
        platform,
        _choose_source(flags.source, platform, origin, may_ask),
        default_branch(repository),
        folder=repository.prefix.rstrip("/"),
        stages=choose_stages(files),
        server=origin.server if origin else "",
    )
    there = find_jobs(plan, files)
    # Jobs that were just deleted, to be written again, still say what the team has chosen.
    known = there + [job for job in find_jobs(plan, read_committed_yaml_files(repository)) if not _is_in(job, there)]
    review = _choose_review(known, may_ask) if flags.review is None else flags.review
    deploy, secrets = flags.deploy or "", flags.secrets
    if flags.deploy is None and may_ask:
        deploy = _ask("The command that deploys, to gate it too (Enter for none)")
        if deploy and platform is Platform.GITHUB:
            secrets = tuple(_ask("The names of the secrets that it reads (Enter for none)").replace(",", " ").split())
            _check(WorkflowFlags(deploy=deploy, secrets=secrets))
    inputs = {name: value for job in reversed(known) for name, value in job.inputs.items()}
    plan = replace(plan, checks_only=not review, deploy=deploy, secrets=tuple(dict.fromkeys(secrets)), inputs=inputs)
    if replacing and not deploy and any(job.deploys and job.path == plan.path("check") for job in there):
        raise InputError(f"{plan.path('check')} also deploys, and would lose that job: give its command with --deploy")
    staying = [job for job in there if not (replacing and job.path in map(plan.path, plan.jobs))]
    # On GitLab it is the project's variables that choose the service, for all jobs at once.
    is_settled = bool(staying) and platform is Platform.GITHUB
    service = any(job.service for job in known) or (uses_service() and not is_settled)
    return _fit_beside(staying, replace(plan, service=service))


def _is_in(job: ExistingJob, jobs: list[ExistingJob]) -> bool:
    return any((each.path, each.deploys) == (job.path, job.deploys) for each in jobs)


def _fit_beside(jobs: list[ExistingJob], plan: WorkflowPlan) -> WorkflowPlan:
    """No new job is weaker than one that stays, or does its work a second time."""
    for job in jobs:
        if job.reviews and plan.checks_only:
            raise InputError(
                f"{job.path} has Claude review each change, and the new jobs would not: leave out --checks-only, "
                "or first make that job run the checks alone"
            )
        if job.by_init:
            continue
        remedy = "take Gandalf's jobs out of that file, and run this again before you commit"
        if job.deploys and plan.deploy:
            raise InputError(f"{job.path} already deploys through Gandalf: to replace that job, {remedy}")
        if not job.deploys:
            # GitLab's deploy job extends a part of the check's file.
            if not plan.deploy or plan.platform is Platform.GITLAB:
                raise InputError(f"{job.path} already audits with Gandalf: for a check that comments, {remedy}")
            plan = replace(plan, with_check=False)
    return plan


def _check(flags: WorkflowFlags) -> None:
    mode = "--review" if flags.review else "--checks-only"
    values = {"--host": flags.host, "--source": flags.source, mode: flags.review, "--deploy": flags.deploy}
    given = [flag for flag, value in values.items() if value is not None] + ["--secret"] * bool(flags.secrets)
    if flags.workflow is False and given:
        raise InputError(
            f"--no-workflow does not go with {given[0]}, which describes the CI jobs: give one or the other"
        )
    if flags.deploy is not None and not flags.deploy.strip():
        raise InputError("--deploy is empty: give the command that deploys, or leave the flag out")
    if flags.secrets and not flags.deploy:
        raise InputError("--secret names what the deploy command reads: give that command with --deploy")
    if not all(map(_SECRET.fullmatch, flags.secrets)):
        raise InputError("give a secret's name and not its value: letters, digits and _, and no GITHUB_ at the start")


def _choose_source(given: str | None, platform: Platform, origin: RemoteAddress | None, may_ask: bool) -> GandalfSource:
    if given is not None:
        return parse_source(given, platform, origin)
    remedy = f"push a copy of Gandalf to {platform.label.split()[0]}"
    try:
        return installed_source(platform, origin)
    except InputError as error:
        if not may_ask:
            raise InputError(f"{error}: {remedy}, and name it with --source OWNER/NAME@COMMIT") from None
        say(f"{error}, so a job cannot get it from there: {remedy}.")
    while True:
        try:
            return parse_source(click.prompt("That copy, as OWNER/NAME@COMMIT", err=True), platform, origin)
        except InputError as error:
            say(f"No: {error}.")


def _choose_review(jobs: list[ExistingJob], may_ask: bool) -> bool:
    """The checks run alone only if someone has said so. That this shell has no key says nothing of the jobs."""
    if jobs:
        return any(job.reviews for job in jobs)
    if uses_service() or not may_ask:
        return True
    return click.confirm("Add Claude's review to the checks? It needs an Anthropic API key", default=True, err=True)


def _ask(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False, err=True)).strip()
