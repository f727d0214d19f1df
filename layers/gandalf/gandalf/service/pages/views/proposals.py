"""The fix agent's patches, and a person's decision on each."""

from gandalf.change.unified_diff.reader import read_diff
from gandalf.service.pages.code_listing import annotate
from gandalf.service.pages.rendering import Reply
from gandalf.service.pages.request import UserRequest, validate
from gandalf.service.proposals.lifecycle import decide, list_proposals, load_proposal
from gandalf.service.proposals.proposal import Ruling


def show_all(request: UserRequest) -> Reply:
    cursor = request.query.get("cursor", "")[:200] or None
    return request.render("proposals.html", page=list_proposals(request.service, request.project, cursor))


def show(request: UserRequest, id: str) -> Reply:
    proposal = load_proposal(request.service, id)
    listings = [annotate(diff, whole=True) for diff in read_diff(proposal.patch)]
    return request.within(proposal.project).render("proposal.html", proposal=proposal, listings=listings)


def approve_or_reject(request: UserRequest, id: str) -> Reply:
    ruling = validate(Ruling, **request.fields("status", "patch_hash", "reason"))
    decide(request.service, id, ruling, request.actor)
    return request.confirm(ruling.status)
