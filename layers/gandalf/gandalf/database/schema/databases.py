"""Each database of a project, before and after the change."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, FileStatus, LineKind
from gandalf.code.project import Project
from gandalf.database.operations import Grant, GrantExecute, OnFunction, OnTable, Operation, QualifiedName, Step
from gandalf.database.paths import SchemaFormat, database_key, format_of, rollbacks_among
from gandalf.database.schema.files import SchemaFile, in_run_order
from gandalf.database.schema.model import Schema
from gandalf.database.schema.replay import DefaultGrants, replay
from gandalf.database.schema.search_path import resolve_names
from gandalf.database.script import Dialect
from gandalf.database.supabase import has_default_grants, read_api_config
from gandalf.database.tools import TELLS_TOOL, MigrationTool, journal_path, read_journal, tool_of


class Runner(NamedTuple):
    """The tool that runs a folder's files, and Drizzle's journal on each side if the bundle holds it whole."""

    tool: MigrationTool = MigrationTool.SQL
    journal: dict[str, int] | None = None
    base_journal: dict[str, int] | None = None


class Database:
    """The files of one folder and format, in the order that they run, and the schema that they build on each side.

    It is `complete` if the bundle holds all of those files, which a bare diff cannot tell.
    """

    def __init__(
        self,
        folder: str,
        schema_format: SchemaFormat,
        head: list[SchemaFile],
        base: list[SchemaFile],
        complete: bool,
        runner: Runner,
        default_grants: DefaultGrants = lambda _: True,
    ) -> None:
        self.folder, self.format, self.complete = folder, schema_format, complete
        self.tool, self.journal, self.base_journal = self.runner = runner
        self.files = in_run_order(head, schema_format, self.tool, self.journal)
        self.base_files = in_run_order(base, schema_format, self.tool, self.base_journal)
        self.default_grants = default_grants
        self.changed = set(head) != set(base)

    @cached_property
    def steps(self) -> list[Step]:
        return [step for file in self.files for step in file.steps]

    @cached_property
    def head(self) -> Schema:
        return replay(self.steps, self.default_grants)

    @cached_property
    def base(self) -> Schema:
        steps = (step for file in self.base_files for step in file.steps)
        return replay(steps, self.default_grants) if self.changed else self.head

    @cached_property
    def dialect(self) -> Dialect:
        seen = Counter(file.dialect for file in self.files if file.dialect is not Dialect.UNKNOWN)
        return seen.most_common(1)[0][0] if seen else Dialect.UNKNOWN

    def dialect_of(self, file: SchemaFile) -> Dialect:
        return self.dialect if file.dialect is Dialect.UNKNOWN else file.dialect

    def blame(self, step: Step, name: QualifiedName) -> Step | None:
        """The cause of a new fault in that object: this step if it is new, or else one that the change removes."""
        return step if step.new else self._removed_steps.get(name)

    @cached_property
    def _removed_steps(self) -> dict[QualifiedName, Step]:
        steps = {}
        for step in (step for file in self.base_files for step in file.steps if step.removed):
            match step.operation:
                case OnTable(name) | OnFunction(name):
                    steps[name] = step
                case Grant(tables=names):
                    steps |= dict.fromkeys(names, step)
                case GrantExecute(functions=functions):
                    steps |= {name: step for name, _ in functions}
        return steps


def databases_of(project: Project) -> list[Database]:
    change, tracked = project.change, project.change.bundle.paths
    diffs = [diff for diff in change.files.values() if diff.status not in (FileStatus.ADDED, FileStatus.COPIED)]
    paths = {*(tracked or ()), *change.texts, *(diff.old_path for diff in diffs)}
    schema_paths = set(filter(format_of, paths)) - rollbacks_among(paths)
    head = {path: _head_file(change, path) for path in change.texts if path in schema_paths}
    old = {diff.path: _base_file(change, diff) for diff in diffs if diff.old_path in schema_paths}
    new = {path: file for path, file in head.items() if path in change.files}
    for path, file in new.items():
        file.before = old.get(path)
    now = _by_database(head.values())
    before = _by_database([*(file for path, file in head.items() if path not in new), *old.values()])
    partial = {database_key(path) for path in schema_paths.intersection(tracked or ()) if path not in head}
    telling = [path for path in paths if path.endswith(TELLS_TOOL)]
    databases = []
    for key in sorted(now.keys() | before.keys()):
        complete, runner = tracked is not None and key not in partial, _runner(change, key[0], telling)
        databases.append(database := Database(*key, now[key], before[key], complete, runner, _grants(change, key[0])))
        resolve_names(database.files, complete)
        resolve_names(database.base_files if database.changed else (), complete)
    _flag_steps(new, old, "new")
    _flag_steps(old, new, "removed")
    return databases


def changed_databases(project: Project) -> list[Database]:
    return [database for database in project.derive(databases_of) if database.changed]


def _runner(change: Change, folder: str, paths: list[str]) -> Runner:
    tool, path = tool_of(folder, paths), journal_path(folder)
    if path not in change.texts or not change.is_whole(path):
        return Runner(tool)
    return Runner(tool, read_journal(folder, change.texts[path]), read_journal(folder, change.base_text(path)))


def _grants(change: Change, folder: str) -> DefaultGrants:
    config = read_api_config(folder, change.texts)
    return lambda step: has_default_grants(step.span.path, step.new, config, change.settings)


def _by_database(files: Iterable[SchemaFile]) -> dict[tuple[str, SchemaFormat], list[SchemaFile]]:
    groups = defaultdict(list)
    for file in files:
        groups[database_key(file.path)].append(file)
    return groups


def _flag_steps(these: dict[str, SchemaFile], others: dict[str, SchemaFile], flag: str) -> None:
    """Flag the steps that only this side of the change has. One that merely moves to another file is on both."""
    moved = {operation for path, file in others.items() for operation in _count(file) - _count(these.get(path))}
    for path, file in these.items():
        shared = _count(others.get(path))
        for index, step in enumerate(file.steps):
            shared[step.operation] -= 1
            if shared[step.operation] < 0 and step.operation not in moved:
                file.steps[index] = step._replace(new=flag == "new", removed=flag == "removed")


def _count(file: SchemaFile | None) -> Counter[Operation]:
    return Counter(step.operation for step in file.steps) if file else Counter()


def _head_file(change: Change, path: str) -> SchemaFile:
    if change.is_whole(path):
        return SchemaFile(path, change.texts[path])
    shown = ([line.new for line in hunk if line.kind is not LineKind.REMOVED] for hunk in change.files[path].hunks)
    return SchemaFile(path, change.texts[path], [(lines[0], lines[-1]) for lines in shown if lines])


def _base_file(change: Change, diff: FileDiff) -> SchemaFile:
    shown = ([line.old for line in hunk if line.kind is not LineKind.ADDED] for hunk in diff.hunks)
    hunks = None if change.is_whole(diff.path) else [(lines[0], lines[-1]) for lines in shown if lines]
    return SchemaFile(diff.old_path, change.base_text(diff.path), hunks, changed_by=diff)
