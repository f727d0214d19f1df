"""The named tokens: listing, creating and revoking them."""

from gandalf.service.auth import named_tokens
from gandalf.service.auth.actor import Role
from gandalf.service.auth.named_tokens import CreatedToken, Kind, NewToken
from gandalf.service.pages.rendering import Reply
from gandalf.service.pages.request import Visit, validate
from gandalf.service.pages.site import Site


def add(site: Site) -> None:
    site.for_admins("GET", "/backoffice/tokens", show)
    site.for_admins("POST", "/backoffice/tokens", create)
    site.for_admins("POST", "/backoffice/tokens/<id>/revoke", revoke)


def show(visit: Visit, created: CreatedToken | None = None) -> Reply:
    return visit.render(
        "tokens.html",
        tokens=named_tokens.list_tokens(visit.service, visit.session.actor),
        created=created,
        kinds=list(Kind),
        roles=list(Role),
        limits=named_tokens,
    )


def create(visit: Visit) -> Reply:
    """It answers with the page and not a redirect, so that the token is in no address or cookie."""
    typed = {name: visit.field(name) for name in ("name", "kind", "role", "days")}
    new = validate(NewToken, **typed, project=visit.field("project").strip() or None)
    # A page that cannot be shown must leave no token behind.
    visit.session.actor.require_project(visit.project)
    return show(visit, named_tokens.create_token(visit.service, new, visit.session.actor))


def revoke(visit: Visit, id: str) -> Reply:
    named_tokens.revoke_token(visit.service, id, visit.session.actor)
    return visit.confirm("revoked")
