"""Every tracked text file at the head, redacted: what the review may read beyond the bundle."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from typing import NamedTuple, Protocol

from gandalf.change.limits import MEGABYTE
from gandalf.change.paths import is_bulk_or_lock, is_document, is_generated, is_third_party, is_translation

MAX_FILE_BYTES = 4 * MEGABYTE
# Of one file, so that it cannot crowd out the others. A search whose prefix is the file's path has them all.
MAX_MATCHES_IN_FILE = 10


class Unreadable(StrEnum):
    """Why a path has no text."""

    BINARY = "binary"
    LINK = "link"
    SUBMODULE = "submodule"
    TOO_LARGE = "too_large"
    HIDDEN = "hidden"
    NOT_SENT = "not_sent"
    # The clone lacks it, or the store has lost it. Unlike the others, this may pass.
    MISSING = "missing"


class Match(NamedTuple):
    path: str
    line: int
    text: str


class Skipped(NamedTuple):
    path: str
    reason: Unreadable


class Snapshot(Protocol):
    """Threads may share it. It gives no secret, not even by whether a search matches."""

    @property
    def id(self) -> str:
        """Snapshots with the same id hold the same files."""

    def read(self, path: str) -> str | Unreadable:
        """`path` is one of the bundle's `paths`."""

    def search(self, wanted: str, prefix: str) -> Iterator[Match | Skipped]:
        """The matches in the paths that start so, and those paths that have no text, in `search_order`.

        It is lazy: the caller stops once it has enough.
        """


def search_order(path: str) -> tuple[bool, str]:
    """Code comes before documents, translations, data and other people's code."""
    return any(
        test(path) for test in (is_document, is_translation, is_bulk_or_lock, is_generated, is_third_party)
    ), path


def find_matches(path: str, text: str, wanted: str, prefix: str) -> Iterator[Match]:
    """The lines that hold a text, whatever its case. One past the limit shows that there are more."""
    if (wanted := wanted.lower()) in text.lower():
        rows = enumerate(text.split("\n"), 1)
        matches = (Match(path, number, row) for number, row in rows if wanted in row.lower())
        yield from islice(matches, None if prefix == path else MAX_MATCHES_IN_FILE + 1)
