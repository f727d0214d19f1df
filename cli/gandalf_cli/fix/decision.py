"""Approving and rejecting a proposal, here or in the back office."""

from dataclasses import dataclass
from functools import cached_property

from gandalf.errors import InputError, UnavailableError
from gandalf_cli.fix import back_office
from gandalf_cli.fix.answers import HeldAnswers
from gandalf_cli.fix.proposal import Proposal, Proposals, Status
from gandalf_cli.gates.opening import uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.identity import who
from gandalf_cli.masking import mask_typed
from gandalf_cli.terminal import say

_NOT_PENDING = {
    Status.APPLIED: "has been applied already",
    Status.REJECTED: "was rejected: run `gandalf fix` for another",
    Status.RED: "is not green, so it cannot be approved or rejected: run `gandalf fix` for another",
}


@dataclass(frozen=True)
class Decisions:
    repository: Repository

    @cached_property
    def proposals(self) -> Proposals:
        return Proposals(self.repository.root)

    def post(self, proposal: Proposal) -> Proposal:
        """A proposal that the service does not get can still be decided here."""
        try:
            back_office.post(proposal, who(self.repository))
        except (InputError, UnavailableError) as error:
            say(f"The proposal did not reach the back office: {error}")
            return proposal
        return self.proposals.save(proposal, posted=True)

    def approve(self, proposal: Proposal) -> Proposal:
        """The only step that writes to the real repository. A rejection in the back office stands."""
        with self.proposals.deciding(proposal) as now:
            if _pending(now).posted and not uses_service():
                raise InputError("the back office may have rejected this proposal: set GANDALF_URL and GANDALF_TOKEN")
            ruled = self._follow(now)
            return ruled if ruled.status is Status.APPLIED else self._apply(_pending(ruled), who(self.repository))

    def reject(self, proposal: Proposal, reason: str = "") -> Proposal:
        reason = mask_typed(reason, self.repository)
        with self.proposals.deciding(proposal) as now:
            decided = {"status": Status.REJECTED, "decided_by": who(self.repository), "reason": reason}
            return self._tell(self.proposals.save(_pending(now), **decided), "withdrawn")

    def refresh(self, proposal: Proposal) -> Proposal:
        """Takes in what another terminal or the back office has decided."""
        with self.proposals.deciding(proposal) as now:
            return self._follow(now) if now.status is Status.PENDING else now

    def _follow(self, proposal: Proposal) -> Proposal:
        if not (proposal.posted and uses_service()):
            return proposal
        status, by, reason = back_office.ruling(proposal)
        if status in ("rejected", "withdrawn"):
            reason = mask_typed(reason, self.repository)
            return self.proposals.save(proposal, status=Status.REJECTED, decided_by=by, reason=reason)
        return self._apply(proposal, by) if status == "approved" else proposal

    def _apply(self, proposal: Proposal, by: str) -> Proposal:
        self.proposals.binding(proposal).apply(self.repository.root, proposal.patch, proposal.patch_hash, proposal.tree)
        applied = self.proposals.save(proposal, status=Status.APPLIED, decided_by=by)
        HeldAnswers(self.repository).release()
        return self._tell(applied, "applied")

    def _tell(self, proposal: Proposal, status: str) -> Proposal:
        try:
            if proposal.posted and uses_service():
                back_office.tell(proposal, status)
        except (InputError, UnavailableError) as error:
            say(f"The back office was not told: {error}")
        return proposal


def _pending(proposal: Proposal) -> Proposal:
    if proposal.status is not Status.PENDING:
        raise InputError(f"the proposal {proposal.short_id} {_NOT_PENDING[proposal.status]}")
    return proposal
