"""The secrets that a range's commits brought in and its head no longer shows."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from gandalf.change.bundle import PastSecret
from gandalf.change.diff import FileDiff, FileStatus, Line
from gandalf.change.paths import holds_live_keys
from gandalf.change.secrets import KnownSecrets, markers
from gandalf.change.secrets.leaks import Leak, number_values, secrets_on
from gandalf.change.secrets.marker import KEY_STORE, PRIVATE_KEY
from gandalf.change.secrets.masker import CERTAIN_KINDS

# Enough to stop the deploy, and few enough to read.
MAX_PAST_SECRETS = 100
_MAX_KEY_ROWS = 200


class CommitFile(NamedTuple):
    commit: str
    file: FileDiff


class CommitHistory(NamedTuple):
    """What the range's commits did, oldest first. The questions are asked only when they hold a secret."""

    files: Sequence[CommitFile] = ()
    # Whether a path is the project's.
    owns: Callable[[str], bool] = bool
    # Those of some values that the base holds already.
    in_base: Callable[[set[str]], set[str]] = set


def find_past_secrets(history: CommitHistory, files: list[FileDiff], found: KnownSecrets) -> list[PastSecret]:
    """All the diffs are masked and not yet concealed.

    A secret is told by the first commit that had it, and by its last line: that is the one which an audit would have
    reported and a person dismissed.
    """
    if not history.files:
        return []
    on_added = (marker for file in files for line in file.added for marker in markers(line.text))
    standing = {marker.digest for marker in on_added if marker.kind in CERTAIN_KINDS}
    first: dict[frozenset[str], str] = {}
    last: dict[frozenset[str], Leak] = {}
    for commit, file in history.files:
        for leak in secrets_on(file.path, file.added):
            parts = frozenset(found.values[each] for each in _digests(file, leak) - standing if each in found.values)
            if leak.certain and parts and history.owns(file.path):
                first.setdefault(parts, commit)
                last[parts] = leak
    old = history.in_base(set().union(*last)) if last else set()
    past = [parts for parts in last if not parts <= old][:MAX_PAST_SECRETS]
    return [_tell(first[parts], last[parts], _base_lines(history, last[parts].path), found) for parts in past]


def find_past_stores(history: CommitHistory, files: list[FileDiff]) -> list[PastSecret]:
    """The key stores that a commit wrote and the diff does not show. One that a commit only moves is not new."""
    stores = [(commit, file) for commit, file in history.files if holds_live_keys(file.path)]
    removed = {(commit, *(line.text for line in file.removed)) for commit, file in stores}
    standing = {file.path for file in files if file.status is not FileStatus.DELETED}
    first: dict[str, str] = {}
    for commit, file in stores:
        is_new = file.added and (commit, *(line.text for line in file.added)) not in removed
        if is_new and file.path not in standing and history.owns(file.path):
            first.setdefault(file.path, commit)
    # With the commit's id, a dismissal does not cover the next store under the same name.
    return [
        PastSecret(commit=commit, path=path, line=1, kind=KEY_STORE, evidence=f"{path} {commit[:12]}")
        for path, commit in list(first.items())[:MAX_PAST_SECRETS]
    ]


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


def _tell(commit: str, leak: Leak, removed: list[Line], found: KnownSecrets) -> PastSecret:
    evidence = found.conceal(leak.evidence, number_values(removed, [leak.line], found))
    return PastSecret(commit=commit, path=leak.path, line=leak.line.new, kind=leak.marker.kind, evidence=evidence)
