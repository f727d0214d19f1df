"""Starting a manual audit or a rerun, following an audit as it runs, and cancelling it."""

from typing import NamedTuple

from gandalf.change.bundle import Purpose
from gandalf.records.reports import Source
from gandalf.report.finding import Finding
from gandalf.report.places import join_places
from gandalf.report.progress import Progress
from gandalf.report.report import Report
from gandalf.service.pages.rendering import Reply, redirect
from gandalf.service.pages.request import UserRequest, validate
from gandalf.service.queue import cancelling, manual
from gandalf.service.queue.audits import Audit, events_since, load_audit, load_audit_report
from gandalf.service.queue.manual import describe_skipped_checks
from gandalf.service.queue.status import AuditProgress, list_under_way, read_progress
from gandalf.translations import Translator


class AuditView(NamedTuple):
    audit: Audit
    queue: AuditProgress
    seconds: int = 0
    progress: Progress | None = None
    # Provisional: the report may drop some of them.
    findings: tuple[Finding, ...] = ()
    others: tuple[Audit, ...] = ()
    report: Report | None = None
    # The report's note on the checks that did not run, which is shown apart from its other notes.
    gap: str | None = None
    # What waits for it, if this user can cancel it: a `Purpose`, or `experiment`.
    cancels: str | None = None


def show(request: UserRequest) -> Reply:
    if audit_id := request.query.get("audit", "")[:40]:
        audit = load_audit(request.service, audit_id)
        request = request.within(audit.project)
        return request.render("new.html", live=view_audit(request, audit))
    return request.render("new.html", live=None, under_way=list_under_way(request.service, request.project))


def start(request: UserRequest) -> Reply:
    typed = request.fields("title", "context", "path")
    typed["diff" if request.field("kind") == "diff" else "content"] = request.field("text")
    asked = validate(manual.ManualAudit, project=request.project, checks_only="checks_only" in request.form, **typed)
    audit = manual.start_manual_audit(request.service, asked)
    return redirect(request.link("audit/new", audit=audit.id))


def run_again(request: UserRequest) -> Reply:
    asked = manual.Rerun(project=request.project, fresh="fresh" in request.form)
    audit = manual.rerun(request.service, asked, request.actor)
    return redirect(f"/backoffice/audit/{audit.id}")


def cancel(request: UserRequest, id: str) -> Reply:
    cancelling.cancel(request.service, load_audit(request.service, id[:40]), request.actor)
    return redirect(request.back)


def view_audit(request: UserRequest, audit: Audit) -> AuditView:
    service, queue = request.service, read_progress(request.service, audit)
    if audit.verdict:
        report, gap = _split_off_skipped_checks(audit, load_audit_report(service, audit))
        return AuditView(audit, queue, report=in_language(request, report), gap=gap)
    events: list[Progress] = []
    while more := events_since(service, audit.id, len(events)):
        events += more
    # An audit that resumes sends its findings again.
    found = {(each.file, each.line, each.title): each for event in events for each in event.findings}
    return AuditView(
        audit,
        queue,
        seconds=max(0, int((service.now() - audit.submitted_at).total_seconds())),
        progress=events[-1] if events else None,
        findings=tuple(join_places(found.values())),
        others=tuple(each for each in list_under_way(service, audit.project) if each.id != audit.id),
        cancels=_purpose_of(audit) if request.is_admin and not audit.cancelled_by else None,
    )


def in_language(request: UserRequest, report: Report) -> Report:
    notes = [request.say.retell(note) for note in report.notes]
    return report.model_copy(update={"language": request.say.language, "notes": notes})


def _purpose_of(audit: Audit) -> str:
    if audit.terms.is_experiment:
        return Source.EXPERIMENT
    return Purpose.AUDIT if audit.terms.source is Source.RERUN else audit.purpose


def _split_off_skipped_checks(audit: Audit, report: Report) -> tuple[Report, str | None]:
    is_one_file = audit.terms.source is Source.MANUAL and len(report.files) == 1
    if not (gap := is_one_file and describe_skipped_checks(report.files[0].path)):
        return report, None
    notes = [note for note in report.notes if note not in (gap, Translator(report.language).tell(gap))]
    return report.model_copy(update={"notes": notes}), gap
