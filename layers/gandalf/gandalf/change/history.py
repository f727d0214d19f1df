"""The secrets that a range's commits brought in and its head no longer shows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gandalf.change.bundle import PastSecret
from gandalf.change.diff import FileDiff, Line
from gandalf.change.leaks import Leak, find_leaks, number_values, secrets_on
from gandalf.change.secrets import Found

# Enough to stop the deploy, and few enough to read.
MAX_PAST_SECRETS = 100


class CommitFile(NamedTuple):
    commit: str
    file: FileDiff


class History(NamedTuple):
    """What the range's commits did, oldest first. The questions are asked only when they hold a secret."""

    files: Sequence[CommitFile] = ()
    # Whether a path is the project's.
    owns: Callable[[str], bool] = bool
    # Those of some values that the base holds already.
    in_base: Callable[[set[str]], set[str]] = set


def find_past_secrets(history: History, files: list[FileDiff], found: Found) -> list[PastSecret]:
    """All the diffs are masked and not yet concealed.

    A secret is told by the first commit that had it, and by its last line: that is the one which an audit would have
    reported and a person dismissed.
    """
    if not history.files:
        return []
    standing = {leak.marker.digest for file in files for leak in find_leaks(file) if leak.certain}
    first: dict[str, str] = {}
    last: dict[str, Leak] = {}
    for commit, file in history.files:
        for leak in secrets_on(file.path, file.added):
            digest = leak.marker.digest
            if leak.certain and digest in found.values and digest not in standing and history.owns(file.path):
                first.setdefault(digest, commit)
                last[digest] = leak
    old = history.in_base({found.values[digest] for digest in last}) if last else set()
    past = [digest for digest in last if found.values[digest] not in old][:MAX_PAST_SECRETS]
    return [_tell(first[digest], last[digest], _base_lines(history, last[digest].path), found) for digest in past]


def _base_lines(history: History, path: str) -> list[Line]:
    """The lines that the commits took out of a file, and had not put there themselves."""
    diffs = [file for _, file in history.files if file.path == path]
    added: set[str] = set()
    lines = []
    for file in diffs:
        lines += [line for line in file.removed if line.text not in added]
        added |= {line.text for line in file.added}
    return lines


def _tell(commit: str, leak: Leak, removed: list[Line], found: Found) -> PastSecret:
    evidence = found.conceal(leak.evidence, number_values(removed, [leak.line], found))
    return PastSecret(commit=commit, path=leak.path, line=leak.line.new, kind=leak.marker.kind, evidence=evidence)
