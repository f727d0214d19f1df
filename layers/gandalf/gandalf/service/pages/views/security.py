"""The Security Center."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from gandalf.errors import InputError
from gandalf.records.findings import FindingStatus, Origin, Tracked
from gandalf.report.finding import Category
from gandalf.service.findings.correlation import list_correlations
from gandalf.service.findings.listing import FindingsQuery, list_findings, live_in
from gandalf.service.findings.triage import StatusChange, set_status
from gandalf.service.history.state import read_state
from gandalf.service.pages.rendering import Reply
from gandalf.service.pages.request import Visit, choose, validate
from gandalf.service.pages.site import Site

_ORIGINS = {"code": Origin.CODE, "scans": Origin.SCAN, "correlations": None}
_ROWS = 25
_PAIRS_LISTED = 200


def add(site: Site) -> None:
    site.for_members("GET", "/backoffice/security", show)
    site.for_members("POST", "/backoffice/security/status", change_status)


def show(visit: Visit) -> Reply:
    tab = visit.query["tab"] if visit.query.get("tab") in _ORIGINS else "code"
    query = validate(FindingsQuery, **visit.query | {"project": visit.project, "origin": _ORIGINS[tab], "limit": _ROWS})
    state = read_state(visit.service, visit.project)
    page, reopened = list_findings(visit.service, query, state), state.decided.get(visit.query.get("reopened", ""))
    reopened = reopened if reopened and reopened.status.active else None
    return visit.render(
        "security.html",
        tab=tab,
        query=query,
        page=page,
        reopened=reopened,
        live=live_in(visit.service, visit.project, state, [*page.findings, *filter(None, [reopened])]),
        pairs=list_correlations(visit.service, visit.project),
        most_pairs=_PAIRS_LISTED,
        categories=list(Category),
    )


def change_status(visit: Visit) -> Reply:
    status = choose(FindingStatus, visit.field("status"))
    if status and status.dismisses and not visit.field("reason").strip():
        raise InputError(visit.say("triage.needs_reason"))
    typed = {name: visit.field(name) for name in ("fingerprint", "status", "reason", "report_id") if visit.field(name)}
    change = validate(StatusChange, project=visit.project, **typed)
    tracked = set_status(visit.service, change, visit.session.actor)
    reply = visit.confirm(_outcome(visit, tracked))
    # The page says where its code is live, which the filters may no longer list.
    back = urlsplit(visit.back)
    query = {name: value for name, value in parse_qsl(back.query) if name != "reopened"}
    query |= {"reopened": tracked.fingerprint} if _is_reopened(tracked) else {}
    reply.headers["Location"] = back._replace(query=urlencode(query)).geturl()
    return reply


def _outcome(visit: Visit, tracked: Tracked) -> str:
    """What the new status does."""
    if tracked.status.dismisses:
        return "dismissed" if tracked.origin is Origin.CODE else "dismissed_scan"
    if not _is_reopened(tracked):
        return "status"
    if tracked.origin is Origin.SCAN:
        return "reopened_scan"
    if live_in(visit.service, visit.project, read_state(visit.service, visit.project), [tracked])[tracked.fingerprint]:
        return "reopened_live"
    return "reopened" if tracked.severity.reaches(visit.settings.fail_on) else "reopened_minor"


def _is_reopened(tracked: Tracked) -> bool:
    """`open` also takes back a waiver, under which a finding has no other status."""
    was_settled = any(not each.status.active for each in tracked.history[1:2])
    return tracked.status is FindingStatus.OPEN or (tracked.status.active and was_settled)
