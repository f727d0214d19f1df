"""Letting a report through, closing it, and downloading it with what was decided."""

from gandalf.errors import InputError
from gandalf.records.views.outcomes import with_outcome
from gandalf.report.formats import ReportFormat, render
from gandalf.service.actor import Act
from gandalf.service.history import deciding
from gandalf.service.history.reports import load_entry, load_report
from gandalf.service.history.state import read_state
from gandalf.service.pages.replies import Reply, reply
from gandalf.service.pages.request import validate
from gandalf.service.pages.site import Site
from gandalf.service.pages.views.live import in_language
from gandalf.service.pages.visit import Visit
from gandalf.service.security.fates import left_to_do, list_fates


def add(site: Site) -> None:
    site.for_members("GET", "/backoffice/audit/<id>/markdown", download)
    site.for_members("POST", "/backoffice/audit/<id>/resolve", resolve)
    site.for_members("POST", "/backoffice/audit/<id>/close", close)


def download(visit: Visit, id: str) -> Reply:
    entry = load_entry(visit.service, id)
    visit = visit.within(entry.project)
    report = in_language(visit, load_report(visit.service, entry.id))
    fates = list_fates(read_state(visit.service, entry.project), report, entry.created_at)
    text = render(with_outcome(left_to_do(report, fates, visit.settings), entry), ReportFormat.MARKDOWN)
    name = f"{report.created_at:%Y-%m-%d_%H%M%S}_{report.verdict}.md"
    return reply(text, "text/markdown", headers={"Content-Disposition": f'attachment; filename="{name}"'})


def resolve(visit: Visit, id: str) -> Reply:
    deciding.resolve(visit.service, id, _reason(visit), visit.session.actor, bool(visit.field("all_environments")))
    return visit.confirm("resolved")


def close(visit: Visit, id: str) -> Reply:
    deciding.close(visit.service, id, _reason(visit), visit.session.actor)
    return visit.confirm("closed")


def _reason(visit: Visit) -> str:
    if not (reason := validate(Act, reason=visit.field("reason")).reason):
        raise InputError(visit.say("resolve.needs_reason"))
    return reason
