"""Every use of another file's name that the change could bear on, with where it led before."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.priority.classifier import Review
from gandalf.code.imports.calls import CALLEE_FIELD, call_of, callee_at, mismatch_of
from gandalf.code.imports.dependants import Dependant, Risk, find_dependants
from gandalf.code.imports.export_changes import export_changes
from gandalf.code.imports.graph import Graph, Lookup, base_graph, import_graph
from gandalf.code.imports.imported_names import ImportedName, follow, names_imported_by
from gandalf.code.node import Node
from gandalf.code.project import File, Project
from gandalf.code.symbols import WHOLE

# A caller takes about 3 ms to parse, and an error class has hundreds.
MAX_TRACED = 25


class AffectedUse(NamedTuple):
    """`was` is where the same words led in the base, whether or not they were written then."""

    use: ImportedName
    was: Lookup


class AffectedUses(NamedTuple):
    """Only the uses that are missing or called wrongly are kept whole, since each keeps its file's tree alive."""

    unsound: list[AffectedUse]
    # By an edited file and one of its exports, the files and lines that use it.
    callers: dict[tuple[str, str], set[tuple[str, int]]]


def affected_files(project: Project) -> dict[str, set[str] | None]:
    """The changed files and their dependants, each with the names that matter in it. `None` is all of them."""
    change, head, untraced = project.change, project.derive(import_graph), project.derive(untraced_callers)
    names = {
        path: each.names for path, each in project.derive(_dependants).items() if each.names and path not in untraced
    }
    for path, file in change.files.items():
        if (source := head.file(path)) and change.classes[path].review is Review.MODEL:
            edited = _edited_names(source, file) if file.status is FileStatus.MODIFIED else {WHOLE}
            names[path] = names.get(path, set()) | edited
    return {path: None if WHOLE in each else each for path, each in names.items()}


def untraced_callers(project: Project) -> dict[str, set[str]]:
    """The files, with their names, that are not parsed: they cannot break, and enough others use the same names."""
    seen, untraced = Counter[str](), {}
    for path, each in sorted(project.derive(_dependants).items()):
        if each.risk is Risk.CALLS and path not in project.change.files:
            seen.update(each.names)
            if each.names and all(seen[name] > MAX_TRACED for name in each.names):
                untraced[path] = each.names
    return untraced


def affected_uses(project: Project) -> AffectedUses:
    change, head, base = project.change, project.derive(import_graph), project.derive(base_graph)
    edited = {
        path
        for file in change.files.values()
        if file.status is not FileStatus.ADDED
        for path in (file.path, file.old_path)
    }
    found = AffectedUses([], defaultdict(set))
    for path, names in sorted(project.derive(affected_files).items()):
        for use in names_imported_by(head, path, names):
            was = follow(base, old_path(change, path), use.link.specifier, use.names)
            if not _is_sound(head, use):
                found.unsound.append(AffectedUse(use, was))
            for origin in (use.found.origin, was.origin):
                if origin and origin.export and origin.path in edited:
                    nodes = use.references or ([] if use.found.origin else [use.node])
                    in_markup = use.file.lines_in_markup(use.name if use.member else use.binding.local)
                    lines = [*(node.line for node in nodes), *in_markup]
                    found.callers[origin.path, origin.export.name] |= {(path, line) for line in lines}
    return found


def _is_sound(graph: Graph, use: ImportedName) -> bool:
    if not (callee := callee_at(graph, use.found.origin)):
        return not use.found.missing
    return not any(mismatch_of(call, callee.signature) for call in filter(None, map(call_of, use.references)))


def _dependants(project: Project) -> dict[str, Dependant]:
    head, base = project.derive(import_graph), project.derive(base_graph)
    changes = [each for each in project.derive(export_changes) if each[1] or each[0].status is not FileStatus.ADDED]
    return find_dependants(changes, head, base, lambda _: head.members)


def _edited_names(source: File, file: FileDiff) -> set[str]:
    """The words on the added lines, and the names of the imports and the calls that any changed line is part of."""
    lines = sorted({line.new for line in file.added + file.removed})
    texts, waiting = [line.text for line in file.added], [] if source.is_bundled else [source.root]
    while waiting:
        node = waiting.pop()
        if node.type.startswith("import") or node["source"]:
            texts.append(node.text)
        elif node.type in CALLEE_FIELD and (callee := node[CALLEE_FIELD[node.type]]).type == "identifier":
            texts.append(callee.text)
        waiting += (each for each in node.children if _spans_any(each, lines))
    return set(re.findall(r"[\w$]+", " ".join(texts)))


def _spans_any(node: Node, lines: list[int]) -> bool:
    """Only a node of several lines can hold a name that its changed line does not."""
    first, last = node.line, node.end_line
    return first < last and bisect_left(lines, first) < bisect_right(lines, last)


def old_path(change: Change, path: str) -> str:
    file = change.files.get(path)
    return file.old_path if file and file.status is FileStatus.RENAMED else path
