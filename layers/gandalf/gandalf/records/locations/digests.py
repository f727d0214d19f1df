"""Digests that stand for a piece of code where it may not be stored. They give it back from any text that has it."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from gandalf.records.locations.code_index import CodeRows, digest, unwrapped
from gandalf.report.finding import Record


class CodeDigests(Record):
    rows: list[str]
    # Of the rows as one text, which a formatter may have broken elsewhere since.
    whole: str
    length: int
    # The sum of that text's characters. It spares hashing at every offset.
    checksum: int

    @classmethod
    def of(cls, code: tuple[str, ...]) -> "CodeDigests":
        text = unwrapped(code)
        return cls(rows=list(map(digest, code)), whole=digest(text), length=len(text), checksum=sum(map(ord, text)))

    def recover(self, texts: list[CodeRows]) -> tuple[str, ...] | None:
        same = (rows for text in texts if all(rows := tuple(text.by_digest.get(each, "") for each in self.rows)))
        return next(same, None) or next(self._rewrapped(texts), None)

    def _rewrapped(self, texts: Iterable[CodeRows]) -> Iterator[tuple[str, ...]]:
        for text in texts if self.length else ():
            flat = text.flat.flat
            sums = [0, *accumulate(map(ord, flat))]
            for start, (before, after) in enumerate(zip(sums, sums[self.length :], strict=False)):
                if after - before == self.checksum and digest(code := flat[start : start + self.length]) == self.whole:
                    found = (text.between(place.line, place.end_line) for place in text.find((code,)))
                    yield next((rows for rows in found if unwrapped(rows) == code), (code,))
