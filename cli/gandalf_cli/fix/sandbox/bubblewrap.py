"""The sandbox on Linux. It starts from an empty file system, and is lent only what tests need."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from gandalf_cli.fix.sandbox.job import Job
from gandalf_cli.fix.sandbox.process import Output, probe, run_process
from gandalf_cli.fix.sandbox.shell import shell_arguments
from gandalf_cli.fix.sandbox.toolchain import toolchain
from gandalf_cli.fix.worktree import NODE_MODULES

# Its own process namespace is what kills every child. Root keeps its capabilities unless they are dropped.
_CONFINED = "--unshare-all --cap-drop ALL --die-with-parent --new-session --proc /proc --dev /dev --tmpfs /tmp"
_SYSTEM = [Path(name) for name in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")]
_ETC = """
    alternatives ld.so.* passwd group nsswitch.conf hosts protocols services localtime timezone os-release mime.types
    ssl/certs ssl/openssl.cnf fonts java* python3*
"""
# bubblewrap takes 9,000 arguments at most, and slows down with each mount.
_MAX_PACKAGE_MOUNTS = 1500


class Bubblewrap:
    name = "bubblewrap"

    def problem(self) -> str | None:
        return probe([*_start(), "/bin/sh", "-c", ":"])

    def run(self, job: Job) -> Output:
        """The checkout takes the repository's own path, so that editable installs and workspace links lead to it."""
        root = job.dependencies.root
        arguments = [*_start(), "--tmpfs", str(Path.home())] if Path.home() != Path("/") else _start()
        arguments += _lend_outermost(toolchain(job))
        arguments += ["--bind", str(job.checkout), str(root), *_lend_dependencies(job)]
        arguments += ["--remount-ro", "/", "--chdir", str(root), "/bin/sh", *shell_arguments(job.command)]
        return run_process(arguments, job.timeout, job.environment(root))


def _start() -> list[str]:
    settings = [path for pattern in _ETC.split() for path in Path("/etc").glob(pattern)]
    lent = (word for path in [*_SYSTEM, *settings] for word in _lend(path))
    return [shutil.which("bwrap") or "bwrap", *_CONFINED.split(), *lent]


def _lend(path: Path) -> list[str]:
    return ["--ro-bind-try", str(path), str(path)]


def _lend_outermost(paths: list[Path]) -> Iterator[str]:
    lent = list(_SYSTEM)
    for path in paths:
        if not any(path.is_relative_to(folder) for folder in lent):
            lent.append(path)
            # A program finds its own files through its link's target.
            is_program_link = path.is_symlink() and path.is_file()
            yield from ["--symlink", str(path.resolve()), str(path)] if is_program_link else _lend(path)


def _lend_dependencies(job: Job) -> Iterator[str]:
    """node_modules is lent package by package where Vite is in it, since Vite cannot start without writing there."""
    lent, mounts = job.dependencies, 0
    for folder in lent.folders:
        has_vite = Path(folder).name == NODE_MODULES and any((lent.root / folder).glob("vite*"))
        packages = lent.packages(folder) if has_vite else []
        mounts += len(packages)
        if not packages or mounts > _MAX_PACKAGE_MOUNTS:
            yield from _lend(lent.root / folder)
            continue
        yield from ("--tmpfs", str(lent.root / folder))
        for path in packages:
            yield from ["--symlink", str(path.readlink()), str(path)] if path.is_symlink() else _lend(path)
