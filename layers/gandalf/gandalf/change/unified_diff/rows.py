"""A diff's rows, held in a few large strings until it is known that each is wanted as an object."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from gandalf.change.diff import Line, LineKind, number_lines

KINDS = {kind.value: kind for kind in LineKind} | {"": LineKind.CONTEXT}  # editors trim a blank context line's space

_PAGE = 1 << 16


class PagedRows:
    """What `text.split("\\n")` gives, split a page at a time."""

    def __init__(self, text: str) -> None:
        cuts, self._firsts = [-1], [0]
        while cuts[-1] < len(text):
            end = text.find("\n", cuts[-1] + _PAGE)
            cuts.append(len(text) if end < 0 else end)
            self._firsts.append(self._firsts[-1] + text.count("\n", cuts[-2] + 1, cuts[-1]) + 1)
        self._page = lru_cache(2)(lambda page: text[cuts[page] + 1 : cuts[page + 1]].split("\n"))

    def __len__(self) -> int:
        return self._firsts[-1]

    def row(self, at: int) -> str:
        """Empty past the end."""
        page = bisect_right(self._firsts, at)
        return self._page(page - 1)[at - self._firsts[page - 1]].rstrip("\r") if page < len(self._firsts) else ""

    def take(self, at: int, count: int) -> list[str]:
        """Fewer where the text ends, and without their carriage returns."""
        rows: list[str] = []
        while len(rows) < count and (start := at + len(rows)) < len(self):
            page = bisect_right(self._firsts, start) - 1
            start -= self._firsts[page]
            rows += self._page(page)[start : start + count - len(rows)]
        return [row.rstrip("\r") for row in rows]


class Block(NamedTuple):
    """Rows of one hunk with their signs, and the numbers of the first."""

    old: int
    new: int
    text: str

    def lines(self) -> Iterator[Line]:
        rows = self.text.split("\n")
        kinds, texts = [KINDS[row[:1]] for row in rows], [row[1:].removeprefix("\ufeff") for row in rows]
        return number_lines(zip(kinds, texts, strict=True), self.old, self.new)
