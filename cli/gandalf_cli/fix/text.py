"""A file as edits see it, with no BOM, no carriage returns and no secrets, and the way back to its bytes."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from gandalf.change.secrets import markers, redact
from gandalf_cli.fix.patch import EditError, decode, encode, split_lines

_BOM = "\ufeff"
_MARKER_START = "[REDACTED:"


def plain(text: str) -> str:
    return text.removeprefix(_BOM).replace("\r\n", "\n")


def view(data: bytes, path: str) -> str:
    if b"\0" in data:
        raise EditError(f"{path} is binary or UTF-16, and cannot be edited")
    return redact(plain(decode(data)), path)


def restore(data: bytes, path: str, edited: str) -> bytes:
    """The bytes of an edited view. A line that did not change keeps its own bytes, secrets included."""
    text, seen = decode(data), view(data, path)
    raw, old, new = split_lines(text.removeprefix(_BOM)), split_lines(seen), split_lines(edited)
    ending = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    forbidden = {_MARKER_START, *(marker.digest for marker in markers(seen) if not marker.is_serial)}
    rows = [_BOM] if text.startswith(_BOM) else []
    for same, old_span, new_span in differences(old, new):
        rows += raw[old_span] if same else [_checked(row, forbidden).replace("\n", ending) for row in new[new_span]]
    return encode("".join(rows))


def differences(old: list[str], new: list[str]) -> Iterator[tuple[bool, slice, slice]]:
    """Runs of lines, each the same on both sides or not. Matching is slow, so the common ends are cut off first."""
    start = _common(old, new)
    end = _common(old[start:][::-1], new[start:][::-1])
    yield True, slice(0, start), slice(0, start)
    matcher = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end], autojunk=False)
    for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        yield tag == "equal", slice(start + old_from, start + old_to), slice(start + new_from, start + new_to)
    yield True, slice(len(old) - end, len(old)), slice(len(new) - end, len(new))


def _common(old: list[str], new: list[str]) -> int:
    return next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _checked(row: str, forbidden: set[str]) -> str:
    if any(word in row for word in forbidden):
        raise EditError(
            "the edit would write a redaction marker: leave a line that has one as it is, or drop the secret"
        )
    if "\0" in row:
        raise EditError("the edit would write a NUL byte")
    return row
