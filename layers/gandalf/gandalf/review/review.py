"""The review of a change. The passes are imported only if a model is to be asked, which keeps other audits fast."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from gandalf.change.priority.classifier import Review
from gandalf.code.imports.cascade import cascade
from gandalf.code.project import Project
from gandalf.llm.provider import NO_MODEL
from gandalf.records.rules.open_findings import CombinedFindings
from gandalf.records.rules.tracker import Tracker
from gandalf.report.assessment import Assessment
from gandalf.report.finding import Finding
from gandalf.report.report import Impact, RefusedRead, Usage
from gandalf.review.run import AuditRun, ReviewResult, may_quote_hidden
from gandalf.translations import Message, Translator, list_first

_CHECKS_ONLY = Message("checks only")
_NO_CHECK = Message("checks only, and no check reads code of this kind: it was searched for secrets")
_REVIEW_REQUIRED = Message("this project sets require_review: run the audit without --checks-only")
_MAX_NAMED = 10


def review(project: Project, known: list[Finding], run: AuditRun) -> ReviewResult:
    cascades, say = project.derive(cascade), Translator(project.change.settings.language)
    impacts = [Impact(subject=c.subject, callers=c.callers, scenario=say.tell(c.scenario)) for c in cascades]
    result = _review_files(project, known, run).translated(say)
    result.cascade = _with_scenarios(impacts, result.cascade)
    return result


def review_open_findings(
    project: Project, tracker: Tracker, assessment: Assessment, run: AuditRun, spent: Usage
) -> ReviewResult:
    """Ask whether open findings are mended, unless nothing has changed since they were raised or last asked about."""
    change = project.change
    due = (file for file in assessment.files if change.classes[file.path].review is Review.MODEL)
    failed = any(file.review is Review.UNREVIEWED for file in due)
    can_ask = run.provider and not (change.bundle.checks_only or change.bundle.is_scan or failed)
    still_open = CombinedFindings(tracker, assessment).awaiting_review if can_ask else []
    unasked = (each for each in still_open if run.fresh or not tracker.was_found_unmended(each))
    if not (findings := list(filter(tracker.has_changed_since, unasked))):
        return ReviewResult(usage=spent)
    from gandalf.review.passes.runner import find_mends

    result = _with_reads(project, lambda shown: find_mends(shown, tracker, findings, run, spent))
    return result.translated(Translator(change.settings.language))


def is_current(assessment: Assessment, project: Project) -> bool:
    """Whether all that its review read beyond the bundle is still the same."""
    if not assessment.read or not (assessment.read.files or assessment.read.searches):
        return True
    from gandalf.review.reading import ProjectFiles, shown_to_model

    return ProjectFiles(project.derive(shown_to_model)).gives_again(assessment.read)


def _review_files(project: Project, known: list[Finding], run: AuditRun) -> ReviewResult:
    change = project.change
    due = [path for path, each in change.classes.items() if each.review is Review.MODEL]
    if change.bundle.checks_only and (change.bundle.is_scan or not change.settings.require_review):
        reasons = {path: _NO_CHECK if change.classes[path].unchecked else _CHECKS_ONLY for path in due}
        return ReviewResult(coverage={path: (Review.CHECKS, reason) for path, reason in reasons.items()})
    if change.bundle.checks_only or not run.provider or not due:
        cause = _REVIEW_REQUIRED if change.bundle.checks_only else NO_MODEL
        return ReviewResult(coverage=dict.fromkeys(due, (Review.UNREVIEWED, cause)))

    from gandalf.review.passes.runner import review_with_model

    run = replace(run, history=run.history.for_model(change))
    known = [each for each in known if not may_quote_hidden(each, change)]
    return _with_reads(
        project, lambda shown: review_with_model(shown, [shown.change.files[p] for p in due], known, run)
    )


def _with_reads(project: Project, ask: Callable[[Project], ReviewResult]) -> ReviewResult:
    """Ask about what the model may see of the project, and add what it read and what it could not."""
    from gandalf.review.reading import ProjectFiles, shown_to_model

    shown = project.derive(shown_to_model)
    # Derived here, once, before the review's threads ask for them.
    files, _ = shown.derive(ProjectFiles), shown.derive(cascade)
    files.refused.clear()
    result, refusals = ask(shown), sorted(files.refused, key=lambda each: (each.reason, each.asked))
    for reason, same in groupby(refusals, lambda each: each.reason):
        asked = list_first([each.asked for each in same], _MAX_NAMED)
        result.notes.append(Message("The review asked in vain for {asked}: {reason}.", asked=asked, reason=reason))
    return replace(result, read=files.log(), refused_reads=[RefusedRead(**each._asdict()) for each in refusals])


def _with_scenarios(impacts: list[Impact], from_model: list[Impact]) -> list[Impact]:
    """Callers come from the import graph alone. The model adds how they could break, and what no import shows."""
    scenarios = {each.subject: each.scenario for each in from_model if each.subject and each.scenario}
    described = []
    for impact in impacts:
        scenario = scenarios.pop(impact.subject, None) or scenarios.pop(impact.subject.partition(" ")[0], None)
        described.append(impact.copy_with(scenario=scenario or impact.scenario))
    return described + [Impact(subject=subject, scenario=scenario) for subject, scenario in scenarios.items()]
