"""Sending the head's files to the service, but for those that it has."""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Any, NamedTuple, Protocol, runtime_checkable

from gandalf import __version__
from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.change.hiding import hidden_by
from gandalf.change.limits import MEGABYTE
from gandalf.change.packs import (
    MAX_PACK_BYTES,
    MAX_SNAPSHOT_BYTES,
    MAX_SNAPSHOT_FILES,
    SNAPSHOT_LIMITS,
    Excerpt,
    HeldPack,
    Holdings,
    NewPack,
    PackedFile,
)
from gandalf.change.snapshot import Unreadable
from gandalf.settings import Settings
from gandalf_cli.gates.remote.client import AUDIT_ROUTE, RefusedError, ServiceClient, send_bundle
from gandalf_cli.terminal import say

# A search fetches every pack, and an edit has its pack written anew.
_MEAN_PACK_BYTES = MEGABYTE // 2
# What a file weighs beyond its JSON, so that a pack of tiny files ends too.
_FILE_WEIGHT = 500
# Each holds a Lambda, of which a new account may have only ten.
_AT_ONCE = 3


@runtime_checkable
class WholeSnapshot(Protocol):
    """One that can give all its files, as git's does."""

    @property
    def text_bytes(self) -> int: ...

    def files(self, is_clean: Callable[[str, str], bool]) -> Iterator[tuple[str, str | Unreadable]]: ...


class _NoSnapshotError(Exception):
    """The change is audited from its bundle alone, for this reason."""


class _Pack(NamedTuple):
    files: list[PackedFile]
    digests: tuple[str, ...]


def send_change(service: ServiceClient, change: Change, trial: bool, timeout: float) -> Any:
    """Submits the change with its snapshot where that can be done, and else alone. Gives the service's answer."""
    bundle, snapshot, route = change.bundle, change.snapshot, f"{AUDIT_ROUTE}/snapshots/{change.bundle.project}"
    try:
        holdings = _ask_holdings(service, route)
        if holdings.wanted and isinstance(snapshot, WholeSnapshot):
            packs = list(_cut(_read_files(snapshot, bundle, holdings)))
            try:
                return _submit(service, route, bundle, packs, holdings.packs, trial, timeout)
            except RefusedError as error:
                if error.status != HTTPStatus.CONFLICT:
                    raise
                return _submit(service, route, bundle, packs, [], trial, timeout)  # what it had has expired
    except _NoSnapshotError as error:
        say(f"The review will read only the files around the change: {error}.")
    return send_bundle(service, bundle, trial, timeout)


def _ask_holdings(service: ServiceClient, route: str) -> Holdings:
    try:
        return Holdings.model_validate(service.call("GET", route))
    except RefusedError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            raise _NoSnapshotError("upgrade the service to send it the others") from None
        raise


def _submit(
    service: ServiceClient,
    route: str,
    bundle: Bundle,
    packs: list[_Pack],
    held: list[HeldPack],
    trial: bool,
    timeout: float,
) -> Any:
    try:
        stored = service.call("POST", route, {"packs": _send_packs(service, route, packs, held)})
    except RefusedError as error:
        if error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise _NoSnapshotError(error) from None
        raise
    short, references = _by_reference(bundle, [file for pack in packs for file in pack.files])
    return send_bundle(service, short, trial, timeout, stored["id"], references)


def _read_files(snapshot: WholeSnapshot, bundle: Bundle, holdings: Holdings) -> Iterator[PackedFile]:
    """A text that equals one which this release has redacted holds no secret, so it is not searched for any again."""
    if len(bundle.paths or ()) > MAX_SNAPSHOT_FILES or snapshot.text_bytes > MAX_SNAPSHOT_BYTES:
        raise _NoSnapshotError(f"the repository is over the limit of {SNAPSHOT_LIMITS}")
    redacted = {digest for pack in holdings.packs for digest in pack.digests if holdings.version == __version__}
    is_hidden, listed = hidden_by(Settings(hide_from_model=holdings.hide_from_model)), set(bundle.paths or ())
    for path, content in snapshot.files(lambda path, text: PackedFile.of(path, text).digest() in redacted):
        if path in listed:
            yield PackedFile.of(path, Unreadable.HIDDEN if is_hidden(path) else content)


def _cut(files: Iterable[PackedFile]) -> Iterator[_Pack]:
    """Whether a pack ends after a file depends on that file alone, so an edit leaves the other packs as they are."""
    pack: list[PackedFile] = []
    size, ends = 0, False
    for whole in files:
        file = whole if len(whole.line()) <= MAX_PACK_BYTES else PackedFile.of(whole.path, Unreadable.TOO_LARGE)
        length = len(file.line())
        if pack and (ends or size + length > MAX_PACK_BYTES):
            yield _seal(pack)
            pack, size = [], 0
        pack.append(file)
        size += length + _FILE_WEIGHT
        ends = zlib.crc32(file.path.encode()) % _MEAN_PACK_BYTES < length + _FILE_WEIGHT
    if pack:
        yield _seal(pack)


def _seal(files: list[PackedFile]) -> _Pack:
    return _Pack(files, tuple(file.digest() for file in files))


def _send_packs(service: ServiceClient, route: str, packs: list[_Pack], held: list[HeldPack]) -> list[str]:
    """Gives the id of each."""
    ids = {tuple(pack.digests): pack.id for pack in held}
    places = {digest: (pack.id, number) for pack in held for number, digest in enumerate(pack.digests)}

    def send(pack: _Pack) -> str:
        if pack.digests in ids:
            return ids[pack.digests]
        body = NewPack(parts=_parts(pack, places)).model_dump_json(exclude_defaults=True).encode()
        return str(service.call("POST", f"{route}/packs", gzip.compress(body, compresslevel=6))["id"])

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(send, packs))


def _parts(pack: _Pack, places: dict[str, tuple[str, int]]) -> list[PackedFile | Excerpt]:
    """The new files, and between them the runs of those that the service has."""
    parts: list[PackedFile | Excerpt] = []
    for file, digest in zip(pack.files, pack.digests, strict=True):
        if digest not in places:
            parts.append(file)
            continue
        (source, number), last = places[digest], parts[-1] if parts else None
        if isinstance(last, Excerpt) and (last.pack, last.stop) == (source, number):
            parts[-1] = Excerpt(pack=source, start=last.start, stop=number + 1)
        else:
            parts.append(Excerpt(pack=source, start=number, stop=number + 1))
    return parts


def _by_reference(bundle: Bundle, files: list[PackedFile]) -> tuple[Bundle, list[str]]:
    """The bundle without what the service can put back from the snapshot, and the paths of the texts taken out."""
    same = {file.path for file in files if not file.unreadable and bundle.files.get(file.path) == file.text}
    kept = {path: text for path, text in bundle.files.items() if path not in same}
    paths = None if sorted(file.path for file in files) == bundle.paths else bundle.paths
    return bundle.model_copy(update={"files": kept, "paths": paths}), sorted(same)
