"""Audits that a person asks for: of what was pasted, or of the last change again. And cancelling any audit."""

from typing import NamedTuple

from gandalf.change.bundle import Purpose
from gandalf.records.reports import Source
from gandalf.report.finding import Finding
from gandalf.report.progress import Progress
from gandalf.report.report import Report
from gandalf.service.pages.rendering import Reply, redirect
from gandalf.service.pages.request import Visit, validate
from gandalf.service.pages.site import Site
from gandalf.service.queue import cancelling, manual
from gandalf.service.queue.audits import Audit, events_since, find_audit, report_of
from gandalf.service.queue.manual import describe_gap
from gandalf.service.queue.status import Standing, list_under_way, standing_of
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


def add(site: Site) -> None:
    site.for_admins("GET", "/backoffice/audit/new", show)
    site.for_admins("POST", "/backoffice/audit/new", start)
    site.for_members("POST", "/backoffice/audit/rerun", run_again)
    site.for_admins("POST", "/backoffice/audit/<id>/cancel", cancel)


def show(visit: Visit) -> Reply:
    if audit_id := visit.query.get("audit", "")[:40]:
        audit = find_audit(visit.service, audit_id)
        visit = visit.within(audit.project)
        return visit.render("new.html", live=follow(visit, audit))
    return visit.render("new.html", live=None, under_way=list_under_way(visit.service, visit.project))


def start(visit: Visit) -> Reply:
    typed = {name: visit.field(name) for name in ("title", "context", "path")}
    typed["diff" if visit.field("kind") == "diff" else "content"] = visit.field("text")
    request = validate(manual.ManualAudit, project=visit.project, checks_only="checks_only" in visit.form, **typed)
    audit = manual.start_manual_audit(visit.service, request)
    return redirect(visit.link("audit/new", audit=audit.id))


def run_again(visit: Visit) -> Reply:
    request = manual.Rerun(project=visit.project, fresh="fresh" in visit.form)
    audit = manual.rerun(visit.service, request, visit.session.actor)
    return redirect(f"/backoffice/audit/{audit.id}")


def cancel(visit: Visit, id: str) -> Reply:
    cancelling.cancel(visit.service, find_audit(visit.service, id[:40]), visit.session.actor)
    return redirect(visit.back)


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
    if audit.terms.is_experiment:
        return Source.EXPERIMENT
    return Purpose.AUDIT if audit.terms.source is Source.RERUN else audit.purpose


def _take_gap(audit: Audit, report: Report) -> tuple[Report, str | None]:
    is_one_file = audit.terms.source is Source.MANUAL and len(report.files) == 1
    if not (gap := is_one_file and describe_gap(report.files[0].path)):
        return report, None
    notes = [note for note in report.notes if note not in (gap, Translator(report.language).tell(gap))]
    return report.model_copy(update={"notes": notes}), gap
