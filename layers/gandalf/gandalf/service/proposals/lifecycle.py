"""Posting, reading and deciding proposals."""

from datetime import timedelta

from boto3.dynamodb.conditions import Attr

from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.errors import ConflictError, InputError
from gandalf.records.proposals import Staleness, outlives, replaces
from gandalf.service.auth.actor import Actor, Role
from gandalf.service.aws.items import ABSENT, Key, Put, Update
from gandalf.service.aws.service import Service
from gandalf.service.errors import ForbiddenError, NotFoundError
from gandalf.service.history.reports import find_entry, is_id
from gandalf.service.projects import register_project
from gandalf.service.proposals.proposal import (
    AgentNote,
    Approval,
    NewProposal,
    Proposal,
    ProposalContents,
    ProposalFields,
    ProposalLine,
    ProposalPage,
    ProposalPointer,
    ProposalStatus,
    Ruling,
)
from gandalf.settings import Settings
from gandalf.translations import Message

PAGE = 50
_EXPIRES_AFTER = timedelta(days=7)
_AGENT_GONE_AFTER = timedelta(seconds=90)
_BY_ADMINS = {ProposalStatus.APPROVED, ProposalStatus.REJECTED}
_BY_THE_AGENT = {ProposalStatus.APPLIED, ProposalStatus.WITHDRAWN}
_NEXT = {ProposalStatus.PENDING: _BY_ADMINS | _BY_THE_AGENT, ProposalStatus.APPROVED: _BY_THE_AGENT}


def propose(service: Service, new: NewProposal, actor: Actor) -> Proposal:
    """Posting the same one again changes nothing, and the same id cannot be given another patch."""
    facts = new.model_dump(include=set(ProposalFields.model_fields))
    facts |= {"by": str(actor.named(new.by))[:100], "remaining_count": max(new.remaining_count, len(new.remaining))}
    line = ProposalLine(**facts, created_at=service.now(), green=new.tests.passed)
    patch = Change.read(Bundle(diff=new.patch), Settings()).bundle.diff
    if not patch:
        raise InputError(Message("the patch changes nothing: send a unified diff"))
    contents = ProposalContents(summary=new.summary, patch=patch, tests=new.tests, remaining=new.remaining)
    if _find_line(service, new.id) is None:
        service.bucket.put(_contents_key(line), contents.model_dump_json().encode())
        register_project(service, new.project)
        service.table.write(Put(ProposalPointer(id=new.id, line=line.key), when=ABSENT), Put(line))
    stored = load_proposal(service, new.id)
    if (stored.patch_hash, stored.patch) != (new.patch_hash, patch):
        raise ConflictError(Message("proposal {id} holds another patch: give a new patch a new id", id=new.id))
    if stored.green:
        _replace_older(service, stored)
    return stored


def load_proposal(service: Service, proposal_id: str) -> Proposal:
    line = _with_current_status(service, _load_line(service, proposal_id))
    contents = ProposalContents.model_validate_json(service.bucket.get(_contents_key(line)) or b"")
    return Proposal(**dict(line), **dict(contents))


def list_proposals(service: Service, project: str, cursor: str | None = None) -> ProposalPage:
    """Newest first."""
    found = list(service.table.query(ProposalLine, f"proposals#{project}", after=cursor, reverse=True, limit=PAGE + 1))
    lines = [_with_current_status(service, each) for each in found[:PAGE]]
    return ProposalPage(proposals=lines, cursor=lines[-1].key.sk if len(found) > PAGE else None)


def decide(service: Service, proposal_id: str, ruling: Ruling, actor: Actor) -> Proposal:
    """Only an admin approves or rejects, even a stale proposal. The agent reports `applied` or `withdrawn`."""
    status, by = ProposalStatus(ruling.status), str(actor.named(ruling.by))
    if status in _BY_ADMINS and actor.role is not Role.ADMIN:
        raise ForbiddenError(Message("only an admin approves or rejects a proposal: use GANDALF_ADMIN_TOKEN"))
    line = _load_patch_line(service, proposal_id, ruling.patch_hash)
    if status is ProposalStatus.APPROVED and not line.green:
        raise ConflictError(Message("the patch did not pass its tests, so it cannot be approved"))
    while status in _NEXT.get(line.status, ()):
        changes: dict[str, object] = {"decided_at": service.now(), "decided_by": by, "reason": ruling.reason}
        if line.decided_at and status is ProposalStatus.APPLIED:  # who approved it stays on record
            changes = {}
        elif line.decided_at:
            changes["approval"] = Approval(by=line.decided_by, at=line.decided_at, reason=line.reason).model_dump()
        service.table.write(Update(line.key, set=changes | {"status": status}, when=Attr("status").eq(line.status)))
        line = _load_line(service, proposal_id)
    if line.status is not status or (status in _BY_ADMINS and (line.decided_by, line.reason) != (by, ruling.reason)):
        raise ConflictError(_already_decided(line))
    return load_proposal(service, proposal_id)


def add_agent_note(service: Service, proposal_id: str, note: AgentNote) -> ProposalLine:
    line = _load_patch_line(service, proposal_id, note.patch_hash)
    changes = note.model_dump(include={"obstacle"}) | ({"heard_at": service.now()} if note.waiting else {})
    service.table.write(Update(line.key, set=changes, when=Attr("status").is_in(list(_NEXT))))
    return _with_current_status(service, _load_line(service, proposal_id))


def _with_current_status(service: Service, line: ProposalLine) -> ProposalLine:
    if line.status is ProposalStatus.APPROVED and line.obstacle:
        return line.model_copy(update={"status": ProposalStatus.FAILED})
    if line.status is ProposalStatus.PENDING and (cause := _staleness(service, line)):
        return line.model_copy(update={"status": ProposalStatus.STALE, "stale": cause})
    return line.model_copy(update={"obstacle": None}) if line.status is ProposalStatus.APPLIED else line


def _staleness(service: Service, line: ProposalLine) -> Staleness | None:
    if line.replaced_by:
        return Staleness.REPLACED
    if service.now() - line.created_at > _EXPIRES_AFTER:
        return Staleness.EXPIRED
    if line.report_id and outlives(line, find_entry(service, line.report_id)):
        return Staleness.REPORT_ENDED
    if line.obstacle:
        return Staleness.TREE_CHANGED
    return Staleness.AGENT_GONE if line.heard_at and service.now() - line.heard_at > _AGENT_GONE_AFTER else None


def _replace_older(service: Service, newer: ProposalLine) -> None:
    for older in service.table.query(ProposalLine, newer.key.pk, after=newer.key.sk, reverse=True, limit=PAGE):
        if older.status is ProposalStatus.PENDING and not older.replaced_by and replaces(newer, older):
            service.table.write(Update(older.key, set={"replaced_by": newer.id}, when=Attr("status").eq(older.status)))


def _already_decided(line: ProposalLine) -> Message:
    return {
        ProposalStatus.APPROVED: Message("the proposal is already approved, by {by}", by=line.decided_by),
        ProposalStatus.REJECTED: Message("the proposal is already rejected, by {by}", by=line.decided_by),
        ProposalStatus.WITHDRAWN: Message("the proposal is already withdrawn, by {by}", by=line.decided_by),
        ProposalStatus.APPLIED: Message("the proposal is already applied"),
    }[line.status]


def _load_patch_line(service: Service, proposal_id: str, patch_hash: str) -> ProposalLine:
    line = _load_line(service, proposal_id)
    if patch_hash != line.patch_hash:
        raise ConflictError(Message("that is not the hash of this proposal's patch: read the proposal again"))
    return line


def _find_line(service: Service, proposal_id: str) -> ProposalLine | None:
    pointer = service.table.get(ProposalPointer, ProposalPointer.key_of(id=proposal_id)) if is_id(proposal_id) else None
    return service.table.get(ProposalLine, Key(*pointer.line)) if pointer else None


def _load_line(service: Service, proposal_id: str) -> ProposalLine:
    if line := _find_line(service, proposal_id):
        return line
    raise NotFoundError(Message("there is no proposal {id}", id=proposal_id[:40]))


def _contents_key(line: ProposalLine) -> str:
    """It holds the time, so that of two racing posts of one id, the loser cannot overwrite the winner's patch."""
    return f"proposals/{line.key.sk}.json"
