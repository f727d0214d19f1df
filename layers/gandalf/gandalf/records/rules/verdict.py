"""From what was found, and what is on record, to the verdict. Only code decides here."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from gandalf.change.change import Change
from gandalf.change.diff import FileStatus
from gandalf.change.priority.classifier import Review
from gandalf.change.priority.ranking import Priority
from gandalf.records.rules.counting import list_first_raised
from gandalf.records.rules.decisions import REASON_PLACEHOLDER, waives, waives_unreviewed
from gandalf.records.rules.open_findings import CombinedFindings, combine_findings
from gandalf.records.rules.tracker import Tracker
from gandalf.records.state import State, Waiver
from gandalf.report.assessment import Assessment, list_coverage
from gandalf.report.finding import Finding, Round
from gandalf.report.report import SWITCHED_OFF, Counts, FileCoverage, Mend, Report, Usage, Verdict
from gandalf.settings import Severity
from gandalf.translations import Message, Translator

_BARE_DIFF = Message(
    "A bare diff was audited: the rest of its files, their callers and earlier migrations were not seen."
)


def conclude(report_id: str, tracker: Tracker, assessment: Assessment, mends: Sequence[Mend] = ()) -> Report:
    change, state = tracker.change, tracker.state
    bundle, settings = change.bundle, change.settings
    carried = combine_findings(tracker, assessment, {each.fingerprint for each in mends})
    findings = _number(_mark_rounds(list(carried.counted.values()), state, bundle.environment))
    stopping = [each for each in findings if each.severity.reaches(settings.fail_on)]
    unreviewed = [file.path for file in assessment.files if file.review is Review.UNREVIEWED]

    here = state.waivers_in(bundle.environment)[::-1]
    for_findings = {f.fingerprint: next((w for w in here if waives(state, w, f)), None) for f in stopping}
    for_files = {path: next((w for w in here if waives_unreviewed(w, change, path)), None) for path in unreviewed}
    needed = [*for_findings.values(), *for_files.values()]
    unwaived = [each for each in stopping if not for_findings[each.fingerprint]]
    notes = [*bundle.notes, *([_BARE_DIFF] if bundle.paths is None else []), *assessment.notes]
    notes += [*_remarks(carried), *_waived_elsewhere(tracker, unwaived, [p for p in unreviewed if not for_files[p]])]
    return Report(
        id=report_id,
        created_at=datetime.now(UTC),
        project=bundle.project,
        environment=bundle.environment,
        base=bundle.base,
        head=bundle.head,
        subject=bundle.subject,
        commits=bundle.commits,
        change=bundle.change_digest(),
        purpose=bundle.purpose,
        priority=change.priority,
        priority_file=change.deciding.path if change.deciding else None,
        priority_rule=change.deciding.rule if change.deciding else None,
        verdict=_decide(findings, assessment),
        complete=assessment.complete,
        passed=all(needed),
        fail_on=settings.fail_on,
        checks_only=bundle.checks_only,
        switched_off=SWITCHED_OFF in assessment.notes,
        resolution=next((each.resolution for each in here if each in needed), None) if all(needed) else None,
        waived=[mark for mark, waiver in for_findings.items() if waiver],
        first_raised=list_first_raised(state, findings),
        language=settings.language,
        notes=[Translator(settings.language).retell(each) for each in notes],
        counts=Counts(**Counter(finding.severity.value for finding in findings)),
        findings=[finding for finding in findings if finding.severity.reaches(settings.report_threshold)],
        hidden=[finding for finding in findings if not finding.severity.reaches(settings.report_threshold)],
        dismissed=carried.dismissed,
        dropped=assessment.dropped,
        fixed=carried.fixed,
        mends=list(mends),
        live=carried.live,
        unchecked=carried.unchecked,
        cascade=assessment.cascade,
        positives=assessment.positives,
        tests=assessment.tests,
        files=assessment.files,
        usage=Usage(),
    )


def needs_audit(change: Change) -> bool:
    """A secret in a document needs one."""
    return change.settings.enabled and (change.priority is not Priority.SKIP or change.brings_secret)


def conclude_skip(report_id: str, change: Change, state: State) -> Report:
    """The report of a change that needs no audit. It may still end a report, or ship an open finding."""
    if change.settings.enabled:
        return conclude(report_id, Tracker(state, change), Assessment(files=list_coverage(change, {})))
    files = list_coverage(change, dict.fromkeys(change.files, (Review.SKIPPED, Message("the auditor is switched off"))))
    return conclude(report_id, Tracker(state, change), Assessment(files=files, notes=[SWITCHED_OFF]))


def conclude_failure(report_id: str, change: Change, cause: str, state: State) -> Report:
    """The report of an audit that could not run at all."""
    files = list_coverage(change, dict.fromkeys(change.files, (Review.UNREVIEWED, cause)))
    return conclude(report_id, Tracker(state, change), Assessment(files=files))


def _decide(findings: list[Finding], assessment: Assessment) -> Verdict:
    severities = {finding.severity for finding in findings}
    if Severity.CRITICAL in severities:
        return Verdict.BLOCKING
    if severities - {Severity.INFO}:
        return Verdict.NEEDS_FIX
    if not assessment.complete:
        return Verdict.INCOMPLETE
    nothing_to_audit = not findings and all(file.review is Review.SKIPPED for file in assessment.files)
    return Verdict.SKIP if nothing_to_audit else Verdict.APPROVED


def _mark_rounds(findings: list[Finding], state: State, environment: str) -> list[Finding]:
    in_chain = bool(state.stops_in(environment))

    def round_of(finding: Finding) -> Round | None:
        remains = finding.fingerprint in state.findings and state.status(finding.fingerprint).active
        return Round.REMAINING if finding.carried_from or (in_chain and remains) else Round.NEW if in_chain else None

    return [each.model_copy(update={"round": round_of(each)}) for each in findings]


def _number(findings: list[Finding]) -> list[Finding]:
    seen: Counter[Severity] = Counter()
    numbered = []
    for finding in sorted(findings, key=lambda finding: (-finding.severity.rank, finding.file, finding.line)):
        seen[finding.severity] += 1
        numbered.append(finding.model_copy(update={"id": f"{finding.severity[0].upper()}-{seen[finding.severity]:02}"}))
    return numbered


def _remarks(carried: CombinedFindings) -> Iterator[str]:
    for each in carried.unconfirmed:
        yield Message(
            "“{title}” ({file}) stays open: its code was rewritten, and no model has read the new code.",
            title=each.title,
            file=each.file,
        )


def _waived_elsewhere(tracker: Tracker, findings: list[Finding], unreviewed: list[str]) -> Iterator[str]:
    def applies(waiver: Waiver) -> bool:
        return any(waives(tracker.state, waiver, each) for each in findings) or any(
            waives_unreviewed(waiver, tracker.change, path) for path in unreviewed
        )

    for waiver in filter(applies, tracker.state.waivers):
        given = waiver.resolution
        yield Message(
            "{who} let this through for {environment} only ({reason}). To widen that: {command}",
            who=given.resolved_by,
            environment=waiver.environment,
            reason=given.reason,
            command=f"gandalf resolve {given.report_id} --all-environments --reason '{REASON_PLACEHOLDER}'",
        )


def leave_incomplete(assessment: Assessment, reason: str) -> Assessment:
    """If no file is unreviewed yet, all are. A change with no file that can be named is unreviewed as a whole."""
    if not assessment.complete:
        return assessment
    unreviewed = {"review": Review.UNREVIEWED, "reason": reason}
    whole = FileCoverage.model_validate(
        {"path": "*", "status": FileStatus.MODIFIED, "priority": Priority.CRITICAL} | unreviewed
    )
    files = [file.model_copy(update=unreviewed) for file in assessment.files] or [whole]
    return assessment.model_copy(update={"files": files})


def without_waivers(state: State) -> State:
    """A cancelled audit never passes, even where a person has let its files through unreviewed."""
    return state.model_copy(update={"waivers": []})
