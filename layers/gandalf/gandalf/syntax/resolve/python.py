"""Resolving Python's imports."""

import sys
from functools import cache, cached_property

from gandalf.syntax.layout import Layout, folder_of, join, upwards
from gandalf.syntax.resolve.requirements import MANIFEST, required_by
from gandalf.syntax.resolve.resolution import ELSEWHERE, Resolution

INIT = "__init__.py"
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")

_OTHER_FORMS = (".pyi", ".pyx", ".so", ".pyd", ".c", ".cpp", ".py.in")


class PythonResolver:
    def __init__(self, layout: Layout) -> None:
        self.resolve = cache(self._resolve)
        self.requirements = cache(self._find_requirements)
        self._layout = layout
        self._roots = cache(self._find_roots)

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
        names = (join(above, name) for above in upwards(folder) for name in self._layout.folders.get(above, ()))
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
        options = [self.module_at(join(root, dotted.replace(".", "/"))) for root in roots]
        real = [each for each in options if each.path in self._layout.paths]
        return next(iter(real or [each for each in options if each.path] or options), ELSEWHERE)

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
