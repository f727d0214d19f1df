"""From the flags of `gandalf fix` to its outcome."""

import math
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gandalf.errors import InputError
from gandalf.llm.provider import Provider
from gandalf_cli.fix import loop
from gandalf_cli.fix.fixer import Fixer
from gandalf_cli.fix.outcome import FixOutcome, FixStatus
from gandalf_cli.fix.task import FixBudget, Task, as_last_audited, from_issue, from_report, last_report
from gandalf_cli.fix.verifying.patch_audit import PatchAuditor
from gandalf_cli.gates.gate import Gate
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.auditing import run_audit
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.selection import select_change
from gandalf_cli.pipeline.target import connect
from gandalf_cli.terminal import say

MAX_ISSUE = 20_000


@dataclass(frozen=True)
class FixFlags:
    issue: str | None
    tests: Sequence[str]
    no_sandbox: bool
    yes: bool
    wait: bool | None
    loop: bool
    max_rounds: int
    max_cost: float | None
    deploy: Sequence[str]


def run_fix(request: FixFlags, options: Options, repository: Repository) -> FixOutcome:
    _check(request, options, repository)
    options = replace(options, head=None, base=options.base and repository.resolve(options.base))
    gate = connect(options, repository)
    if request.loop:
        loop.check_ready(options, repository, gate, deploys=bool(request.deploy))
    options, task, spending = _choose_task(request, options, repository, gate)
    _say_notes(task, repository)

    fixer = Fixer(repository, gate, options, spending, request.tests, request.no_sandbox, request.yes, request.wait)
    outcome = loop.FixLoop(fixer, request.max_rounds).run(task) if request.loop else fixer.fix(task)
    outcome = fixer.with_revocation(outcome).model_copy(update={"cost_usd": spending.cost_usd})
    if request.deploy and outcome.outcome is FixStatus.APPROVED:
        # The build that was attested is that of the code before the fixes.
        options = replace(options, build_passed=options.build_passed and not outcome.proposals)
        options = replace(options, max_cost_usd=spending.left)
        code = loop.deploy(request.deploy, options, repository)
        message = f"{outcome.message} {'The deploy failed.' if code else 'Deployed.'}"
        return outcome.model_copy(update={"deploy_exit_code": code, "message": message})
    return outcome


def _choose_task(
    request: FixFlags, options: Options, repository: Repository, gate: Gate
) -> tuple[Options, Task, FixBudget]:
    """Without a report of this very change, it is audited first. Only a loop puts that on record."""
    if request.issue is not None:
        issue = from_issue(request.issue, options, repository, gate)
        return options, issue, FixBudget(issue.change.settings, request.max_cost)
    last = last_report(gate)
    # What is deployed is audited as `gandalf deploy` would audit it, whatever was audited last.
    options = options if request.deploy else as_last_audited(last, options, repository)
    change = select_change(options, gate)
    spending = FixBudget(change.settings, request.max_cost)
    if task := from_report(last, change, repository, gate):
        return options, task, spending
    change = spending.capped(change)
    report = (
        run_audit(change, gate, options)
        if request.loop
        else PatchAuditor(repository, gate, options.timeout).audit(change)
    )
    spending.add(report.usage)
    return options, Task.of(change, report), spending


def _say_notes(task: Task, repository: Repository) -> None:
    for note in task.change.bundle.notes:
        say(note)
    if task.change.bundle.head and (paths := task.unaudited([each.file for each in task.findings], repository)):
        say(f"{paths[0]} has changed since the commit that was audited. The patch goes on top of that work.")


def _check(request: FixFlags, options: Options, repository: Repository) -> None:
    issue = request.issue
    refusals = {
        "a fix is made and tested in the work tree: apply the diff there, and leave out --diff": options.diff,
        f"a fix is made on what is checked out: check out {options.head} first": options.head
        and repository.resolve(options.head) != repository.resolve("HEAD"),
        f"--issue takes a description of up to {MAX_ISSUE:,} characters": issue is not None
        and not 0 < len(issue.strip()) <= MAX_ISSUE,
        "--issue needs the model: set ANTHROPIC_API_KEY, and leave out --checks-only": issue
        and (options.checks_only or not Provider.from_environment(os.environ)),
        "--loop fixes the findings of commits: leave out --issue and --staged": request.loop
        and (issue or options.staged),
        "--max-cost takes an amount in dollars": math.isnan(request.max_cost or 0),
        "--test needs a command": not all(command.strip() for command in request.tests),
        f"{' '.join(request.deploy[:1])!r} is unexpected: list, show, approve or reject comes straight after `fix`, "
        "and a deploy command needs --loop": request.deploy and not request.loop,
        f"the deploy command {' '.join(request.deploy[:1])} is not found, or may not be run": request.deploy
        and not shutil.which(request.deploy[0]),
        "--output: its folder does not exist: create it first": options.output and not options.output.parent.is_dir(),
    }
    if refusal := next((text for text, applies in refusals.items() if applies), None):
        raise InputError(refusal)
