"""A patch: whole files before and after, and the unified diff that code makes of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from gandalf.change.diff import common_ends, split_lines
from gandalf.change.secrets import KnownSecrets, redact
from gandalf.change.unified_diff.headers import NO_FILE, quote

BOM = "\ufeff"


class EditError(Exception):
    """An edit that cannot be made. The message tells the model why."""


@dataclass(frozen=True)
class FileVersions:
    """`None` stands for no file."""

    before: bytes | None
    after: bytes | None
    executable: bool = False


@dataclass(frozen=True)
class TreePatch:
    files: Mapping[str, FileVersions] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.files)

    def including(self, path: str, versions: FileVersions) -> "TreePatch":
        files = {**self.files, path: versions}
        return TreePatch({name: files[name] for name in sorted(files) if files[name].before != files[name].after})

    def diff(self, known: KnownSecrets) -> str:
        """It is shown and stored, so it is redacted and has no `index` lines: a blob's id would confirm a guess."""
        text = "".join(row for path, versions in self.files.items() for row in _rows(path, versions, known))
        return encode(text).decode(errors="backslashreplace")


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 come back from `encode` as they were."""
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def plain(text: str) -> str:
    """With no byte order mark and no carriage returns."""
    return text.removeprefix(BOM).replace("\r\n", "\n")


def differences(old: list[str], new: list[str]) -> Iterator[tuple[bool, slice, slice]]:
    """Runs of lines, each with whether it is the same on both sides. Matching is slow, so common ends are cut off."""
    start, end = common_ends(old, new)
    yield True, slice(0, start), slice(0, start)
    matcher = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end], autojunk=False)
    for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        yield tag == "equal", slice(start + old_from, start + old_to), slice(start + new_from, start + new_to)
    yield True, slice(len(old) - end, len(old)), slice(len(new) - end, len(new))


def header(path: str, versions: FileVersions) -> Iterator[str]:
    yield f"diff --git {quote(f'a/{path}')} {quote(f'b/{path}')}\n"
    if None in (versions.before, versions.after):
        event = "deleted" if versions.after is None else "new"
        yield f"{event} file mode {100755 if versions.executable else 100644}\n"


def _rows(path: str, versions: FileVersions, known: KnownSecrets) -> Iterator[str]:
    """The real lines are compared, since two that differ can look alike once masked."""
    yield from header(path, versions)
    texts = [decode(data or b"") for data in (versions.before, versions.after)]
    if any(texts):
        yield f"--- {NO_FILE if versions.before is None else quote(f'a/{path}')}\n"
        yield f"+++ {NO_FILE if versions.after is None else quote(f'b/{path}')}\n"
    old, new = (split_lines(redact(text, path, known)) for text in texts)
    for hunk in SequenceMatcher(None, split_lines(texts[0]), split_lines(texts[1])).get_grouped_opcodes():
        yield f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@\n"
        for tag, old_from, old_to, new_from, new_to in hunk:
            yield from _signed(" " if tag == "equal" else "-", old[old_from:old_to])
            yield from _signed("+", [] if tag == "equal" else new[new_from:new_to])


def _span(start: int, stop: int) -> str:
    return str(stop) if stop - start == 1 else f"{start + (stop > start)},{stop - start}"


def _signed(sign: str, rows: list[str]) -> Iterator[str]:
    return (sign + row + ("" if row.endswith("\n") else "\n\\ No newline at end of file\n") for row in rows)
