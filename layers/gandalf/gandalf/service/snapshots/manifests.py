"""A snapshot's manifest, which is the indexes of its packs, and keeping those packs from expiring while in use."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from gandalf import __version__
from gandalf.change.limits import MEGABYTE
from gandalf.change.packs import MAX_SNAPSHOT_BYTES, MAX_SNAPSHOT_FILES, SNAPSHOT_LIMITS
from gandalf.errors import InputError, TooLargeError
from gandalf.service.aws.service import Service
from gandalf.service.snapshots.packs import LostError, PackIndex, renew_pack

# `RetentionDays` is at least two, so a pack outlasts the wait of any audit that names it by a day.
_RENEW_AFTER = timedelta(days=1)
_MAX_MANIFEST_BYTES = 16 * MEGABYTE
# What a client counts is the text. Paths and JSON's escapes come on top.
_MAX_STORED_BYTES = 2 * MAX_SNAPSHOT_BYTES

T = TypeVar("T")


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    packs: list[PackIndex] = []

    @property
    def paths(self) -> list[str]:
        return [path for pack in self.packs for path in pack.paths]


class Latest(BaseModel):
    """The project's last snapshot. All its packs have been written since `renewed_at`."""

    id: str
    head: str | None
    version: str
    renewed_at: datetime


def load_manifest(service: Service, project: str, snapshot_id: str) -> Manifest:
    try:
        stored = service.bucket.get(_key(project, snapshot_id), limit=_MAX_MANIFEST_BYTES) or b""
        text = gzip.GzipFile(fileobj=io.BytesIO(stored)).read(_MAX_MANIFEST_BYTES)
    except (TooLargeError, gzip.BadGzipFile, EOFError, zlib.error):
        raise LostError from None
    if hashlib.sha256(text).hexdigest() != snapshot_id:
        raise LostError
    return Manifest.model_validate_json(text)


def store_snapshot(service: Service, project: str, pack_ids: Sequence[str], head: str | None = None) -> str:
    """Raises `LostError` if a pack has expired."""
    (latest, last), now = read_latest(service, project), service.now()
    renewed_at = latest.renewed_at if latest and now - latest.renewed_at < _RENEW_AFTER else now
    fresh = {pack.id: pack for pack in last.packs} if renewed_at != now else {}
    indexes = read_ahead(lambda pack_id: fresh.get(pack_id) or renew_pack(service, project, pack_id), pack_ids)
    snapshot_id = _store_manifest(service, project, Manifest(packs=list(_within_limits(indexes))))
    latest = Latest(id=snapshot_id, head=head, version=__version__, renewed_at=renewed_at)
    service.bucket.put(_latest_key(project), latest.model_dump_json().encode())
    return snapshot_id


def renew_snapshot(service: Service, project: str, snapshot_id: str) -> None:
    """For a rerun, which goes ahead whatever has been lost: its report names what could not be read."""
    with suppress(LostError):
        manifest = load_manifest(service, project, snapshot_id)
        _store_manifest(service, project, manifest)
        for _ in read_ahead(partial(renew_pack, service, project), [pack.id for pack in manifest.packs]):
            pass


def read_ahead(fetch: Callable[[str], T], pack_ids: Iterable[str], count: int = 6) -> Iterator[T]:
    """In order, and only a few at a time, so that memory does not follow the number of packs."""
    with ThreadPoolExecutor(count) as pool:
        waiting: list[Future[T]] = []
        for pack_id in pack_ids:
            waiting.append(pool.submit(fetch, pack_id))
            if len(waiting) == count:
                yield waiting.pop(0).result()
        while waiting:
            yield waiting.pop(0).result()


def read_latest(service: Service, project: str) -> tuple[Latest | None, Manifest]:
    """What another release redacted is not built on: this one may know more kinds of secret."""
    with suppress(LostError, ValueError):
        latest = Latest.model_validate_json(service.bucket.get(_latest_key(project)) or b"")
        if latest.version == __version__:
            return latest, load_manifest(service, project, latest.id)
    return None, Manifest()


def _within_limits(packs: Iterable[PackIndex]) -> Iterator[PackIndex]:
    paths, size = set[str](), 0
    for pack in packs:
        if not paths.isdisjoint(pack.paths):
            raise InputError("a path stands in two of the packs: send each once")
        paths.update(pack.paths)
        if len(paths) > MAX_SNAPSHOT_FILES or (size := size + pack.size) > _MAX_STORED_BYTES:
            raise _too_large()
        yield pack


def _store_manifest(service: Service, project: str, manifest: Manifest) -> str:
    if len(text := manifest.model_dump_json().encode()) > _MAX_MANIFEST_BYTES:
        raise _too_large()
    snapshot_id = hashlib.sha256(text).hexdigest()
    service.bucket.put(_key(project, snapshot_id), gzip.compress(text, compresslevel=1))
    return snapshot_id


def _too_large() -> TooLargeError:
    return TooLargeError(f"the snapshot is over the limit of {SNAPSHOT_LIMITS}: submit the change without one")


def _key(project: str, snapshot_id: str) -> str:
    return f"snapshots/{project}/{snapshot_id}.json.gz"


def _latest_key(project: str) -> str:
    return f"snapshots/{project}/latest.json"
