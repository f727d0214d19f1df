"""The secrets that a change brings in, read from the markers in its diff and in its commits."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from gandalf.change.bundle import PastSecret
from gandalf.change.diff import FileDiff, FileStatus, Line
from gandalf.change.paths import holds_live_keys
from gandalf.change.secrets import MARKER, KnownSecrets, Marker, markers
from gandalf.change.secrets.marker import COPY, KEY_STORE, PRIVATE_KEY, REPLACING, SILENT_KINDS, UNNUMBERED, serial
from gandalf.change.secrets.masker import CERTAIN_KINDS

# A minified file's line is no help as evidence.
_MAX_EVIDENCE = 300
# Enough to stop the deploy, and few enough to read.
MAX_PAST_SECRETS = 100
_MAX_KEY_ROWS = 200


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
    old = dict.fromkeys(marker.digest for marker in _originals(removed) if found.confirms_guess(marker))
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


class CommitFile(NamedTuple):
    commit: str
    file: FileDiff


class CommitHistory(NamedTuple):
    """What the range's commits did, oldest first. The two functions are called only if a commit holds a secret."""

    files: Sequence[CommitFile] = ()
    # Whether a path is the project's.
    owns: Callable[[str], bool] = bool
    # Which of some values the base holds already.
    in_base: Callable[[set[str]], set[str]] = set


def find_past_secrets(history: CommitHistory, files: list[FileDiff], found: KnownSecrets) -> list[PastSecret]:
    """The secrets that the commits added and the head no longer shows. The diffs are masked, and not yet concealed.

    Each is reported with the first commit that had it, and with its last line, since that is the one which an audit
    would have reported and a person dismissed.
    """
    if not history.files:
        return []
    on_added = (marker for file in files for line in file.added for marker in markers(line.text))
    at_head = {marker.digest for marker in on_added if marker.kind in CERTAIN_KINDS}
    first: dict[frozenset[str], str] = {}
    last: dict[frozenset[str], Leak] = {}
    for commit, file in history.files:
        for leak in secrets_on(file.path, file.added):
            parts = frozenset(found.values[each] for each in _digests(file, leak) - at_head if each in found.values)
            if leak.certain and parts and history.owns(file.path):
                first.setdefault(parts, commit)
                last[parts] = leak
    old = history.in_base(set().union(*last)) if last else set()
    past = [parts for parts in last if not parts <= old][:MAX_PAST_SECRETS]
    return [_past_secret(first[parts], last[parts], _base_lines(history, last[parts].path), found) for parts in past]


def find_past_stores(history: CommitHistory, files: list[FileDiff]) -> list[PastSecret]:
    """The key stores that a commit wrote and the diff does not show. One that a commit only moves is not new."""
    stores = [(commit, file) for commit, file in history.files if holds_live_keys(file.path)]
    removed = {(commit, *(line.text for line in file.removed)) for commit, file in stores}
    at_head = {file.path for file in files if file.status is not FileStatus.DELETED}
    first: dict[str, str] = {}
    for commit, file in stores:
        is_new = file.added and (commit, *(line.text for line in file.added)) not in removed
        if is_new and file.path not in at_head and history.owns(file.path):
            first.setdefault(file.path, commit)
    # With the commit's id, a dismissal does not cover the next store under the same name.
    return [
        PastSecret(commit=commit, path=path, line=1, kind=KEY_STORE, evidence=f"{path} {commit[:12]}")
        for path, commit in list(first.items())[:MAX_PAST_SECRETS]
    ]


def identify(file: FileDiff, leak: Leak) -> str:
    """The same text wherever one value stands. Empty for a guessable value, of which nothing is kept."""
    return "" if leak.marker.is_serial else " ".join(sorted(_digests(file, leak)))


def _digests(file: FileDiff, leak: Leak) -> set[str]:
    """A private key is known by all of its rows, since some formats start every key alike."""
    if leak.marker.kind != PRIVATE_KEY:
        return {leak.marker.digest}
    start = bisect_left(file.added, leak.line.new, key=lambda line: line.new)
    lines = file.added[start : start + _MAX_KEY_ROWS]
    rows = ({marker.digest for marker in markers(line.text) if marker.kind == PRIVATE_KEY} for line in lines)
    return set().union(*takewhile(bool, rows))


def _base_lines(history: CommitHistory, path: str) -> list[Line]:
    """The lines that the commits took out of a file, and had not put there themselves."""
    diffs = [file for _, file in history.files if file.path == path]
    added: set[str] = set()
    lines = []
    for file in diffs:
        lines += [line for line in file.removed if line.text not in added]
        added |= {line.text for line in file.added}
    return lines


def _past_secret(commit: str, leak: Leak, removed: list[Line], found: KnownSecrets) -> PastSecret:
    evidence = found.conceal(leak.evidence, number_values(removed, [leak.line], found))
    return PastSecret(commit=commit, path=leak.path, line=leak.line.new, kind=leak.marker.kind, evidence=evidence)
