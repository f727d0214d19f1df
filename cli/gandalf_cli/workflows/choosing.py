"""From the flags of `gandalf init`, the repository and a person's answers to a plan."""

import os
import re
import sys
from dataclasses import dataclass

import click

from gandalf.errors import InputError
from gandalf_cli.gates.gate import uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.storage import read_text
from gandalf_cli.terminal import say
from gandalf_cli.workflows.gitlab_main import MAIN_FILE, choose_stages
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


def choose_plan(flags: WorkflowFlags, repository: Repository, may_ask: bool) -> WorkflowPlan | None:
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
    source = _choose_source(flags.source, platform, RemoteAddress.parse(origin_url(repository)), may_ask)
    review = _choose_review(may_ask) if flags.review is None else flags.review
    deploy, secrets = flags.deploy or "", flags.secrets
    if flags.deploy is None and may_ask:
        deploy = _ask("The command that deploys, to gate it too (Enter for none)")
        if deploy and platform is Platform.GITHUB:
            secrets = tuple(_ask("The names of the secrets that it reads (Enter for none)").replace(",", " ").split())
            _check(WorkflowFlags(deploy=deploy, secrets=secrets))
    return WorkflowPlan(
        platform,
        source,
        default_branch(repository),
        folder=repository.prefix.rstrip("/"),
        service=uses_service(),
        checks_only=not review,
        deploy=deploy,
        secrets=tuple(dict.fromkeys(secrets)),
        stages=choose_stages(read_text(repository.root / MAIN_FILE)),
    )


def _check(flags: WorkflowFlags) -> None:
    if flags.workflow is False and flags != WorkflowFlags(workflow=False):
        raise InputError("--no-workflow does not go with the flags that describe one: give one or the other")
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


def _choose_review(may_ask: bool) -> bool:
    """A job that expects a key and has none passes nothing, so without one the workflow asks for the checks alone."""
    if uses_service():
        return True
    has_key = bool(os.environ.get("ANTHROPIC_API_KEY", "").strip())
    question = "Add Claude's review to the checks? It needs an Anthropic API key"
    return click.confirm(question, default=has_key, err=True) if may_ask else has_key


def _ask(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False, err=True)).strip()
