"""An audit as far as it has got."""

from typing import NamedTuple

from gandalf.change.bundle import Purpose
from gandalf.records.reports import Source
from gandalf.report.finding import Finding
from gandalf.report.progress import Progress
from gandalf.report.report import Report
from gandalf.service.audits import Audit, events_since, report_of
from gandalf.service.manual import describe_gap
from gandalf.service.pages.visit import Visit
from gandalf.service.standing import Standing, list_under_way, standing_of
from gandalf.translations import Translator


class Live(NamedTuple):
    audit: Audit
    standing: Standing
    seconds: int = 0
    progress: Progress | None = None
    # Provisional: the report may drop some of them.
    findings: tuple[Finding, ...] = ()
    others: tuple[Audit, ...] = ()
    report: Report | None = None
    # The report's note on the checks that did not run, which is shown apart from its other notes.
    gap: str | None = None
    # What waits for it, if this visitor can cancel it: a `Purpose`, or `experiment`.
    cancels: str | None = None


def follow(visit: Visit, audit: Audit) -> Live:
    service, standing = visit.service, standing_of(visit.service, audit)
    if audit.verdict:
        report, gap = _take_gap(audit, report_of(service, audit))
        return Live(audit, standing, report=in_language(visit, report), gap=gap)
    events: list[Progress] = []
    while more := events_since(service, audit.id, len(events)):
        events += more
    # An audit that resumes tells its findings again.
    found = {(each.file, each.line, each.title): each for event in events for each in event.findings}
    return Live(
        audit,
        standing,
        seconds=max(0, int((service.now() - audit.submitted_at).total_seconds())),
        progress=events[-1] if events else None,
        findings=tuple(found.values()),
        others=tuple(each for each in list_under_way(service, audit.project) if each.id != audit.id),
        cancels=_purpose_of(audit) if visit.is_admin and not audit.cancelled_by else None,
    )


def in_language(visit: Visit, report: Report) -> Report:
    notes = [visit.say.retell(note) for note in report.notes]
    return report.model_copy(update={"language": visit.say.language, "notes": notes})


def _purpose_of(audit: Audit) -> str:
    if audit.terms.source.is_experiment or audit.terms.trial:
        return Source.EXPERIMENT
    return Purpose.AUDIT if audit.terms.source is Source.RERUN else audit.purpose


def _take_gap(audit: Audit, report: Report) -> tuple[Report, str | None]:
    is_one_file = audit.terms.source is Source.MANUAL and len(report.files) == 1
    if not (gap := is_one_file and describe_gap(report.files[0].path)):
        return report, None
    notes = [note for note in report.notes if note not in (gap, Translator(report.language).tell(gap))]
    return report.model_copy(update={"notes": notes}), gap
