"""The sandbox on Linux. It starts from an empty file system, and mounts only what the tests need."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from gandalf_cli.fix.sandbox.job import Job
from gandalf_cli.fix.sandbox.shell import shell_arguments
from gandalf_cli.git.worktree import NODE_MODULES
from gandalf_cli.process import Output, probe, run_process

# Its own process namespace is what kills every child. Root keeps its capabilities unless they are dropped.
_CONFINED = "--unshare-all --cap-drop ALL --die-with-parent --new-session --proc /proc --dev /dev --tmpfs /tmp"
_SYSTEM = [Path(name) for name in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")]
_ETC = """
    alternatives ld.so.* passwd group nsswitch.conf hosts protocols services localtime timezone os-release mime.types
    ssl/certs ssl/openssl.cnf fonts java* python3*
"""
# bubblewrap takes 9,000 arguments at most, and slows down with each mount.
_MAX_PACKAGE_MOUNTS = 1500
_EXTRA_PATHS = "GANDALF_SANDBOX_PATHS"
# Package scripts and `#!/usr/bin/env` lines call these unseen.
_USUAL = ("python", "python3", "pytest", "node", "npm", "npx", "pnpm", "yarn", "bun", "tsc")
_FIRST_WORD = re.compile(r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*([\w./+@-]+)")
# The parts of an installation, or of a version manager. Its settings and tokens stand beside them.
_PARTS = ("bin", "lib", "lib64", "libexec", "pkg", "src", "pyvenv.cfg")
_MANAGER_PARTS = ("shims", "bin", "lib", "libexec", "version", "versions", "installs", "plugins", "pyenv.d")
_CACHES = {
    "cargo": (".rustup", ".cargo/registry"),
    "go": ("go/pkg/mod",),
    "pnpm": (".cache/node/corepack",),
    "yarn": (".cache/node/corepack", ".yarn/berry/cache"),
}
_MAX_LINKS = 20


class Bubblewrap:
    name = "bubblewrap"

    def problem(self) -> str | None:
        return probe([*_base_arguments(), "/bin/sh", "-c", ":"])

    def run(self, job: Job) -> Output:
        """The checkout takes the repository's own path, so that editable installs and workspace links lead to it."""
        root = job.dependencies.root
        arguments = [*_base_arguments(), "--tmpfs", str(Path.home())] if Path.home() != Path("/") else _base_arguments()
        arguments += _mount_outermost(_toolchain(job))
        arguments += ["--bind", str(job.checkout), str(root), *_mount_dependencies(job)]
        arguments += ["--remount-ro", "/", "--chdir", str(root), "/bin/sh", *shell_arguments(job.command)]
        return run_process(arguments, job.timeout, job.environment(root))


def _base_arguments() -> list[str]:
    settings = [path for pattern in _ETC.split() for path in Path("/etc").glob(pattern)]
    mounts = (word for path in [*_SYSTEM, *settings] for word in _mount(path))
    return [shutil.which("bwrap") or "bwrap", *_CONFINED.split(), *mounts]


def _mount(path: Path) -> list[str]:
    return ["--ro-bind-try", str(path), str(path)]


def _mount_outermost(paths: list[Path]) -> Iterator[str]:
    mounted = list(_SYSTEM)
    for path in paths:
        if not any(path.is_relative_to(folder) for folder in mounted):
            mounted.append(path)
            # A program finds its own files through its link's target.
            is_program_link = path.is_symlink() and path.is_file()
            yield from ["--symlink", str(path.resolve()), str(path)] if is_program_link else _mount(path)


def _mount_dependencies(job: Job) -> Iterator[str]:
    """node_modules is mounted package by package where Vite is in it, since Vite cannot start without writing there."""
    dependencies, mounts = job.dependencies, 0
    for folder in dependencies.folders:
        has_vite = Path(folder).name == NODE_MODULES and any((dependencies.root / folder).glob("vite*"))
        packages = dependencies.packages(folder) if has_vite else []
        mounts += len(packages)
        if not packages or mounts > _MAX_PACKAGE_MOUNTS:
            yield from _mount(dependencies.root / folder)
            continue
        yield from ("--tmpfs", str(dependencies.root / folder))
        for path in packages:
            yield from ["--symlink", str(path.readlink()), str(path)] if path.is_symlink() else _mount(path)


def _toolchain(job: Job) -> list[Path]:
    """The programs that the tests need from outside the system's folders, but not the home folder that holds them.

    Parents come before what they hold.
    """
    dependencies = job.dependencies
    search = os.pathsep.join(map(str, dependencies.search_path(dependencies.root)))
    called = _FIRST_WORD.findall(job.command)
    programs = [shutil.which(name, path=search) for name in {*called, *_USUAL} if "/" not in name or name[0] == "/"]
    found = {path for program in programs if program for path in _needed_to_run(Path(program))}
    found |= {path for each in dependencies.environments for path in _needed_to_run(each / "bin/python")}
    found |= {Path.home() / cache for name in called for cache in _CACHES.get(name, ())}
    found |= {Path(name).expanduser().absolute() for name in os.environ.get(_EXTRA_PATHS, "").split(os.pathsep) if name}
    return sorted(path for path in found if path.exists() and not path.is_relative_to(dependencies.root))


def _needed_to_run(program: Path, depth: int = 0) -> Iterator[Path]:
    if depth > _MAX_LINKS or not program.exists():
        return
    yield from _installation(program)
    if program.is_symlink():
        yield from _needed_to_run(Path(os.path.normpath(program.parent.resolve() / program.readlink())), depth + 1)
    elif interpreter := _interpreter(program):
        yield from _needed_to_run(interpreter, depth + 1)


def _installation(program: Path) -> list[Path]:
    if packages := [folder for folder in program.parents if folder.name == NODE_MODULES]:
        return packages[-1:]
    prefix = program.parent.parent
    is_personal = prefix == Path.home() / ".local" or Path.home().is_relative_to(prefix)
    parts = {"bin": _PARTS, "shims": _MANAGER_PARTS}.get(program.parent.name)
    return [prefix / part for part in parts] if parts and not is_personal else [program]


def _interpreter(program: Path) -> Path | None:
    """What a script's first line names, or the Python that a virtual environment was copied from."""
    settings = program.parent.parent / "pyvenv.cfg"
    try:
        with program.open("rb") as file:
            named = re.match(rb"#! ?(/\S+)", file.readline(500))
        home = re.search(rb"(?m)^home *= *(/.+)", settings.read_bytes()) if settings.is_file() else None
    except OSError:
        return None
    if named:
        return Path(os.fsdecode(named[1]))
    return Path(os.fsdecode(home[1]), "python3") if home else None
