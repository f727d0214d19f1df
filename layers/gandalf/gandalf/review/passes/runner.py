"""The model's passes over a change: review its batches, try to refute what would stop it, and judge corrections."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from functools import partial
from typing import TypeVar

from gandalf.change.diff import FileDiff
from gandalf.code.project import Project
from gandalf.llm.budget import counted_cost
from gandalf.llm.client import Model
from gandalf.records.rules.tracker import Tracker
from gandalf.report.finding import Finding
from gandalf.report.progress import Progress, Stage
from gandalf.report.report import Usage
from gandalf.review.passes.duplicates import merge, merge_repeats
from gandalf.review.passes.first_pass import FirstPass
from gandalf.review.passes.second_pass import ask_if_mended, group_by_file, refute
from gandalf.review.requests.batches import make_batches
from gandalf.review.requests.reviewer import Reviewer
from gandalf.review.result import ReviewResult
from gandalf.review.run import AuditRun

Work = TypeVar("Work")

_MAX_POSITIVES = 10


def review_with_model(project: Project, files: list[FileDiff], known: list[Finding], run: AuditRun) -> ReviewResult:
    settings, batches = project.change.settings, make_batches(files)
    # The model closes first, so that on Ctrl-C the pool has no call to wait for.
    with ThreadPoolExecutor(settings.concurrency) as pool, _open_model(project, run, Usage()) as model:
        session = Reviewer(project, model)
        review_batch = partial(FirstPass(session, known, run.history).review, alone=len(batches) == 1)
        result = _side_by_side(pool, review_batch, batches, Stage.REVIEW, run)

        merged, duplicates = merge_repeats(result.findings, known)
        stopping = [each for each in merged if each.severity.reaches(settings.fail_on)]
        result.findings = [each for each in merged if not each.severity.reaches(settings.fail_on)]
        result.dropped += duplicates
        if stopping:
            result.include(_side_by_side(pool, partial(refute, session), group_by_file(stopping), Stage.REFUTE, run))
    result.findings, duplicates = merge(result.findings)
    result.dropped += duplicates
    result.positives, result.usage = result.positives[:_MAX_POSITIVES], model.usage
    return result


def judge_corrections(
    project: Project, tracker: Tracker, findings: list[Finding], run: AuditRun, spent: Usage
) -> ReviewResult:
    settings = project.change.settings
    with ThreadPoolExecutor(settings.concurrency) as pool, _open_model(project, run, spent) as model:
        ask = partial(ask_if_mended, Reviewer(project, model), tracker)
        result = _side_by_side(pool, ask, group_by_file(findings), Stage.REFUTE, run)
    result.usage = model.usage
    return result


def _open_model(project: Project, run: AuditRun, spent: Usage) -> Model:
    settings, cap = project.change.settings, project.change.bundle.max_cost_usd
    model = Model(settings, run, spent)
    if cap is not None:
        model.cap(cap - counted_cost(spent, settings))
    return model


def _side_by_side(
    pool: Executor, do: Callable[[Work], ReviewResult], work: list[Work], stage: Stage, run: AuditRun
) -> ReviewResult:
    """A postponement is raised only once all have ended, so that every answer that was paid for is stored."""
    run.on_progress(Progress(stage=stage, total=len(work)))
    futures = [pool.submit(do, each) for each in work]
    for done, future in enumerate((each for each in as_completed(futures) if not each.exception()), 1):
        found = future.result().findings if stage is Stage.REVIEW else []
        run.on_progress(Progress(stage=stage, done=done, total=len(work), findings=found))
    result = ReviewResult()
    for future in futures:
        result.include(future.result())
    return result
