"""The throwaway copy of the work tree. It never changes: edits go in a patch, and each test run gets a checkout."""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from gandalf.change.diff import to_text
from gandalf.change.secrets import Detector, KnownSecrets
from gandalf.errors import InputError
from gandalf.translations import Message
from gandalf_cli.fix.workspace.patch import EditError, FileVersions, TreePatch
from gandalf_cli.fix.workspace.state import remove_tree, scratch_folder
from gandalf_cli.fix.workspace.worktree import Manifest, WorkTree, take_manifest

# The spellings of `.git` that some file system takes for it.
_GIT_FOLDER = re.compile(r"(?:\.git|git~1)[. ]*(?::.*)?", re.IGNORECASE)
_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 1000
# Larger files are data or build output, and searching them would only be slow.
_MAX_READABLE_BYTES = 2_000_000


@dataclass(frozen=True)
class Snapshot:
    original: WorkTree
    scratch: Path
    manifest: Manifest
    generated: list[str]
    # The secrets that were found before the copy was made.
    known: KnownSecrets = field(repr=False)

    @property
    def root(self) -> Path:
        return self.original.root

    @property
    def folder(self) -> Path:
        return self.scratch / "snapshot"

    def regular_files(self) -> list[str]:
        """Links are left out, wherever they lead."""
        return [path for path in self.original.files if not self.manifest.get(path, "link:").startswith("link:")]

    def readable(self, paths: Iterable[str]) -> list[str]:
        files = {path: self.folder / path for path in paths}
        regular = {path: file for path, file in files.items() if file.is_file() and not file.is_symlink()}
        return [path for path, file in regular.items() if file.stat().st_size <= _MAX_READABLE_BYTES]

    @cached_property
    def found(self) -> KnownSecrets:
        """The model and the tests can read any file, so every file is searched before one is shown."""
        paths = self.readable([*self.original.files, *self.generated])
        return self._find_secrets(self.known, ((path, (self.folder / path).read_bytes()) for path in paths))

    def found_with(self, patch: TreePatch) -> KnownSecrets:
        """A patch can show a value to be a secret, by giving it a name."""
        sides = ((path, data) for path, each in patch.files.items() for data in (each.before, each.after) if data)
        return self._find_secrets(self.found, sides)

    def _find_secrets(self, known: KnownSecrets, files: Iterable[tuple[str, bytes]]) -> KnownSecrets:
        detector = Detector(known.copy())
        for path, data in files:
            if b"\0" not in data:
                detector.mask(to_text(data).replace("\r\n", "\n"), path)
        detector.found.leave("\n".join(self.manifest))
        return detector.found

    def unchanged(self, path: str) -> FileVersions:
        """A file as it is before any edit. A path that a patch may not write is refused."""
        check_path(self.root, path)
        if path in self.manifest:
            data = (self.folder / path).read_bytes()
            return FileVersions(data, data, executable=self.manifest[path].startswith("program:"))
        if (self.root / path).is_dir():
            raise EditError(f"{path} is a folder")
        is_dependency = path.startswith(tuple(f"{folder}/" for folder in self.original.dependencies))
        if is_dependency or (self.root / path).exists() or self.original.ignores(path):
            raise EditError(f"{path} is ignored by git or is a dependency, so it is no part of the copy")
        return FileVersions(None, None)

    @contextmanager
    def checkout(self, patch: TreePatch) -> Iterator[Path]:
        """Whatever the tests write there is thrown away, and never reaches the patch or the next run."""
        folder = self.scratch / "checkout"
        try:
            shutil.copytree(self.folder, folder, symlinks=True)
            for path, versions in patch.files.items():
                write_file(folder / path, versions.after, versions.executable)
            yield folder
        finally:
            remove_tree(folder)


@contextmanager
def take_snapshot(
    root: Path, include: list[str], output: Path | None = None, known: KnownSecrets | None = None
) -> Iterator[Snapshot]:
    tree = WorkTree(root, [os.path.relpath(output.resolve(), root)] if output else [])
    generated = sorted(set(tree.generated(include)) - set(tree.files))
    with scratch_folder(root) as scratch:
        _copy(root, scratch / "snapshot", [*tree.files, *generated])
        manifest = take_manifest(scratch / "snapshot", tree.files)
        yield Snapshot(tree, scratch, manifest, generated, known or KnownSecrets())


def check_path(root: Path, path: str) -> None:
    """Refuses a path that could lead anywhere but to a plain file of this repository."""
    parts = path.split("/")
    if not path.isprintable() or "\\" in path or {"", ".", ".."} & set(parts):
        raise EditError(f"{path!r} is not a plain path inside the repository: give it from the root, with no `..`")
    if any(_GIT_FOLDER.fullmatch(part) for part in parts):
        raise EditError(f"{path} is git's own: a patch never touches .git")
    if len(path.encode()) > _MAX_PATH_BYTES or any(len(part.encode()) > _MAX_NAME_BYTES for part in parts):
        raise EditError("the path is too long")
    for folder in reversed(PurePosixPath(path).parents[:-1]):
        if (root / folder).is_symlink() or (root / folder).is_file() or (root / folder / ".git").exists():
            raise EditError(
                Message(
                    "{folder} is a symbolic link, a file or a submodule: a patch cannot write under it", folder=folder
                )
            )
    if (root / path).is_symlink():
        raise EditError(
            Message("{path} is a symbolic link: edit the file that it names, if that is in the repository", path=path)
        )


def write_file(target: Path, data: bytes | None, executable: bool) -> None:
    """The file is replaced in one step, and keeps its mode. `None` deletes it."""
    if data is None:
        target.unlink(missing_ok=True)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    staged = target.with_name(f".gandalf-{os.getpid()}.tmp")
    try:
        staged.touch(mode=0o777 if executable else 0o666, exist_ok=False)
        with staged.open("wb") as file:
            if target.exists():
                staged.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(data)
        staged.replace(target)
    finally:
        staged.unlink(missing_ok=True)


def _copy(root: Path, folder: Path, paths: Iterable[str]) -> None:
    folder.mkdir()
    for path in paths:
        try:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(root / path, folder / path, follow_symlinks=False)
        except OSError as error:
            raise InputError(f"cannot copy {path} ({error.strerror}): mend it, or have git ignore it") from error
