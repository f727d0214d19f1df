"""The fix agent's proposals."""

from typing import Annotated
from uuid import UUID

from aws_lambda_powertools.event_handler.openapi.params import Query

from gandalf.service.api.http import Api
from gandalf.service.api.routes import Routes
from gandalf.service.auth.actor import Role
from gandalf.service.aws.service import connect
from gandalf.service.projects import PageQuery
from gandalf.service.proposals.lifecycle import add_agent_note, decide, list_proposals, load_proposal, propose
from gandalf.service.proposals.proposal import AgentNote, NewProposal, Proposal, ProposalLine, ProposalPage, Ruling


def add(api: Api) -> None:
    routes = Routes(api, "Fix proposals")

    @routes.admin("POST", "/proposals", Role.DEPLOY, 409, 413)
    def add_proposal(proposal: NewProposal) -> Proposal:
        """Propose a patch."""
        return propose(connect(), proposal, api.caller)

    @routes.admin("GET", "/proposals", Role.DEPLOY)
    def read_proposals(query: Annotated[PageQuery, Query()]) -> ProposalPage:
        """List the proposals, newest first."""
        return list_proposals(connect(), query.project, query.cursor)

    @routes.admin("GET", "/proposals/<id>", Role.DEPLOY, 404)
    def read_proposal(id: UUID) -> Proposal:
        """Read a proposal, and what was decided."""
        return load_proposal(connect(), str(id))

    @routes.admin("PATCH", "/proposals/<id>", Role.DEPLOY, 404, 409)
    def rule_on_proposal(id: UUID, ruling: Ruling) -> Proposal:
        """Decide a proposal.

        Only an admin approves or rejects. The agent says that it applied or withdrew it.
        """
        return decide(connect(), str(id), ruling, api.caller)

    @routes.admin("POST", "/proposals/<id>/agent", Role.DEPLOY, 404, 409)
    def note_agent(id: UUID, note: AgentNote) -> ProposalLine:
        """Say that the agent is waiting, or what keeps it from applying the patch.

        With an obstacle, a pending proposal reads `stale` and an approved one `failed`.
        """
        return add_agent_note(connect(), str(id), note)
