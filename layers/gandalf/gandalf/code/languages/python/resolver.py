"""Resolving Python's imports."""

import posixpath
import re
import sys
import tomllib
from collections.abc import Iterator
from functools import cache, cached_property

from gandalf.code.revision import ELSEWHERE, ImportTarget, Revision, as_strings, as_table, folder_of, join, upwards

INIT = "__init__.py"
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")

_OTHER_FORMS = (".pyi", ".pyx", ".so", ".pyd", ".c", ".cpp", ".py.in")
_MANIFEST = re.compile(r"(?:^|/)(?:pyproject\.toml|Pipfile|[^/]*requirements[^/]*\.(?:txt|in))$")
_NAME = re.compile(r"[ \t]*+([A-Za-z][\w.-]*+)(?![:/+])")


class PythonResolver:
    endings = (".py", ".so", f"/{INIT}")

    def __init__(self, revision: Revision) -> None:
        self.resolve = cache(self._resolve)
        self.requirements = cache(self._find_requirements)
        self._revision = revision
        self._roots = cache(self._find_roots)
        self._declared = cache(self._find_declared)
        self._imports_own_name = cache(self._find_own_name)

    @staticmethod
    def last_word(specifier: str) -> str:
        return specifier.rpartition(".")[2]

    @staticmethod
    def specifiers_for(importer: str, target: str, like: str) -> Iterator[str]:
        place = re.sub(r"(?:/__init__)?\.py$", "", target)
        if like.startswith("."):
            steps = [
                each for each in posixpath.relpath(f"/{place}", f"/{folder_of(importer)}").split("/") if each != "."
            ]
            yield "." * (steps.count("..") + 1) + ".".join(each for each in steps if each != "..")
        folders = place.split("/")
        dotted = [".".join(folders[start:]) for start in range(len(folders))]
        yield from sorted(dotted, key=lambda each: each.partition(".")[0] != like.partition(".")[0])

    def module_at(self, place: str) -> ImportTarget:
        """A package with no `__init__.py` resolves to the one that it would have."""
        for path in (join(place, INIT), f"{place}.py"):
            if path in self._revision.paths:
                return ImportTarget(path)
        if place in self._folders:
            return ImportTarget(join(place, INIT))
        compiled = any(place + ending in self._revision.paths for ending in _OTHER_FORMS)
        # A module can make submodules up, as `os` does with `os.path`.
        invented = any(f"{above}.py" in self._revision.paths for above in upwards(folder_of(place)))
        return ELSEWHERE if compiled or invented else ImportTarget(sought=place)

    def may_be_installed(self, folder: str, specifier: str) -> bool:
        """Whether it names a folder with no `__init__.py`, over which an installed package wins (PEP 420)."""
        top = specifier.partition(".")[0]
        found = {self.module_at(join(root, top)).path for root in self._roots(folder)} - {None} if top else set()
        return bool(found) and found.isdisjoint(self._revision.paths)

    def _find_requirements(self, folder: str) -> set[str]:
        return {each for above in upwards(folder) for each in self._declared(above)}

    def _find_declared(self, folder: str) -> set[str]:
        names = (join(folder, name) for name in self._revision.folders.get(folder, ()))
        return {
            each for path in filter(_MANIFEST.search, names) for each in _required_by(path, self._revision.config(path))
        }

    def _resolve(self, folder: str, specifier: str) -> ImportTarget:
        dotted = specifier.lstrip(".")
        if dots := len(specifier) - len(dotted):
            return self.module_at(join(folder, "../" * (dots - 1) + dotted.replace(".", "/")))
        top = dotted.partition(".")[0]
        if top in sys.stdlib_module_names or (self.may_be_installed(folder, top) and top in self.requirements(folder)):
            return ELSEWHERE
        roots = [root for root in self._roots(folder) if self.module_at(join(root, top)).path]
        roots = [root for root in roots if not self._is_namesake(root, top, folder)]
        options = [self.module_at(join(root, dotted.replace(".", "/"))) for root in roots]
        real = [each for each in options if each.path in self._revision.paths]
        return next(iter(real or [each for each in options if each.path] or options), ELSEWHERE)

    def _is_namesake(self, root: str, top: str, folder: str) -> bool:
        """Whether the module `top` under a root only shares its name with the installed one that is meant."""
        if root == folder and self._imports_own_name(root, top):
            return True
        # One project of a workspace may require another.
        homes = (each for each in self._projects if root in (each, join(each, "src")))
        return top in self.requirements(folder) and all(top in self._declared(each) for each in homes)

    def _find_own_name(self, root: str, top: str) -> bool:
        """A file never imports itself, so the name means another module, for its neighbours too."""
        path, name = join(root, f"{top}.py"), re.escape(top)
        statement = re.compile(rf"^(?:from {name}(?:\.[\w.]+)? import|import {name})\b", re.MULTILINE)
        # Only a file that decides so needs to be in the bundle.
        return bool(statement.search(self._revision.text(path) or "") and self._revision.config(path))

    def _find_roots(self, folder: str) -> list[str]:
        """The folders that may be on `sys.path`, the likeliest first."""
        above = [each for each in upwards(folder) if not each or join(each, INIT) not in self._revision.paths]
        near = [root for each in above for root in (each, join(each, "src"))]
        far = [root for each in self._projects for root in (join(each, "src"), each)]
        return list(dict.fromkeys(near + far))

    @cached_property
    def _projects(self) -> list[str]:
        return [folder_of(path) for path in self._revision.named(*PROJECT_FILES)]

    @cached_property
    def _folders(self) -> set[str]:
        return {above for path in self._revision.paths if path.endswith(".py") for above in upwards(folder_of(path))}


def _required_by(path: str, text: str) -> set[str]:
    """Each name as an import would spell it."""
    rows = text.split("\n") if path.endswith((".txt", ".in")) else _in_toml(text)
    return {re.sub(r"[.-]", "_", name[1].lower()) for name in map(_NAME.match, rows) if name}


def _in_toml(text: str) -> Iterator[str]:
    """Optional dependencies are passed over, since they often name the project itself."""
    try:
        values = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return
    yield from as_strings(as_table(values.get("project")).get("dependencies"))
    yield from as_table(as_table(as_table(values.get("tool")).get("poetry")).get("dependencies"))
    yield from as_table(values.get("packages"))
