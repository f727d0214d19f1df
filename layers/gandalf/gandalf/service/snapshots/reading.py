"""Reading a stored snapshot: for the review, and to fill in a bundle that refers to it."""

import hashlib
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

from gandalf.change.bundle import Bundle
from gandalf.change.packs import PackedFile
from gandalf.change.snapshot import Match, Skipped, Unreadable, find_matches, search_order
from gandalf.service.aws.service import Service
from gandalf.service.snapshots.manifests import Manifest, load_manifest, read_ahead
from gandalf.service.snapshots.packs import LostError, Pack, fetch_pack

# A review reads around the change, so the next file is often in one of the last packs.
_PACKS_KEPT = 4


class _Layout(NamedTuple):
    """Where the paths of the bundle are."""

    # By a pack's id, in order.
    packs: dict[str, list[str]]
    # Those that no pack holds, and why.
    others: dict[str, Unreadable]


class StoredSnapshot:
    """Nothing is fetched until the review reads. A path that the bundle does not list does not exist."""

    def __init__(self, service: Service, snapshot_id: str, bundle: Bundle) -> None:
        self._service, self._snapshot_id = service, snapshot_id
        self._project, self._paths = bundle.project, bundle.paths or []
        self._fetch = partial(fetch_pack, service, self._project)
        self._fetch_recent = lru_cache(_PACKS_KEPT)(self._fetch)
        self._layout: _Layout | None = None
        self._loading = threading.Lock()

    @property
    def id(self) -> str:
        return hashlib.sha256("\0".join([self._snapshot_id, *self._paths]).encode()).hexdigest()

    def read(self, paths: Sequence[str]) -> dict[str, str | Unreadable]:
        return {path: self._read(path) for path in sorted(paths, key=search_order)}

    def _read(self, path: str) -> str | Unreadable:
        layout = self._load()
        if pack_id := next((pack_id for pack_id, paths in layout.packs.items() if path in paths), None):
            return next(_or_missing(self._fetch_recent(pack_id), [path])).content
        return layout.others.get(path, Unreadable.NOT_SENT)

    def search(self, wanted: str, prefix: str) -> Iterator[Match | Skipped]:
        layout = self._load()
        under = {key: [path for path in paths if path.startswith(prefix)] for key, paths in layout.packs.items()}
        for pack in read_ahead(self._fetch, filter(under.get, under)):
            for file in _or_missing(pack, under[pack.id]):
                if file.unreadable:
                    yield Skipped(file.path, file.unreadable)
                else:
                    yield from find_matches(file.path, file.text, wanted, prefix)
        yield from (Skipped(path, reason) for path, reason in layout.others.items() if path.startswith(prefix))

    def _load(self) -> _Layout:
        with self._loading:
            self._layout = self._layout or self._read_layout()
            return self._layout

    def _read_layout(self) -> _Layout:
        try:
            manifest, reason = load_manifest(self._service, self._project, self._snapshot_id), Unreadable.NOT_SENT
        except LostError:
            manifest, reason = Manifest(), Unreadable.MISSING
        listed = set(self._paths)
        others = sorted(listed.difference(manifest.paths), key=search_order)
        packs = {pack.id: [path for path in pack.paths if path in listed] for pack in manifest.packs}
        return _Layout(packs, dict.fromkeys(others, reason))


def read_files(service: Service, project: str, manifest: Manifest, paths: Collection[str]) -> Iterator[PackedFile]:
    """Those of the paths that the snapshot has. Raises `LostError`."""
    wanted = set(paths)
    by_pack = {pack.id: found for pack in manifest.packs if (found := wanted.intersection(pack.paths))}
    for pack in read_ahead(partial(fetch_pack, service, project), by_pack):
        yield from pack.files(by_pack[pack.id])


def _or_missing(pack: Pack, paths: Sequence[str]) -> Iterator[PackedFile]:
    """One for each of the paths, which are in the pack's order, whatever has become of the pack."""
    done = 0
    with suppress(LostError):
        for file in pack.files(paths):
            yield file
            done += 1
    yield from (PackedFile.of(path, Unreadable.MISSING) for path in paths[done:])
