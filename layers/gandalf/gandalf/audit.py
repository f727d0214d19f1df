"""The pipeline: from a change to its report."""

import hashlib
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from gandalf.change.change import Change
from gandalf.checks.live_findings import recheck
from gandalf.checks.run import run_checks
from gandalf.checks.scanners import list_scanned
from gandalf.checks.variables import list_unanswered
from gandalf.code.project import Project, quick_collections
from gandalf.llm.errors import CancelledError
from gandalf.records.rules.late_warnings import demote_late_warnings
from gandalf.records.rules.tracker import Tracker
from gandalf.records.rules.verdict import (
    conclude,
    conclude_skip,
    leave_incomplete,
    needs_audit,
    pass_again,
    without_waivers,
)
from gandalf.records.state import State
from gandalf.report.assessment import Assessment, list_coverage, load_stored
from gandalf.report.finding import Finding
from gandalf.report.fingerprint import add_fingerprints
from gandalf.report.progress import Progress, Stage
from gandalf.report.report import Report, Usage, list_unreviewed
from gandalf.review.review import is_current, review, review_open_findings
from gandalf.review.run import AuditRun, ReviewResult
from gandalf.translations import Message, Translator

# How many earlier rounds are searched to tell whether a warning is late.
_MAX_ROUNDS = 10


def audit(change: Change, run: AuditRun, state: State | None = None, earlier: Report | None = None) -> Report:
    """`earlier` reviewed the same change with the same files at its head, where its assessment is out of reach."""
    started, state = time.monotonic(), state or State()
    if not needs_audit(change):
        return conclude_skip(run.id, change, state)

    tracker, project = Tracker(state, change), Project(change)
    dismissed = [each for each in state.decided.values() if each.status.dismisses]
    # A scan's requests do not change with what the last one found, so that its stored answers serve again.
    still_open = [] if change.bundle.is_scan else tracker.open_in_changed_files()
    history = replace(run.history, dismissed=dismissed, open_findings=still_open)
    tracker.rechecked = recheck(project, *tracker.live_check_findings())
    run, key = replace(run, history=history), _assessment_key(change, run)
    stored = None if run.fresh else load_stored(run.store, key, Assessment)
    stored = stored if stored and is_current(stored, project) and not any(list_unanswered(project)) else None
    if not stored and earlier and earlier.assessment == key:
        checked, _ = _assess(project, run, state, lambda *_: ReviewResult())
        if again := pass_again(run.id, tracker, checked, earlier):
            return again.copy_with(usage=Usage(seconds=round(time.monotonic() - started, 2)))
    assessment, usage = (stored, Usage()) if stored else _assess(project, run, state, review)
    answered = review_open_findings(project, tracker, assessment, run, usage)

    run.on_concluding()
    if who := run.cancelled_by():
        assessment, tracker = _mark_cancelled(assessment, change, who), Tracker(without_waivers(state), change)
    is_final = assessment.complete or (not who and _lacks_only_the_unreviewable(assessment, change))
    if is_final and not stored:
        run.store.put(key, assessment.model_dump_json().encode())
    assessment = assessment.copy_with(notes=assessment.notes + answered.notes)
    return conclude(run.id, tracker, assessment, answered.mends).copy_with(
        usage=answered.usage.copy_with(seconds=round(time.monotonic() - started, 2)),
        refused_reads=list(dict.fromkeys(assessment.refused_reads + answered.refused_reads)),
        unmended=sorted(answered.unmended),
        reused=stored is not None,
        assessment=key if is_final else None,
    )


def _assess(
    project: Project, run: AuditRun, state: State, review: Callable[[Project, list[Finding], AuditRun], ReviewResult]
) -> tuple[Assessment, Usage]:
    with quick_collections(change := project.change):
        checked = run_checks(project)
    run.on_progress(Progress(stage=Stage.CHECKS, findings=checked.findings))

    reviewed = review(project, checked.findings, run)

    say = Translator(change.settings.language)
    coverage = list_scanned(change) | reviewed.coverage | checked.coverage
    files = checked.remark_on(list_coverage(change, coverage, checked.unchecked), say)
    rounds = list(state.stops_in(change.bundle.environment).values())[-_MAX_ROUNDS:]
    earlier = [each.read for each in rounds if each.read and not change.bundle.is_scan]
    assessment = Assessment(
        files=files,
        checked=not checked.coverage,
        findings=demote_late_warnings(add_fingerprints(checked.findings + reviewed.findings, change), change, earlier),
        dropped=reviewed.dropped,
        cascade=reviewed.cascade,
        positives=reviewed.positives,
        tests=reviewed.tests,
        notes=[*map(say.tell, checked.notes), *reviewed.notes],
        refused_reads=reviewed.refused_reads,
        read=reviewed.read,
    )
    return assessment, reviewed.usage


def _lacks_only_the_unreviewable(assessment: Assessment, change: Change) -> bool:
    """Another try would do no better with an unknown binary, as it might after an outage."""
    return assessment.checked and list_unreviewed(assessment.files) == list_unreviewed(list_coverage(change, {}))


def _mark_cancelled(assessment: Assessment, change: Change, who: str) -> Assessment:
    say = Translator(change.settings.language)
    note = Message("{who} cancelled this audit. It holds what had been found by then.", who=who)
    noted = assessment.copy_with(notes=[say.tell(note), *assessment.notes])
    return leave_incomplete(noted, say.tell(CancelledError(who)))


def _assessment_key(change: Change, run: AuditRun) -> str:
    """It leaves out the history, so that the same change keeps its verdict."""
    server = run.provider.server if run.provider and not change.bundle.checks_only else ""
    content = change.bundle.content_digest() + " scan" * change.bundle.is_scan
    parts = (_engine_digest(), server, content, change.settings.model_dump_json())
    return "assessments/" + hashlib.sha256("\n".join(parts).encode()).hexdigest()


@cache
def _engine_digest() -> str:
    """Of the engine's code and prompts, so that a new check audits afresh whatever the version says."""
    digest = hashlib.sha256()
    for folder, _, names in sorted(os.walk(Path(__file__).parent)):
        for name in sorted(names):
            if name.endswith((".py", ".j2", ".toml")):
                digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()
