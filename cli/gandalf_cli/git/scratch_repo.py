"""A repository with an index and an object folder of its own, so that trees are made without writing to `.git`."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import OWN_IDENTITY, run_git

_SETTINGS = (
    # Each of these would write to the real repository, or run a program, when an index is saved.
    "core.splitIndex=false",
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    # And these would refuse a file, or pass it over.
    "core.safecrlf=false",
    "core.ignoreStat=false",
    "core.sparseCheckout=false",
    "index.sparse=false",
    "add.ignoreErrors=false",
)
_removals: list[Callable[[], object]] = []


def remove_scratch_folders() -> None:
    """For a process that is about to end without its exit handlers."""
    for remove in _removals:
        remove()


class ScratchRepo:
    def __init__(self, real: Repository, inside: Path | None = None) -> None:
        """Only this user can read its folder, which lasts for as long as `repository` is in use."""
        self._folder = Path(tempfile.mkdtemp(prefix="gandalf-", dir=inside))
        self.index = self._folder / "index"
        self.repository = replace(real, scratch_objects=self._folder / "objects")
        _removals.append(weakref.finalize(self.repository, shutil.rmtree, self._folder, ignore_errors=True))
        (self._folder / "objects/info").mkdir(parents=True)
        (self._folder / "objects/info/alternates").write_bytes(os.fsencode(real.objects) + b"\n")

    def commit(self, tree: str, parent: str) -> str:
        """It has no message, which a review would be shown."""
        return self.git("commit-tree", "--no-gpg-sign", "-p", parent, tree)

    def git(self, *args: str, stdin: bytes = b"", fine: tuple[int, ...] = (0,)) -> str:
        """Runs in the real work tree, with its settings and attributes."""
        settings = (word for each in (*_SETTINGS, f"lfs.storage={self._folder}/lfs") for word in ("-c", each))
        variables = OWN_IDENTITY | self.repository.for_writing | {"GIT_INDEX_FILE": str(self.index)}
        output = run_git(self.repository.root, *settings, *args, stdin=stdin, fine=fine, variables=variables)
        return os.fsdecode(output).removesuffix("\n")
