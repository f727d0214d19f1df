"""Sending the head's files to the service, but for what it has."""

import gzip
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Protocol, runtime_checkable

from gandalf import __version__
from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.change.hiding import Hiding, hidden_by
from gandalf.change.packs import MAX_SNAPSHOT_BYTES, MAX_SNAPSHOT_FILES, SNAPSHOT_LIMITS, Holdings, NewPack, PackedFile
from gandalf.change.snapshot import Unreadable
from gandalf.errors import InputError
from gandalf_cli.gates.remote.client import AUDIT_ROUTE, RefusedError, ServiceClient, send_bundle
from gandalf_cli.gates.remote.packing import Held, OutgoingPack, cut
from gandalf_cli.git.repository import Repository
from gandalf_cli.terminal import say

# Each holds a Lambda, of which a new account may have only ten.
_AT_ONCE = 3
# A shorter text is sent whole.
_WORTH_AN_EDIT = 2000


@runtime_checkable
class WholeSnapshot(Protocol):
    """One that can give all its files, as git's does."""

    @property
    def text_bytes(self) -> int: ...

    def files(self, is_clean: Callable[[str, str], bool]) -> Iterator[tuple[str, str | Unreadable]]: ...


class _NoSnapshotError(Exception):
    """The change is audited from its bundle alone, for this reason."""


@dataclass(frozen=True)
class SnapshotSubmission:
    service: ServiceClient
    repository: Repository | None
    change: Change
    trial: bool
    timeout: float

    def send(self, reply: object) -> Any:
        """With its snapshot where that can be done, and else alone. `reply` says what the service has."""
        bundle, holdings = self.change.bundle, Holdings.model_validate(reply)
        try:
            if holdings.wanted and isinstance(self.change.snapshot, WholeSnapshot):
                return self._send_with(self.change.snapshot, holdings)
        except _NoSnapshotError as error:
            say(f"The review will read only the files around the change: {error}.")
        return send_bundle(self.service, bundle, self.trial, self.timeout)

    @property
    def _route(self) -> str:
        return f"{AUDIT_ROUTE}/snapshots/{self.change.bundle.project}"

    def _send_with(self, snapshot: WholeSnapshot, holdings: Holdings) -> Any:
        held = Held(holdings.packs)
        packs = list(cut(_read_files(snapshot, self.change.bundle, holdings, held)))
        bundle, references = _by_reference(self.change.bundle, [file for pack in packs for file in pack.files])
        try:
            stored = self._store(packs, held, self._earlier_texts(packs, held, holdings.head))
            return send_bundle(self.service, bundle, self.trial, self.timeout, stored, references)
        except RefusedError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
        # Some of what it had has expired.
        return send_bundle(self.service, bundle, self.trial, self.timeout, self._store(packs, Held(), {}), references)

    def _earlier_texts(self, packs: list[OutgoingPack], held: Held, last_head: str | None) -> dict[str, list[str]]:
        """What the service may have of the changed files. A shallow clone may lack its last head, but has the base."""
        files = (each for pack in packs for each in zip(pack.files, pack.digests, strict=True))
        paths = [file.path for file, digest in files if digest not in held.places and len(file.text) > _WORTH_AN_EDIT]
        texts = defaultdict(list)
        for revision in dict.fromkeys([last_head, self.change.bundle.base]) if paths and held.places else ():
            with suppress(InputError):
                if revision and self.repository and (found := self.repository.lookup(revision)):
                    for path, text in self.repository.tree(found).read(paths).items():
                        texts[path].append(text)
        return texts

    def _store(self, packs: list[OutgoingPack], held: Held, earlier: dict[str, list[str]]) -> str:
        """Gives the snapshot's id."""

        def store_pack(pack: OutgoingPack) -> str:
            if pack.digests in held.ids:
                return held.ids[pack.digests]
            body = NewPack(parts=held.describe(pack, earlier)).model_dump_json(exclude_defaults=True).encode()
            return str(self.service.call("POST", f"{self._route}/packs", gzip.compress(body, compresslevel=6))["id"])

        try:
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                ids = list(pool.map(store_pack, packs))
            return str(self.service.call("POST", self._route, {"packs": ids, "head": self.change.bundle.head})["id"])
        except RefusedError as error:
            if error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                raise _NoSnapshotError(error) from None
            raise


def _read_files(snapshot: WholeSnapshot, bundle: Bundle, holdings: Holdings, held: Held) -> Iterator[PackedFile]:
    def is_clean(path: str, text: str) -> bool:
        """A text that equals one which this release has redacted holds no secret."""
        return holdings.version == __version__ and PackedFile.of(path, text).digest() in held.places

    if len(bundle.paths or ()) > MAX_SNAPSHOT_FILES or snapshot.text_bytes > MAX_SNAPSHOT_BYTES:
        raise _NoSnapshotError(f"the repository is over the limit of {SNAPSHOT_LIMITS}")
    is_hidden, listed = hidden_by(Hiding.of(holdings.hide_from_model)), set(bundle.paths or ())
    for path, content in snapshot.files(is_clean):
        if path in listed:
            yield PackedFile.of(path, Unreadable.HIDDEN if is_hidden(path) else content)


def _by_reference(bundle: Bundle, files: list[PackedFile]) -> tuple[Bundle, list[str]]:
    """The bundle without what the service can put back from the snapshot, and the paths of the texts taken out."""
    same = {file.path for file in files if not file.unreadable and bundle.files.get(file.path) == file.text}
    kept = {path: text for path, text in bundle.files.items() if path not in same}
    paths = None if sorted(file.path for file in files) == bundle.paths else bundle.paths
    return bundle.model_copy(update={"files": kept, "paths": paths}), sorted(same)
