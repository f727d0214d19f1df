"""A repository that borrows the real one's objects, so that a patched tree is made without writing to `.git`."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from gandalf_cli.fix.workspace.patch import TreePatch
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import run_git

# Each of these would write to the real repository, or run a program, when an index is saved.
_QUIET = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
_AUTHOR = {f"GIT_{role}_{part}": "gandalf" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


class ScratchRepo:
    def __init__(self, real: Repository, folder: Path) -> None:
        real.git("init", "--quiet", "--bare", "--template=", f"--object-format={real.object_format}", str(folder))
        (folder / "objects/info/alternates").write_bytes(os.fsencode(real.objects) + b"\n")
        if real.is_shallow:
            shutil.copy(real.git_dir / "shallow", folder / "shallow")
        self.repository, self._root = replace(real, root=folder, git_dir=folder), real.root
        self._variables = _AUTHOR | {"GIT_OBJECT_DIRECTORY": f"{folder}/objects", "GIT_INDEX_FILE": f"{folder}/index"}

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
        return run_git(self._root, *_QUIET, *args, stdin=stdin, variables=self._variables).decode().strip()
