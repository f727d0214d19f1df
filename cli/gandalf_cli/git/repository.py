"""A repository: its revisions, its state and its name."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from gandalf.change.bundle import MAX_COMMITS
from gandalf.change.diff import FileDiff, to_text
from gandalf.change.unified_diff.reader import decode_diff, read_diff
from gandalf.errors import InputError
from gandalf_cli.git.diffing import diff_trees
from gandalf_cli.git.run import GitError, run_git
from gandalf_cli.git.tree import GitTree

_open_tree = lru_cache(maxsize=4)(GitTree)


@dataclass(frozen=True)
class Repository:
    root: Path
    # Shared by all of the repository's work trees.
    git_dir: Path
    # The folder that the command was given in, from the root, such as `apps/web/`.
    prefix: str = ""

    @classmethod
    def find(cls, folder: Path) -> "Repository | None":
        try:
            rows = run_git(folder, "rev-parse", "--is-inside-work-tree", "--git-common-dir", "--show-prefix")
        except GitError as error:
            if "not a git repository" in str(error):
                return None
            raise
        has_work_tree, git_dir, prefix = os.fsdecode(rows).split("\n")[:3]
        root = folder.resolve().joinpath("../" * prefix.count("/")) if has_work_tree == "true" else folder / git_dir
        return cls(root.resolve(), (folder / git_dir).resolve(), prefix)

    @classmethod
    def open(cls, folder: Path) -> "Repository":
        if repository := cls.find(folder):
            return repository
        raise InputError(f"{folder} is not in a git repository: run this in one, or audit a diff with --diff")

    def git(self, *args: str, fine: tuple[int, ...] = (0,)) -> str:
        return to_text(run_git(self.root, *args, fine=fine)).rstrip("\n")

    @cached_property
    def name(self) -> str:
        """The origin's name, which every clone shares, or else the folder's."""
        origin = self.git("config", "--get", "remote.origin.url", fine=(0, 1)) or str(self.git_dir)
        last = re.split(r"[/:\\]", origin.rstrip("/.").removesuffix(".git").rstrip("/"))[-1]
        return re.sub(r"[^\w.-]+|\.\.+", "-", last, flags=re.ASCII)[:64].strip("._-") or "default"

    @cached_property
    def empty_tree(self) -> str:
        return self.git("hash-object", "-t", "tree", "--stdin")

    @cached_property
    def is_shallow(self) -> bool:
        return (self.git_dir / "shallow").exists()

    @property
    def is_bare(self) -> bool:
        return self.root == self.git_dir

    def lookup(self, revision: str, kind: str = "commit") -> str | None:
        name = f"{revision}^{{{kind}}}"
        found = self.git("rev-parse", "--quiet", "--verify", "--end-of-options", name, fine=(0, 1, 128))
        return found if found.isalnum() else None  # git prints the ends of a range too

    def resolve(self, revision: str) -> str:
        """The id of a commit, or of a tree such as the empty one."""
        if found := self.lookup(revision) or self.lookup(revision, "tree"):
            return found
        if revision == "HEAD":
            raise InputError("the repository has no commit yet: commit first, or audit with --staged")
        is_id = re.fullmatch(r"[0-9a-f]{40,64}", revision)
        if self.is_shallow:
            fetch = f"git fetch --depth=1 origin {revision}" if is_id else "git fetch --unshallow"
            raise InputError(f"this shallow clone lacks the revision {revision}: run `{fetch}`")
        raise InputError(f"unknown revision {revision}: check its name, or run `git fetch`")

    def parent(self, commit: str) -> str:
        """A first commit's is the empty tree. The last commit of a shallow clone only looks like a first one."""
        header = self.git("cat-file", "-p", commit).partition("\n\n")[0]
        parent = re.search(r"^parent (\w+)$", header, re.MULTILINE)
        return self.resolve(parent[1]) if parent else self.empty_tree

    def staged_tree(self) -> str:
        return self.git("write-tree")

    def tree(self, revision: str) -> GitTree:
        """`revision` is an id, whose files never change."""
        return _open_tree(self.root, revision)

    def diff(self, base: str, head: str, renames: bool = True) -> bytes:
        objects = self.root / self.git("rev-parse", "--git-path", "objects")
        if any(objects.glob("pack/*.promisor")):  # a partial clone fetches the files that it is asked about
            self.git("diff-tree", "-r", "--shortstat", "--no-textconv", base, head)
        return diff_trees(objects, base, head, renames)

    def changed_files(self, base: str, head: str, renames: bool = True) -> list[FileDiff]:
        return read_diff(decode_diff(self.diff(base, head, renames)))

    def commits(self, base: str, head: str) -> list[str]:
        return self.git("rev-list", f"--max-count={MAX_COMMITS}", head, f"^{base}", "--").split()

    def subject(self, commit: str) -> str:
        return self.git("rev-list", "--max-count=1", "--encoding=UTF-8", "--format=%s", commit, "--").partition("\n")[2]

    def merge_base(self, one: str, other: str) -> str | None:
        return self.git("merge-base", one, other, fine=(0, 1)) or None

    def contains(self, head: str, commit: str) -> bool:
        return self.lookup(commit) is not None and self.merge_base(head, commit) == commit

    def uncommitted(self) -> list[str]:
        """The rows of `git status`, whatever the user has told it to leave out."""
        rows = self.git("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none").splitlines()
        return rows + [f" M {to_text(path)}" for path in self._hidden_edits()]

    def _hidden_edits(self) -> Iterator[bytes]:
        """`--assume-unchanged` and `--skip-worktree` keep an edit out of the status, and it would ship all the same."""
        marked = {}
        for entry in run_git(self.root, "ls-files", "-v", "--stage", "-z").split(b"\0")[:-1]:
            about, _, path = entry.partition(b"\t")
            tag, mode, blob, _ = about.split()
            if (tag.islower() or tag == b"S") and mode.startswith(b"100"):
                if (self.root / os.fsdecode(path)).is_file():
                    marked[path] = blob
                elif tag.upper() != b"S":  # a sparse checkout leaves files out on purpose
                    yield path
        if marked:
            blobs = run_git(self.root, "hash-object", "--stdin-paths", stdin=b"\n".join([*marked, b""])).split()
            yield from (path for path, blob in zip(marked, blobs, strict=True) if blob != marked[path])
