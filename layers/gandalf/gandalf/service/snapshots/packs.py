"""A pack in the bucket: gzipped lines of JSON, first its index and then its files.

The hash of the index names the pack, and the index holds the digest of each file. So the service alone decides what
an id stands for, and can tell a damaged pack from a whole one.
"""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from gandalf.change.limits import MEGABYTE
from gandalf.change.packs import MAX_PACK_BYTES, PackedFile
from gandalf.errors import ConflictError, InputError, TooLargeError
from gandalf.service.aws.service import Service

# The index repeats the paths, and adds a digest to each.
_MAX_INDEX_BYTES = 2 * MAX_PACK_BYTES
_DAMAGED = (OSError, EOFError, zlib.error, ValueError)


class LostError(ConflictError):
    def __init__(self) -> None:
        super().__init__("that snapshot or one of its packs is not stored, or no longer: send every file again")


class PackIndex(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    paths: list[str]
    digests: list[str]
    size: int

    @property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


@dataclass(frozen=True)
class Pack:
    """It stays gzipped, and is unpacked one file at a time. Both ways to read it raise `LostError`."""

    id: str
    data: bytes

    def index(self) -> PackIndex:
        return self._open()[0]

    def files(self, wanted: Iterable[str] | None = None) -> Iterator[PackedFile]:
        """Those with the `wanted` paths, by default all."""
        (index, stream), room = self._open(), MAX_PACK_BYTES
        left = set(index.paths if wanted is None else wanted)
        try:
            for path, digest in zip(index.paths, index.digests, strict=True):
                if not left:
                    return
                room -= len(line := stream.readline(room))
                if path in left:
                    left.remove(path)
                    if (file := PackedFile.model_validate_json(line)).digest() != digest:
                        raise LostError
                    yield file
        except _DAMAGED:
            raise LostError from None

    def _open(self) -> tuple[PackIndex, gzip.GzipFile]:
        stream = gzip.GzipFile(fileobj=io.BytesIO(self.data))
        try:
            index = PackIndex.model_validate_json(stream.readline(_MAX_INDEX_BYTES))
        except _DAMAGED:
            raise LostError from None
        if index.id != self.id:
            raise LostError
        return index, stream


def fetch_pack(service: Service, project: str, pack_id: str) -> Pack:
    """One that is not there has no data, so that it fails where a damaged one does: when it is read."""
    try:
        return Pack(pack_id, service.bucket.get(_key(project, pack_id), limit=MAX_PACK_BYTES + _MAX_INDEX_BYTES) or b"")
    except TooLargeError:
        return Pack(pack_id, b"")


def renew_pack(service: Service, project: str, pack_id: str) -> PackIndex:
    """Writes it again, since the bucket's lifecycle counts from the last write."""
    index = (pack := fetch_pack(service, project, pack_id)).index()
    service.bucket.put(_key(project, pack_id), pack.data)
    return index


def store_pack(service: Service, project: str, files: Iterable[PackedFile]) -> str:
    """The files must be redacted."""
    lines, digests, size = [], {}, 0
    for file in files:
        if file.path in digests:
            raise InputError("a path stands twice in the pack: send each once")
        lines.append(line := file.line())
        digests[file.path] = file.digest()
        check_pack_size(size := size + len(line))
    index = PackIndex(paths=list(digests), digests=list(digests.values()), size=size)
    if len(head := index.model_dump_json().encode() + b"\n") > _MAX_INDEX_BYTES:
        raise TooLargeError("the pack has too many files: split it")
    service.bucket.put(_key(project, index.id), gzip.compress(b"".join([head, *lines]), compresslevel=3))
    return index.id


def check_pack_size(size: int) -> None:
    if size > MAX_PACK_BYTES:
        raise TooLargeError(f"the pack is over the limit of {MAX_PACK_BYTES // MEGABYTE} MB: split it")


def _key(project: str, pack_id: str) -> str:
    return f"snapshots/{project}/packs/{pack_id}.jsonl.gz"
