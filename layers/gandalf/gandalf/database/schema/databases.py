"""Each database of a project, before and after the change."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, FileStatus, LineKind
from gandalf.code.project import Project
from gandalf.database.dialect import Dialect
from gandalf.database.operations import Grant, Name, OnFunction, OnTable, Operation, Step
from gandalf.database.paths import SchemaFormat, database_key, format_of, rollbacks_among
from gandalf.database.schema.files import SchemaFile, in_order
from gandalf.database.schema.model import Schema
from gandalf.database.schema.replay import replay
from gandalf.database.script import Script


@dataclass(eq=False)
class Database:
    """The files that build one database, in the order that they run. A bare diff's history is not `complete`."""

    folder: str
    form: SchemaFormat | None
    complete: bool
    files: list[SchemaFile]
    base_files: list[SchemaFile]

    @cached_property
    def changed(self) -> bool:
        return set(self.files) != set(self.base_files)

    @cached_property
    def steps(self) -> list[Step]:
        return [step for file in self.files for step in file.steps]

    @cached_property
    def head(self) -> Schema:
        return replay(self.steps)

    @cached_property
    def base(self) -> Schema:
        return replay(step for file in self.base_files for step in file.steps) if self.changed else self.head

    @cached_property
    def dialect(self) -> Dialect:
        seen = Counter(file.script.dialect for file in self.files if file.script.dialect is not Dialect.UNKNOWN)
        return seen.most_common(1)[0][0] if seen else Dialect.UNKNOWN

    def blame(self, step: Step, name: Name) -> Step | None:
        """What brought in a fault that the base did not have: its own step, or one on that object that is removed."""
        return step if step.new else self._removed.get(name)

    @cached_property
    def _removed(self) -> dict[Name, Step]:
        removed = (step for file in self.base_files for step in file.steps if step.removed)
        return {name: step for step in removed for name in _subjects(step.operation)}


@dataclass(frozen=True)
class Databases:
    """`rewritten` pairs each changed file of the base with what it is at the head, if it is still there."""

    histories: list[Database]
    rewritten: list[tuple[SchemaFile, SchemaFile | None]]

    @property
    def changed(self) -> list[Database]:
        return [history for history in self.histories if history.changed]


def databases_of(project: Project) -> Databases:
    change = project.change
    old = [file for file in change.files.values() if file.status not in (FileStatus.ADDED, FileStatus.COPIED)]
    rollbacks = rollbacks_among([*(change.bundle.paths or ()), *change.texts, *(file.old_path for file in old)])
    forward = [path for path in change.texts if format_of(path) and path not in rollbacks]
    head = {path: SchemaFile.read(_head_script(change, path)) for path in forward}
    old = [file for file in old if file.old_path not in rollbacks]
    base = {file.path: SchemaFile.read(_base_script(change, file)) for file in old if format_of(file.old_path)}
    changed = {path: file for path, file in head.items() if path in change.files}
    _mark(changed, base, "new")
    _mark(base, changed, "removed")
    kept = [file for path, file in head.items() if path not in changed]
    histories = _gather(change, head.values(), [*kept, *base.values()], rollbacks)
    return Databases(histories, [(file, head.get(path)) for path, file in base.items()])


def _gather(
    change: Change, head: Iterable[SchemaFile], base: Iterable[SchemaFile], rollbacks: set[str]
) -> list[Database]:
    sides: dict[tuple[str, SchemaFormat | None], tuple[list[SchemaFile], list[SchemaFile]]] = defaultdict(
        lambda: ([], [])
    )
    for side, files in enumerate((head, base)):
        for file in files:
            sides[database_key(file.script.path)][side].append(file)
    paths = change.bundle.paths
    unread = {
        database_key(path) for path in set(paths or ()) - rollbacks if path not in change.texts and format_of(path)
    }
    return [
        Database(*key, paths is not None and key not in unread, in_order(now, key[1]), in_order(before, key[1]))
        for key, (now, before) in sorted(sides.items())
    ]


def _mark(these: dict[str, SchemaFile], those: dict[str, SchemaFile], flag: str) -> None:
    """Flag the steps that only these files have. One that only moved between files is on both sides."""
    moved: set[Operation] = set()
    for path, file in those.items():
        moved.update(file.operations - (these[path].operations if path in these else Counter()))
    for path, file in these.items():
        shared = those[path].operations if path in those else Counter()
        for index, step in enumerate(file.steps):
            shared[step.operation] -= 1
            if shared[step.operation] < 0 and step.operation not in moved:
                file.steps[index] = replace(step, new=flag == "new", removed=flag == "removed")


def _subjects(operation: Operation) -> tuple[Name, ...]:
    match operation:
        case OnTable(table=name) | OnFunction(function=name):
            return (name,)
        case Grant(tables=names):
            return names
    return ()


def _head_script(change: Change, path: str) -> Script:
    if change.is_whole(path):
        return Script(path, change.texts[path])
    shown = ([line.new for line in hunk if line.kind is not LineKind.REMOVED] for hunk in change.files[path].hunks)
    return Script(path, change.texts[path], _spans(shown))


def _base_script(change: Change, file: FileDiff) -> Script:
    shown = ([line.old for line in hunk if line.kind is not LineKind.ADDED] for hunk in file.hunks)
    spans = None if change.is_whole(file.path) else _spans(shown)
    return Script(file.old_path, change.base_text(file.path), spans, changed_by=file)


def _spans(hunks: Iterable[list[int]]) -> tuple[tuple[int, int], ...]:
    return tuple((lines[0], lines[-1]) for lines in hunks if lines)
