"""The calls whose arguments no longer fit what they call, or that the change writes so."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from gandalf.code.imports.affected_uses import affected_uses, old_path
from gandalf.code.imports.calls import Callee, Mismatch, call_of, callee_at, mismatch_of
from gandalf.code.imports.export_changes import ChangeKind, export_changes
from gandalf.code.imports.graph import Graph, base_graph, import_graph
from gandalf.code.imports.imported_names import ImportedName, names_imported_by
from gandalf.code.node import Node
from gandalf.code.project import Project
from gandalf.code.scope import references


class MismatchedCall(NamedTuple):
    """`before` is what the same words called in the base, if they fitted it."""

    path: str
    call: Node
    mismatch: Mismatch
    callee: Callee
    before: Callee | None


def mismatched_calls(project: Project) -> Iterator[MismatchedCall]:
    head, base = project.derive(import_graph), project.derive(base_graph)
    known = cache(lambda path, names: _mismatches_in_base(project, path, names))
    for use, was in project.derive(affected_uses).unsound:
        callee, before = callee_at(head, use.found.origin), callee_at(base, was.origin)
        if callee and (callee != before or use.file.path in project.change.files):
            for each in _mismatched(use.file.path, use.references, callee, before):
                if each.before or _is_newly_written(project, each, known(each.path, use.names)):
                    yield each
    yield from _in_own_file(project)


def _in_own_file(project: Project) -> Iterator[MismatchedCall]:
    head, base = project.derive(import_graph), project.derive(base_graph)
    for file, changes in project.derive(export_changes):
        for name in (each.name for each in changes if each.kind is ChangeKind.SIGNATURE):
            now, was = head.lookup(file.path, name).origin, base.lookup(file.old_path, name).origin
            if now and now.export and (callee := callee_at(head, now)):
                found = _mismatched(file.path, references(callee.name, now.export.node), callee, callee_at(base, was))
                yield from (each for each in found if each.before)


def _mismatched(path: str, used: Iterable[Node], callee: Callee, before: Callee | None) -> Iterator[MismatchedCall]:
    for call in filter(None, map(call_of, used)):
        if fault := mismatch_of(call, callee.signature):
            yield MismatchedCall(
                path, call, fault, callee, before if before and not mismatch_of(call, before.signature) else None
            )


def _is_newly_written(project: Project, bad: MismatchedCall, known: Counter[Mismatch]) -> bool:
    """Each mismatch of the base accounts for one at the head."""
    known[bad.mismatch] -= 1
    return bad.path in project.change.files and known[bad.mismatch] < 0


def _mismatches_in_base(project: Project, path: str, names: tuple[str, ...]) -> Counter[Mismatch]:
    base = project.derive(base_graph)
    uses = (use for use in names_imported_by(base, old_path(project.change, path), names) if use.names == names)
    return Counter(bad.mismatch for use in uses for bad in _mismatched_in(base, use))


def _mismatched_in(graph: Graph, use: ImportedName) -> Iterable[MismatchedCall]:
    callee = callee_at(graph, use.found.origin)
    return _mismatched(use.file.path, use.references, callee, None) if callee else ()
