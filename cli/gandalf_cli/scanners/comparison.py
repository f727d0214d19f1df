"""Telling the results that a change brings from those that the base had."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.scanners import ScannerResult
from gandalf.checks.new_violations import Keys, unmatched
from gandalf.records.locations.code_index import CodeRows, plain_rows, unwrapped
from gandalf_cli.git.repository import GitTree

_MAX_ROWS = 20
# A function stays the same one with other modifiers or parameters. A route's name is the string that it is given.
_MODIFIERS = re.compile(r"^(\s*)(?:(?:export|default|async|pub|public|private|protected|static) )+")
_PARAMETERS = re.compile(r"""(?:(?<=[\w>])|(?<== )|(?<=async ))\((?!["'`]).*""")


class _Side:
    """The base or the head. `changed` has the lines that the other side lacks, and `renamed` the head's names."""

    def __init__(self, texts: dict[str, str], changed: dict[str, list[int]], renamed: dict[str, str]) -> None:
        self._changed, self._renamed = changed, renamed
        self._rows = cache(lambda path: texts.get(path, "").split("\n"))
        self.outline = cache(lambda path: CodeRows(enumerate(map(_as_header, self._rows(path)), 1)))

    def path(self, result: ScannerResult) -> str:
        return self._renamed.get(result.path, result.path)

    def scope(self, result: ScannerResult) -> str:
        return self.outline(result.path).scope_at(result.line) if result.line and not result.package else ""

    def keys(self, result: ScannerResult, may_have_moved: bool) -> Keys:
        """What it may share with its former self, from the surest sign to the weakest."""
        kind, path = (result.rule, result.severity), self.path(result)
        home = None if may_have_moved else path
        if result.package:  # an upgrade that leaves an advisory standing brings nothing new
            exact, upgraded = (kind, path, result.package), (kind, path, result.package.partition(" ")[0])
            return exact, upgraded, (kind, home, result.package), upgraded, upgraded
        if not result.line:
            return ((kind, path, result.title),) * 5
        text = "\n".join(self._rows(result.path)[result.line - 1 : result.end_line][:_MAX_ROWS])
        plain, scope = plain_rows(text) or (text.strip(),), self.scope(result)
        code, shape = unwrapped(plain), re.sub(r"\w+", "_", "".join(plain))
        # The count of unchanged lines above it is the same on both sides.
        place = kind, path, result.line - bisect_left(self._changed.get(result.path, []), result.line)
        return (place, code), (kind, path, scope, code), (kind, home, scope, code), (place, scope), (place, shape)


def new_results(
    found: list[ScannerResult], old: list[ScannerResult], files: Sequence[FileDiff], base: GitTree, head: GitTree
) -> list[ScannerResult]:
    """A result is old if the base had it in that place, or in the same code of the same function."""
    if not old:
        return found
    renamed = {file.old_path: file.path for file in files if file.status is FileStatus.RENAMED}
    removed = {
        file.old_path: [line.old for line in file.removed] for file in files if file.status is not FileStatus.COPIED
    }
    paths = {each.path for each in (*found, *old) if not each.package}
    before = _Side(base.read(paths), removed, renamed)
    at_head = head.read(paths | {renamed.get(path, path) for path in paths})
    after = _Side(at_head, {file.path: [line.new for line in file.added] for file in files}, {})
    status = {file.path: file.status for file in files}
    has_scope = cache(lambda path, scope: after.outline(path).has_scope(scope))

    def has_left(result: ScannerResult) -> bool:
        """What is mended in a function or a lock file that stays pays for nothing in another file."""
        if result.package:
            return status.get(result.path) is FileStatus.DELETED
        return not ((scope := before.scope(result)) and has_scope(before.path(result), scope))

    return unmatched(
        [(each, after.keys(each, not each.package or status.get(each.path) is FileStatus.ADDED)) for each in found],
        [before.keys(each, has_left(each)) for each in old],
    )


def _as_header(row: str) -> str:
    return _PARAMETERS.sub("", _MODIFIERS.sub(r"\1", row))
