"""What a changed file holds, before and after."""

import posixpath
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gandalf.change.diff import LINK_MODE, FileDiff, Kind, Status


class Versions(NamedTuple):
    """Unless `whole`, they hold only the lines that the diff shows, and `numbers` gives the head's their places."""

    base: str
    head: str
    whole: bool
    numbers: Sequence[int] = ()

    def head_line(self, row: int) -> int:
        return self.numbers[min(row, len(self.numbers)) - 1] if self.numbers else row


def versions_of(file: FileDiff, texts: Mapping[str, str]) -> Versions:
    is_new = file.status in (Status.ADDED, Status.COPIED)
    if file.path in texts and file.status is not Status.DELETED and not file.abridged:
        return Versions("" if is_new else file.undo(texts[file.path]), texts[file.path], True)
    base = "" if is_new else "\n".join(line.text for line in file.lines if line.kind is not Kind.ADDED)
    head = [line for line in file.lines if line.kind is not Kind.REMOVED]
    whole = file.status in (Status.ADDED, Status.DELETED)
    return Versions(base, "\n".join(line.text for line in head), whole, [line.new for line in head])


def changes_type(file: FileDiff) -> bool:
    return posixpath.splitext(file.old_path)[1] != posixpath.splitext(file.path)[1]


def link_target(file: FileDiff) -> str:
    """Where a symbolic link leads after the change, from the root. Empty for any other file."""
    return resolve_link(file.path, file.added[0].text) if file.new_mode == LINK_MODE and file.added else ""


def resolve_link(link: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
