"""The exports that a change alters, and who really uses them."""

from collections import Counter
from dataclasses import dataclass

from gandalf.change.diff import FileDiff
from gandalf.code.imports.affected_uses import affected_uses, untraced_callers
from gandalf.code.imports.export_changes import ChangeKind, ExportChange, export_changes
from gandalf.code.imports.graph import base_graph, import_graph
from gandalf.code.languages import language_of
from gandalf.code.outline import heading
from gandalf.code.project import Project
from gandalf.translations import Message

_SCENARIOS = {
    ChangeKind.REMOVED: Message(
        "It is no longer exported from here: whatever still imports it fails to build or to load."
    ),
    ChangeKind.MOVED: Message("It has moved: each caller must reach it at its new place."),
    ChangeKind.SIGNATURE: Message(
        "Its signature changed: each caller must pass what it now asks for, and take what it now gives."
    ),
    ChangeKind.BODY: Message(
        "Its definition changed: a caller that relies on the old behaviour regresses without being edited."
    ),
}


@dataclass(frozen=True)
class Cascade:
    """`before` and `after` are its signatures, and `callers` are written `path:line`.

    `untraced` counts the further files that import it, whose lines were not looked for.
    """

    path: str
    name: str
    line: int
    kind: ChangeKind
    before: str
    after: str
    callers: list[str]
    untraced: int

    @property
    def subject(self) -> str:
        return f"{self.name} ({self.path}:{self.line})"

    @property
    def scenario(self) -> Message:
        others = [Message("Files that import it besides these: {count}.", count=self.untraced)] if self.untraced else []
        return Message.joined([_SCENARIOS[self.kind], *others], " ")


def cascade(project: Project) -> list[Cascade]:
    """The most disruptive come first. An export that no other file uses has no cascade."""
    head, base, callers = (
        project.derive(import_graph),
        project.derive(base_graph),
        project.derive(affected_uses).callers,
    )
    untraced = Counter(name for names in project.derive(untraced_callers).values() for name in names)
    found = [
        _describe(file, each, sorted(places), untraced[each.name])
        for file in project.change.files.values()
        if language_of(file.old_path)
        for each in export_changes(file, head, base)
        if (places := callers[file.path, each.name] | callers[file.old_path, each.name])
    ]
    return sorted(found, key=lambda each: (list(ChangeKind).index(each.kind), each.path, each.line))


def _describe(file: FileDiff, altered: ExportChange, places: list[tuple[str, int]], untraced: int) -> Cascade:
    before, after = altered.before, altered.after
    return Cascade(
        path=file.path,
        name=altered.name,
        line=after.node.line if after else max(file.head_line(before.node.line), 1) if before else 1,
        kind=altered.kind,
        before=heading(before.node) if before else "",
        after=heading(after.node) if after else "",
        callers=[f"{path}:{line}" for path, line in places],
        untraced=untraced,
    )
