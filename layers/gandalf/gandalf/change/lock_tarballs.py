"""Entries of npm's and Yarn's lock files that install another package than the one they name."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from gandalf.change.diff import FileDiff, Kind, Line

_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock")
_NAME = r"(?:@[\w.~-]++/)?[\w.~-]++"
_ENTRY = re.compile(rf"""\s*+"(?:[^"]*node_modules/)?({_NAME})": \{{$|"?({_NAME})@(?!.*npm:).*:$""")
_VERSION = re.compile(r'\s*+"?version"?:? "\d')
_TARBALL = re.compile(r'\s*+"?resolved"?:? "https?://registry\.(?:npmjs\.(?:org|com)|yarnpkg\.com)/([^"]+?)/-/')


class Swap(NamedTuple):
    named: str
    installed: str
    line: Line


def swapped_tarballs(lock: FileDiff) -> Iterator[Swap]:
    """An alias is written otherwise: with a `name` above its version, or with `npm:` in its version or its heading."""
    for hunk in lock.hunks if lock.path.rpartition("/")[2] in _LOCKS else ():
        shown = [line for line in hunk if line.kind is not Kind.REMOVED]
        for heading, version, line in zip(shown, shown[1:], shown[2:], strict=False):
            tarball = _TARBALL.match(line.text) if line.kind is Kind.ADDED else None
            if tarball and _VERSION.match(version.text) and (entry := _ENTRY.match(heading.text)):
                named, installed = entry[1] or entry[2], unquote(tarball[1])
                if named != installed:
                    yield Swap(named, installed, line)
