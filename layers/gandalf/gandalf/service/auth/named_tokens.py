"""The tokens that an admin gives to a person or a pipeline. Only their hashes are stored."""

import hashlib
import hmac
import re
import secrets
from datetime import datetime, timedelta
from difflib import get_close_matches
from enum import StrEnum
from typing import Annotated

from boto3.dynamodb.conditions import Attr
from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from gandalf.change.secrets import redact
from gandalf.errors import UnavailableError
from gandalf.report.finding import Record
from gandalf.service.auth.actor import Actor, Role, plain_name
from gandalf.service.aws.items import ABSENT, PRESENT, Item, Put, Update
from gandalf.service.aws.service import Service
from gandalf.service.errors import NotFoundError, UnauthorizedError
from gandalf.service.projects import list_projects
from gandalf.settings import Name
from gandalf.translations import Message

# The secret detector knows this form.
PREFIX = "gandalf_"
_RANDOM_BYTES = 24
_TOKEN_PATTERN = re.compile(rf"{PREFIX}[0-9a-f]{{{2 * _RANDOM_BYTES}}}")
MAX_TOKEN_NAME = 64
DEFAULT_DAYS, MAX_DAYS = 90, 366
# A token's id is the start of its hash.
_ID_DIGITS = 12
# A hook that polls must not write at every request.
_USE_PRECISION = timedelta(minutes=1)


class Kind(StrEnum):
    PERSON = "person"
    PIPELINE = "pipeline"


class TokenStatus(StrEnum):
    ACTIVE = "active"
    EXPIRED = "expired"
    REVOKED = "revoked"


def _check_name(name: str) -> str:
    if not name.isprintable() or name != plain_name(name) or name != redact(name):
        raise ValueError(Message("use a plain name on one line, with no symbol, secret or role in brackets"))
    return name


class NewToken(Record):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[
        str,
        StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TOKEN_NAME),
        AfterValidator(_check_name),
    ] = Field(description="What the token does is recorded under it.")
    kind: Kind
    role: Role
    project: Name | None = Field(None, description="The one project that it reaches. Without it, every project.")
    days: int = Field(DEFAULT_DAYS, ge=1, le=MAX_DAYS, description="How long it lasts.")


class _TokenFields(Record):
    id: str
    name: str
    kind: Kind
    role: Role
    project: str | None = None
    created_at: datetime
    created_by: str
    expires_at: datetime
    last_used_at: datetime | None = Field(None, description="To within a minute.")
    revoked_at: datetime | None = None
    revoked_by: str | None = None


class Token(_TokenFields):
    status: TokenStatus


class CreatedToken(Token):
    token: str = Field(repr=False, description="Shown only here.")
    warning: str | None = Field(None, description="Says that the service has not heard of its project yet.")


class StoredToken(Item, _TokenFields):
    KEY = "named-tokens", "{id}"
    sha256: str

    @property
    def actor(self) -> Actor:
        return Actor(self.role, self.name, proven=True, project=self.project)

    def status_at(self, now: datetime) -> TokenStatus:
        if self.revoked_at:
            return TokenStatus.REVOKED
        return TokenStatus.EXPIRED if self.expires_at <= now else TokenStatus.ACTIVE

    def shown(self, now: datetime) -> Token:
        return Token(**self.model_dump(include=set(_TokenFields.model_fields)), status=self.status_at(now))


def create_token(service: Service, new: NewToken, actor: Actor) -> CreatedToken:
    actor.require_project(new.project)
    warning = _warn_of_project(service, new.project)
    secret, now = PREFIX + secrets.token_hex(_RANDOM_BYTES), service.now()
    stored = StoredToken(
        **new.model_dump(exclude={"days"}),
        id=hash_secret(secret)[:_ID_DIGITS],
        sha256=hash_secret(secret),
        created_at=now,
        created_by=str(actor),
        expires_at=now + timedelta(days=new.days),
    )
    if not service.unscoped.table.write(Put(stored, when=ABSENT)):
        raise UnavailableError(Message("the token was not stored: try again"))
    return CreatedToken(**dict(stored.shown(now)), token=secret, warning=warning)


def _warn_of_project(service: Service, project: str | None) -> str | None:
    """A token may be made before its project's first audit, so an unknown name is not refused."""
    if project is None or project in (known := list_projects(service)):
        return None
    by_lower = {name.lower(): name for name in known}
    if near := get_close_matches(project.lower(), by_lower, n=1):
        return Message(
            "No project is named `{name}` yet, and this token reaches no other. "
            "If you meant `{near}`, revoke it and create another.",
            name=project,
            near=by_lower[near[0]],
        )
    return Message("No project is named `{name}` yet, and this token reaches no other.", name=project)


def list_tokens(service: Service, actor: Actor) -> list[Token]:
    """The active ones first, then the newest."""
    stored = service.unscoped.table.query(StoredToken, "named-tokens")
    tokens = (each.shown(service.now()) for each in stored if actor.reaches(each.project))
    return sorted(tokens, key=lambda each: (each.status is TokenStatus.ACTIVE, each.created_at), reverse=True)


def revoke_token(service: Service, token_id: str, actor: Actor) -> Token:
    """Revoking again keeps the first revoker's name."""
    stored = find_token(service, token_id)
    if stored is None or not actor.reaches(stored.project):
        raise NotFoundError(Message("no token has that id: list them with `gandalf tokens list`"))
    revocation = {"revoked_at": service.now(), "revoked_by": str(actor)}
    service.unscoped.table.write(Update(stored.key, set=revocation, when=PRESENT & Attr("revoked_at").not_exists()))
    return (find_token(service, token_id) or stored).shown(service.now())


def find_token(service: Service, token_id: str) -> StoredToken | None:
    """Never cached, so that a revocation takes effect at once."""
    if len(token_id) != _ID_DIGITS or not token_id.isascii():
        return None
    return service.unscoped.table.get(StoredToken, StoredToken.key_of(id=token_id))


def find_by_secret(service: Service, secret: str) -> StoredToken | None:
    stored = find_token(service, hash_secret(secret)[:_ID_DIGITS]) if _TOKEN_PATTERN.fullmatch(secret) else None
    return stored if stored and hmac.compare_digest(stored.sha256, hash_secret(secret)) else None


def use_token(service: Service, stored: StoredToken) -> Actor:
    now = service.now()
    match stored.status_at(now):
        case TokenStatus.REVOKED:
            raise UnauthorizedError(Message("that token was revoked: ask an admin for another"))
        case TokenStatus.EXPIRED:
            raise UnauthorizedError(Message("that token has expired: ask an admin for another"))
    if stored.last_used_at is None or now - stored.last_used_at >= _USE_PRECISION:
        service.unscoped.table.write(Update(stored.key, set={"last_used_at": now}, when=PRESENT))
    return stored.actor


def hash_secret(secret: str) -> str:
    """The secrets are too random to guess, so a fast hash with no salt is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
