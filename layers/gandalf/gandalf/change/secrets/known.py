"""The secrets found so far. They are held in memory only, to mask them wherever else they stand."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from gandalf.change.regex import lazy_regex
from gandalf.change.secrets.marker import COPY, ENV_VALUE, LOCAL_PASSWORD, MARKER, UNNUMBERED, Marker, digest_of
from gandalf.change.secrets.values import MODE, is_placeholder

# A shorter value stands in any code by chance.
SHORTEST = 6
# Words do too, unless they are long. Those of a password that stops the deploy are worth masking sooner.
_SHORTEST_WORD, _SHORTEST_PHRASE = 8, 14
_WORDS = lazy_regex(r"[A-Za-z_. /:-]+")
# With more values than this, one pass over the text is faster than a search for each.
_FEW = 200
_QUOTES = "\"'`"
_CODE_BEFORE = lazy_regex(r"(?:(?<!\\)[A-Za-z0-9]|\w\.)\Z")
_CODE_AFTER = lazy_regex(r"[A-Za-z0-9(]|\.\w")


@dataclass(repr=False)
class KnownSecrets:
    """Values are known by their digests, which their markers hold too until `conceal`."""

    values: dict[str, str] = field(default_factory=dict)
    guessable: set[str] = field(default_factory=set)
    # The spellings to mask wherever they stand, and their lengths by their last characters.
    _spellings: dict[str, str] = field(default_factory=dict)
    _lengths: dict[str, frozenset[int]] = field(default_factory=dict)

    def add(self, kind: str, value: str, guessable: bool) -> Marker:
        digest = digest_of(value)
        self.values[digest] = value
        if guessable:
            self.guessable.add(digest)
        return Marker(kind, digest)

    def follow(self, value: str, guessable: bool, certain: bool) -> None:
        """From now on, `mask_copies` masks this value, unless it is too common to tell from ordinary code."""
        digest = self.add(COPY, value, guessable).digest
        if guessable and _is_common(value, certain):
            return
        for spelling in {value, unquote(value), quote(value, safe="", errors="replace")}:
            if len(spelling) >= SHORTEST and "\n" not in spelling:
                self._spellings[spelling] = digest
                end = spelling[-SHORTEST:]
                self._lengths[end] = self._lengths.get(end, frozenset()) | {len(spelling)}

    def leave(self, text: str) -> None:
        """Stop following the values that stand in a text which cannot be masked, such as a list of paths."""
        for start, end in list(self._occurrences(text)):
            if self._is_copy(text, start, end, prose=True):
                del self._spellings[text[start:end]]

    def copy(self) -> "KnownSecrets":
        return KnownSecrets(dict(self.values), set(self.guessable), dict(self._spellings), dict(self._lengths))

    def mask_copies(self, text: str, prose: bool) -> str:
        spans = sorted(self._occurrences(text), key=lambda span: (span[0], -span[1]))
        if not spans:
            return text
        taken = bytearray(len(text))
        for marker in MARKER.finditer(text):
            taken[marker.start() : marker.end()] = b"\1" * len(marker[0])
        parts, done = [], 0
        for start, end in spans:
            if start >= done and not any(taken[start:end]) and self._is_copy(text, start, end, prose):
                parts += [text[done:start], str(Marker(COPY, self._spellings[text[start:end]]))]
                done = end
        return "".join(parts) + text[done:]

    def conceal(self, text: str, serials: Mapping[str, str] | None = None) -> str:
        """Swaps each digest that could confirm a guess for a serial number."""

        def swap(match: re.Match[str]) -> str:
            marker = Marker(match["kind"], match["digest"])
            number = (serials or {}).get(marker.digest, UNNUMBERED)
            return str(marker._replace(digest=number) if self.confirms_guess(marker) else marker)

        return MARKER.sub(swap, text)

    def confirms_guess(self, marker: Marker) -> bool:
        """Whether its digest could. Two kinds never keep one, so that an older client's is taken out too."""
        return marker.digest in self.guessable or (marker.kind in (ENV_VALUE, LOCAL_PASSWORD) and not marker.is_serial)

    def _occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        if len(self._spellings) <= _FEW:
            for spelling in self._spellings:
                at = -len(spelling)
                while (at := text.find(spelling, at + len(spelling))) >= 0:
                    yield at, at + len(spelling)
            return
        lengths = self._lengths
        for end in [end for end in range(SHORTEST, len(text) + 1) if text[end - SHORTEST : end] in lengths]:
            for length in lengths[text[end - SHORTEST : end]]:
                if length <= end and text[end - length : end] in self._spellings:
                    yield end - length, end

    def _is_copy(self, text: str, start: int, end: int, prose: bool) -> bool:
        """Masked text is hidden from the review, so a made-up value is left where it could be code."""
        value, before, after = text[start:end], text[max(start - 2, 0) : start], text[end : end + 2]
        if self._spellings.get(value) not in self.guessable:
            return value in self._spellings
        if _WORDS.fullmatch(value) and not prose:
            return before.endswith(tuple(_QUOTES)) and before[-1] == after[:1]
        return not _CODE_BEFORE.search(before) and not _CODE_AFTER.match(after)


def _is_common(value: str, certain: bool) -> bool:
    is_short_word = _WORDS.fullmatch(value) and len(value) < (_SHORTEST_WORD if certain else _SHORTEST_PHRASE)
    could_be_code = re.search(r"\w\(.*\)|[\"'`]", value) and not certain
    return bool(is_short_word or could_be_code or MODE.fullmatch(value) or (is_placeholder(value) and not certain))
