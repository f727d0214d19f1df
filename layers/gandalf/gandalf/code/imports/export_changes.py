"""What a change does to a file's exports."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from gandalf.change.diff import FileDiff, FileStatus
from gandalf.code.imports.graph import Graph
from gandalf.code.outline import heading
from gandalf.code.symbols import WHOLE, Export


class ChangeKind(StrEnum):
    REMOVED = "removed"
    MOVED = "moved"
    SIGNATURE = "signature"
    BODY = "body"


class ExportChange(NamedTuple):
    """One that is named `*` says that the file no longer passes on all of some other module."""

    name: str
    kind: ChangeKind
    before: Export | None = None
    after: Export | None = None


def export_changes(file: FileDiff, head: Graph, base: Graph) -> Iterator[ExportChange]:
    if file.status in (FileStatus.ADDED, FileStatus.COPIED):
        return
    before, after = base.exports(file.old_path), head.exports(file.path)
    for name, old in before.named.items():
        new = after.named.get(name)
        if new is None and (file.status is FileStatus.DELETED or not after.open):
            yield ExportChange(
                name, ChangeKind.MOVED if head.lookup(file.path, name).origin else ChangeKind.REMOVED, old
            )
        elif new and (kind := _compare(file, head, base, old, new)):
            yield ExportChange(name, kind, old, new)
    if before.stars.keys() - after.stars.keys() or (before.stars and file.status is FileStatus.RENAMED):
        yield ExportChange(WHOLE, ChangeKind.REMOVED)


def _compare(file: FileDiff, head: Graph, base: Graph, old: Export, new: Export) -> ChangeKind | None:
    was, now = base.file(file.old_path), head.file(file.path)
    if not old.forward and not new.forward and was and now:
        is_callable = now.signature(new)
        if was.signature(old) != is_callable or (is_callable and heading(old.node) != heading(new.node)):
            return ChangeKind.SIGNATURE
    if file.status is FileStatus.RENAMED or old.forward != new.forward:
        return ChangeKind.MOVED
    return ChangeKind.BODY if [node.text for node in old.nodes] != [node.text for node in new.nodes] else None
