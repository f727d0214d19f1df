"""The exports that a change alters, and who really uses them."""

from collections import Counter
from dataclasses import dataclass

from gandalf.code.imports.affected_uses import affected_uses, untraced_callers
from gandalf.code.imports.export_changes import ChangeKind, export_changes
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
    """The most disruptive come first. An export that no other file uses has no cascade, and nor has a scan."""
    if project.change.bundle.is_scan:
        return []
    callers = project.derive(affected_uses).callers
    untraced = Counter(name for names in project.derive(untraced_callers).values() for name in names)
    found = [
        Cascade(
            file.path, name, line, kind, before, after, [f"{path}:{at}" for path, at in sorted(places)], untraced[name]
        )
        for file, changes in project.derive(export_changes)
        for name, kind, line, before, after in changes
        if (places := callers[file.path, name] | callers[file.old_path, name])
    ]
    return sorted(found, key=lambda each: (list(ChangeKind).index(each.kind), each.path, each.line))
