"""The named tokens: listing, creating and revoking them."""

from gandalf.service.auth import named_tokens
from gandalf.service.auth.actor import Role
from gandalf.service.auth.named_tokens import CreatedToken, Kind, NewToken
from gandalf.service.pages.rendering import Reply
from gandalf.service.pages.request import UserRequest, validate


def show(request: UserRequest, created: CreatedToken | None = None) -> Reply:
    return request.render(
        "tokens.html",
        tokens=named_tokens.list_tokens(request.service, request.actor),
        created=created,
        kinds=list(Kind),
        roles=list(Role),
        limits=named_tokens,
    )


def create(request: UserRequest) -> Reply:
    """It answers with the page and not a redirect, so that the token is in no address or cookie."""
    typed = request.fields("name", "kind", "role", "days")
    new = validate(NewToken, **typed, project=request.field("project").strip() or None)
    # A page that cannot be shown must leave no token behind.
    request.actor.require_project(request.project)
    return show(request, named_tokens.create_token(request.service, new, request.actor))


def revoke(request: UserRequest, id: str) -> Reply:
    named_tokens.revoke_token(request.service, id, request.actor)
    return request.confirm("revoked")
