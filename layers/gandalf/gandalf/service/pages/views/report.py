"""One report: its findings and its code."""

from collections import Counter

from pydantic import BaseModel, Field

from gandalf.change.priority.classifier import Review
from gandalf.change.unified_diff.reader import read_diff
from gandalf.errors import InputError
from gandalf.records.views.outcomes import with_outcome
from gandalf.report.formats import ReportFormat, render
from gandalf.report.formats.checklist import list_tasks
from gandalf.report.report import Report
from gandalf.service.auth.actor import Act
from gandalf.service.errors import NotFoundError
from gandalf.service.findings.listing import left_to_do, list_fates
from gandalf.service.findings.push import FINDINGS_A_PAGE, preview_push, push_findings
from gandalf.service.history import decisions
from gandalf.service.history.reports import Entry, find_entry, is_id, load_entry, load_report
from gandalf.service.history.state import read_state
from gandalf.service.pages.code_listing import show_file
from gandalf.service.pages.rendering import Reply, reply
from gandalf.service.pages.request import Visit, validate
from gandalf.service.pages.site import Site
from gandalf.service.pages.views.audits import follow, in_language
from gandalf.service.queue.audits import find_audit, load_bundle, look_up_audit

_FILES_LISTED = 500


class _Paging(BaseModel):
    start: int = Field(0, ge=0)


def add(site: Site) -> None:
    site.for_members("GET", "/backoffice/audit/<id>", show)
    site.for_admins("POST", "/backoffice/audit/<id>/push", push)
    site.for_members("GET", "/backoffice/audit/<id>/markdown", download)
    site.for_members("POST", "/backoffice/audit/<id>/resolve", resolve)
    site.for_members("POST", "/backoffice/audit/<id>/close", close)


def show(visit: Visit, id: str) -> Reply:
    entry = find_entry(visit.service, id)
    if entry is None and is_id(id) and (audit := look_up_audit(visit.service, id)):
        visit = visit.within(audit.project)
        return visit.render("running.html", live=follow(visit, audit))
    entry = entry or load_entry(visit.service, id)
    visit = visit.within(entry.project)
    report = in_language(visit, load_report(visit.service, entry.id))
    return (_show_code if visit.query.get("tab") == "code" else _show_findings)(visit, entry, report)


def push(visit: Visit, id: str) -> Reply:
    if not (chosen := visit.form.get("fingerprint")):
        raise InputError(visit.say("push.none_chosen"))
    push_findings(visit.service, load_report(visit.service, load_entry(visit.service, id).id), chosen)
    return visit.confirm("pushed")


def download(visit: Visit, id: str) -> Reply:
    entry = load_entry(visit.service, id)
    visit = visit.within(entry.project)
    report = in_language(visit, load_report(visit.service, entry.id))
    fates = list_fates(read_state(visit.service, entry.project), report, entry.created_at)
    text = render(with_outcome(left_to_do(report, fates, visit.settings), entry), ReportFormat.MARKDOWN)
    name = f"{report.created_at:%Y-%m-%d_%H%M%S}_{report.verdict}.md"
    return reply(text, "text/markdown", headers={"Content-Disposition": f'attachment; filename="{name}"'})


def resolve(visit: Visit, id: str) -> Reply:
    decisions.resolve(visit.service, id, _reason(visit), visit.session.actor, bool(visit.field("all_environments")))
    return visit.confirm("resolved")


def close(visit: Visit, id: str) -> Reply:
    decisions.close(visit.service, id, _reason(visit), visit.session.actor)
    return visit.confirm("closed")


def _show_findings(visit: Visit, entry: Entry, report: Report) -> Reply:
    start = validate(_Paging, **visit.query).start
    fates = list_fates(read_state(visit.service, report.project), report, entry.created_at) if report.counted else {}
    may_push = report.counted and visit.is_admin
    return visit.render(
        "report.html",
        entry=entry,
        report=report,
        shown=slice(start, start + FINDINGS_A_PAGE),
        fates=fates,
        candidates=preview_push(visit.service, report, start).candidates if may_push else [],
        most_files=_FILES_LISTED,
        checklist=list_tasks(left_to_do(report, fates, visit.settings)),
        files=sorted(report.files, key=lambda file: (file.review is not Review.UNREVIEWED, -file.priority.rank)),
    )


def _show_code(visit: Visit, entry: Entry, report: Report) -> Reply:
    """One file at a time, starting with that of the gravest finding."""
    try:
        bundle = load_bundle(visit.service, find_audit(visit.service, report.id))
    except NotFoundError:
        bundle = None
    diffs = {each.path: each for each in read_diff(bundle.diff)} if bundle else {}
    found = Counter(finding.file for finding in report.findings)
    paths = sorted({**diffs, **found}, key=lambda path: -found[path])
    findings = sorted(report.findings, key=lambda each: each.id != visit.query.get("finding"))
    wanted = [visit.query.get("file"), *(finding.file for finding in findings), *paths]
    listing = None
    if (path := next((each for each in wanted if each in diffs or each in found), None)) is not None:
        in_file = [each for each in findings if each.file == path]
        listing = show_file(path, diffs.get(path), bundle.files.get(path) if bundle else None, in_file, bundle is None)
    return visit.render(
        "code.html",
        entry=entry,
        report=report,
        paths=paths,
        most_files=_FILES_LISTED,
        found=found,
        listing=listing,
        expired=bundle is None,
    )


def _reason(visit: Visit) -> str:
    if not (reason := validate(Act, reason=visit.field("reason")).reason):
        raise InputError(visit.say("resolve.needs_reason"))
    return reason
