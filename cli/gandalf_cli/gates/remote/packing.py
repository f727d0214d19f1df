"""Cutting a snapshot into packs, and describing a pack by what the service has."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from gandalf.change.diff import split_lines
from gandalf.change.limits import MEGABYTE
from gandalf.change.packs import MAX_PACK_BYTES, EditedFile, HeldPack, PackedFile, PackExcerpt, Part
from gandalf.change.secrets import redact
from gandalf.change.snapshot import Unreadable

# A search fetches every pack, and an edit has its pack written anew.
_MEAN_PACK_BYTES = MEGABYTE // 2
# What a file weighs beyond its JSON, so that a pack of tiny files ends too.
_FILE_WEIGHT = 500
# Fewer lines than this stand in many places, and are shorter to send than to name.
_SHORTEST_RUN = 4


class OutgoingPack(NamedTuple):
    files: list[PackedFile]
    digests: tuple[str, ...]


class Held:
    """What the service has."""

    def __init__(self, packs: Iterable[HeldPack] = ()) -> None:
        self.ids = {tuple(pack.digests): pack.id for pack in packs}
        # By a file's digest, its pack and its number there.
        self.places = {digest: (pack, n) for digests, pack in self.ids.items() for n, digest in enumerate(digests)}

    def describe(self, pack: OutgoingPack, earlier: Mapping[str, list[str]]) -> list[Part]:
        """`earlier` has texts that the files once had. They are not redacted, and none of them is sent."""
        parts: list[Part] = []
        for file, digest in zip(pack.files, pack.digests, strict=True):
            if digest not in self.places:
                parts.append(self._as_edit(file, earlier.get(file.path, ())) or file)
                continue
            (source, number), last = self.places[digest], parts[-1] if parts else None
            if isinstance(last, PackExcerpt) and (last.pack, last.stop) == (source, number):
                parts[-1] = PackExcerpt(pack=source, start=last.start, stop=number + 1)
            else:
                parts.append(PackExcerpt(pack=source, start=number, stop=number + 1))
        return parts

    def _as_edit(self, file: PackedFile, earlier: Iterable[str]) -> EditedFile | None:
        for text in (form(each, file.path) for form in (_as_it_is, redact) for each in earlier):
            if place := self.places.get(PackedFile.of(file.path, text).digest()):
                return EditedFile(pack=place[0], file=place[1], pieces=list(find_pieces(text, file.text)))
        return None


def cut(files: Iterable[PackedFile]) -> Iterator[OutgoingPack]:
    """Whether a pack ends after a file depends on that file alone, so an edit leaves the other packs as they are."""
    pack: list[PackedFile] = []
    size, ends = 0, False
    for file in files:
        if (length := len(file.line())) > MAX_PACK_BYTES:
            file = PackedFile.of(file.path, Unreadable.TOO_LARGE)
            length = len(file.line())
        if pack and (ends or size + length > MAX_PACK_BYTES):
            yield _seal(pack)
            pack, size = [], 0
        pack.append(file)
        size += length + _FILE_WEIGHT
        ends = zlib.crc32(file.path.encode()) % _MEAN_PACK_BYTES < length + _FILE_WEIGHT
    if pack:
        yield _seal(pack)


def find_pieces(old_text: str, new_text: str) -> Iterator[str | tuple[int, int]]:
    """The new text, as runs of the old one's lines and what is between them. `difflib` is quadratic on a lock file."""
    old, new = split_lines(old_text), split_lines(new_text)
    starts = {tuple(old[at : at + _SHORTEST_RUN]): at for at in range(len(old) - _SHORTEST_RUN + 1)}
    at = done = 0
    while at < len(new):
        if (start := starts.get(tuple(new[at : at + _SHORTEST_RUN]))) is None:
            at += 1
            continue
        if done < at:
            yield "".join(new[done:at])
        stop = start
        while at < len(new) and stop < len(old) and new[at] == old[stop]:
            at, stop = at + 1, stop + 1
        yield start, stop
        done = at
    if done < at:
        yield "".join(new[done:])


def _seal(files: list[PackedFile]) -> OutgoingPack:
    return OutgoingPack(files, tuple(file.digest() for file in files))


def _as_it_is(text: str, _path: str) -> str:
    return text
