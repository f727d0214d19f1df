"""Posting, reading and deciding proposals."""

from boto3.dynamodb.conditions import Attr

from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.errors import ConflictError, InputError
from gandalf.service.actor import Actor
from gandalf.service.errors import ForbiddenError, NotFoundError
from gandalf.service.fixes.proposal import (
    Contents,
    Facts,
    NewProposal,
    Proposal,
    ProposalLine,
    ProposalPage,
    ProposalPointer,
    ProposalStatus,
    Ruling,
)
from gandalf.service.history.reports import is_id
from gandalf.service.items import Key
from gandalf.service.projects import register_project
from gandalf.service.service import Service
from gandalf.service.tokens import Role
from gandalf.service.writes import ABSENT, Put
from gandalf.settings import Settings

PAGE = 50
_NEXT = {
    ProposalStatus.PENDING: set(ProposalStatus) - {ProposalStatus.PENDING},
    ProposalStatus.APPROVED: {ProposalStatus.APPLIED, ProposalStatus.WITHDRAWN},
}


def propose(service: Service, new: NewProposal, actor: Actor) -> Proposal:
    """Posting the same one again changes nothing, and the same id cannot be given another patch."""
    facts = new.model_dump(include=set(Facts.model_fields)) | {"by": str(actor.named(new.by))[:100]}
    line = ProposalLine(**facts, created_at=service.now(), green=new.tests.passed)
    patch = Change.read(Bundle(diff=new.patch), Settings()).bundle.diff
    if not patch:
        raise InputError("the patch changes nothing: send a unified diff")
    contents = Contents(summary=new.summary, patch=patch, tests=new.tests)
    if _find_line(service, new.id) is None:
        service.bucket.put(_contents_key(line), contents.model_dump_json().encode())
        register_project(service, new.project)
        service.table.write(Put(ProposalPointer(id=new.id, line=line.key), when=ABSENT), Put(line))
    stored = load_proposal(service, new.id)
    if (stored.patch_hash, stored.patch) != (new.patch_hash, patch):
        raise ConflictError(f"proposal {new.id} holds another patch: give a new patch a new id")
    return stored


def load_proposal(service: Service, proposal_id: str) -> Proposal:
    line = _load_line(service, proposal_id)
    contents = Contents.model_validate_json(service.bucket.get(_contents_key(line)) or b"")
    return Proposal(**dict(line), **dict(contents))


def list_proposals(service: Service, project: str, cursor: str | None = None) -> ProposalPage:
    """Newest first."""
    found = list(service.table.query(ProposalLine, f"proposals#{project}", after=cursor, reverse=True, limit=PAGE + 1))
    return ProposalPage(proposals=found[:PAGE], cursor=found[PAGE - 1].key.sk if len(found) > PAGE else None)


def rule(service: Service, proposal_id: str, ruling: Ruling, actor: Actor) -> Proposal:
    """Only an admin approves or rejects. The agent says that it applied a patch, or gave it up."""
    status = ProposalStatus(ruling.status)
    if status in (ProposalStatus.APPROVED, ProposalStatus.REJECTED) and actor.role is not Role.ADMIN:
        raise ForbiddenError("only an admin approves or rejects a proposal: use GANDALF_ADMIN_TOKEN")
    line = _load_line(service, proposal_id)
    if ruling.patch_hash != line.patch_hash:
        raise ConflictError("that is not the hash of this proposal's patch: read the proposal again")
    if status is ProposalStatus.APPROVED and not line.green:
        raise ConflictError("the patch did not pass its tests, so it cannot be approved")
    if status in _NEXT.get(line.status, ()):
        decision = {"decided_at": service.now(), "decided_by": str(actor.named(ruling.by)), "reason": ruling.reason}
        # Who approved it stays on record when the agent then applies it.
        update = {"status": status, **({} if line.decided_at else decision)}
        service.table.write(Put(line.model_copy(update=update), when=Attr("status").eq(line.status)))
    proposal = load_proposal(service, proposal_id)
    if proposal.status is not status:
        raise ConflictError(f"the proposal is already {proposal.status}")
    return proposal


def _find_line(service: Service, proposal_id: str) -> ProposalLine | None:
    pointer = service.table.get(ProposalPointer, Key(f"proposal#{proposal_id}")) if is_id(proposal_id) else None
    return service.table.get(ProposalLine, Key(*pointer.line)) if pointer else None


def _load_line(service: Service, proposal_id: str) -> ProposalLine:
    if line := _find_line(service, proposal_id):
        return line
    raise NotFoundError(f"there is no proposal {proposal_id[:40]}")


def _contents_key(line: ProposalLine) -> str:
    """With the time in it, the loser of a race to post an id cannot overwrite the winner's patch."""
    return f"proposals/{line.key.sk}.json"
