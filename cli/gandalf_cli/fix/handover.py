"""Turning the agent's best attempt into a proposal on disk, with the logs of every attempt."""

from gandalf.change.secrets import KnownSecrets, redact
from gandalf.report.finding import Finding
from gandalf_cli.fix.attempt import Attempt
from gandalf_cli.fix.binding import Binding, hash_patch
from gandalf_cli.fix.judge import Judge
from gandalf_cli.fix.proposal import Proposal, Proposals, Status
from gandalf_cli.fix.suite import CommandRun
from gandalf_cli.fix.task import past_secrets
from gandalf_cli.fix.worktree import tree_hash


def hand_over(best: Attempt, attempts: list[Attempt], judge: Judge) -> Proposal:
    task, snapshot, draft = judge.task, judge.suite.snapshot, best.idea.draft
    binding = Binding.of(draft.patch, snapshot)
    remaining = best.remaining + past_secrets(best.report or task.report)
    proposal = Proposal(
        status=Status.PENDING if best.green else Status.RED,
        project=task.change.bundle.project,
        environment=task.change.bundle.environment,
        report_id=task.report.id if task.report else None,
        title=task.title(draft.found),
        summary=best.idea.summary,
        language=task.language,
        files=list(draft.patch.files),
        patch=draft.diff,
        patch_hash=hash_patch(draft.patch, draft.diff, snapshot.root),
        tree=tree_hash(binding.manifest),
        marks=best.marks,
        sandbox=judge.suite.sandbox.name,
        tests_before=[run.ends() for run in judge.baseline],
        tests=[run.ends() for run in best.runs],
        verdict=best.report.verdict if best.report else None,
        checks_only=bool(best.report and best.report.checks_only),
        remaining=[_masked(each, draft.found) for each in remaining],
        introduced=[_masked(each, draft.found) for each in best.introduced],
        attempts=len(attempts),
        cost_usd=judge.spending.cost_usd,
    )
    texts = {"patch.diff": draft.diff, "before.log": _log(judge.baseline)}
    for number, attempt in enumerate(attempts, 1):
        texts[f"attempt-{number}.diff"] = attempt.idea.draft.diff
        texts[f"attempt-{number}.log"] = _log(attempt.runs) + redact(_objections(attempt), known=draft.found)
    Proposals(snapshot.root).add(proposal, binding, texts)
    return proposal


def _masked(finding: Finding, known: KnownSecrets) -> Finding:
    """The agent has searched files that the finding's audit did not."""
    prose = {name: redact(getattr(finding, name), known=known) for name in ("title", "evidence", "explanation", "fix")}
    edits = [
        edit.model_copy(update={name: redact(getattr(edit, name), edit.path, known) for name in ("search", "replace")})
        for edit in finding.edits
    ]
    return finding.model_copy(update=prose | {"edits": edits})


def _log(runs: list[CommandRun]) -> str:
    return "".join(f"{run.log()}\n\n" for run in runs)


def _objections(attempt: Attempt) -> str:
    found = attempt.remaining + attempt.introduced if attempt.report else []
    return "".join(f"The audit objects: {each.file}:{each.line} {each.title}\n" for each in found)
