"""What ties an approval to one patch and one tree, and the only code that writes to the real repository."""

import hashlib
import hmac
import re
import signal
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict

from gandalf.change.diff import split_lines
from gandalf.errors import InputError
from gandalf.report.finding import Record
from gandalf.translations import Message, list_first
from gandalf_cli.fix.workspace.patch import BOM, EditError, FileVersions, TreePatch, decode, differences, encode, header
from gandalf_cli.fix.workspace.snapshot import Snapshot, check_path, write_file
from gandalf_cli.fix.workspace.state import approval_key
from gandalf_cli.fix.workspace.worktree import Manifest, WorkTree, path_as_text, take_manifest, tree_hash

_NAMED_FILES = 3
_HEADER = re.compile(r"^(?:diff --git|(?:new|deleted) file mode|index) .*\n", re.MULTILINE)


class TreeChangedError(InputError):
    def __init__(self, changed: list[str]) -> None:
        names = list_first(changed, _NAMED_FILES) or "the tree"
        super().__init__(f"{names} changed since the patch was tested: undo that, or run `gandalf fix` again")
        self.changed = changed


class Splice(Record):
    """New bytes in place of a run of lines. Whole files are not kept, since they may hold secrets."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    start: int
    end: int
    data: bytes
    # The path and index of a line that follows `data`. A line that moves may hold a secret, so it is not copied.
    source: tuple[str, int] | None = None


class FileEdit(Record):
    deleted: bool
    executable: bool
    splices: list[Splice]


class ApprovalLock(Record):
    """From format 2 on its digests are keyed, since a plain one would confirm a guess at a password in a file."""

    format: Literal[1, 2] = 1
    manifest: Manifest
    edits: dict[str, FileEdit]
    outputs: list[str] = []

    @classmethod
    def of(cls, patch: TreePatch, snapshot: Snapshot) -> "ApprovalLock":
        lines = {row: (path, at) for path, each in patch.files.items() for at, row in enumerate(_lines_of(each.before))}
        return cls(
            format=2,
            manifest=_keyed(snapshot.manifest, approval_key(snapshot.root, create=True)),
            edits={path: _as_splices(versions, lines) for path, versions in patch.files.items()},
            outputs=list(map(path_as_text, snapshot.original.outputs)),
        )

    def apply(self, root: Path, diff: str, patch_hash: str, tree: str) -> None:
        """Writes all of the patch or none of it. The index and the history are left alone."""
        self.check_tree(root, tree, self.read_tree(root))
        try:
            before = {path: _read(root, path) for path in self.edits}
        except EditError as error:
            problem = Message("the patch no longer fits ({cause}): run `gandalf fix` again", cause=error)
            raise InputError(problem) from error
        lines = {path: _lines_of(data) for path, data in before.items()}
        patch = TreePatch({path: _apply_splices(before[path], edit, lines) for path, edit in self.edits.items()})
        if patch_hash != (_format_1_hash(patch, diff) if self.format == 1 else hash_patch(patch, diff, root)):
            raise InputError(Message("the stored patch is not the one that was tested: run `gandalf fix` again"))
        held = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
        try:
            _write(root, patch)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, held)

    def read_tree(self, root: Path) -> Manifest:
        return take_manifest(root, WorkTree(root, self.outputs).files)

    def check_tree(self, root: Path, tree: str, now: Manifest) -> None:
        now = now if self.format == 1 else _keyed(now, approval_key(root))
        if tree_hash(now) != tree:
            raise TreeChangedError(sorted({path for path, _ in now.items() ^ self.manifest.items()}))


def hash_patch(patch: TreePatch, diff: str, root: Path) -> str:
    """A keyed hash of the real bytes, and of the redacted diff that a person reads in their place."""
    return hmac.digest(approval_key(root), encode(diff + _index_headers(patch, "sha256")), "sha256").hex()


def _format_1_hash(patch: TreePatch, diff: str) -> str | None:
    """Format 1 hashed the diff alone, whose `index` lines named the real bytes."""
    names_it = "".join(_HEADER.findall(diff)) == _index_headers(patch, "sha1")
    return hashlib.sha256(diff.encode()).hexdigest() if names_it else None


def _index_headers(patch: TreePatch, algorithm: str) -> str:
    def blob(data: bytes | None) -> str:
        return "0" * 40 if data is None else hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest()

    files = patch.files.items()
    return "".join(f"{''.join(header(p, each))}index {blob(each.before)}..{blob(each.after)}\n" for p, each in files)


def _keyed(manifest: Manifest, key: bytes) -> Manifest:
    return {path: hmac.digest(key, f"{digest} {path}".encode(), "sha256").hex() for path, digest in manifest.items()}


def _lines_of(data: bytes | None) -> list[str]:
    return split_lines(decode(data or b"").removeprefix(BOM))


def _as_splices(versions: FileVersions, lines: dict[str, tuple[str, int]]) -> FileEdit:
    old, new = (split_lines(decode(data or b"")) for data in (versions.before, versions.after))
    splices = []
    for old_span, new_span in (spans for same, *spans in differences(old, new) if not same):
        splices.append(Splice(start=old_span.start, end=old_span.stop, data=b""))
        for row in new[new_span]:
            source = lines.get(row.removeprefix(BOM))
            data = encode(BOM * row.startswith(BOM) if source else row)
            splices.append(Splice(start=old_span.stop, end=old_span.stop, data=data, source=source))
    return FileEdit(deleted=versions.after is None, executable=versions.executable, splices=splices)


def _read(root: Path, path: str) -> bytes | None:
    check_path(root, path)
    return (root / path).read_bytes() if (root / path).is_file() else None


def _apply_splices(before: bytes | None, edit: FileEdit, lines: dict[str, list[str]]) -> FileVersions:
    rows = split_lines(decode(before or b""))
    for splice in reversed(edit.splices):
        path, at = splice.source or ("", 0)
        rows[splice.start : splice.end] = [decode(splice.data), *lines.get(path, [])[at : at + 1]]
    return FileVersions(before, None if edit.deleted else encode("".join(rows)), edit.executable)


def _write(root: Path, patch: TreePatch) -> None:
    written: list[str] = []
    for path, versions in patch.files.items():
        try:
            write_file(root / path, versions.after, versions.executable)
        except OSError as error:
            for done in written:
                write_file(root / done, patch.files[done].before, patch.files[done].executable)
            cause = error.strerror
            problem = Message(
                "cannot write {path} ({cause}): nothing was applied; approve again", path=path, cause=cause
            )
            raise InputError(problem) from error
        written.append(path)
