"""Alembic's and Django's migrations, each of which names those that it follows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from gandalf.code.project import Project
from gandalf.database.paths import SchemaFormat
from gandalf.database.readers.alembic import declared
from gandalf.database.schema.databases import Database, changed_databases
from gandalf.database.schema.files import SchemaFile
from gandalf.database.script import TextSpan

_DJANGO_LIST = (
    r"(?m)^[ \t]++(?P<at>{name})[ \t]*+(?::[^=\n]*+)?=(?P<value>(?:.*+\n?)(?:(?![ \t]*+\w[^=(\n]*+=).*+\n)*+)"
)
_DJANGO_KEY = r"""[(\[]\s*+["']([\w.]++)["']\s*+,\s*+["']([^"'\n]++)["']"""


class LinkedMigration(NamedTuple):
    name: str
    parents: tuple[str, ...]
    # Where it names its parents.
    span: TextSpan
    # Alembic's names for a branch that is meant to be one.
    labels: tuple[str, ...] = ()
    # What a squashed migration of Django's stands for.
    replaces: tuple[str, ...] = ()


class RevisionGraph:
    """It is `whole` if no migration is missing from it, and each says in plain strings what it follows."""

    def __init__(self, revisions: list[LinkedMigration], whole: bool) -> None:
        self.whole, self.declared = whole, revisions
        squashed = {name: each.name for each in revisions for name in each.replaces}
        self.revisions = {
            each.name: each._replace(parents=tuple(squashed.get(name, name) for name in each.parents))
            for each in revisions
            if each.name not in squashed
        }

    @cached_property
    def children(self) -> Mapping[str, list[str]]:
        children = defaultdict(list)
        for each in self.revisions.values():
            for parent in each.parents:
                children[parent].append(each.name)
        return dict(children)

    @cached_property
    def heads(self) -> list[LinkedMigration]:
        return [each for each in self.revisions.values() if each.name not in self.children]

    @cached_property
    def missing(self) -> set[str]:
        """The names that are followed, and that no migration has."""
        return self.children.keys() - self.revisions.keys()

    @cached_property
    def duplicates(self) -> set[str]:
        return {name for name, count in Counter(each.name for each in self.declared).items() if count > 1}

    def ancestors(self, names: Iterable[str]) -> set[str]:
        found, waiting = set[str](), [parent for name in names for parent in self.revisions[name].parents]
        while waiting:
            if (name := waiting.pop()) not in found and name in self.revisions:
                found.add(name)
                waiting += self.revisions[name].parents
        return found

    @cached_property
    def branches(self) -> Mapping[str, str]:
        """For each revision on a labelled branch, the one that gives the label."""
        branches = {each.name: each.name for each in self.revisions.values() if each.labels}
        waiting = list(branches)
        while waiting:
            name = waiting.pop()
            unseen = [child for child in self.children.get(name, ()) if child not in branches]
            branches |= dict.fromkeys(unseen, branches[name])
            waiting += unseen
        return branches


class RevisionHistory(NamedTuple):
    database: Database
    head: RevisionGraph
    base: RevisionGraph

    @property
    def tool(self) -> str:
        return "Django" if self.database.format is SchemaFormat.DJANGO else "Alembic"


def revision_histories(project: Project) -> list[RevisionHistory]:
    """One for each folder of Alembic's or Django's migrations that the change touches."""
    histories = []
    for database in changed_databases(project):
        if database.format in (SchemaFormat.ALEMBIC, SchemaFormat.DJANGO):
            read = _read_alembic if database.format is SchemaFormat.ALEMBIC else _read_django
            whole = database.complete and not _has_other_modules(database, project.change.bundle.paths or ())
            head, base = (
                read([f for f in side if f.is_whole], whole) for side in (database.files, database.base_files)
            )
            histories.append(RevisionHistory(database, head, base))
    return histories


def _has_other_modules(database: Database, paths: Iterable[str]) -> bool:
    """Django loads a migration whatever its name, and only a numbered one is taken for one here."""
    known = {file.path for file in database.files}
    beside = (path for path in paths if path.rpartition("/")[0] == database.folder and path.endswith(".py"))
    return any(path not in known and not path.rpartition("/")[2].startswith(("_", "~")) for path in beside)


def _read_alembic(files: list[SchemaFile], whole: bool) -> RevisionGraph:
    revisions = []
    for file in files:
        if not (own := declared(file.text, "revision")):
            continue
        down, labels = declared(file.text, "down_revision"), declared(file.text, "branch_labels")
        if not (own.names and down and down.is_literal):
            whole = False
            continue
        span = TextSpan(file, down.start, down.end)
        revisions.append(LinkedMigration(own.names[0], down.names, span, labels.names if labels else ()))
    return RevisionGraph(revisions, whole)


def _read_django(files: list[SchemaFile], whole: bool) -> RevisionGraph:
    """Only the links within the app count. Its label is its folder's name, unless no migration uses that."""
    names = {file: PurePosixPath(file.path).stem for file in files}
    lists = {file: {name: _django_list(file, name) for name in ("dependencies", "replaces")} for file in files}
    keys = [key for each in lists.values() for _, found in each.values() for key in found]
    folder, stems = PurePosixPath(files[0].path).parent.parent.name if files else "", set(names.values())
    likely = Counter(app for app, name in keys if name in stems).most_common(1)
    label = folder if any(app == folder for app, _ in keys) or not likely else likely[0][0]
    revisions = []
    for file, own in names.items():
        (span, dependencies), (_, replaced) = lists[file].values()
        parents = [name for app, name in dependencies if app == label and name not in (own, "__first__", "__latest__")]
        replaces = tuple(name for app, name in replaced if app == label)
        whole = whole and not any(app == label for app, _ in _django_list(file, "run_before")[1])
        revisions.append(LinkedMigration(own, tuple(parents), span, replaces=replaces))
    # A first migration follows nothing in its app. Any other that seems not to computes what it follows.
    later = (each for each in revisions if not (each.parents or each.replaces or each.name.startswith("0001")))
    return RevisionGraph(revisions, whole and not (len(revisions) > 1 and any(map(_is_computed, later))))


def _is_computed(revision: LinkedMigration) -> bool:
    return "initial = True" not in revision.span.script.text


def _django_list(file: SchemaFile, name: str) -> tuple[TextSpan, list[tuple[str, str]]]:
    """Where an attribute of the class is set, and the apps and migrations that it lists."""
    if not (found := re.search(_DJANGO_LIST.format(name=name), file.text)):
        return file.lines(1, 1), []
    span = TextSpan(file, found.start("at"), found.start("value") + len(found["value"].rstrip()))
    return span, re.findall(_DJANGO_KEY, re.sub(r"#.*", "", found["value"]))
