"""The files on disk that the tests get a copy of, and that an approval is bound to. Nothing here writes."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from gandalf.change.paths import has_env_name
from gandalf.errors import InputError
from gandalf_cli.git.run import GitError, run_git
from gandalf_cli.git.worktree import dependency_folder, is_output

# Git ignores these, yet code imports them. Other ignored files may hold credentials, and stay out.
_GENERATED = ["_version.py", "*.d.ts", "*.so", "*.pyd", "*.egg-info/", "generated/", "__generated__/"]
_NO_MONITOR = ("-c", "core.fsmonitor=false")

# By path, a digest of each file's kind and content.
Manifest = dict[str, str]


class WorkTree:
    def __init__(self, root: Path, outputs: Iterable[str] = ()) -> None:
        self.root = root
        # Tracked files, and untracked ones that git does not ignore. Those of submodules too.
        self.files: list[str] = []
        self.ignored: list[str] = []
        # Virtual environments and node_modules.
        self.dependencies: list[str] = []
        # Where Gandalf's own output goes. Unless git tracks it, that is no part of the tree.
        self.outputs = list(outputs)
        self._add_repository("")

    def generated(self, include: list[str]) -> Iterator[str]:
        """The ignored files that tests get. An ignored folder is entered only if a pattern names it."""
        spec = GitIgnoreSpec.from_lines([*_GENERATED, *include])
        for entry in self.ignored:
            if not entry.endswith("/"):
                yield from spec.match_files([entry])
            elif spec.match_file(entry) or any(pattern.lstrip("/").startswith(entry) for pattern in include):
                found = (path for path in (self.root / entry).rglob("*") if path.is_file() or path.is_symlink())
                yield from spec.match_files(path.relative_to(self.root).as_posix() for path in found)

    def ignores(self, path: str) -> bool:
        return bool(run_git(self.root, *_NO_MONITOR, "check-ignore", "--", f"./{path}", fine=(0, 1, 128)))

    def _add_repository(self, prefix: str) -> None:
        for path in self._list(prefix, "--cached"):
            self._add(path)
        for entry in self._list(prefix, "--others", "--ignored", "--exclude-standard", "--directory"):
            if not self._is_dependency(entry):
                self.ignored.append(entry)
        for path in self._list(prefix, "--others", "--exclude-standard"):
            if path in self.outputs or is_output(self.root / path):
                self.outputs.append(path)
            elif has_env_name(path) and not path.endswith((".example", ".sample", ".template")):
                self.ignored.append(path)
            elif not self._is_dependency(path):
                self._add(path.removesuffix("/"))

    def _add(self, path: str) -> None:
        full = self.root / path
        if full.parent.resolve() != full.parent:  # a link has taken the place of a tracked folder
            return
        if full.is_symlink() or full.is_file():
            self.files.append(path)
        elif (full / ".git").exists():
            self._add_repository(f"{path}/")

    def _is_dependency(self, entry: str) -> bool:
        """Whether an untracked entry is, or is in, a folder of dependencies. That folder is then added to the list."""
        if entry.startswith(tuple(f"{folder}/" for folder in self.dependencies)):
            return True
        if folder := dependency_folder(self.root, entry):
            self.dependencies.append(folder)
        return bool(folder)

    def _list(self, prefix: str, *options: str) -> list[str]:
        try:
            names = run_git(self.root / prefix, *_NO_MONITOR, "ls-files", "-z", *options).split(b"\0")
        except GitError as error:
            raise InputError(f"cannot list {self.root / prefix} ({error})") from None
        return sorted({prefix + os.fsdecode(name) for name in names if name})


def take_manifest(folder: Path, paths: Iterable[str]) -> Manifest:
    try:
        return {path_as_text(path): _digest(folder / path) for path in sorted(paths)}
    except OSError as error:
        raise InputError(f"cannot read {error.filename} ({error.strerror}): mend it, or have git ignore it") from error


def tree_hash(manifest: Manifest) -> str:
    return hashlib.sha256("".join(f"{digest} {path}\0" for path, digest in manifest.items()).encode()).hexdigest()


def path_as_text(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _digest(path: Path) -> str:
    if path.is_symlink():
        return "link:" + hashlib.sha256(os.fsencode(path.readlink())).hexdigest()
    with path.open("rb") as file:
        kind = "program:" if os.fstat(file.fileno()).st_mode & stat.S_IXUSR else "file:"
        return kind + hashlib.file_digest(file, "sha256").hexdigest()
