"""Approving and rejecting a proposal, here or in the back office."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from gandalf.errors import InputError, UnavailableError
from gandalf.records.proposals import Staleness, outlives, replaces
from gandalf_cli.bundling.masking import mask_typed
from gandalf_cli.fix.approval import back_office, display
from gandalf_cli.fix.approval.approval_lock import TreeChangedError
from gandalf_cli.fix.approval.proposal import LocalProposal, LocalStatus, PendingState, ProposalFolder
from gandalf_cli.fix.workspace.state import PendingAnswers
from gandalf_cli.fix.workspace.worktree import Manifest
from gandalf_cli.gates.gate import DeployTarget, uses_service
from gandalf_cli.git.repository import Repository, current_user
from gandalf_cli.pipeline.target import open_gate
from gandalf_cli.terminal import say

# The service takes a waiting command for gone after 90 seconds of silence.
_SURVEY_SECONDS = 20
_NOT_PENDING = {
    LocalStatus.APPLIED: "has been applied already",
    LocalStatus.REJECTED: "was rejected: run `gandalf fix` for another",
    LocalStatus.RED: "is not green, so it cannot be approved or rejected: run `gandalf fix` for another",
}


class OutdatedError(UnavailableError):
    """No decision is to be expected any more."""


@dataclass(frozen=True)
class _FitCheck:
    """It reads the work tree once, for all the proposals that it is asked about."""

    repository: Repository
    proposals: ProposalFolder
    _trees: dict[tuple[str, ...], Manifest] = field(default_factory=dict)

    def obstacle(self, proposal: LocalProposal) -> InputError | None:
        root = self.repository.root
        try:
            binding = self.proposals.binding(proposal)
            if (outputs := tuple(binding.outputs)) not in self._trees:
                self._trees[outputs] = binding.read_tree(root)
            binding.check_tree(root, proposal.tree, self._trees[outputs])
        except InputError as error:
            return error
        return None

    def staleness(self, proposal: LocalProposal) -> Staleness | None:
        """Of one that it holds, the service has said."""
        if proposal.posted:
            return proposal.stale
        with suppress(InputError):  # a damaged record of something else is no fault of this patch
            if any(each.status is not LocalStatus.RED and replaces(each, proposal) for each in self.proposals.all()):
                return Staleness.REPLACED
            if proposal.report_id and not uses_service():
                target = DeployTarget(proposal.project, proposal.environment)
                if any(
                    outlives(proposal, each) for each in open_gate(target, self.repository).search(proposal.report_id)
                ):
                    return Staleness.REPORT_ENDED
        return None


@dataclass
class Decisions:
    repository: Repository
    _next_survey: float = field(default=0, init=False)

    @cached_property
    def proposals(self) -> ProposalFolder:
        return ProposalFolder(self.repository.root)

    def post(self, proposal: LocalProposal) -> LocalProposal:
        """A proposal that the service does not get can still be decided here."""
        try:
            back_office.post(proposal, current_user(self.repository))
        except (InputError, UnavailableError) as error:
            say(f"The proposal did not reach the back office: {error}")
            return proposal
        return self.proposals.save(proposal, posted=True)

    def approve(self, proposal: LocalProposal) -> LocalProposal:
        """The only step that writes to the real repository. A rejection in the back office stands."""
        with self.proposals.deciding(proposal) as now:
            if _pending(now).posted and not uses_service():
                raise InputError("the back office may have rejected this proposal: set GANDALF_URL and GANDALF_TOKEN")
            applied = self._apply(_pending(self._hear(now)))
        self._outdate_others()
        return applied

    def reject(self, proposal: LocalProposal, reason: str = "") -> LocalProposal:
        reason = mask_typed(reason, self.repository)
        with self.proposals.deciding(proposal) as now:
            with suppress(InputError, UnavailableError):
                now = self._hear(now, brief=True)
            return self._decide(_pending(now), LocalStatus.REJECTED, current_user(self.repository), reason)

    def refresh(self, proposal: LocalProposal) -> LocalProposal:
        """For a command that waits: follows what another terminal or the back office has decided."""
        with self.proposals.deciding(proposal) as now:
            if (now := self._hear(now)).status is not LocalStatus.PENDING:
                return now
            if now.approved_by:
                now = self._apply(now)
            elif time.monotonic() >= self._next_survey:
                now = self._look(now, _FitCheck(self.repository, self.proposals), waiting=True)
                self._next_survey = time.monotonic() + _SURVEY_SECONDS
        if now.status is LocalStatus.APPLIED:
            self._outdate_others()
        elif now.stale in (Staleness.REPLACED, Staleness.REPORT_ENDED):
            raise OutdatedError(display.cause(now))
        return now

    def catch_up(self, proposals: list[LocalProposal]) -> list[LocalProposal]:
        """Each as it now stands, here and in the back office. Nothing is applied."""
        survey, current, reachable = _FitCheck(self.repository, self.proposals), [], True
        for proposal in proposals:
            with self.proposals.deciding(proposal) as now:
                try:
                    now = self._hear(self._tell(now, brief=True), brief=True) if reachable else now
                except (InputError, UnavailableError) as error:
                    say(f"The back office may know more: {error}")
                    reachable = False
                current.append(self._look(now, survey, tell=reachable) if now.standing else now)
        return current

    def _hear(self, proposal: LocalProposal, brief: bool = False) -> LocalProposal:
        if not (proposal.status is LocalStatus.PENDING and _is_shared(proposal)):
            return proposal
        ruling = back_office.ruling(proposal, brief)
        by = ruling.decided_by or ""
        if ruling.status in ("rejected", "withdrawn"):
            reason = mask_typed(ruling.reason, self.repository)
            return self.proposals.save(proposal, status=LocalStatus.REJECTED, decided_by=by, reason=reason)
        stale = None if ruling.stale is Staleness.TREE_CHANGED else ruling.stale  # that is for this machine to say
        return self._update(proposal, approved_by=by if ruling.status in ("approved", "failed") else "", stale=stale)

    def _look(
        self, proposal: LocalProposal, survey: _FitCheck, waiting: bool = False, tell: bool = True
    ) -> LocalProposal:
        obstacle = survey.obstacle(proposal)
        if proposal.standing is PendingState.FAILED and proposal.needs_retry and not obstacle:
            return proposal  # only another try tells whether it can be written now
        if tell:
            _note(proposal, obstacle, waiting)
        return self._update(proposal, obstacle=str(obstacle or ""), needs_retry=False, stale=survey.staleness(proposal))

    def _apply(self, proposal: LocalProposal) -> LocalProposal:
        root = self.repository.root
        try:
            self.proposals.binding(proposal).apply(root, proposal.patch, proposal.patch_hash, proposal.tree)
        except InputError as error:
            needs_retry = not isinstance(error, TreeChangedError)
            _note(self._update(proposal, obstacle=str(error), needs_retry=needs_retry), error)
            raise
        applied = self._decide(proposal, LocalStatus.APPLIED, proposal.approved_by or current_user(self.repository))
        PendingAnswers(self.repository).release()
        return applied

    def _decide(self, proposal: LocalProposal, status: LocalStatus, by: str, reason: str = "") -> LocalProposal:
        decision = {"status": status, "decided_by": by, "reason": reason, "untold": proposal.posted}
        decided = self.proposals.save(proposal, **decision, stale=None, obstacle="", needs_retry=False)
        try:
            return self._tell(decided)
        except (InputError, UnavailableError) as error:
            say(f"The back office was not told: {error}")
            return decided

    def _tell(self, proposal: LocalProposal, brief: bool = False) -> LocalProposal:
        if not (proposal.untold and uses_service()):
            return proposal
        by, refusal = back_office.tell(proposal, brief)
        if refusal:
            say(f"The back office did not take the decision on {proposal.short_id}: {refusal}")
        return self.proposals.save(proposal, untold=False, decided_by=by)

    def _outdate_others(self) -> None:
        """The tree has moved on, which the back office cannot see."""
        with suppress(InputError):
            self.catch_up([each for each in self.proposals.all() if each.standing and _is_shared(each)])

    def _update(self, proposal: LocalProposal, **changes: object) -> LocalProposal:
        return proposal if proposal.model_copy(update=changes) == proposal else self.proposals.save(proposal, **changes)


def _is_shared(proposal: LocalProposal) -> bool:
    return proposal.posted and uses_service()


def _note(proposal: LocalProposal, obstacle: InputError | None, waiting: bool = False) -> None:
    """No decision hangs on it, and the next look says it again."""
    if _is_shared(proposal):
        with suppress(InputError, UnavailableError):
            back_office.note(proposal, obstacle, waiting)


def _pending(proposal: LocalProposal) -> LocalProposal:
    if proposal.status is not LocalStatus.PENDING:
        raise InputError(f"the proposal {proposal.short_id} {_NOT_PENDING[proposal.status]}")
    return proposal
