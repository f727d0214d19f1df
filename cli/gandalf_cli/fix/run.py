"""From the flags of `gandalf fix` to its outcome: one fix, or with `--loop` rounds of fixes and then a deploy."""

import io
import math
import os
import shutil
import sys
import textwrap
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from datetime import UTC, datetime

from gandalf.change.change import Change
from gandalf.change.diff import to_text
from gandalf.change.secrets import Detector
from gandalf.checks.shipped_migrations import name_next_migration
from gandalf.errors import InputError
from gandalf.llm.provider import Provider
from gandalf.records.reports import Source
from gandalf.records.views.findings import find_in_report, pick_by_prefix
from gandalf.report.finding import Finding
from gandalf.report.formats import ReportFormat, summary
from gandalf.report.report import Report
from gandalf_cli.bundling.masking import mask_typed
from gandalf_cli.fix.approval.console import describe_status
from gandalf_cli.fix.approval.proposal import LocalProposal
from gandalf_cli.fix.fixer import Fixer, FixFlags
from gandalf_cli.fix.outcome import FixOutcome, FixStatus, nothing_to_fix
from gandalf_cli.fix.task import FixBudget, Task, fixable_findings, say_task
from gandalf_cli.gates.gate import Gate, no_such
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError
from gandalf_cli.pipeline.auditing import run_audit
from gandalf_cli.pipeline.deploying import Deployment, no_deploy_on_record
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.selection import resolve_base, select_change
from gandalf_cli.pipeline.target import connect
from gandalf_cli.terminal import ENGLISH, say, without_controls

MAX_ISSUE = 20_000
_COMMIT_WIDTH = 72


def run_fix(flags: FixFlags, options: Options, repository: Repository) -> FixOutcome:
    _check_flags(flags, options, repository)
    options = replace(options, head=None, base=resolve_base(replace(options, head=None), repository))
    gate = connect(options, repository)
    if flags.loop:
        _check_ready_to_loop(options, repository, gate, deploys=bool(flags.deploy))
    fixer, task = _prepare(flags, options, repository, gate)
    for note in task.change.bundle.notes:
        say(note)
    if task.change.bundle.head and (paths := task.unaudited([each.file for each in task.findings], repository)):
        say(f"{paths[0]} has changed since the commit that was audited. The patch goes on top of that work.")

    outcome = _loop(fixer, task) if flags.loop else fixer.fix(task)
    outcome = fixer.with_revocation_advice(outcome).model_copy(update={"cost_usd": fixer.budget.cost_usd})
    return _deploy(fixer, outcome) if flags.deploy and outcome.outcome is FixStatus.APPROVED else outcome


def _prepare(flags: FixFlags, options: Options, repository: Repository, gate: Gate) -> tuple[Fixer, Task]:
    """Without an issue, or a report of this very change, the change is audited first."""
    if flags.issue is not None:
        issue = _task_from_issue(flags.issue, options, gate)
        return Fixer(repository, gate, options, flags, FixBudget.of(issue.change.settings, flags.max_cost)), issue
    if scan := _find_scan(flags, options, gate, repository):
        options = _checks_only_as(scan, options)
        task = _task_from_scan(scan, flags.findings, _select_nothing(options, gate), gate)
        return Fixer(repository, gate, options, flags, FixBudget.of(task.change.settings, flags.max_cost)), task
    entry = next((each for each in gate.reports() if each.source not in (Source.MANUAL, Source.SCAN)), None)
    last = gate.report(entry.id) if entry else None
    # What is deployed is audited as `gandalf deploy` would audit it, whatever was audited last.
    options = options if flags.deploy else _as_last_audited(last, options, repository)
    change = select_change(options, gate, for_agent=True)
    fixer = Fixer(repository, gate, options, flags, FixBudget.of(change.settings, flags.max_cost))
    return fixer, _task_from_report(last, change, gate) or _audit(fixer, change)


def _select_nothing(options: Options, gate: Gate) -> Change:
    """The empty change at what is checked out. A patch on top of it is audited alone."""
    return select_change(replace(options, base="HEAD", head="HEAD", staged=False, worktree=False), gate, for_agent=True)


def _find_scan(flags: FixFlags, options: Options, gate: Gate, repository: Repository) -> Report | None:
    """The scan that raised the named findings, or else the last report if that is a scan of what is checked out."""
    if flags.findings:
        tracked = list(gate.findings())
        named = [pick_by_prefix(tracked, each) for each in flags.findings]
        if not all(named):
            raise no_such(gate, f"finding {flags.findings[named.index(None)]}", "findings")
        reports = list(map(gate.report, {each.report_id for each in named if each and each.report_id}))
        if len(reports) != 1 or not reports[0].is_scan:
            raise InputError("--finding takes the findings of one scan: for an audit's, leave it out")
        return reports[0]
    entry = next((each for each in gate.reports() if each.source is not Source.MANUAL), None)
    is_meant = options.base is None and not (options.uncommitted or flags.loop)
    if is_meant and entry and entry.source is Source.SCAN and entry.head == repository.resolve("HEAD"):
        return gate.report(entry.id)
    return None


def _task_from_scan(scan: Report, named: Sequence[str], nothing: Change, gate: Gate) -> Task:
    """A named finding comes with all its places."""
    settled = {each.fingerprint for each in gate.findings() if not each.status.active}
    findings, now = fixable_findings(scan, settled), datetime.now(UTC)
    chosen = {each.fingerprint for name in named if (each := find_in_report(scan, name, now))}
    ids = {each.id for each in scan.counted if each.fingerprint in chosen}
    findings = [each for each in findings if each.id in ids or not named]
    if not all(each.explanation for each in findings):
        raise InputError("another clone made that scan, and kept its descriptions: run `gandalf scan` here first")
    return Task(nothing, scan, [_after_last_migration(each, nothing.bundle.paths or []) for each in findings])


def _after_last_migration(finding: Finding, paths: list[str]) -> Finding:
    """Others may have been added since the scan named the new one."""
    names = (each.path if each.search else name_next_migration(each.path, paths) or each.path for each in finding.edits)
    edits = [each.copy_with(path=name) for each, name in zip(finding.edits, names, strict=True)]
    return finding.copy_with(edits=edits)


def _task_from_issue(issue: str, options: Options, gate: Gate) -> Task:
    change = _select_nothing(options, gate)
    text, found = to_text(os.fsencode(issue)).strip(), change.found.copy()
    Detector(found).mask(text)  # the issue itself may give secrets away
    return Task(replace(change, found=found), issue=mask_typed(text, gate.repository))


def _task_from_report(last: Report | None, change: Change, gate: Gate) -> Task | None:
    """The last report's findings, less those dismissed since. Nothing unless it is a complete audit of this change."""
    wanted = (change.bundle.change_digest(), change.bundle.checks_only, bool(change.bundle.rehearsals), True)
    if (
        not last
        or (last.change, last.checks_only, bool(last.rehearsals), last.complete) != wanted
        or not fixable_findings(last)
    ):
        return None
    if not all(each.explanation for each in fixable_findings(last)):  # another clone made it, and kept its words
        return None
    dismissed = {each.fingerprint for each in gate.findings() if each.status.dismisses}
    findings = fixable_findings(last, dismissed)
    return Task(change, last, findings) if findings else None


def _as_last_audited(last: Report | None, options: Options, repository: Repository) -> Options:
    """The flags that name the last report's change, if that is what is checked out."""
    if not last or options.uncommitted or last.head != repository.resolve("HEAD"):
        return options
    if options.base is None and last.base and repository.lookup(last.base, "tree"):
        options = replace(options, base=last.base)
    return _checks_only_as(last, replace(options, rehearse=options.rehearse or bool(last.rehearsals)))


def _checks_only_as(last: Report, options: Options) -> Options:
    if last.checks_only and not options.checks_only and not Provider.from_environment(os.environ):
        say("The last report was checks-only and no model is configured, so these audits are checks-only too.")
        options = replace(options, checks_only=True)
    return options


def _audit(fixer: Fixer, change: Change) -> Task:
    """Only a loop puts its audits on record."""
    if fixer.flags.loop:
        report = run_audit(fixer.budget.capped(change), fixer.gate, fixer.options)
        fixer.budget.add(report.usage)
    else:
        report = fixer.auditor.audit(change)
    return Task(change, report, fixable_findings(report))


def _loop(fixer: Fixer, task: Task) -> FixOutcome:
    """Fixes, commits and audits. Every round is audited from the first one's base, whatever `HEAD~1` is by then."""
    options = replace(fixer.options, base=task.change.bundle.base, head=None, build_passed=False)
    applied, limit = list[LocalProposal](), fixer.flags.max_rounds
    while task.findings:
        if len(applied) == limit:
            say_task(task)
            message = f"Gave up: the limit of {limit} rounds is reached: raise --max-rounds."
            return FixOutcome(outcome=FixStatus.GAVE_UP, message=message, proposals=applied, report=task.report)
        say(f"Round {len(applied) + 1} of at most {limit}")
        outcome = fixer.fix(task)
        applied += outcome.proposals
        if outcome.outcome is not FixStatus.APPLIED:
            return outcome.model_copy(update={"proposals": applied})
        _commit(applied[-1], fixer.repository)
        task = _audit(fixer, select_change(options, fixer.gate, for_agent=True))

    assert task.report
    if (outcome := nothing_to_fix(task.report)).outcome is not FixStatus.NOTHING_TO_FIX:
        return outcome.model_copy(update={"proposals": applied})
    rounds, cost = f"{len(applied)} round{'s' * (len(applied) != 1)}", ENGLISH.cost(fixer.budget.cost_usd)
    message = f"{summary.verdict(task.report)} after {rounds} of fixes, for {cost}."
    return FixOutcome(outcome=FixStatus.APPROVED, message=message, proposals=applied, report=task.report)


def _commit(proposal: LocalProposal, repository: Repository) -> None:
    subject = textwrap.shorten(without_controls(f"Fix: {proposal.title}"), _COMMIT_WIDTH, placeholder="…")
    trailers = f"Gandalf-Report: {proposal.report_id}\nGandalf-Proposal: {proposal.id}"
    body = f"{textwrap.fill(without_controls(proposal.summary), _COMMIT_WIDTH)}\n\n{trailers}"
    try:
        repository.git("--literal-pathspecs", "add", "--all", "--", *proposal.files)
        repository.git("--literal-pathspecs", "commit", "--quiet", "-m", subject, "-m", body, "--", *proposal.files)
    except GitError as error:
        cause = mask_typed(str(error), repository)  # a hook may quote the code
        remedy = "commit it, and run this again"
        raise InputError(f"the patch is applied, but was not committed ({cause}): {remedy}") from None
    say(f"{describe_status(proposal)} Committed as {repository.resolve('HEAD')[:12]}.")


def _deploy(fixer: Fixer, outcome: FixOutcome) -> FixOutcome:
    """As `gandalf deploy` does it, lock and audit included. Only the text form has room for that audit's report."""
    # The build that was attested is that of the code before the fixes.
    built = fixer.options.build_passed and not outcome.proposals
    options = replace(fixer.options, build_passed=built, max_cost_usd=fixer.budget.left, output=None, advisory=False)
    with redirect_stdout(sys.stdout if options.format is ReportFormat.TEXT else io.StringIO()):
        code = Deployment(fixer.repository, options, fixer.flags.deploy).run()
    message = f"{outcome.message} {'The deploy failed.' if code else 'Deployed.'}"
    return outcome.model_copy(update={"deploy_exit_code": code, "message": message})


def _check_flags(flags: FixFlags, options: Options, repository: Repository) -> None:
    issue, head = flags.issue, options.range[2] or options.head
    refusals = {
        "a fix is made and tested in the work tree: apply the diff there, and leave out --diff": options.diff,
        f"a fix is made on what is checked out: check out {head} first": head
        and repository.resolve(head) != repository.resolve("HEAD"),
        f"--issue takes a description of up to {MAX_ISSUE:,} characters": issue is not None
        and not 0 < len(issue.strip()) <= MAX_ISSUE,
        "--issue needs the model: set ANTHROPIC_API_KEY, and leave out --checks-only": issue
        and (options.checks_only or not Provider.from_environment(os.environ)),
        "--loop fixes the findings of commits: leave out --issue, --staged and --worktree": flags.loop
        and (issue or options.uncommitted),
        "--finding fixes what a scan found: leave out --issue, --loop, --base, --staged and --worktree": flags.findings
        and (issue or flags.loop or options.base or options.uncommitted),
        "--max-cost takes an amount in dollars": math.isnan(flags.max_cost or 0),
        "--test needs a command": not all(command.strip() for command in flags.tests),
        f"{' '.join(flags.deploy[:1])!r} is unexpected: list, show, approve or reject comes straight after `fix`, "
        "and a deploy command needs --loop": flags.deploy and not flags.loop,
        f"the deploy command {' '.join(flags.deploy[:1])} is not found, or may not be run": flags.deploy
        and not shutil.which(flags.deploy[0]),
        "--output: its folder does not exist: create it first": options.output and not options.output.parent.is_dir(),
    }
    if refusal := next((text for text, applies in refusals.items() if applies), None):
        raise InputError(refusal)


def _check_ready_to_loop(options: Options, repository: Repository, gate: Gate, deploys: bool) -> None:
    """What would stop the loop at its end stops it before anything is spent."""
    if rows := repository.uncommitted():
        raise InputError(f"--loop commits, and {rows[0][3:]} is uncommitted: commit, stash or ignore it first")
    try:
        repository.git("var", "GIT_COMMITTER_IDENT")
    except GitError:
        raise InputError("--loop commits, and git does not know who you are: set user.name and user.email") from None
    if deploys and options.base is None and not gate.live(fetch=True):
        raise no_deploy_on_record(gate, options)
