"""The import graph: which file each import leads to, and which declaration each imported name does."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

from gandalf.change.diff import FileStatus
from gandalf.code.languages import language_of, mentioned_specifiers
from gandalf.code.languages.javascript.resolver import ScriptResolver
from gandalf.code.languages.python.resolver import INIT, PythonResolver
from gandalf.code.project import File, Project
from gandalf.code.revision import ImportTarget, Revision, folder_of, join
from gandalf.code.symbols import DEFAULT, WHOLE, Export, Exports, Import

# Barrels nest a few deep. A longer chain is given up as unknown.
_MAX_HOPS = 30
_MAY_PASS_ON = re.compile(r"export\s*(?:type\s*)?[*=]|\bexports\b")


class Link(NamedTuple):
    importer: str
    statement: Import
    resolution: ImportTarget

    @property
    def target(self) -> str | None:
        return self.resolution.path

    @property
    def specifier(self) -> str:
        return self.statement.specifier

    @property
    def line(self) -> int:
        return self.statement.node.line


class NameOrigin(NamedTuple):
    """Where a name is declared. Without an `export`, the name stands for that whole module."""

    path: str
    export: Export | None = None


class Lookup(NamedTuple):
    """With no origin, a name is either surely `missing` or out of sight. `trail` holds the files that show it."""

    origin: NameOrigin | None = None
    missing: bool = False
    trail: tuple[str, ...] = ()


class Graph:
    def __init__(
        self,
        revision: Revision,
        file_at: Callable[[str], File | None] | None = None,
        members: Iterable[str] = (),
        complete: bool = True,
    ) -> None:
        """`members` are the files among which importers are sought. `complete` says that no path is unlisted."""
        self.revision, self.complete = revision, complete
        self.members = sorted(path for path in members if language_of(path))
        self.scripts, self.python = ScriptResolver(revision), PythonResolver(revision)
        self._file_at = file_at or cache(partial(_read_file, revision))
        self.resolve = cache(self._resolve)
        self._stars = cache(self._read_stars)
        self._located = cache(self._locate)

    def file(self, path: str) -> File | None:
        """Nothing for one that is out of sight, or not in a language that is parsed."""
        return self._file_at(path) if language_of(path) else None

    def lookup(self, path: str, name: str) -> Lookup:
        found, exported_as = self._located(path, name)
        if not found.origin or exported_as is None:
            return found
        export = self.exports(found.origin.path).named.get(exported_as)  # none if the parser stalls this time
        return found._replace(origin=NameOrigin(found.origin.path, export)) if export else Lookup()

    def resolver_for(self, importer: str) -> ScriptResolver | PythonResolver:
        return self.python if language_of(importer).resolver is PythonResolver else self.scripts

    def links(self, path: str) -> list[Link]:
        file = self.file(path)
        return [Link(path, each, self.resolve(path, each.specifier)) for each in file.imports] if file else []

    def targets(self, link: Link) -> list[str]:
        """Its module, and the submodules that it takes from that."""
        submodules = (self._submodule(link.target or "", each.name).path for each in link.statement.bindings)
        return [path for path in (link.target, *submodules) if path]

    def imports(self, path: str) -> list[str]:
        found = [link.target for link in self.links(path)]
        found += [each for link in self.links(path) for each in self.targets(link)]
        return [each for each in dict.fromkeys(found) if each and each in self.revision.paths and each != path]

    def exports(self, path: str) -> Exports:
        if self.revision.text(path) is not None and (file := self.file(path)):
            return file.exports
        is_namespace = self.complete and path.endswith(INIT) and path not in self.revision.paths
        return Exports(open=not is_namespace)

    def unresolved(self, path: str) -> list[Link]:
        """The imports that should lead to a file of the project, and lead to none that is tracked or ignored."""
        file = self.file(path)
        mentioned = (self.resolve(path, each) for each in mentioned_specifiers(path, file.text)) if file else ()
        links = self.links(path) if any(self.is_dead(path, each) for each in mentioned) else []
        return [link for link in links if self.is_dead(path, link.resolution)]

    def is_dead(self, importer: str, resolution: ImportTarget) -> bool:
        if resolution.sought is None or not self.complete:
            return False
        endings = ("", *self.resolver_for(importer).endings)
        return not any(self.revision.may_hold_untracked(resolution.sought + ending) for ending in endings)

    def _resolve(self, importer: str, specifier: str) -> ImportTarget:
        return self.resolver_for(importer).resolve(folder_of(importer), specifier)

    def _submodule(self, path: str, name: str) -> ImportTarget:
        return self.python.module_at(join(folder_of(path), name)) if path.endswith(INIT) else ImportTarget()

    def _locate(self, path: str, name: str) -> tuple[Lookup, str | None]:
        """With the export's name in place of its nodes, which would keep their whole tree alive."""
        found = self._follow(path, name, set(), 0)
        if not found.origin or not found.origin.export:
            return found, None
        return found._replace(origin=NameOrigin(found.origin.path)), found.origin.export.name

    def _follow(self, path: str, name: str, seen: set[tuple[str, str]], hops: int) -> Lookup:
        if name == WHOLE:
            return Lookup(NameOrigin(path), trail=(path,))
        if (path, name) in seen or hops > _MAX_HOPS:
            return Lookup(missing=hops <= _MAX_HOPS)
        seen.add((path, name))
        export, module = self.exports(path).named.get(name), self._submodule(path, name)
        target = self.resolve(path, export.forward.specifier).path if export and export.forward else None
        if export and not target:
            return Lookup(NameOrigin(path, export), trail=(path,))
        # A package's `from . import name` forwards to itself, and means the submodule.
        if export and export.forward and target and (target, export.forward.name) != (path, name):
            onward = self._follow(target, export.forward.name, seen, hops + 1)
            # A broken re-export is its own fault, and not that of everyone who imports it.
            return Lookup(onward.origin or NameOrigin(path, export), trail=(path, *onward.trail))
        if module.path:
            return Lookup(NameOrigin(module.path), trail=(path, module.path))
        found = self._search_stars(path, name, seen, hops)
        could_be_module = path.endswith(INIT) and found.missing and not self.is_dead(path, module)
        return found._replace(missing=False) if could_be_module else found

    def _search_stars(self, path: str, name: str, seen: set[tuple[str, str]], hops: int) -> Lookup:
        stars = [] if name == DEFAULT else self._stars(path)
        missing, trail = not self.exports(path).open and None not in stars, [path]
        for star, plain_text in filter(None, stars):
            if plain_text and name not in plain_text:
                trail.append(star)
                continue
            found = self._follow(star, name, seen, hops + 1)
            if found.origin:
                return found._replace(trail=(path, *found.trail))
            missing &= found.missing
            trail += found.trail
        return Lookup(missing=missing, trail=tuple(trail))

    def _read_stars(self, path: str) -> list[tuple[str, str] | None]:
        """Each module that is passed on, if it is in sight, with its text if that spells out all that it exports."""
        stars = [self.resolve(path, specifier).path or "" for specifier in self.exports(path).stars]
        texts = self.revision.load(stars)
        plain = {
            star for star, text in texts.items() if star.endswith((".ts", ".tsx")) and not _MAY_PASS_ON.search(text)
        }
        return [(star, texts[star] if star in plain else "") if star in texts else None for star in stars]


def import_graph(project: Project) -> Graph:
    change = project.change

    def read(paths: Iterable[str]) -> dict[str, str]:
        return {path: change.texts[path] for path in paths if path in change.texts and change.is_whole(path)}

    def file_at(path: str) -> File | None:
        return project.head(path) if path in change.texts else None

    revision = Revision([*(change.bundle.paths or ()), *change.texts], read)
    return Graph(revision, file_at, change.texts, complete=change.bundle.paths is not None)


def base_graph(project: Project) -> Graph:
    """The graph as it stood before the change, under the paths of that time."""
    change, head = project.change, project.derive(import_graph)
    now = {
        file.old_path: path
        for path, file in change.files.items()
        if file.status not in (FileStatus.ADDED, FileStatus.COPIED)
    }

    def read(paths: Iterable[str]) -> dict[str, str]:
        return {path: change.base_text(now.get(path, path)) for path in paths if change.is_whole(now.get(path, path))}

    def file_at(then: str) -> File | None:
        path = now.get(then, then)
        return project.base(path) if path in change.files or path in change.texts else None

    paths = (head.revision.paths - change.files.keys()) | now.keys()
    return Graph(Revision(paths, read), file_at, complete=head.complete)


def _read_file(revision: Revision, path: str) -> File | None:
    text = revision.text(path)
    return None if text is None else File(path, text)
