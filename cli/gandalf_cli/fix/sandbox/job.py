"""One command to run in a checkout, with the environment and the dependencies that every sandbox gives it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

from gandalf_cli.git.worktree import NODE_MODULES
from gandalf_cli.process import Output
from gandalf_cli.storage import read_text

# Any other variable may hold a credential.
_INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "TZ", "PYENV_VERSION", "JAVA_HOME", "GOROOT")
QUIET = {
    "CI": "true",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
    "UV_NO_SYNC": "1",
    "npm_config_update_notifier": "false",
    "npm_config_offline": "true",
}
# Test runners write to these. Each checkout starts without them.
_CACHES = {".cache", ".tmp", ".vite", ".vite-temp", ".vitest"}
_QUOTED_PATH = re.compile(r"'(/[^']+)'")
_LOCAL_URL = re.compile(r'"file://(/[^"]+)"')


@dataclass(frozen=True)
class Dependencies:
    """Those that are installed in the repository. They are shared so that its own code is still read from the copy."""

    root: Path
    folders: list[str]

    @cached_property
    def environments(self) -> list[Path]:
        """The project's virtual environments, the nearest first, and then the active one."""
        own = [self.root / name for name in self.folders if Path(name).name != NODE_MODULES]
        active = [Path(name).absolute() for name in [os.environ.get("VIRTUAL_ENV")] if name]
        own.sort(key=lambda path: (path not in active, len(path.parts), path.name not in (".venv", "venv")))
        return list(dict.fromkeys(path for path in [*own, *active] if (path / "pyvenv.cfg").is_file()))

    @property
    def site_packages(self) -> list[Path]:
        return [folder for each in self.environments for folder in each.glob("lib/python*/site-packages")]

    def search_path(self, root: Path) -> list[Path]:
        inherited = [Path(name) for name in os.get_exec_path() if Path(name).is_absolute()]
        return [root / NODE_MODULES / ".bin", *(each / "bin" for each in self.environments), *inherited]

    def import_path(self, root: Path) -> list[Path]:
        """Python looks here before it looks at an install of the project, editable or not."""
        inherited = [self.root / name for name in os.environ.get("PYTHONPATH", "").split(os.pathsep) if name]
        sources = [*inherited, *(path for folder in self.site_packages for path in _installed_from(folder))]
        own = [relative for path in sources if (relative := self.own(path)) is not None]
        return list(dict.fromkeys(root / relative for relative in own))

    def own(self, path: Path) -> Path | None:
        """The path from the repository's root that a path leads to, unless that is in a dependency."""
        real = Path(os.path.realpath(path))
        is_dependency = any(real.is_relative_to(self.root / folder) for folder in self.folders)
        return real.relative_to(self.root) if real.is_relative_to(self.root) and not is_dependency else None

    def packages(self, folder: str) -> list[Path]:
        return sorted(path for path in (self.root / folder).iterdir() if path.name not in _CACHES)


@dataclass(frozen=True)
class Job:
    command: str
    checkout: Path
    dependencies: Dependencies
    timeout: float

    def environment(self, root: Path) -> dict[str, str]:
        """`root` is where the command sees the checkout."""
        dependencies = self.dependencies
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        paths = {"PATH": dependencies.search_path(root), "PYTHONPATH": dependencies.import_path(root)}
        active = {"VIRTUAL_ENV": str(dependencies.environments[0])} if dependencies.environments else {}
        joined = {name: os.pathsep.join(map(str, folders)) for name, folders in paths.items() if folders}
        return inherited | QUIET | active | joined | {"HOME": str(Path.home())}


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, job: Job) -> Output: ...


def _installed_from(site: Path) -> Iterator[Path]:
    for record in site.glob("*.pth"):
        yield from (Path(row) for row in read_text(record).splitlines() if row.startswith("/"))
    for finder in site.glob("__editable__*finder.py"):
        mapping = next((row for row in read_text(finder).splitlines() if row.startswith("MAPPING")), "")
        yield from (Path(package).parent for package in _QUOTED_PATH.findall(mapping))
    for origin in site.glob("*.dist-info/direct_url.json"):
        for project in (Path(unquote(url)) for url in _LOCAL_URL.findall(read_text(origin))):
            yield project / "src" if (project / "src").is_dir() else project
