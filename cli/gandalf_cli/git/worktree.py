"""The work tree as a commit of everything would hold it. Nothing here writes to it, to its index or to `.git`."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gandalf.change.diff import SUBMODULE_MODE, to_text
from gandalf.change.limits import MAX_BUNDLE_BYTES, MAX_FILES, MEGABYTE
from gandalf.errors import InputError, TooLargeError, UnfitChangeError
from gandalf.translations import Message, list_first
from gandalf_cli.git.merging import merge_head
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError
from gandalf_cli.git.scratch_repo import ScratchRepo

NODE_MODULES = "node_modules"
_IGNORE_FILE = ".gitignore"
_MAX_NAMED = 5
_CONFLICT = re.compile(r"^<{7} .*^>{7} ", re.MULTILINE | re.DOTALL)


class CapturedTree(NamedTuple):
    # It alone has the tree's new objects.
    scratch: ScratchRepo
    tree: str
    # What is on disk and not in the tree, although git does not ignore it.
    notes: list[str]
    untracked: list[str]

    def note_newly_ignored(self, base: str) -> Iterator[str]:
        """A change can take a file out of its audit by ignoring it. No commit would hold it, so it is only named."""
        before, after = map(self.scratch.repository.tree, (base, self.tree))
        lists = [path for path in after.paths if path.rpartition("/")[2] == _IGNORE_FILE]
        old = before.read(lists)
        if not (edited := {path for path, text in after.read(lists).items() if text != old.get(path)}):
            return
        ignored = _list(self.scratch, "--others", "--ignored", "--exclude-standard", "--directory")
        asked = _joined(f"./{path}" for path in ignored if not dependency_folder(self.scratch.repository.root, path))
        answer = self.scratch.git("check-ignore", "--verbose", "-z", "--stdin", stdin=asked, fine=(0, 1)).split("\0")
        if paths := [
            path.removeprefix("./")
            for source, pattern, path in zip(answer[::4], answer[2::4], answer[3::4], strict=False)
            if source in edited and pattern not in map(str.rstrip, old.get(source, "").splitlines())
        ]:
            yield Message("Left out, since this change has git ignore it: {names}.", names=_name(paths))

    def refuse_conflicts(self, base: str) -> None:
        """Whether they are staged, committed or neither. Git's own attribute tells of a file that may hold markers."""
        repository = self.scratch.repository
        marked = self._list_marked(base)
        if theirs := merge_head(repository):  # the base may be the automatic merge, with those very markers
            marked |= self._list_marked("HEAD") & self._list_marked(theirs)
        if not marked:
            return
        sizes = _read_attribute(self.scratch, "conflict-marker-size", marked)
        texts = repository.tree(self.tree).read(path for path in marked if sizes[path] in ("unspecified", "7"))
        if left := sorted(path for path, text in texts.items() if _CONFLICT.search(text)):
            raise UnfitChangeError(
                f"conflict markers are left in {_name(left)}: resolve them first. If a file is meant to hold them, "
                "give it `conflict-marker-size=32` in .gitattributes"
            )

    def _list_marked(self, base: str) -> set[str]:
        search = ("diff-tree", "-r", "-z", "-M", "--name-only", "-G^(<{7}|>{7}) ", base, self.tree, "--")
        return set(self.scratch.git(*search).split("\0")[:-1])


def capture_worktree(repository: Repository, output: Path | None = None, inputs: Sequence[Path] = ()) -> CapturedTree:
    """What `git add --all` would stage, in a copy of the index.

    `output` is where the report is about to go. It is no part of the work, nor are the audit's `inputs`.
    """
    if repository.is_bare:
        raise InputError("there is no work tree here: run this in a checkout, or name a commit with --head")
    scratch, root = ScratchRepo(repository), repository.root
    with suppress(FileNotFoundError):  # git trusts an entry by the index's own date, so that is copied too
        shutil.copy2(root / repository.git("rev-parse", "--git-path", "index"), scratch.index)
    entries = [_IndexEntry.parse(row) for row in _list(scratch, "-v", "--stage")]
    _reveal_edits(scratch, entries)

    untracked = _list(scratch, "--others", "--exclude-standard")
    _refuse_dependencies(root, untracked, entries)
    nested = [path for path in untracked if path.endswith("/")]
    files = [path for path in untracked if not (path.endswith("/") or is_output(root / path, output))]
    files = [path for path in files if not any(is_output(root / path, each) for each in inputs)]
    _refuse_bulk(scratch, {*_list(scratch, "--modified"), *files})
    try:
        if entries:
            scratch.git("add", "--update")
        scratch.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=_joined(files))
    except GitError as error:
        remedy = "mend that file, or have git ignore it"
        raise UnfitChangeError(f"the work tree cannot be read ({error}): {remedy}") from None
    notes = _note_unread(scratch, nested, [each.path for each in entries if each.mode == SUBMODULE_MODE])
    return CapturedTree(scratch, scratch.git("write-tree", "--missing-ok"), list(notes), files)


def dependency_folder(root: Path, entry: str) -> str | None:
    """The virtual environment or node_modules that an entry is, or is in."""
    folders = [*reversed(PurePosixPath(entry).parents[:-1]), PurePosixPath(entry)]
    return next((str(each) for each in folders if _holds_dependencies(root / each)), None)


def is_output(path: Path, output: Path | None = None) -> bool:
    """Whether Gandalf's own output goes there, by a flag or by the shell."""
    if output and path.name == output.name and path == output.resolve():
        return True
    try:
        return any(os.path.samestat(path.lstat(), os.fstat(descriptor)) for descriptor in (1, 2))
    except OSError:
        return False


class _IndexEntry(NamedTuple):
    tag: str
    mode: str
    path: str

    @classmethod
    def parse(cls, row: str) -> "_IndexEntry":
        about, _, path = row.partition("\t")
        tag, mode, *_ = about.split()
        return cls(tag, mode, path)


def _holds_dependencies(folder: Path) -> bool:
    return (folder.name == NODE_MODULES and folder.is_dir()) or os.path.isfile(folder / "pyvenv.cfg")  # noqa: PTH113


def _reveal_edits(scratch: ScratchRepo, entries: list[_IndexEntry]) -> None:
    """Two marks hide an edit from git. A file that a sparse checkout leaves out keeps its mark, and so stays."""
    root = scratch.repository.root
    marked = {
        "--no-assume-unchanged": [each.path for each in entries if each.tag.islower()],
        "--no-skip-worktree": [each.path for each in entries if each.tag in "Ss" and os.path.lexists(root / each.path)],
    }
    for flag, paths in marked.items():
        if paths:
            scratch.git("update-index", flag, "-z", "--stdin", stdin=_joined(paths))


def _refuse_dependencies(root: Path, untracked: list[str], entries: list[_IndexEntry]) -> None:
    """Unless the project commits that folder, as some actions and test fixtures do."""
    parents = dict.fromkeys(path.rpartition("/")[0] for path in untracked if "/" in path)
    for folder in filter(None, (dependency_folder(root, parent) for parent in parents)):
        if not any(each.path.startswith(f"{folder}/") for each in entries):
            problem = f"{_name([folder])} holds dependencies, and git does not ignore it"
            raise UnfitChangeError(f"{problem}: add it to .gitignore")


def _refuse_bulk(scratch: ScratchRepo, paths: set[str]) -> None:
    """Before git spends minutes on compressing what no audit could take."""
    sizes = {}
    for path in paths:
        try:
            sizes[path] = (scratch.repository.root / path).lstat().st_size
        except PermissionError:
            raise UnfitChangeError(f"{_name([path])} cannot be read: mend its folder's permissions") from None
        except OSError:  # it is deleted
            continue
    remedy = "have git ignore what does not belong, or commit in smaller steps"
    if len(sizes) > MAX_FILES:
        most = _name([Counter(path.partition("/")[0] for path in sizes).most_common(1)[0][0]])
        raise TooLargeError(f"over {MAX_FILES:,} files are uncommitted, most of them in {most}: {remedy}")
    if sum(sizes.values()) > MAX_BUNDLE_BYTES:
        # Of a file that Git LFS keeps, a commit holds only a few lines.
        sizes = {path: sizes[path] for path, name in _read_attribute(scratch, "filter", sizes).items() if name != "lfs"}
    if sum(sizes.values()) > MAX_BUNDLE_BYTES:
        largest, limit = _name([max(sizes, key=sizes.__getitem__)]), MAX_BUNDLE_BYTES // MEGABYTE
        raise TooLargeError(f"over {limit} MB are uncommitted, and {largest} is the largest file: {remedy}")


def _note_unread(scratch: ScratchRepo, nested: list[str], submodules: list[str]) -> Iterator[str]:
    if submodules:
        dirty = ("--literal-pathspecs", "diff-files", "--name-only", "-z", "--ignore-submodules=none", "--")
        nested = nested + scratch.git(*dirty, *submodules).split("\0")[:-1]
    if nested:
        yield Message(
            "Left out, since it is work in another repository: {names}. To audit it, run there: {command}",
            names=_name(nested),
            command="gandalf audit --worktree",
        )
    folders = [path for path in _list(scratch, "--others", "--exclude-standard", "--directory") if path.endswith("/")]
    if closed := [each for each in folders if not os.access(scratch.repository.root / each, os.R_OK)]:
        yield Message("Left out, since it cannot be read: {names}.", names=_name(closed))


def _read_attribute(scratch: ScratchRepo, name: str, paths: Iterable[str]) -> dict[str, str]:
    answer = scratch.git("check-attr", "-z", "--stdin", name, stdin=_joined(paths)).split("\0")
    return dict(zip(answer[::3], answer[2::3], strict=False))


def _list(scratch: ScratchRepo, *options: str) -> list[str]:
    return scratch.git("ls-files", "-z", *options).split("\0")[:-1]


def _joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


def _name(paths: list[str]) -> str:
    return list_first([to_text(os.fsencode(path)) for path in paths], _MAX_NAMED)
