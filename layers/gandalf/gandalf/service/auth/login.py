"""Authentication: by a bearer token, or by the cookie of a session that a token opened."""

import hmac
import secrets
from datetime import datetime, timedelta
from typing import NamedTuple

from aws_lambda_powertools.shared.cookies import Cookie, SameSite
from aws_lambda_powertools.utilities.data_classes.common import BaseProxyEvent

from gandalf.service.auth.actor import Actor, Role, plain_name
from gandalf.service.auth.named_tokens import Kind, find_by_secret, find_token, hash_secret, use_token
from gandalf.service.aws.items import Delete, Item, Put
from gandalf.service.aws.service import SecretVersion, Service
from gandalf.service.errors import ForbiddenError, UnauthorizedError
from gandalf.translations import Message

COOKIE = "gandalf_session"
CSRF_HEADER = "X-CSRF-Token"
LIFETIME = timedelta(hours=12)
_SHARED_ROLES = (Role.DEPLOY, Role.ADMIN)
# How long a replaced shared token still works, so that every hook can be given the new one. Rotating twice ends it.
_GRACE_TIME = timedelta(hours=24)


class Session(NamedTuple):
    actor: Actor
    csrf: str


class _StoredSession(Item):
    """`id` is the hash of the cookie."""

    KEY = "session#{id}", "-"
    id: str
    csrf: str
    expires_at: datetime
    # The named token that opened it or, for the shared admin token, the claimed name and `_admin_mac`.
    token_id: str | None = None
    name: str = ""
    seal: str = ""

    @property
    def discard_at(self) -> datetime:
        return self.expires_at


def authenticate(service: Service, authorization: str | None) -> Actor:
    scheme, _, token = (authorization or "").strip().partition(" ")
    token = token.strip() if scheme.lower() == "bearer" else ""
    if named := find_by_secret(service, token):
        return use_token(service, named)
    if role := shared_token_role(service, token):
        return Actor(role)
    raise UnauthorizedError("the token is missing or wrong: send `Authorization: Bearer $GANDALF_TOKEN`")


def shared_token_role(service: Service, token: str) -> Role | None:
    """Which of the stack's two shared tokens this is, if any."""

    def matches(role: Role, stage: str) -> bool:
        version = _read_token(service, role, stage)
        return version is not None and hmac.compare_digest(token.encode(errors="replace"), version.value.encode())

    current = (role for role in _SHARED_ROLES if matches(role, "AWSCURRENT"))
    in_grace = (role for role in _SHARED_ROLES if service.now() < _grace_ends(service, role))
    replaced = (role for role in in_grace if matches(role, "AWSPREVIOUS"))
    return (next(current, None) or next(replaced, None)) if token else None


def log_in(service: Service, event: BaseProxyEvent, token: str, name: str = "") -> Cookie:
    """Ends the browser's earlier session. The cookie is SameSite=Lax, so that a link in an email opens logged in."""
    secret = secrets.token_urlsafe(32)
    session = _new_session(service, secret, token.strip(), name)
    log_out(service, event)
    service.table.write(Put(session))
    return Cookie(
        COOKIE,
        secret,
        path="/",
        # Only the local stack is reached over plain HTTP.
        secure=event.headers.get("x-forwarded-proto") != "http",
        http_only=True,
        same_site=SameSite.LAX_MODE,
        max_age=int(LIFETIME.total_seconds()),
    )


def log_out(service: Service, event: BaseProxyEvent) -> Cookie:
    if secret := event.resolved_cookies_field.get(COOKIE):
        service.table.write(Delete(_StoredSession.key_of(id=hash_secret(secret))))
    return Cookie(COOKIE, "", path="/", secure=False, http_only=True, max_age=-1)


def check_csrf(expected: str, given: str | None) -> None:
    """Each write must send the session's CSRF token back, which a page of another site cannot do."""
    if not hmac.compare_digest((given or "").encode(errors="replace"), expected.encode()):
        raise ForbiddenError(
            Message("the request lacks this session's {header}: reload the page and try again", header=CSRF_HEADER)
        )


def has_cookie(event: BaseProxyEvent) -> bool:
    return COOKIE in event.resolved_cookies_field


def session_of(service: Service, event: BaseProxyEvent) -> Session:
    secret = event.resolved_cookies_field.get(COOKIE, "")
    stored = service.table.get(_StoredSession, _StoredSession.key_of(id=hash_secret(secret))) if secret else None
    if stored is None:
        raise UnauthorizedError(Message("you are not logged in: log in at /backoffice, or send a token"))
    if stored.expires_at > service.now():
        if stored.token_id and (named := find_token(service, stored.token_id)):
            return Session(use_token(service, named), stored.csrf)
        if hmac.compare_digest(stored.seal, _admin_mac(service, secret)):
            return Session(Actor(Role.ADMIN, stored.name), stored.csrf)
    raise UnauthorizedError(Message("your session has expired: log in again"))


def _new_session(service: Service, secret: str, token: str, name: str) -> _StoredSession:
    csrf, ends = secrets.token_urlsafe(24), service.now() + LIFETIME
    session = _StoredSession(id=hash_secret(secret), csrf=csrf, expires_at=ends)
    named = find_by_secret(service, token)
    role = named.role if named else shared_token_role(service, token)
    if role is None:
        raise UnauthorizedError(Message("that token is not known: check that it was copied whole"))
    if role is Role.DEPLOY or (named and named.kind is Kind.PIPELINE):
        raise ForbiddenError(Message("that token is for deploys or a pipeline: log in with a member's or an admin's"))
    if named:
        use_token(service, named)
        return session.model_copy(update={"token_id": named.id})
    if token != _current_token(service, Role.ADMIN).value:
        ends = min(ends, _grace_ends(service, Role.ADMIN))
    return session.model_copy(
        update={"name": plain_name(name), "seal": _admin_mac(service, secret), "expires_at": ends}
    )


def _admin_mac(service: Service, secret: str) -> str:
    """Ties a session to the admin token, so that replacing the token ends it.

    The table does not hold the cookie, so a stored MAC cannot be used to test guesses at the token.
    """
    return hmac.digest(
        _current_token(service, Role.ADMIN).value.encode(), secret.encode(errors="replace"), "sha256"
    ).hex()


def _read_token(service: Service, role: Role, stage: str) -> SecretVersion | None:
    secret = service.config.admin_secret if role is Role.ADMIN else service.config.deploy_secret
    return service.read_secret(secret, stage)


def _current_token(service: Service, role: Role) -> SecretVersion:
    if version := _read_token(service, role, "AWSCURRENT"):
        return version
    raise UnauthorizedError(
        Message("the {role} token's secret has no value: give it one in Secrets Manager", role=role)
    )


def _grace_ends(service: Service, role: Role) -> datetime:
    """When the token that the current one replaced stops working."""
    return _current_token(service, role).created_at + _GRACE_TIME
