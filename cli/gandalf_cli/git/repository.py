"""A repository: its revisions, their files, its state and its name."""

import hashlib
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from pathlib import Path

from gandalf.change.bundle import MAX_COMMITS
from gandalf.change.diff import LINK_MODE, UTF16_MARKS, FileDiff, resolve_link, to_text
from gandalf.change.unified_diff.reader import decode_diff, read_diff
from gandalf.errors import InputError
from gandalf.translations import Message
from gandalf_cli.git.diffing import diff_trees
from gandalf_cli.git.run import GitError, git_environment, run_git, stream_git

_ALTERNATES = "GIT_ALTERNATE_OBJECT_DIRECTORIES"


class GitTree:
    """The files of one revision."""

    def __init__(self, root: Path, revision: str, scratch_objects: Path | None = None) -> None:
        self._root, self._revision, self._variables = root, revision, _reading(scratch_objects)
        self._git = partial(run_git, root, variables=self._variables)
        # The files that `containing` found last, which its caller is about to read.
        self._found: dict[str, str] = {}

    @cached_property
    def paths(self) -> Sequence[str]:
        return list(self._entries)

    def read(self, paths: Iterable[str]) -> dict[str, str]:
        """Links and submodules have a path and no text."""
        files = [path for path in dict.fromkeys(paths) if self._entries.get(path, b"").startswith(b"100")]
        texts = self._found | self._read_blobs([path for path in files if path not in self._found])
        if path := next((path for path in files if path not in texts), None):
            raise InputError(
                Message("this clone lacks the content of {path}: run `git fetch --refetch`, or clone again", path=path)
            )
        return {path: texts[path] for path in files}

    def links(self) -> dict[str, str]:
        """By a symbolic link's path, that of its target."""
        links = [path for path, entry in self._entries.items() if entry.startswith(LINK_MODE.encode())]
        return {path: resolve_link(path, target) for path, target in self._read_blobs(links).items()}

    def containing(self, words: Iterable[str], suffixes: Iterable[str]) -> list[str]:
        """git cannot search UTF-16, so it names the files that may be in it, and all are searched again here."""
        if not (wanted := [word for word in words if word]):
            return []
        patterns = b"\n".join([*(word.encode() for word in wanted), *UTF16_MARKS, b""])
        options = ("-l", "-z", "--text", "--fixed-strings", "--no-color", "--no-recurse-submodules", "-f", "-")
        where = (self._revision, "--", *(f"*{suffix}" for suffix in suffixes))
        names = self._git("grep", *options, *where, stdin=patterns, fine=(0, 1))
        texts = self.read(to_text(name.partition(b":")[2]) for name in names.split(b"\0")[:-1])
        self._found = {path: text for path, text in texts.items() if any(word in text for word in wanted)}
        return list(self._found)

    @cached_property
    def id(self) -> str:
        return self._git("rev-parse", f"{self._revision}^{{tree}}").decode().strip()

    def mode(self, path: str) -> str:
        return self._entries[path].split()[0].decode()

    def differs_from(self, other: "GitTree") -> list[str]:
        """The paths that the other lacks, or has otherwise."""
        return [path for path, entry in self._entries.items() if entry != other._entries.get(path)]

    def sizes(self, paths: Sequence[str]) -> dict[str, int]:
        """In bytes. Leaves out the files that the clone lacks."""
        rows = self._git("cat-file", "--batch-check", "--buffer", stdin=self._ids(paths)).splitlines()
        return {path: int(size) for path, row in zip(paths, rows, strict=True) if (size := row.split()[-1]).isdigit()}

    def not_fetched(self) -> set[str]:
        """The files that a partial clone would fetch, one by one, if it were asked about them."""
        rows = self._git("rev-list", "--objects", "--quiet", "--missing=print", self.id).split()
        missing = {row.removeprefix(b"?") for row in rows}
        return {path for path, entry in self._entries.items() if entry.split()[2] in missing}

    def stream(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """The files' bytes, one file at a time. The clone must have them all."""
        ids = self._ids(paths).decode().split()
        environment = git_environment() | self._variables
        with stream_git(self._root, ["cat-file", "--batch", "--buffer"], ids, environment) as output:
            for path in paths:
                if not (size := output.readline().strip().rpartition(b" ")[2]).isdigit():
                    raise GitError(f"{path} could not be read".encode(errors="replace"))
                yield path, output.read(int(size))
                output.read(1)

    def _ids(self, paths: Sequence[str]) -> bytes:
        return b"".join(self._entries[path].split()[2] + b"\n" for path in paths)

    @cached_property
    def _entries(self) -> dict[str, bytes]:
        """By path, its mode, type and id."""
        listing = self._git("ls-tree", "-r", "-z", "--full-tree", self._revision)
        return {to_text(path): about for about, _, path in (row.partition(b"\t") for row in listing.split(b"\0")[:-1])}

    def _read_blobs(self, paths: list[str]) -> dict[str, str]:
        """Leaves out those that the clone lacks."""
        ids = self._ids(paths)
        stream, texts = io.BytesIO(self._git("cat-file", "--batch", stdin=ids) if ids else b""), {}
        for path in paths:
            if (size := stream.readline().split()[-1]).isdigit():
                texts[path] = to_text(stream.read(int(size) + 1)[:-1])
        return texts


def _reading(scratch_objects: Path | None) -> dict[str, str]:
    """Git reads these objects too, and what a partial clone fetches meanwhile is kept in the real folder."""
    if not scratch_objects:
        return {}
    folders = [json.dumps(str(scratch_objects), ensure_ascii=False), os.environ.get(_ALTERNATES)]
    return {_ALTERNATES: os.pathsep.join(filter(None, folders))}


_open_tree = lru_cache(maxsize=4)(GitTree)


@dataclass(frozen=True)
class Repository:
    root: Path
    # Shared by all of the repository's work trees.
    git_dir: Path
    # The folder that the command was given in, from the root, such as `apps/web/`.
    prefix: str = ""
    object_format: str = "sha1"
    # An object folder that takes what git writes, and borrows the real one's objects. See `ScratchRepo`.
    scratch_objects: Path | None = None
    # What `lookup` has found, by id, whole or abbreviated, and kind. A name is never kept, since it can move.
    _found: dict[tuple[str, str], str] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def find(cls, folder: Path | None = None) -> "Repository | None":
        """The one that holds the folder, by default the current one."""
        folder = folder or Path.cwd()
        questions = ("--is-inside-work-tree", "--show-object-format", "--git-common-dir", "--show-prefix")
        try:
            rows = run_git(folder, "rev-parse", *questions)
        except GitError as error:
            if "not a git repository" in str(error):
                return None
            raise
        has_work_tree, object_format, git_dir, prefix = os.fsdecode(rows).split("\n")[:4]
        root = folder.resolve().joinpath("../" * prefix.count("/")) if has_work_tree == "true" else folder / git_dir
        return cls(root.resolve(), (folder / git_dir).resolve(), prefix, object_format)

    @classmethod
    def open(cls, folder: Path | None = None) -> "Repository":
        if repository := cls.find(folder):
            return repository
        raise InputError(
            f"{folder or Path.cwd()} is not in a git repository: run this in one, or audit a diff with --diff"
        )

    def git(self, *args: str, fine: tuple[int, ...] = (0,)) -> str:
        return to_text(run_git(self.root, *args, fine=fine, variables=self.for_writing)).rstrip("\n")

    @property
    def for_reading(self) -> dict[str, str]:
        """What git needs in its environment to find the objects."""
        return _reading(self.scratch_objects)

    @property
    def for_writing(self) -> dict[str, str]:
        """The same, for a command that may make new ones."""
        return {"GIT_OBJECT_DIRECTORY": str(self.scratch_objects)} if self.scratch_objects else {}

    @cached_property
    def origin(self) -> str:
        """The origin's address as it is configured. Empty if there is none."""
        return self.git("config", "--get", "remote.origin.url", fine=(0, 1))

    @cached_property
    def name(self) -> str:
        """The origin's name, which every clone shares, or else the folder's."""
        origin = self.origin or str(self.git_dir)
        last = re.split(r"[/:\\]", origin.rstrip("/.").removesuffix(".git").rstrip("/"))[-1]
        return re.sub(r"[^\w.-]+|\.\.+", "-", last, flags=re.ASCII)[:64].strip("._-") or "default"

    @property
    def empty_tree(self) -> str:
        return hashlib.new(self.object_format, b"tree 0\0", usedforsecurity=False).hexdigest()

    @property
    def objects(self) -> Path:
        return self.scratch_objects or self._real_objects

    @property
    def _real_objects(self) -> Path:
        return self.root / os.environ.get("GIT_OBJECT_DIRECTORY", self.git_dir / "objects")

    @cached_property
    def is_shallow(self) -> bool:
        return (self.git_dir / "shallow").exists()

    @property
    def is_partial(self) -> bool:
        return any(self._real_objects.glob("pack/*.promisor"))

    @property
    def is_bare(self) -> bool:
        return self.root == self.git_dir

    def lookup(self, revision: str, kind: str = "commit") -> str | None:
        """The id of the commit or tree that a revision names, if this clone has it."""
        if known := self._found.get((revision, kind)):
            return known
        verify = partial(self.git, "rev-parse", "--quiet", "--verify", "--end-of-options", fine=(0, 1, 128))
        # A search of the messages, `:/text`, would take the kind for more of its text.
        found = verify(f"{verify(revision) if revision.startswith(':/') else revision}^{{{kind}}}")
        if not found.isalnum():  # git prints the ends of a range too
            return None
        self._found[found, kind] = found
        if found.startswith(revision):
            self._found[revision, kind] = found
        return found

    def resolve(self, revision: str) -> str:
        """The id of a commit, or of a tree such as the empty one."""
        if found := self.lookup(revision) or self.lookup(revision, "tree"):
            return found
        if revision == "HEAD":
            raise InputError("the repository has no commit yet: commit first, or audit with --worktree and no --base")
        is_id = re.fullmatch(r"[0-9a-f]{40,64}", revision)
        if self.is_shallow:
            fetch = f"git fetch --depth=1 origin {revision}" if is_id else "git fetch --unshallow"
            raise InputError(f"this shallow clone lacks the revision {revision}: run `{fetch}`")
        raise InputError(f"unknown revision {revision}: check its name, or run `git fetch`")

    def parents(self, commit: str) -> list[str]:
        """Read from the commit itself, since git shows the last one of a shallow clone as having none."""
        return re.findall(r"^parent (\w+)$", self.git("cat-file", "-p", commit).partition("\n\n")[0], re.MULTILINE)

    def parent(self, commit: str) -> str:
        """A first commit's is the empty tree."""
        return next(map(self.resolve, self.parents(commit)), self.empty_tree)

    def staged_tree(self) -> str:
        return self.git("write-tree")

    def tree(self, revision: str) -> GitTree:
        """`revision` is an id, whose files never change."""
        return _open_tree(self.root, revision, self.scratch_objects)

    def diff(self, base: str, head: str, renames: bool = True) -> bytes:
        if self.is_partial:  # it fetches the files that it is asked about
            run_git(
                self.root, "diff-tree", "-r", "--shortstat", "--no-textconv", base, head, variables=self.for_reading
            )
        return diff_trees(self.objects, base, head, renames)

    def changed_files(self, base: str, head: str, renames: bool = True) -> list[FileDiff]:
        return read_diff(decode_diff(self.diff(base, head, renames)))

    def commits(self, base: str, head: str) -> list[str]:
        return self.git("rev-list", f"--max-count={MAX_COMMITS}", head, f"^{base}", "--").split()

    def subject(self, commit: str) -> str:
        return self.git("rev-list", "--max-count=1", "--encoding=UTF-8", "--format=%s", commit, "--").partition("\n")[2]

    def merge_base(self, one: str, *others: str) -> str | None:
        """Several `others` stand for their merge."""
        return self.git("merge-base", one, *others, fine=(0, 1)) or None

    def contains(self, head: str, commit: str) -> bool:
        return self.lookup(commit) is not None and (commit == head or self.merge_base(head, commit) == commit)

    def status(self, *options: str) -> list[str]:
        """The rows of `git status`: two letters, a space and a path."""
        return self.git("--literal-pathspecs", "status", "--porcelain", *options).splitlines()

    def uncommitted(self) -> list[str]:
        """Every row of `git status`, even those that the user has configured git to hide."""
        rows = self.status("--untracked-files=normal", "--ignore-submodules=none")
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


def current_user(repository: Repository | None) -> str:
    """The name that goes on record."""
    name = repository.git("config", "--get", "user.name", fine=(0, 1)) if repository else ""
    return (name or os.environ.get("USER") or os.environ.get("USERNAME") or "unknown")[:80]
