"""A repository that borrows the real one's objects, so that a patched tree is made without writing to `.git`."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gandalf_cli.fix.workspace.patch import TreePatch
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError

# Each of these would write to the real repository, or run a program, when an index is saved.
_QUIET = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
_AUTHOR = {f"GIT_{role}_{part}": "gandalf" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


@dataclass(frozen=True)
class ScratchRepo:
    real: Repository
    folder: Path

    @classmethod
    def create(cls, real: Repository, folder: Path) -> "ScratchRepo":
        kind = real.git("rev-parse", "--show-object-format")
        real.git("init", "--quiet", "--bare", "--template=", f"--object-format={kind}", str(folder))
        objects = real.root / real.git("rev-parse", "--git-path", "objects")
        (folder / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        if real.is_shallow:
            shutil.copy(real.root / real.git("rev-parse", "--git-path", "shallow"), folder / "shallow")
        return cls(real, folder)

    @property
    def repository(self) -> Repository:
        return Repository(self.folder, self.folder, self.real.prefix)

    def trees(self, revision: str, patch: TreePatch) -> tuple[str, str]:
        """The revision with the patch's files as they stand in the work tree, and as the patch leaves them."""
        before = self._tree(revision, patch, {path: each.before for path, each in patch.files.items()})
        return before, self._tree(revision, patch, {path: each.after for path, each in patch.files.items()})

    def commit(self, tree: str, parent: str) -> str:
        return self._git("commit-tree", "--no-gpg-sign", "-p", parent, "-m", "Fix", tree)

    def _tree(self, revision: str, patch: TreePatch, contents: Mapping[str, bytes | None]) -> str:
        self._git("read-tree", revision)
        for path, data in contents.items():
            if data is None:
                self._git("update-index", "--force-remove", "--", path)
                continue
            # With its path, a file gets the line ends that a commit would give it.
            blob = self._git("hash-object", "-w", "--stdin", f"--path={path}", stdin=data)
            mode = "100755" if patch.files[path].executable else "100644"
            self._git("update-index", "--add", "--replace", "--cacheinfo", mode, blob, path)
        return self._git("write-tree", "--missing-ok")

    def _git(self, *args: str, stdin: bytes = b"") -> str:
        own = {"GIT_OBJECT_DIRECTORY": str(self.folder / "objects"), "GIT_INDEX_FILE": str(self.folder / "index")}
        command, env = ["git", *_QUIET, *args], os.environ | own | _AUTHOR
        done = subprocess.run(command, cwd=self.real.root, env=env, input=stdin, capture_output=True)
        if done.returncode:
            raise GitError(done.stderr)
        return done.stdout.decode().strip()
