"""The fix agent's patches, and a person's decision on each."""

from gandalf.change.unified_diff.reader import read_diff
from gandalf.service.pages.code_listing import annotate
from gandalf.service.pages.rendering import Reply
from gandalf.service.pages.request import Visit, validate
from gandalf.service.pages.site import Site
from gandalf.service.proposals.lifecycle import list_proposals, load_proposal, rule
from gandalf.service.proposals.proposal import Ruling


def add(site: Site) -> None:
    site.for_members("GET", "/backoffice/proposals", show_all)
    site.for_members("GET", "/backoffice/proposals/<id>", show)
    site.for_admins("POST", "/backoffice/proposals/<id>", decide)


def show_all(visit: Visit) -> Reply:
    cursor = visit.query.get("cursor", "")[:200] or None
    return visit.render("proposals.html", page=list_proposals(visit.service, visit.project, cursor))


def show(visit: Visit, id: str) -> Reply:
    proposal = load_proposal(visit.service, id)
    listings = [annotate(diff, whole=True) for diff in read_diff(proposal.patch)]
    return visit.within(proposal.project).render("proposal.html", proposal=proposal, listings=listings)


def decide(visit: Visit, id: str) -> Reply:
    ruling = validate(Ruling, **{name: visit.field(name) for name in ("status", "patch_hash", "reason")})
    rule(visit.service, id, ruling, visit.session.actor)
    return visit.confirm(ruling.status)
