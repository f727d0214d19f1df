"""The copy with a patch in the making. An edit gives a new draft, so one that fails leaves nothing behind."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import PurePosixPath

from gandalf.change.diff import split_lines, to_text
from gandalf.change.secrets import KnownSecrets, markers, redact
from gandalf.change.snapshot import Match, SearchResult, Skipped, Unreadable, find_matches, search_order
from gandalf.report.finding import Edit
from gandalf_cli.fix.workspace.patch import BOM, EditError, TreePatch, decode, differences, encode, plain
from gandalf_cli.fix.workspace.snapshot import Snapshot

_MARKER_START = "[REDACTED:"


@dataclass(frozen=True)
class Draft:
    snapshot: Snapshot
    patch: TreePatch = field(default_factory=TreePatch)
    # Set on a draft that the model reads and edits.
    is_hidden: Callable[[str], bool] = field(default=lambda _: False, compare=False)

    @cached_property
    def found(self) -> KnownSecrets:
        return self.snapshot.found_with(self.patch)

    @cached_property
    def diff(self) -> str:
        return self.patch.diff(self.found)

    def read(self, path: str) -> bytes | None:
        if self.is_hidden(path):
            raise EditError(f"{path} is kept from the model by hide_from_model")
        return (self.patch.files.get(path) or self.snapshot.unchanged(path)).after

    def text(self, path: str) -> str:
        data = self.read(path)
        if data is None:
            raise EditError(f"{path} does not exist")
        return view(data, path, self.snapshot.found)

    def edit_all(self, edits: Iterable[Edit]) -> "Draft":
        return reduce(Draft.edit, edits, self)

    def edit(self, edit: Edit) -> "Draft":
        path, search, new = edit.path.removeprefix("./"), plain(edit.search), plain(edit.replace)
        text = "" if not search and self.read(path) is None else self.text(path)
        if not search and text and not text.endswith("\n"):
            new = f"\n{new}"
        start = _find_once(text, search, path) if search else len(text)
        end = start + len(search)
        above, rest = text[:start].rpartition("\n")[2], "".join(text[end:].partition("\n")[:2])
        if search.endswith("\n") and (above + new)[-1:] in ("", "\n"):
            rest = ""
        first = text.count("\n", 0, start)
        span = slice(first, first + len(split_lines(above + search + rest)))
        return self.write(path, span, split_lines(above + new + rest))

    def create(self, path: str, text: str) -> "Draft":
        """A file that the patch itself created may be written anew."""
        if self.snapshot.unchanged(path).before is not None and self.read(path) is not None:
            raise EditError(f"{path} exists already: change it by search and replace")
        return self.write(path, slice(None), split_lines(plain(text)))

    def write(self, path: str, span: slice, rows: list[str]) -> "Draft":
        data = self.read(path) or b""
        return self.put(path, restore(data, view(data, path, self.snapshot.found), span, rows))

    def delete(self, path: str) -> "Draft":
        self.text(path)
        return self.put(path, None)

    def put(self, path: str, data: bytes | None, executable: bool | None = None) -> "Draft":
        versions = self.patch.files.get(path) or self.snapshot.unchanged(path)
        for other in self.patch.files:
            if PurePosixPath(other) in PurePosixPath(path).parents or other.startswith(f"{path}/"):
                raise EditError(f"{path} and {other} cannot both be files")
        if versions.before is None and executable is not None:
            versions = replace(versions, executable=executable)
        return replace(self, patch=self.patch.including(path, replace(versions, after=data)))


@dataclass(frozen=True)
class CandidatePatch:
    """A patch that has not been tested yet."""

    draft: Draft
    summary: str


class DraftFiles:
    """A draft's files as the model reads them: redacted, and only ever found by their exact path."""

    lists_all = True

    def __init__(self, draft: Draft) -> None:
        self._draft, self._is_hidden = draft, draft.is_hidden
        self._read: dict[tuple[str, bool], str | Unreadable | None] = {}

    @cached_property
    def paths(self) -> dict[str, str]:
        return {path: "" for path in self._existing if not self._is_hidden(path)}

    def read(self, path: str, before: bool = False) -> str | Unreadable | None:
        if self._is_hidden(path):
            return Unreadable.HIDDEN
        if path not in self.paths:
            return None
        if (path, before) not in self._read:
            self._read[path, before] = self._load(path, before)
        return self._read[path, before]

    def search(self, wanted: str, prefix: str) -> SearchResult:
        return SearchResult.take(self._search(wanted, prefix))

    def _load(self, path: str, before: bool) -> str | Unreadable | None:
        snapshot, versions = self._draft.snapshot, self._draft.patch.files.get(path)
        data = (versions.before if before else versions.after) if versions else (snapshot.folder / path).read_bytes()
        if data is None:
            return None
        return Unreadable.BINARY if b"\0" in data else redact(to_text(data), path, snapshot.found)

    def _search(self, wanted: str, prefix: str) -> Iterator[Match | Skipped]:
        for path in (path for path in self._existing if path.startswith(prefix)):
            if isinstance(text := self.read(path), Unreadable):
                yield Skipped(path, text)
            else:
                yield from find_matches(path, text or "", wanted, prefix)

    @cached_property
    def _existing(self) -> list[str]:
        snapshot, patched = self._draft.snapshot, self._draft.patch.files
        paths = {*snapshot.readable(snapshot.regular_files()), *patched}
        return sorted((p for p in paths if p not in patched or patched[p].after is not None), key=search_order)


def view(data: bytes, path: str, known: KnownSecrets) -> str:
    """The file as the model sees and edits it: `plain`, and with no secrets."""
    if b"\0" in data:
        raise EditError(f"{path} is binary or UTF-16, and cannot be edited")
    return redact(plain(decode(data)), path, known)


def restore(data: bytes, seen: str, span: slice, edited: list[str]) -> bytes:
    """The file's bytes after an edit to `span` of its `view`. An unchanged line keeps its bytes, secrets included."""
    text, old = decode(data), split_lines(seen)[span]
    rows = split_lines(text.removeprefix(BOM))
    raw, written = rows[span], list[str]()
    _refuse_ambiguous_lines(old, raw, edited)
    ending = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    forbidden = {_MARKER_START, *(marker.digest for marker in markers(seen) if not marker.is_serial)}
    for same, before, after in differences(old, edited):
        written += raw[before] if same else [_checked(row, forbidden).replace("\n", ending) for row in edited[after]]
    rows[span] = written
    return encode(BOM * text.startswith(BOM) + "".join(rows))


def _find_once(text: str, search: str, path: str) -> int:
    first = text.find(search)
    if first < 0:
        near = " ".join(search.split()) in " ".join(text.split())
        hint = "it differs from the file in white space only" if near else "read the file again and quote it exactly"
        raise EditError(f"the search text matches nowhere in {path}: {hint}")
    if (second := text.find(search, first + 1)) >= 0:
        lines = " and ".join(str(text.count("\n", 0, at) + 1) for at in (first, second))
        raise EditError(f"the search text matches more than once in {path} (lines {lines}): quote more around it")
    return first


def _refuse_ambiguous_lines(old: list[str], raw: list[str], edited: list[str]) -> None:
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
