"""One report: its findings, its code, its download, and the forms that resolve or close it."""

from collections import Counter

from pydantic import BaseModel, Field

from gandalf.change.priority.classifier import Review
from gandalf.change.unified_diff.reader import read_diff
from gandalf.errors import InputError
from gandalf.records.views.outcomes import with_outcome
from gandalf.report.finding import Finding
from gandalf.report.formats import ReportFormat, render
from gandalf.report.formats.checklist import list_tasks
from gandalf.report.report import Report
from gandalf.service.auth.actor import Act
from gandalf.service.errors import NotFoundError
from gandalf.service.findings.listing import first_unsettled, list_outcomes, without_settled_tasks
from gandalf.service.findings.push import FINDINGS_A_PAGE, preview_push, push_findings
from gandalf.service.history import decisions
from gandalf.service.history.reports import Entry, find_entry, is_id, load_entry, load_report
from gandalf.service.pages.code_listing import show_file
from gandalf.service.pages.rendering import Reply, reply
from gandalf.service.pages.request import UserRequest, validate
from gandalf.service.pages.views.audits import in_language, view_audit
from gandalf.service.queue.audits import find_audit, load_audit, load_bundle

_FILES_LISTED = 500


class _Paging(BaseModel):
    start: int = Field(0, ge=0)


def show(request: UserRequest, id: str) -> Reply:
    entry = find_entry(request.service, id)
    if entry is None and is_id(id) and (audit := find_audit(request.service, id)):
        request = request.within(audit.project)
        return request.render("running.html", live=view_audit(request, audit))
    entry = entry or load_entry(request.service, id)
    request = request.within(entry.project)
    report = in_language(request, load_report(request.service, entry.id))
    return (_show_code if request.query.get("tab") == "code" else _show_findings)(request, entry, report)


def push(request: UserRequest, id: str) -> Reply:
    if not (chosen := request.form.get("fingerprint")):
        raise InputError(request.say("push.none_chosen"))
    push_findings(request.service, load_report(request.service, load_entry(request.service, id).id), chosen)
    return request.confirm("pushed")


def download(request: UserRequest, id: str) -> Reply:
    entry = load_entry(request.service, id)
    request = request.within(entry.project)
    report = in_language(request, load_report(request.service, entry.id))
    outcomes = list_outcomes(request.state, report, entry.created_at)
    text = render(with_outcome(without_settled_tasks(report, outcomes, request.settings), entry), ReportFormat.MARKDOWN)
    name = f"{report.created_at:%Y-%m-%d_%H%M%S}_{report.verdict}.md"
    return reply(text, "text/markdown", headers={"Content-Disposition": f'attachment; filename="{name}"'})


def resolve(request: UserRequest, id: str) -> Reply:
    decisions.resolve(request.service, id, _reason(request), request.actor, bool(request.field("all_environments")))
    return request.confirm("resolved")


def close(request: UserRequest, id: str) -> Reply:
    decisions.close(request.service, id, _reason(request), request.actor)
    return request.confirm("closed")


def _show_findings(request: UserRequest, entry: Entry, report: Report) -> Reply:
    start = validate(_Paging, **request.query).start
    outcomes = list_outcomes(request.state, report, entry.created_at) if report.counted else {}
    may_push = report.counted and request.is_admin
    return request.render(
        "report.html",
        entry=entry,
        report=report,
        shown=slice(start, start + FINDINGS_A_PAGE),
        outcomes=outcomes,
        first_unsettled=first_unsettled,
        candidates=preview_push(request.service, report, start).candidates if may_push else [],
        most_files=_FILES_LISTED,
        checklist=list_tasks(without_settled_tasks(report, outcomes, request.settings)),
        files=sorted(report.files, key=lambda file: (file.review is not Review.UNREVIEWED, -file.priority.rank)),
    )


def _show_code(request: UserRequest, entry: Entry, report: Report) -> Reply:
    """One file at a time, starting with that of the gravest finding."""
    try:
        bundle = load_bundle(request.service, load_audit(request.service, report.id))
    except NotFoundError:
        bundle = None
    diffs = {each.path: each for each in read_diff(bundle.diff)} if bundle else {}
    places = [place for finding in report.findings for place in _numbered_places(finding)]
    found = Counter(each.file for each in places)
    paths = sorted({**diffs, **found}, key=lambda path: -found[path])
    findings = sorted(places, key=lambda each: each.id != request.query.get("finding"))
    wanted = [request.query.get("file"), *(finding.file for finding in findings), *paths]
    listing = None
    if (path := next((each for each in wanted if each in diffs or each in found), None)) is not None:
        in_file = [each for each in findings if each.file == path]
        listing = show_file(path, diffs.get(path), bundle.files.get(path) if bundle else None, in_file, bundle is None)
    return request.render(
        "code.html",
        entry=entry,
        report=report,
        paths=paths,
        most_files=_FILES_LISTED,
        found=found,
        listing=listing,
        expired=bundle is None,
    )


def _numbered_places(finding: Finding) -> list[Finding]:
    """`E-01`, `E-01.2` and so on, so that a link can lead to each."""
    return [finding, *(each.copy_with(id=f"{finding.id}.{n}") for n, each in enumerate(finding.other_places, 2))]


def _reason(request: UserRequest) -> str:
    if not (reason := validate(Act, reason=request.field("reason")).reason):
        raise InputError(request.say("resolve.needs_reason"))
    return reason
