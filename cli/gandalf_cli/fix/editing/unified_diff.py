"""A unified diff as edits. Models miscount lines, so a hunk is placed by its text, and its numbers only break ties."""

import re
from dataclasses import dataclass, field

from gandalf.change.diff import split_lines
from gandalf.change.unified_diff.headers import NO_FILE, header_name, unquote
from gandalf_cli.fix.editing.draft import Draft
from gandalf_cli.fix.workspace.patch import EditError, plain

_START = re.compile(r"@@ -(\d{1,9})")
_UNSUPPORTED = re.compile(r"new mode |(?:new|deleted) file mode 1[26]0000|copy from |GIT binary patch|Binary files ")


@dataclass
class _Hunk:
    line: int | None
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)


@dataclass
class _File:
    old: str
    new: str
    executable: bool = False
    hunks: list[_Hunk] = field(default_factory=list)


def apply_diff(draft: Draft, diff: str) -> Draft:
    files = _read(plain(diff).rstrip("\n").split("\n"))
    if not files:
        raise EditError("the text holds no unified diff: each file needs its `---` and `+++` lines")
    for file in files:
        draft = _apply(draft, file)
    return draft


def _apply(draft: Draft, file: _File) -> Draft:
    if file.new == NO_FILE:
        return draft.delete(file.old)
    if file.old == NO_FILE:
        draft = draft.create(file.new, "".join(row for hunk in file.hunks for row in hunk.new))
        return draft.put(file.new, draft.read(file.new), file.executable)
    if file.old != file.new:
        draft = _rename(draft, file.old, file.new)
    shift = 0
    for number, hunk in enumerate(file.hunks, 1):
        rows = split_lines(draft.text(file.new))
        at = _place(rows, hunk, shift, f"hunk {number} of {file.new}")
        end = at + len(hunk.old)
        ended = [row.removesuffix("\n") + "\n" for row in hunk.new]
        draft = draft.write(file.new, slice(at, end), ended if end < len(rows) else ended[:-1] + hunk.new[-1:])
        shift += len(hunk.new) - len(hunk.old)
    return draft


def _rename(draft: Draft, old: str, new: str) -> Draft:
    if draft.read(new) is not None:
        raise EditError(f"{new} exists already")
    moved = draft.put(new, draft.read(old), draft.snapshot.unchanged(old).executable)
    if moved.text(new) != draft.text(old):
        raise EditError(f"{old} holds secrets that its new name would uncover")
    return moved.delete(old)


def _place(rows: list[str], hunk: _Hunk, shift: int, name: str) -> int:
    if rows and not hunk.old:
        raise EditError(f"{name} has no context lines to place it by")
    have, want = ([row.removesuffix("\n") for row in side] for side in (rows, hunk.old))
    places = [at for at in range(len(have) - len(want) + 1) if have[at : at + len(want)] == want]
    if hunk.line is not None and hunk.line - 1 + shift in places:
        return hunk.line - 1 + shift
    if len(places) != 1:
        raise EditError(f"{name} matches {'more than once: add context' if places else 'nowhere: read the file again'}")
    return places[0]


def _read(rows: list[str]) -> list[_File]:
    files: list[_File] = []
    at, executable = 0, False
    while at < len(rows):
        row, at = rows[at], at + 1
        if _UNSUPPORTED.match(row):
            raise EditError("a patch cannot change a mode, copy a file, or write a link, a submodule or a binary")
        executable = row == "new file mode 100755" or (executable and not row.startswith("diff "))
        if names := _names(rows, at - 1):
            if not (files and not files[-1].hunks and (files[-1].old, files[-1].new) == names):
                files.append(_File(*names, executable))
            at += 1
        elif row.startswith("@@") and files:
            at = _read_hunk(rows, at, files[-1])
        elif files and row.startswith(("+", "-")):
            raise EditError(f"line {at} of the diff stands outside any hunk")
    return files


def _names(rows: list[str], at: int) -> tuple[str, str] | None:
    """A removed SQL comment also starts with three dashes, but no hunk header follows it."""
    old, new, following = [*rows[at : at + 3], "", ""][:3]
    if old.startswith("rename from ") and new.startswith("rename to "):
        return unquote(old.removeprefix("rename from ")), unquote(new.removeprefix("rename to "))
    if not (old.startswith("--- ") and new.startswith("+++ ") and following.startswith("@@")):
        return None
    old, new = header_name(old[4:]), header_name(new[4:])
    return (old, new) if old == new else (old.removeprefix("a/"), new.removeprefix("b/"))


def _read_hunk(rows: list[str], at: int, file: _File) -> int:
    start = _START.match(rows[at - 1])
    hunk = _Hunk(int(start[1]) if start else None)
    file.hunks.append(hunk)
    sides = {"-": [hunk.old], "+": [hunk.new], " ": [hunk.old, hunk.new], "": [hunk.old, hunk.new]}
    while at < len(rows) and rows[at][:1] in sides and not _names(rows, at):
        unended = at + 1 < len(rows) and rows[at + 1].startswith("\\")
        for side in sides[rows[at][:1]]:
            side.append(rows[at][1:] + ("" if unended else "\n"))
        at += 1 + unended
    while hunk.old[-1:] == hunk.new[-1:] == ["\n"] and len(hunk.old) > 1:  # blank lines between hunks
        del hunk.old[-1], hunk.new[-1]
    return at
