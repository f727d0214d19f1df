"""Every tracked text file at the head, redacted: what the review may read beyond the bundle."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from itertools import islice
from typing import NamedTuple, Protocol

from gandalf.change.limits import MEGABYTE
from gandalf.change.paths import is_bulk_or_lock, is_document, is_generated, is_third_party, is_translation
from gandalf.change.secrets import MARKER

MAX_FILE_BYTES = 4 * MEGABYTE
# Of one file, so that it cannot crowd out the others. A search whose prefix is the file's path has them all.
MAX_MATCHES_IN_FILE = 10
MAX_MATCHES = 60
_MAX_NAMED = 10


class Unreadable(Enum):
    """Why a path has no text. It is no string, so that it cannot be taken for one."""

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


class SearchResult(NamedTuple):
    matches: list[Match]
    has_more: bool
    # The text that was not searched, with the first few of its paths where those may be told and are of use.
    skipped: dict[Unreadable, list[str]]

    @classmethod
    def take(cls, found: Iterable[Match | Skipped]) -> "SearchResult":
        matches: list[Match] = []
        skipped: dict[Unreadable, list[str]] = {}
        for each in found:
            if isinstance(each, Match):
                if len(matches) == MAX_MATCHES:
                    return cls(matches, True, skipped)
                matches.append(each)
            elif each.reason not in (Unreadable.BINARY, Unreadable.LINK):
                named = skipped.setdefault(each.reason, [])
                if len(named) < _MAX_NAMED and each.reason not in (Unreadable.HIDDEN, Unreadable.NOT_SENT):
                    named.append(each.path)
        return cls(matches, False, skipped)


class HeadSnapshot(Protocol):
    """Threads may share it. It gives no secret, not even by whether a search matches."""

    @property
    def id(self) -> str:
        """Snapshots with the same id hold the same files."""

    def read(self, paths: Sequence[str]) -> dict[str, str | Unreadable]:
        """They are among the bundle's `paths`. One call for many is faster than many calls, and gives the same."""

    def search(self, wanted: str, prefix: str) -> Iterator[Match | Skipped]:
        """The matches in the paths that start so, and those paths that have no text, in `search_order`.

        It is lazy: the caller stops once it has enough.
        """


def search_order(path: str) -> tuple[bool, str]:
    """Code comes before documents, translations, data and other people's code."""
    tests = is_document, is_translation, is_bulk_or_lock, is_generated, is_third_party
    return any(test(path) for test in tests), path


def find_matches(path: str, text: str, wanted: str, prefix: str) -> Iterator[Match]:
    """The lines that hold a text, in any case, outside their masks. One past the limit shows that there are more."""
    if (wanted := wanted.lower()) in text.lower():
        rows = ((number, row) for number, row in enumerate(text.split("\n"), 1) if wanted in row.lower())
        matches = (Match(path, number, row) for number, row in rows if wanted in MARKER.sub("\n", row).lower())
        yield from islice(matches, None if prefix == path else MAX_MATCHES_IN_FILE + 1)
