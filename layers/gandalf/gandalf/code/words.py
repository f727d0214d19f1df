"""Finding a name in source code by its text, which is far faster than a walk of the tree."""

import re
from collections import defaultdict
from functools import cached_property

# Only ASCII counts here, since other bytes may be a no-break space. The tree tells whether a name goes on.
_WORD = re.compile(rb"[\w$]+")
_ONLY_WORDS = bytes(byte if _WORD.match(bytes([byte])) else ord(" ") for byte in range(256))
_NAME_GOES_ON = re.compile(rb"(?<=[\w$])[\w$]")
# Bytes. A longer file has so many names that a search of its text for each would take too long.
_LONG = 50_000


class WordIndex:
    def __init__(self, code: bytes) -> None:
        self._code = code

    def may_have(self, word: str) -> bool:
        return word in self._vocabulary or not word.isascii()

    def spans_of(self, word: str) -> list[tuple[int, int]]:
        """In bytes, wherever it stands alone: in comments and strings too."""
        wanted = word.encode(errors="replace")
        return [(start, start + len(wanted)) for start in self._starts_of(wanted)] if self.may_have(word) else []

    def _starts_of(self, word: bytes) -> list[int]:
        if len(self._code) > _LONG and word.isascii():
            return self._starts.get(word, [])
        code, found, start = self._code, [], -1
        while (start := code.find(word, start + 1)) >= 0:
            if not _NAME_GOES_ON.match(code, start) and not _NAME_GOES_ON.match(code, start + len(word)):
                found.append(start)
        return found

    @cached_property
    def _vocabulary(self) -> set[str]:
        return set(self._code.translate(_ONLY_WORDS).decode().split())

    @cached_property
    def _starts(self) -> dict[bytes, list[int]]:
        starts = defaultdict(list)
        for match in _WORD.finditer(self._code):
            starts[match[0]].append(match.start())
        return starts
