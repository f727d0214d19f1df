"""The secrets that a diff brings in, read from its markers."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gandalf.change.diff import FileDiff, Line
from gandalf.change.secrets import MARKER, KnownSecrets, Marker, markers
from gandalf.change.secrets.marker import COPY, PRIVATE_KEY, REPLACING, SILENT_KINDS, UNNUMBERED, serial
from gandalf.change.secrets.masker import CERTAIN_KINDS

# A minified file's line is no help as evidence.
_MAX_EVIDENCE = 300


class Leak(NamedTuple):
    path: str
    line: Line
    marker: Marker

    @property
    def certain(self) -> bool:
        return self.marker.kind in CERTAIN_KINDS

    @property
    def evidence(self) -> str:
        row = self.line.text.strip()
        return row if len(row) <= _MAX_EVIDENCE else str(self.marker)


def find_leaks(file: FileDiff) -> Iterator[Leak]:
    """The secrets on added lines. One that the change only moves within its file is not new."""
    known = {marker.digest for marker in _originals(file.removed)} - {UNNUMBERED, REPLACING}
    return (leak for leak in secrets_on(file.path, file.added) if leak.marker.digest not in known)


def secrets_on(path: str, lines: list[Line]) -> Iterator[Leak]:
    key_ended_at = -2
    for line in _with_markers(lines):
        for marker in markers(line.text):
            continues_key = marker.kind == PRIVATE_KEY and line.new <= key_ended_at + 1
            key_ended_at = line.new if marker.kind == PRIVATE_KEY else key_ended_at
            if marker.kind not in SILENT_KINDS and not continues_key:
                yield Leak(path, line, marker)


def number_values(removed: list[Line], added: list[Line], found: KnownSecrets) -> dict[str, str]:
    """Serials by digest, for one file's guessable values.

    They tell a value that moves from one that is new, and one that replaces another from that other. They follow from
    the lines' places alone, so they say nothing of the values.
    """
    old = dict.fromkeys(marker.digest for marker in _originals(removed) if found.betrays(marker))
    if not old:
        return {}
    shapes = {_shape(line) for line in removed}
    replacing = {marker.digest: REPLACING for marker in _originals(line for line in added if _shape(line) in shapes)}
    return replacing | {digest: serial(number) for number, digest in enumerate(old, start=2)}


def _with_markers(lines: Iterable[Line]) -> list[Line]:
    return [line for line in lines if "[REDACTED:" in line.text]


def _originals(lines: Iterable[Line]) -> Iterator[Marker]:
    return (marker for line in _with_markers(lines) for marker in markers(line.text) if marker.kind != COPY)


def _shape(line: Line) -> str:
    return "".join(MARKER.sub("\0", line.text).split())
