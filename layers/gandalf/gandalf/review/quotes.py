"""Finding where quoted code stands, whatever the model did to its white space."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from gandalf.report.fingerprint import normalise

# The margin of our diffs and listings, or of a plain diff.
_MARGIN = re.compile(r"^[ \t]{0,8}(?:\d{1,7}[ \t]?[+:|-]?|[+-])(?=\s|$)|^[+-]", re.MULTILINE)
_WRAPPING = re.compile(r"\A\s*(?:```\w*\n|`)|`{1,3}\s*\Z")
_WORD = re.compile(r"\w\w")


class Span(NamedTuple):
    """Indexes of the first and last row, and the offsets in the text without its white space."""

    first: int
    last: int
    start: int
    end: int

    @property
    def height(self) -> int:
        return self.last - self.first


class Rows:
    def __init__(self, rows: Iterable[str], flatten: Callable[[str], str] = normalise) -> None:
        flat = [flatten(row) for row in rows]
        self.flat = "".join(flat)
        self._ends = list(accumulate(map(len, flat)))

    def find(self, wanted: str) -> Iterator[Span]:
        """At most one place for each row where it starts."""
        start = self.flat.find(wanted)
        while start >= 0:
            span = self.span(start, start + len(wanted))
            yield span
            start = self.flat.find(wanted, self._ends[span.first])

    def span(self, start: int, end: int) -> Span:
        return Span(bisect_right(self._ends, start), bisect_right(self._ends, end - 1), start, end)

    def start_of(self, row: int) -> int:
        return self._ends[row - 1] if row else 0


def readings(quote: str) -> list[str]:
    """The quote as given, then without a margin or backticks. Punctuation alone would stand anywhere."""
    return [form for form in dict.fromkeys(map(normalise, unwrapped(quote))) if _WORD.search(form)]


def unwrapped(quote: str) -> list[str]:
    bare = _WRAPPING.sub("", quote)
    return [quote, _MARGIN.sub("", quote), bare, _MARGIN.sub("", bare)]
