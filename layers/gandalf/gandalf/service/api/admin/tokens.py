"""The named tokens. The admin of one project manages only that project's."""

from gandalf.report.finding import Record
from gandalf.service.api.http import Api
from gandalf.service.api.routes import Routes
from gandalf.service.auth.actor import Role
from gandalf.service.auth.named_tokens import CreatedToken, NewToken, Token, create_token, list_tokens, revoke_token
from gandalf.service.aws.service import connect


class TokenList(Record):
    tokens: list[Token]


def add(api: Api) -> None:
    routes = Routes(api, "Tokens")

    @routes.admin("GET", "/tokens", Role.ADMIN)
    def read_tokens() -> TokenList:
        """List the named tokens, the active ones first."""
        return TokenList(tokens=list_tokens(connect(), api.caller))

    @routes.admin("POST", "/tokens", Role.ADMIN)
    def add_token(new: NewToken) -> CreatedToken:
        """Create a token for a person or a pipeline.

        The reply holds the token, which is never shown again.
        """
        return create_token(connect(), new, api.caller)

    @routes.admin("DELETE", "/tokens/<id>", Role.ADMIN, 404)
    def remove_token(id: str) -> Token:
        """Revoke a token, and end its sessions, at once."""
        return revoke_token(connect(), id, api.caller)
