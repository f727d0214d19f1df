"""Cutting the diff of a huge data or lock file down to the lines that a check would report."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gandalf.change.diff import FileDiff, Hunk, Line, LineKind
from gandalf.change.lock_files import foreign_sources, swapped_tarballs
from gandalf.change.paths import is_lock_file
from gandalf.change.secrets import MARKER, markers, redact
from gandalf.change.unified_diff.rows import Block

# Searched at once. A batch starts with the last block of the one before, since a secret may span lines.
_BATCH = 64
# Of one kind of secret, or one host: enough to stop the deploy.
_MAX_ALIKE = 200
# What a rule needs around a line to find it again, such as a private key's header.
_ABOVE, _BELOW = 5, 2


def abridge(file: FileDiff, blocks: list[Block]) -> FileDiff:
    """The digest is of the redacted text, or it would confirm a guess at a password."""
    digest = hashlib.sha256(file.abridged.encode(errors="replace"))
    kept, seen = dict[int, Line](), Counter[tuple[LineKind, str]]()
    for start in range(0, len(blocks), _BATCH):
        batch = [each._replace(text=each.text.replace("\0", "")) for each in blocks[max(start - 1, 0) : start + _BATCH]]
        rows = "\n".join(each.text for each in batch).split("\n")
        signs = "".join([row[:1] or " " for row in rows])
        digest.update(f"{[(each.old, each.new) for each in batch]}{signs}".encode())
        for kind, other in ((LineKind.REMOVED, LineKind.ADDED), (LineKind.ADDED, LineKind.REMOVED)):
            if not signs.strip(other):
                continue
            masked = redact("\n".join([row[1:] for row in rows if not row.startswith(other)]), file.path)
            digest.update(masked.encode(errors="backslashreplace") + b"\0")
            is_first = kind in signs and not seen[kind, ""]
            if is_first or MARKER.search(masked) or is_lock_file(file.path):
                side = [line for each in batch for line in each.lines() if line.kind is not other]
                _keep(file.path, kind, side, masked.split("\n"), kept, seen)
    return replace(file, hunks=_as_hunks(kept), abridged=digest.hexdigest())


def _keep(
    path: str,
    kind: LineKind,
    side: list[Line],
    masked: list[str],
    kept: dict[int, Line],
    seen: Counter[tuple[LineKind, str]],
) -> None:
    """A line that is only a neighbour is kept masked, since what gave its own secret away may be left out."""
    first = [(at, "") for at, line in enumerate(side) if line.kind is kind][: not seen[kind, ""]]
    for at, what in [*first, *_reportable(path, side, masked)]:
        seen[side[at].kind, what] += 1
        if seen[side[at].kind, what] <= _MAX_ALIKE:
            near = slice(max(at - _ABOVE, 0), at + _BELOW + 1)
            for line, row in zip(side[near], masked[near], strict=False):
                kept.setdefault(line.old + line.new, line._replace(text=row))
            if what:
                kept[side[at].old + side[at].new] = side[at]


def _reportable(path: str, side: list[Line], masked: list[str]) -> Iterator[tuple[int, str]]:
    yield from ((at, marker.kind) for at, row in enumerate(masked) for marker in markers(row))
    if is_lock_file(path):
        lock = FileDiff(path, path, hunks=[[Line(LineKind.ADDED, at, at, line.text) for at, line in enumerate(side)]])
        yield from ((line.new, host) for host, line in foreign_sources(lock, [], {}))
        yield from ((each.line.new, "tarball") for each in swapped_tarballs(lock))


def _as_hunks(kept: dict[int, Line]) -> list[Hunk]:
    """The sum of a line's two numbers grows down the file, and by a known step where no line is left out."""
    hunks, start, following = defaultdict[int, Hunk](list), 0, 0
    for place, line in sorted(kept.items()):
        start = start if place == following else place
        hunks[start].append(line)
        following = place + 1 + (line.kind is LineKind.CONTEXT)
    return list(hunks.values())
