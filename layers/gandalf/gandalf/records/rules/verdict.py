"""The verdict and its report, from what an audit found and what is on record. The model has no say here."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from gandalf.change.change import Change
from gandalf.change.diff import FileStatus
from gandalf.change.priority.classifier import Review
from gandalf.change.priority.ranking import Priority
from gandalf.change.scanners import is_scanners
from gandalf.records.rules.counting import list_first_raised
from gandalf.records.rules.decisions import REASON_PLACEHOLDER, file_digest, find_dismissal, waives
from gandalf.records.rules.open_findings import CombinedFindings, awaits_rehearsal
from gandalf.records.rules.scanning import as_scan
from gandalf.records.rules.tracker import Tracker
from gandalf.records.state import State, Waiver
from gandalf.report.assessment import Assessment, list_coverage
from gandalf.report.finding import Finding, Round
from gandalf.report.places import each_place, join_places
from gandalf.report.report import (
    SWITCHED_OFF,
    Counts,
    Dropped,
    FileCoverage,
    Mend,
    Report,
    Usage,
    Verdict,
    list_unreviewed,
)
from gandalf.settings import Severity
from gandalf.translations import Message, Translator

_BARE_DIFF = Message(
    "A bare diff was audited: the rest of its files, their callers and earlier migrations were not seen."
)
_UNREHEARSED = Message("What a rehearsal found stays open until another gets as far without it (--rehearse).")


def conclude(report_id: str, tracker: Tracker, assessment: Assessment, mends: Sequence[Mend] = ()) -> Report:
    change, state = tracker.change, tracker.state
    bundle, settings = change.bundle, change.settings
    if bundle.is_scan:  # it is no round of corrections, and needs no waiver
        state = state.copy_with(stops={}, waivers=[])
    combined = CombinedFindings(tracker, assessment, {each.fingerprint for each in mends})
    findings = _number(list(combined.counted.values()), state, bundle.environment)
    places = each_place(findings)
    stopping = [each for each in places if each.severity.reaches(settings.fail_on)]
    unreviewed, change_digest = list_unreviewed(assessment.files), bundle.change_digest()

    def waives_file(waiver: Waiver, path: str) -> bool:
        shown = waiver.unreviewed.get(path)
        return shown is not None and (waiver.change == change_digest or shown == file_digest(change, path))

    def covers(waiver: Waiver, place: Finding) -> bool:
        main = None if waiver.by_place else combined.main_place(place)
        return waives(state, waiver, place) or bool(main and waives(state, waiver, main))

    def is_shown(finding: Finding) -> bool:
        return finding.severity.reaches(settings.report_threshold) or any(p.second_opinion for p in finding.places)

    here = state.waivers_in(bundle.environment)[::-1]
    for_findings = {f.fingerprint: next((w for w in here if covers(w, f)), None) for f in stopping}
    for_files = {path: next((w for w in here if waives_file(w, path)), None) for path in unreviewed}
    needed = [*for_findings.values(), *for_files.values()]

    notes = [*bundle.notes, *([_BARE_DIFF] if bundle.paths is None else []), *assessment.notes]
    notes += dict.fromkeys(map(_note_unconfirmed, combined.unconfirmed))
    notes += dict.fromkeys(_note_undescribed(each) for each in stopping if each.carried_from and not each.explanation)
    notes += [_UNREHEARSED] * any(each.carried_from and awaits_rehearsal(each, bundle.rehearsals) for each in stopping)
    for waiver in state.waivers:
        would_help = any(covers(waiver, each) for each in stopping if not for_findings[each.fingerprint])
        if would_help or any(waives_file(waiver, path) for path in unreviewed if not for_files[path]):
            notes.append(_note_waived_elsewhere(waiver, bundle.project))
    report = Report(
        id=report_id,
        created_at=datetime.now(UTC),
        **bundle.model_dump(include={"project", "environment", "base", "head", "subject", "commits", "purpose"}),
        change=change_digest,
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
        waived=[key for key, waiver in for_findings.items() if waiver],
        first_raised=list_first_raised(state, places),
        language=settings.language,
        notes=[Translator(settings.language).retell(each) for each in notes],
        counts=Counts(**Counter(finding.severity.value for finding in findings)),
        findings=[finding for finding in findings if is_shown(finding)],
        hidden=[finding for finding in findings if not is_shown(finding)],
        dismissed=_join_dismissed(combined.dismissed),
        dropped=assessment.dropped,
        fixed=join_places(combined.fixed),
        mends=list(mends),
        live=join_places(combined.live),
        unchecked=join_places(combined.unchecked),
        cascade=assessment.cascade,
        positives=assessment.positives,
        tests=assessment.tests,
        rehearsals=[each.model_copy(update={"facts": []}) for each in bundle.rehearsals],
        scanners=[each.model_copy(update={"results": []}) for each in bundle.scanners],
        files=[f.copy_with(digest=file_digest(change, f.path)) if f.path in for_files else f for f in assessment.files],
        usage=Usage(),
    )
    return as_scan(report, tracker) if bundle.is_scan else report


def pass_again(report_id: str, tracker: Tracker, checked: Assessment, earlier: Report) -> Report | None:
    """A change that was reviewed needs no second review once nothing that was found in it stops it.

    A second one could raise something else after every decision. `checked` has the checks' findings alone.
    """
    change, state = tracker.change, tracker.state
    note = Message("The audit {id} reviewed this very change, so it was not reviewed again.", id=earlier.id)
    report = conclude(report_id, tracker, checked.copy_with(notes=[*checked.notes, note]))
    followed = {each.fingerprint: each.severity for each in (*report.counted, *report.dismissed_places)}

    def is_followed(finding: Finding) -> bool:
        severity = followed.get(finding.fingerprint)
        return (
            bool(severity and severity.reaches(finding.severity)) or find_dismissal(state, change, finding) is not None
        )

    is_whole = all(map(is_followed, filter(tracker.matters, (*earlier.counted, *earlier.dismissed_places))))
    is_pass = report.passed and checked.checked and is_whole
    return report.copy_with(reused=True, assessment=earlier.assessment) if is_pass else None


def needs_audit(change: Change) -> bool:
    """A change that would be skipped, such as one to documents, needs an audit if it adds a secret or has a scanner."""
    is_scanned = bool(change.bundle.scanners or change.missing_scanners)
    return change.settings.enabled and (change.priority is not Priority.SKIP or is_scanned or change.brings_secret)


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


def leave_incomplete(assessment: Assessment, reason: str) -> Assessment:
    """Keep it from passing: mark every file unreviewed, unless one is already. `*` stands in if it has no files."""
    whole = FileCoverage(
        path="*", status=FileStatus.MODIFIED, priority=Priority.CRITICAL, review=Review.SKIPPED, reason=""
    )
    files = [file.copy_with(review=Review.UNREVIEWED, reason=reason) for file in assessment.files or [whole]]
    return assessment.copy_with(files=files) if assessment.complete else assessment


def without_waivers(state: State) -> State:
    """For a cancelled audit, which never passes even if a person has let its files through unreviewed."""
    return state.copy_with(waivers=[])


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


def _number(places: list[Finding], state: State, environment: str) -> list[Finding]:
    """One finding for each cause, the gravest first. In a chain of corrections, each place says whether it is new."""
    in_chain, seen = bool(state.stops_in(environment)), Counter[Severity]()

    def order(place: Finding) -> tuple[int, str, int]:
        return -place.severity.rank, place.file, place.line

    def age(place: Finding) -> Round | None:
        was_open = place.fingerprint in state.findings and state.status(place.fingerprint).active
        return Round.REMAINING if place.carried_from or (in_chain and was_open) else Round.NEW if in_chain else None

    numbered = []
    for finding in sorted(join_places(sorted(places, key=order)), key=order):
        seen[finding.severity] += 1
        name = f"{finding.severity[0].upper()}-{seen[finding.severity]:02}"
        numbered += [place.copy_with(id=name, round=age(place)) for place in finding.places]
    return join_places(numbered)


def _join_dismissed(dismissed: list[Dropped]) -> list[Dropped]:
    reasons = {each.finding.fingerprint: each.reason for each in dismissed}
    joined = join_places((each.finding for each in dismissed), apart=lambda place: reasons[place.fingerprint])
    return [Dropped(finding=each, reason=reasons[each.fingerprint]) for each in joined]


def _note_unconfirmed(finding: Finding) -> str:
    if is_scanners(finding.source):
        return Message(
            "“{title}” ({file}) stays open: its code was rewritten, and its scanner has not read the new code.",
            title=finding.title,
            file=finding.file,
        )
    return Message(
        "“{title}” ({file}) stays open: its code was rewritten, and no model has read the new code.",
        title=finding.title,
        file=finding.file,
    )


def _note_undescribed(finding: Finding) -> str:
    return Message(
        "The finding at {place} has been open since the audit {id}. The team's state holds no descriptions: "
        "read it in that audit's output, or in its pull request.",
        place=finding.location,
        id=finding.carried_from,
    )


def _note_waived_elsewhere(waiver: Waiver, project: str) -> str:
    given, flags = waiver.resolution, f"--project {project} --all-environments --reason '{REASON_PLACEHOLDER}'"
    return Message(
        "{who} let this through for {environment} only ({reason}). To widen that: {command}",
        who=given.resolved_by,
        environment=waiver.environment,
        reason=given.reason,
        command=f"gandalf resolve {given.report_id} {flags}",
    )
