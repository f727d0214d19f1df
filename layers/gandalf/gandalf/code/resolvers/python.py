"""Resolving Python's imports."""

import re
import sys
from functools import cache, cached_property

from gandalf.code.imports.layout import Layout, folder_of, join, upwards
from gandalf.code.resolvers.requirements import MANIFEST, required_by
from gandalf.code.resolvers.resolution import ELSEWHERE, Resolution

INIT = "__init__.py"
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")

_OTHER_FORMS = (".pyi", ".pyx", ".so", ".pyd", ".c", ".cpp", ".py.in")


class PythonResolver:
    def __init__(self, layout: Layout) -> None:
        self.resolve = cache(self._resolve)
        self.requirements = cache(self._find_requirements)
        self._layout = layout
        self._roots = cache(self._find_roots)
        self._declared = cache(self._find_declared)
        self._imports_own_name = cache(self._find_own_name)

    def module_at(self, place: str) -> Resolution:
        """A package with no `__init__.py` resolves to the one that it would have."""
        for path in (join(place, INIT), f"{place}.py"):
            if path in self._layout.paths:
                return Resolution(path)
        if place in self._folders:
            return Resolution(join(place, INIT))
        compiled = any(place + ending in self._layout.paths for ending in _OTHER_FORMS)
        # A module can make submodules up, as `os` does with `os.path`.
        invented = any(f"{above}.py" in self._layout.paths for above in upwards(folder_of(place)))
        return ELSEWHERE if compiled or invented else Resolution(sought=place)

    def may_be_installed(self, folder: str, specifier: str) -> bool:
        """Whether it names a folder with no `__init__.py`, over which an installed package wins (PEP 420)."""
        top = specifier.partition(".")[0]
        found = {self.module_at(join(root, top)).path for root in self._roots(folder)} - {None} if top else set()
        return bool(found) and found.isdisjoint(self._layout.paths)

    def _find_requirements(self, folder: str) -> set[str]:
        return {each for above in upwards(folder) for each in self._declared(above)}

    def _find_declared(self, folder: str) -> set[str]:
        names = (join(folder, name) for name in self._layout.folders.get(folder, ()))
        return {
            each for path in filter(MANIFEST.search, names) for each in required_by(path, self._layout.config(path))
        }

    def _resolve(self, folder: str, specifier: str) -> Resolution:
        dotted = specifier.lstrip(".")
        if dots := len(specifier) - len(dotted):
            return self.module_at(join(folder, "../" * (dots - 1) + dotted.replace(".", "/")))
        top = dotted.partition(".")[0]
        if top in sys.stdlib_module_names or (self.may_be_installed(folder, top) and top in self.requirements(folder)):
            return ELSEWHERE
        roots = [root for root in self._roots(folder) if self.module_at(join(root, top)).path]
        roots = [root for root in roots if not self._is_namesake(root, top, folder)]
        options = [self.module_at(join(root, dotted.replace(".", "/"))) for root in roots]
        real = [each for each in options if each.path in self._layout.paths]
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
        return bool(statement.search(self._layout.text(path) or "") and self._layout.config(path))

    def _find_roots(self, folder: str) -> list[str]:
        """The folders that may be on `sys.path`, the likeliest first."""
        above = [each for each in upwards(folder) if not each or join(each, INIT) not in self._layout.paths]
        near = [root for each in above for root in (each, join(each, "src"))]
        far = [root for each in self._projects for root in (join(each, "src"), each)]
        return list(dict.fromkeys(near + far))

    @cached_property
    def _projects(self) -> list[str]:
        return [folder_of(path) for path in self._layout.named(*PROJECT_FILES)]

    @cached_property
    def _folders(self) -> set[str]:
        return {above for path in self._layout.paths if path.endswith(".py") for above in upwards(folder_of(path))}
