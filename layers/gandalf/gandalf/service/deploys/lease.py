"""The lease that makes deploys to one environment take turns. It is short, so that a killed holder frees it."""

from datetime import datetime, timedelta
from typing import Annotated

from boto3.dynamodb.conditions import Attr
from pydantic import BaseModel, Field, StringConstraints

from gandalf.change.secrets import redact
from gandalf.errors import ConflictError
from gandalf.service.aws.items import ABSENT, Delete, Item, Put
from gandalf.service.aws.service import Service

LeaseToken = Annotated[str, StringConstraints(min_length=16, max_length=128)]


class LeaseRequest(BaseModel):
    token: LeaseToken = Field(description="Random, and chosen by the holder. It renews and releases the lease.")
    holder: str = Field(
        min_length=1, max_length=200, description="What those who wait are shown. A named token's own name wins."
    )
    seconds: int = Field(30, ge=1, le=300)
    renew: bool = Field(False, description="Fail if anyone else has had the lease since this token did.")


class Lease(BaseModel):
    holder: str
    since: datetime
    expires_at: datetime


class _StoredLease(Item):
    """`target` is the partition of the environment's deploys."""

    KEY = "{target}", "lease"
    target: str
    token: str
    lease: Lease
    until: float


def current_lease(service: Service, target: str) -> Lease | None:
    held = service.table.get(_StoredLease, _StoredLease.key_of(target=target))
    return held.lease if held and held.lease.expires_at > service.now() else None


def take_lease(service: Service, target: str, request: LeaseRequest) -> Lease:
    held, now = service.table.get(_StoredLease, _StoredLease.key_of(target=target)), service.now()
    since = held.lease.since if held and held.token == request.token else now
    lease = Lease(holder=redact(request.holder), since=since, expires_at=now + timedelta(seconds=request.seconds))
    ours = Attr("token").eq(request.token)
    allowed = ours if request.renew else ours | ABSENT | Attr("until").lte(now.timestamp())
    taken = _StoredLease(target=target, token=request.token, lease=lease, until=lease.expires_at.timestamp())
    if service.table.write(Put(taken, when=allowed)):
        return lease
    if other := current_lease(service, target):
        raise ConflictError(f"{other.holder} has held the lock since {other.since:%Y-%m-%d %H:%M:%S} UTC")
    raise ConflictError("another deploy has had the lock meanwhile")


def release_lease(service: Service, target: str, token: str) -> None:
    service.table.write(Delete(_StoredLease.key_of(target=target), when=Attr("token").eq(token)))
