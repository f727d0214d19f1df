"""A series of patches as one change, for `git format-patch` and `git log -p --reverse`."""

from dataclasses import replace

from gandalf.change.diff import FileDiff, FileStatus, Hunk, Line, LineKind
from gandalf.errors import InputError
from gandalf.translations import Message

# A line's kind over two patches, by its kind in each. One that is added and then removed vanishes.
_COMBINED = {
    (LineKind.CONTEXT, LineKind.CONTEXT): LineKind.CONTEXT,
    (LineKind.CONTEXT, LineKind.REMOVED): LineKind.REMOVED,
    (LineKind.ADDED, LineKind.CONTEXT): LineKind.ADDED,
}


def squash(patches: list[FileDiff]) -> list[FileDiff]:
    """A file stays abridged through the later patches."""
    files, digests = dict[str, FileDiff](), dict[str, str]()
    for patch in patches:
        source = patch.old_path if patch.status is FileStatus.RENAMED else patch.path
        digests[patch.path] = digests.get(source, "") + patch.abridged
        earlier = files.pop(patch.path if patch.path in files else source, None)
        files[patch.path] = _combine(earlier, patch) if earlier else patch
    return [replace(file, abridged=digests[path]) for path, file in files.items()]


def _combine(first: FileDiff, second: FileDiff) -> FileDiff:
    if second.status is FileStatus.DELETED:
        status = FileStatus.DELETED
    elif first.status in (FileStatus.ADDED, FileStatus.COPIED):
        status = first.status
    else:
        status = FileStatus.MODIFIED if first.old_path == second.path else FileStatus.RENAMED
    return replace(
        second,
        status=status,
        old_path=second.path if status is FileStatus.ADDED else first.old_path,
        old_mode=first.old_mode,
        new_mode=second.new_mode or first.new_mode,
        binary=first.binary or second.binary,
        hunks=_number(_merge(first, second)),
    )


def _merge(first: FileDiff, second: FileDiff) -> list[tuple[int, int, LineKind | None, str]]:
    """Each known line as (its place in the middle version, its order there, its kind if it stays, its text)."""
    left = {line.new: line for line in first.head_side}
    met = {line.old: line for line in second.base_side}
    rows: list[tuple[int, int, LineKind | None, str]] = [(line.new, 0, line.kind, line.text) for line in first.removed]
    rows += [(line.old, 1, line.kind, line.text) for line in second.added]
    for place in left.keys() | met.keys():
        before, after = left.get(place), met.get(place)
        if before and after and before.text != after.text:
            raise InputError(
                Message("the patches to {path} do not follow each other: send `git diff BASE HEAD`", path=second.path)
            )
        kind = _COMBINED.get((before.kind if before else LineKind.CONTEXT, after.kind if after else LineKind.CONTEXT))
        rows.append((place, 2, kind, (before or met[place]).text))
    return sorted(rows, key=lambda row: row[:2])


def _number(rows: list[tuple[int, int, LineKind | None, str]]) -> list[Hunk]:
    hunks: list[Hunk] = [[]]
    old = new = middle = 1
    for place, order, kind, text in rows:
        if place > middle:
            old, new = old + place - middle, new + place - middle
            hunks.append([])
        middle = place + (order == 2)
        if kind:
            hunks[-1].append(Line(kind, old, new, text))
            old, new = old + (kind is not LineKind.ADDED), new + (kind is not LineKind.REMOVED)
    return [hunk for hunk in hunks if hunk]
