"""Searching code without regard to its white space or line breaks."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple


def normalise(code: str) -> str:
    return "".join(code.split())


class Span(NamedTuple):
    """Indexes of the first and last row, and the offsets in the text without its white space."""

    first: int
    last: int
    start: int
    end: int


class FlatText:
    """Rows joined without their white space, which can tell the rows that a part of it came from."""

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
        return Span(self.row_at(start), self.row_at(end - 1), start, end)

    def row_at(self, offset: int) -> int:
        return bisect_right(self._ends, offset)

    def start_of(self, row: int) -> int:
        return self._ends[row - 1] if row else 0
