"""Approving and rejecting a proposal, here or in the back office."""

import time
from contextlib import suppress

from gandalf.errors import InputError, UnavailableError
from gandalf.records.proposals import Staleness, outlives, replaces
from gandalf_cli.bundling.masking import mask_typed
from gandalf_cli.fix.approval import back_office
from gandalf_cli.fix.approval.approval_lock import TreeChangedError
from gandalf_cli.fix.approval.proposal import LocalProposal, LocalStatus, PendingState, ProposalFolder
from gandalf_cli.fix.workspace.state import PendingAnswers
from gandalf_cli.fix.workspace.worktree import Manifest
from gandalf_cli.gates.gate import DeployTarget, uses_service
from gandalf_cli.git.repository import Repository, current_user
from gandalf_cli.pipeline.target import open_gate
from gandalf_cli.terminal import say

# After 90 seconds of silence, the service assumes that a waiting command has gone.
_CHECK_SECONDS = 20
_NOT_PENDING = {
    LocalStatus.APPLIED: "has been applied already",
    LocalStatus.REJECTED: "was rejected: run `gandalf fix` for another",
    LocalStatus.RED: "is not green, so it cannot be approved or rejected: run `gandalf fix` for another",
}
# The work tree, read once for many proposals. The key is the output files that a reading leaves out.
_Trees = dict[tuple[str, ...], Manifest]


class Decisions:
    def __init__(self, repository: Repository) -> None:
        self.repository, self.proposals = repository, ProposalFolder(repository.root)
        self._next_check = 0.0

    def post(self, proposal: LocalProposal) -> LocalProposal:
        """A proposal that the service does not get can still be decided here."""
        try:
            back_office.post(proposal, current_user(self.repository))
        except (InputError, UnavailableError) as error:
            say(f"The proposal did not reach the back office: {error}")
            return proposal
        return self.proposals.save(proposal, posted=True)

    def approve(self, proposal: LocalProposal) -> LocalProposal:
        """The only step that writes to the real repository. It cannot overrule a rejection in the back office."""
        with self.proposals.locked(proposal) as now:
            if _require_pending(now).posted and not uses_service():
                raise InputError("the back office may have rejected this proposal: set GANDALF_URL and GANDALF_TOKEN")
            applied = self._apply(_require_pending(self._pull(now)))
        self._sync_others()
        return applied

    def reject(self, proposal: LocalProposal, reason: str = "") -> LocalProposal:
        reason = mask_typed(reason, self.repository)
        with self.proposals.locked(proposal) as now:
            with suppress(InputError, UnavailableError):
                now = self._pull(now, brief=True)
            return self._decide(_require_pending(now), LocalStatus.REJECTED, current_user(self.repository), reason)

    def refresh(self, proposal: LocalProposal) -> LocalProposal:
        """For a command that waits: follows what another terminal or the back office has decided."""
        with self.proposals.locked(proposal) as now:
            if (now := self._pull(now)).status is not LocalStatus.PENDING:
                return now
            if now.approved_by:
                now = self._apply(now)
            elif time.monotonic() >= self._next_check:
                now = self._check(now, {}, waiting=True)
                self._next_check = time.monotonic() + _CHECK_SECONDS
        if now.status is LocalStatus.APPLIED:
            self._sync_others()
        elif now.stale in (Staleness.REPLACED, Staleness.REPORT_ENDED):
            raise UnavailableError(now.why_not_applied)  # nobody will decide on it now
        return now

    def sync(self, proposals: list[LocalProposal]) -> list[LocalProposal]:
        """Brings each up to date with the work tree and the back office. Nothing is applied."""
        trees, current, reachable = _Trees(), [], True
        for proposal in proposals:
            with self.proposals.locked(proposal) as now:
                try:
                    now = self._pull(self._push(now, brief=True), brief=True) if reachable else now
                except (InputError, UnavailableError) as error:
                    say(f"The back office may know more: {error}")
                    reachable = False
                current.append(self._check(now, trees, send=reachable) if now.standing else now)
        return current

    def _pull(self, proposal: LocalProposal, brief: bool = False) -> LocalProposal:
        if not (proposal.status is LocalStatus.PENDING and _is_shared(proposal)):
            return proposal
        remote = back_office.fetch_decision(proposal, brief)
        by = remote.decided_by or ""
        if remote.status in ("rejected", "withdrawn"):
            reason = mask_typed(remote.reason, self.repository)
            return self.proposals.save(proposal, status=LocalStatus.REJECTED, decided_by=by, reason=reason)
        stale = None if remote.stale is Staleness.TREE_CHANGED else remote.stale  # only this machine can tell
        return self._update(proposal, approved_by=by if remote.status in ("approved", "failed") else "", stale=stale)

    def _check(self, proposal: LocalProposal, trees: _Trees, waiting: bool = False, send: bool = True) -> LocalProposal:
        """Records whether its patch still fits the work tree, and is still wanted."""
        obstacle = self._find_obstacle(proposal, trees)
        if proposal.standing is PendingState.FAILED and proposal.needs_retry and not obstacle:
            return proposal  # only another try tells whether it can be written now
        if send:
            _send_obstacle(proposal, obstacle, waiting)
        stale = proposal.stale if proposal.posted else self._staleness(proposal)
        return self._update(proposal, obstacle=str(obstacle or ""), needs_retry=False, stale=stale)

    def _find_obstacle(self, proposal: LocalProposal, trees: _Trees) -> InputError | None:
        try:
            lock = self.proposals.approval_lock(proposal)
            if (outputs := tuple(lock.outputs)) not in trees:
                trees[outputs] = lock.read_tree(self.repository.root)
            lock.check_tree(self.repository.root, proposal.tree, trees[outputs])
        except InputError as error:
            return error
        return None

    def _staleness(self, proposal: LocalProposal) -> Staleness | None:
        """For a proposal that the service does not have, and so cannot judge."""
        with suppress(InputError):  # a damaged record of something else is no fault of this patch
            if any(each.status is not LocalStatus.RED and replaces(each, proposal) for each in self.proposals.all()):
                return Staleness.REPLACED
            if proposal.report_id and not uses_service():
                gate = open_gate(DeployTarget(proposal.project, proposal.environment), self.repository)
                if any(outlives(proposal, each) for each in gate.search(proposal.report_id)):
                    return Staleness.REPORT_ENDED
        return None

    def _apply(self, proposal: LocalProposal) -> LocalProposal:
        root = self.repository.root
        try:
            self.proposals.approval_lock(proposal).apply(root, proposal.patch, proposal.patch_hash, proposal.tree)
        except InputError as error:
            needs_retry = not isinstance(error, TreeChangedError)
            _send_obstacle(self._update(proposal, obstacle=str(error), needs_retry=needs_retry), error)
            raise
        applied = self._decide(proposal, LocalStatus.APPLIED, proposal.approved_by or current_user(self.repository))
        PendingAnswers(self.repository).release()
        return applied

    def _decide(self, proposal: LocalProposal, status: LocalStatus, by: str, reason: str = "") -> LocalProposal:
        decision = {"status": status, "decided_by": by, "reason": reason, "untold": proposal.posted}
        decided = self.proposals.save(proposal, **decision, stale=None, obstacle="", needs_retry=False)
        try:
            return self._push(decided)
        except (InputError, UnavailableError) as error:
            say(f"The back office was not told: {error}")
            return decided

    def _push(self, proposal: LocalProposal, brief: bool = False) -> LocalProposal:
        if not (proposal.untold and uses_service()):
            return proposal
        return self.proposals.save(proposal, untold=False, decided_by=back_office.send_decision(proposal, brief))

    def _sync_others(self) -> None:
        """An applied patch has changed the work tree, which the back office cannot see."""
        with suppress(InputError):
            self.sync([each for each in self.proposals.all() if each.standing and _is_shared(each)])

    def _update(self, proposal: LocalProposal, **changes: object) -> LocalProposal:
        return proposal if proposal.model_copy(update=changes) == proposal else self.proposals.save(proposal, **changes)


def _is_shared(proposal: LocalProposal) -> bool:
    return proposal.posted and uses_service()


def _send_obstacle(proposal: LocalProposal, obstacle: InputError | None, waiting: bool = False) -> None:
    """A failure is ignored: no decision depends on it, and the next check sends it again."""
    if _is_shared(proposal):
        with suppress(InputError, UnavailableError):
            back_office.send_obstacle(proposal, obstacle, waiting)


def _require_pending(proposal: LocalProposal) -> LocalProposal:
    if proposal.status is not LocalStatus.PENDING:
        raise InputError(f"the proposal {proposal.short_id} {_NOT_PENDING[proposal.status]}")
    return proposal
