"""Writing a change back as a git diff, in one form whatever form it came in."""

from collections.abc import Iterable, Iterator

from gandalf.change.diff import FileDiff, FileStatus, Hunk, LineKind
from gandalf.change.unified_diff.headers import EMPTY_BLOBS, NO_FILE, quote

_PLAIN_MODE = "100644"


def write_diff(files: Iterable[FileDiff]) -> str:
    return "".join("\n".join([*_rows(file), ""]) for file in files)


def _rows(file: FileDiff) -> Iterator[str]:
    old, new = quote(f"a/{file.old_path}"), quote(f"b/{file.path}")
    yield f"diff --git {old} {new}"
    yield from _fields(file)
    old, new = (
        NO_FILE if file.status is FileStatus.ADDED else old,
        NO_FILE if file.status is FileStatus.DELETED else new,
    )
    if file.binary:
        yield f"index {file.blobs or '0..0'}"
        yield f"Binary files {old} and {new} differ"
    elif file.hunks:
        yield from (f"--- {old}", f"+++ {new}")
        for hunk in file.hunks:
            yield _hunk_header(hunk)
            yield "\n".join([line.kind + line.text for line in hunk])
    elif file.status in (FileStatus.ADDED, FileStatus.DELETED):
        empty = EMPTY_BLOBS[0]
        yield f"index 0000000..{empty}" if file.status is FileStatus.ADDED else f"index {empty}..0000000"


def _fields(file: FileDiff) -> Iterator[str]:
    old_mode, new_mode = file.old_mode or _PLAIN_MODE, file.new_mode or _PLAIN_MODE
    if file.status is FileStatus.ADDED:
        yield f"new file mode {new_mode}"
    elif file.status is FileStatus.DELETED:
        yield f"deleted file mode {old_mode}"
    elif {old_mode, new_mode} != {_PLAIN_MODE} or not (file.hunks or file.binary):
        yield from (f"old mode {old_mode}", f"new mode {new_mode}")
    if file.abridged:
        yield f"abridged {file.abridged}"
    if file.status in (FileStatus.RENAMED, FileStatus.COPIED):
        verb = "rename" if file.status is FileStatus.RENAMED else "copy"
        if not file.hunks:
            yield "similarity index 100%"
        yield from (f"{verb} from {quote(file.old_path)}", f"{verb} to {quote(file.path)}")


def _hunk_header(hunk: Hunk) -> str:
    kinds = [line.kind for line in hunk]
    old, new = len(hunk) - kinds.count(LineKind.ADDED), len(hunk) - kinds.count(LineKind.REMOVED)
    return f"@@ -{hunk[0].old - (not old)},{old} +{hunk[0].new - (not new)},{new} @@"
