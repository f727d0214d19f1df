"""The Security Center."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from gandalf.errors import InputError
from gandalf.records.findings import FindingStatus, Origin, Tracked
from gandalf.report.finding import Category
from gandalf.service.findings.correlation import list_correlations
from gandalf.service.findings.listing import FindingsQuery, list_findings, live_environments
from gandalf.service.findings.triage import StatusChange, set_status
from gandalf.service.pages.rendering import Reply
from gandalf.service.pages.request import UserRequest, choose, validate

_ORIGINS = {"code": Origin.CODE, "scans": Origin.SCAN, "correlations": None}
_ROWS = 25
_PAIRS_LISTED = 200


def show(request: UserRequest) -> Reply:
    tab = request.query["tab"] if request.query.get("tab") in _ORIGINS else "code"
    fixed = {"project": request.project, "origin": _ORIGINS[tab], "limit": _ROWS}
    query, state = validate(FindingsQuery, **request.query | fixed), request.state
    page, reopened = (
        list_findings(request.service, query, state, joined=True),
        state.decided.get(request.query.get("reopened", "")),
    )
    reopened = reopened if reopened and reopened.status.active else None
    return request.render(
        "security.html",
        tab=tab,
        query=query,
        page=page,
        reopened=reopened,
        live=live_environments(request.service, request.project, state, [*page.findings, *filter(None, [reopened])]),
        pairs=list_correlations(request.service, request.project),
        most_pairs=_PAIRS_LISTED,
        categories=list(Category),
    )


def change_status(request: UserRequest) -> Reply:
    status = choose(FindingStatus, request.field("status"))
    if status and status.dismisses and not request.field("reason").strip():
        raise InputError(request.say("triage.needs_reason"))
    typed = request.fields("fingerprint", "status", "reason", "report_id")
    change = validate(StatusChange, project=request.project, **{name: text for name, text in typed.items() if text})
    tracked = set_status(request.service, change, request.actor, set(request.field("shown").split()) or None)
    reply = request.confirm(_outcome(request, tracked))
    # The page says where its code is live, which the filters may no longer list.
    back = urlsplit(request.back)
    query = {name: value for name, value in parse_qsl(back.query) if name != "reopened"}
    query |= {"reopened": tracked.fingerprint} if _is_reopened(tracked) else {}
    reply.headers["Location"] = back._replace(query=urlencode(query)).geturl()
    return reply


def _outcome(request: UserRequest, tracked: Tracked) -> str:
    """Chooses the confirmation that explains the new status."""
    if tracked.status.dismisses:
        return "dismissed" if tracked.origin is Origin.CODE else "dismissed_scan"
    if not _is_reopened(tracked):
        return "status"
    if tracked.origin is Origin.SCAN:
        return "reopened_scan"
    if live_environments(request.service, request.project, request.state, [tracked])[tracked.fingerprint]:
        return "reopened_live"
    return "reopened" if tracked.severity.reaches(request.settings.fail_on) else "reopened_minor"


def _is_reopened(tracked: Tracked) -> bool:
    """`open` also takes back a waiver, under which a finding has no other status."""
    was_settled = any(not each.status.active for each in tracked.history[1:2])
    return tracked.status is FindingStatus.OPEN or (tracked.status.active and was_settled)
