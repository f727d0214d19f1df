"""Making a pack's files from what a client sends and what is stored. All that is new is redacted."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from gandalf.change.diff import split_lines
from gandalf.change.packs import EditedFile, PackedFile, PackExcerpt, Part
from gandalf.change.secrets import Detector, KnownSecrets
from gandalf.errors import InputError
from gandalf.service.aws.service import Service
from gandalf.service.snapshots.packs import check_pack_size, fetch_pack


class _Entry(NamedTuple):
    file: PackedFile
    is_new: bool


def assemble(service: Service, project: str, parts: Iterable[Part]) -> Iterator[PackedFile]:
    """A value that one of the new files shows to be a secret is masked in all of them."""
    entries, size = [], 0
    for entry in _resolve(service, project, parts):
        check_pack_size(size := size + len(entry.file.path) + len(entry.file.text))
        entries.append(entry)
    detector = Detector(KnownSecrets())
    masked = {file.path: detector.mask(file.text, file.path) for file, is_new in entries if is_new and file.text}
    detector.found.leave("\n".join(file.path for file, _ in entries))
    for file, _ in entries:
        if file.path in masked:
            yield PackedFile.of(file.path, detector.found.conceal(detector.mask_copies(masked[file.path], file.path)))
        else:
            yield file


def _resolve(service: Service, project: str, parts: Iterable[Part]) -> Iterator[_Entry]:
    files_of = lru_cache(1)(lambda pack_id: list(fetch_pack(service, project, pack_id).files()))

    def stored(pack_id: str, start: int, stop: int) -> list[PackedFile]:
        if not start < stop <= len(files := files_of(pack_id)):
            raise InputError(f"that pack has {len(files)} files: name some of those, counting from 0")
        return files[start:stop]

    for part in parts:
        if isinstance(part, PackExcerpt):
            yield from (_Entry(file, is_new=False) for file in stored(part.pack, part.start, part.stop))
        elif isinstance(part, EditedFile):
            yield _Entry(_edit(stored(part.pack, part.file, part.file + 1)[0], part), is_new=True)
        else:
            yield _Entry(part, is_new=True)


def _edit(file: PackedFile, edit: EditedFile) -> PackedFile:
    lines, texts, size = split_lines(file.text), [], 0
    for piece in edit.pieces:
        if not (isinstance(piece, str) or piece[0] < piece[1] <= len(lines)):
            raise InputError(f"that file has {len(lines)} lines: name some of those, counting from 0")
        texts.append(piece if isinstance(piece, str) else "".join(lines[piece[0] : piece[1]]))
        check_pack_size(size := size + len(texts[-1]))
    return PackedFile.of(file.path, "".join(texts))
