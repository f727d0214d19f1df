"""What a change does to a file's exports."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from gandalf.change.diff import FileDiff, FileStatus
from gandalf.code.imports.graph import Graph, base_graph, import_graph
from gandalf.code.languages import language_of
from gandalf.code.outline import heading
from gandalf.code.project import Project
from gandalf.code.symbols import WHOLE, Export


class ChangeKind(StrEnum):
    REMOVED = "removed"
    MOVED = "moved"
    SIGNATURE = "signature"
    BODY = "body"


class ExportChange(NamedTuple):
    """`before` and `after` are its signatures. It holds no node, which would keep a whole tree in memory.

    One that is named `*` says that the file no longer passes on all of some other module.
    """

    name: str
    kind: ChangeKind
    line: int = 1
    before: str = ""
    after: str = ""


ExportChanges = list[tuple[FileDiff, list[ExportChange]]]


def export_changes(project: Project) -> ExportChanges:
    return compare_exports(project.change.files.values(), project.derive(import_graph), project.derive(base_graph))


def compare_exports(files: Iterable[FileDiff], head: Graph, base: Graph) -> ExportChanges:
    return [(file, list(_changes(file, head, base))) for file in files]


def _changes(file: FileDiff, head: Graph, base: Graph) -> Iterator[ExportChange]:
    if file.status in (FileStatus.ADDED, FileStatus.COPIED) or not language_of(file.old_path):
        return
    before, after = base.exports(file.old_path), head.exports(file.path)
    for name, old in before.named.items():
        new = after.named.get(name)
        if new is None and (file.status is FileStatus.DELETED or not after.open):
            kind = ChangeKind.MOVED if head.lookup(file.path, name).origin else ChangeKind.REMOVED
            yield ExportChange(name, kind, max(file.head_line(old.node.line), 1), heading(old.node))
        elif new and (difference := _compare(file, head, base, old, new)):
            yield ExportChange(name, difference, new.node.line, heading(old.node), heading(new.node))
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
