"""What a changed file holds, before and after."""

import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from gandalf.change.diff import LINK_MODE, FileDiff, Status


class Versions(NamedTuple):
    """Unless `whole`, they hold only the lines that the diff shows, at their own numbers."""

    base: str
    head: str
    whole: bool


def versions_of(file: FileDiff, texts: Mapping[str, str]) -> Versions:
    is_new = file.status in (Status.ADDED, Status.COPIED)
    if file.path in texts and file.status is not Status.DELETED:
        return Versions("" if is_new else file.undo(texts[file.path]), texts[file.path], True)
    whole = file.status in (Status.ADDED, Status.DELETED)
    return Versions("" if is_new else file.base_fragments(), file.head_fragments(), whole)


def changes_type(file: FileDiff) -> bool:
    return posixpath.splitext(file.old_path)[1] != posixpath.splitext(file.path)[1]


def link_target(file: FileDiff) -> str:
    """Where a symbolic link leads after the change, from the root. Empty for any other file."""
    return resolve_link(file.path, file.added[0].text) if file.new_mode == LINK_MODE and file.added else ""


def resolve_link(link: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
