"""Running the model's passes over a change, several requests at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from gandalf.change.diff import FileDiff
from gandalf.code.project import Project
from gandalf.llm.client import Model
from gandalf.llm.cost import counted_cost
from gandalf.records.rules.tracker import Tracker
from gandalf.report.finding import Finding
from gandalf.report.progress import Progress, Stage
from gandalf.report.report import Usage
from gandalf.review.passes.duplicates import drop_duplicates, is_repeat, is_reworded, share_causes
from gandalf.review.passes.first_pass import FirstPass
from gandalf.review.requests.batches import make_batches
from gandalf.review.requests.reviewer import Reviewer
from gandalf.review.run import AuditRun, ReviewResult

Work = TypeVar("Work")

_MAX_POSITIVES = 10


def review_with_model(project: Project, files: list[FileDiff], known: list[Finding], run: AuditRun) -> ReviewResult:
    fail_on, batches = project.change.settings.fail_on, make_batches(files)
    with _start(project, run, Usage()) as (pool, reviewer):
        review_batch = partial(FirstPass(reviewer, known, run.history).review, alone=len(batches) == 1)
        result = _run_all(pool, review_batch, batches, Stage.REVIEW, run)

        distinct, repeats = drop_duplicates(result.findings, known, is_repeat)
        result.findings = [each for each in distinct if not each.severity.reaches(fail_on)]
        result.dropped += repeats
        if stopping := [each for each in distinct if each.severity.reaches(fail_on)]:
            from gandalf.review.passes.second_pass import SecondPass  # most audits need none, and do not wait for it

            second = SecondPass(reviewer, result.origins, run.history.open_findings, known)
            result.include(_run_all(pool, second.judge, second.group(stopping), Stage.REFUTE, run))
    result.findings, reworded = drop_duplicates(result.findings, [], is_reworded)
    result.findings = share_causes(result.findings, result.origins)
    result.dropped += reworded
    return replace(result, positives=result.positives[:_MAX_POSITIVES], usage=reviewer.model.budget.usage)


def find_mends(project: Project, tracker: Tracker, found: list[Finding], run: AuditRun, spent: Usage) -> ReviewResult:
    from gandalf.review.passes.mends import ask_if_mended, group_by_file

    groups = group_by_file(found, tracker.change, project.change)
    with _start(project, run, spent) as (pool, reviewer):
        result = _run_all(pool, partial(ask_if_mended, reviewer, tracker), groups, Stage.REFUTE, run)
    return replace(result, usage=reviewer.model.budget.usage)


@contextmanager
def _start(project: Project, run: AuditRun, spent: Usage) -> Iterator[tuple[Executor, Reviewer]]:
    settings, max_cost = project.change.settings, project.change.bundle.max_cost_usd
    # The model closes first, so that on Ctrl-C the pool has no call to wait for.
    with ThreadPoolExecutor(settings.concurrency) as pool, Model(settings, run, spent) as model:
        if max_cost is not None:
            model.budget.cap(max_cost - counted_cost(spent, settings))
        yield pool, Reviewer(project, model)


def _run_all(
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
