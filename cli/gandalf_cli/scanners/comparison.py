"""Telling the results that a change brings from those that the base had."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.scanners import ScannerResult
from gandalf.checks.new_violations import Keys, unmatched
from gandalf.report.flat_text import normalise
from gandalf_cli.git.repository import GitTree

_MAX_ROWS = 20


def new_results(
    found: list[ScannerResult], old: list[ScannerResult], files: Sequence[FileDiff], base: GitTree, head: GitTree
) -> list[ScannerResult]:
    """A result is old if the base had the same in that place, or in the same code wherever that has moved."""
    if not old:
        return found
    renamed = {file.old_path: file.path for file in files if file.status is FileStatus.RENAMED}
    added = {file.path: [line.new for line in file.added] for file in files}
    removed = {
        file.old_path: [line.old for line in file.removed] for file in files if file.status is not FileStatus.COPIED
    }
    return unmatched(
        list(zip(found, _keys(found, head, added, {}), strict=True)), list(_keys(old, base, removed, renamed))
    )


def _keys(
    results: list[ScannerResult], tree: GitTree, changed: Mapping[str, list[int]], renamed: Mapping[str, str]
) -> Iterator[Keys]:
    """What each may share with its former self, from the surest sign to the weakest."""
    texts = tree.read(each.path for each in results if each.line and not each.package)
    rows = defaultdict(list, {path: text.split("\n") for path, text in texts.items()})
    for each in results:
        path, kind = renamed.get(each.path, each.path), (each.rule, each.severity)
        if each.package:  # an upgrade that leaves an advisory standing brings nothing new
            name = each.package.partition(" ")[0]
            yield (kind, path, each.package), (kind, path, name), (kind, each.package), (kind, path, name)
            continue
        code = normalise("\n".join(rows[each.path][max(each.line - 1, 0) : each.end_line][:_MAX_ROWS]))
        # The count of unchanged lines above it is the same on both sides.
        place = each.line - bisect_left(changed.get(each.path, []), each.line)
        said = (kind, each.title)
        yield (kind, path, place, code or each.title), (said, path, code), (said, code or path), (said, path, place)
