"""A file as edits see it, with no BOM, no carriage returns and no secrets, and the way back to its bytes."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from gandalf.change.diff import common_ends
from gandalf.change.secrets import KnownSecrets, markers, redact
from gandalf_cli.fix.workspace.patch import EditError, decode, encode, split_lines

BOM = "\ufeff"
_MARKER_START = "[REDACTED:"


def plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")


def view(data: bytes, path: str, known: KnownSecrets) -> str:
    if b"\0" in data:
        raise EditError(f"{path} is binary or UTF-16, and cannot be edited")
    return redact(plain(decode(data)), path, known)


def restore(data: bytes, seen: str, span: slice, edited: list[str]) -> bytes:
    """The file, with a run of its view's lines edited. A line that did not change keeps its bytes, secrets included."""
    text, old = decode(data), split_lines(seen)[span]
    rows = split_lines(text.removeprefix(BOM))
    raw, written = rows[span], list[str]()
    _refuse_lookalikes(old, raw, edited)
    ending = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    forbidden = {_MARKER_START, *(marker.digest for marker in markers(seen) if not marker.is_serial)}
    for same, before, after in differences(old, edited):
        written += raw[before] if same else [_checked(row, forbidden).replace("\n", ending) for row in edited[after]]
    rows[span] = written
    return encode(BOM * text.startswith(BOM) + "".join(rows))


def differences(old: list[str], new: list[str]) -> Iterator[tuple[bool, slice, slice]]:
    """Runs of lines, each the same on both sides or not. Matching is slow, so the common ends are cut off first."""
    start, end = common_ends(old, new)
    yield True, slice(0, start), slice(0, start)
    matcher = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end], autojunk=False)
    for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        yield tag == "equal", slice(start + old_from, start + old_to), slice(start + new_from, start + new_to)
    yield True, slice(len(old) - end, len(old)), slice(len(new) - end, len(new))


def _refuse_lookalikes(old: list[str], raw: list[str], edited: list[str]) -> None:
    """Guessable values share one marker, so nothing would tell which of two such lines an edit keeps."""
    first: dict[str, str] = {}
    for row, real in zip(old, map(plain, raw), strict=True):
        if first.setdefault(row, real) != real and row in edited:
            raise EditError("the edit spans lines that look alike but hold different secrets: make smaller edits")


def _checked(row: str, forbidden: set[str]) -> str:
    if any(word in row for word in forbidden):
        raise EditError(
            "the edit would write a redaction marker: leave a line that has one as it is, or drop the secret"
        )
    if "\0" in row:
        raise EditError("the edit would write a NUL byte")
    return row
