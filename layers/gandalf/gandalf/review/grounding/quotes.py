"""Finding the code that the model quoted, even with other white space or punctuation, parts left out, or a typo."""

import html
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from heapq import nsmallest
from itertools import islice

from gandalf.change.diff import Line
from gandalf.change.regex import lazy_regex
from gandalf.report.flat_text import FlatText, Span, normalise

# The margin of our diffs and listings, or of a plain diff.
_MARGIN = lazy_regex(r"^[ \t]{0,8}(?:\d{1,7}[ \t]?[+:|-]?|[+-])(?=\s|$)|^[+-]", re.MULTILINE)
_WRAPPING = lazy_regex(r"\A\s*(?:```\w*\n|`)|`{1,3}\s*\Z")
_WORD = lazy_regex(r"\w\w")


_IGNORED = lazy_regex(r"[\s'\"`‘’“”«»\\;,]+")
_CODE_POINT = lazy_regex(r"\\u([0-9a-fA-F]{4})")
_ESCAPED_SPACE = lazy_regex(r"\\[nrt]")
_GAP = lazy_regex(r"(?://|#|/\*|--)[ \t]*(?:\.\.\.|…)[^\n]*|\[?(?:\.\.\.|…)\]?|\n")
_LONG_WORD = lazy_regex(r"\w{3,}")
# Less than this stands in many places by chance.
_MIN_LENGTH = 6
_MAX_ROWS_LEFT_OUT = 40
_MIN_LIKENESS = 0.8
_AS_GOOD = 0.05
_MIN_RUN = 3
# Comparing takes quadratic time.
_MAX_COMPARED = 600
_MAX_STARTS = 200
_ANCHOR_WORDS, _TRIES_A_WORD = 3, 5


def quote_variants(quote: str) -> list[str]:
    """The quote as given, then without a margin or backticks. Punctuation alone would stand anywhere."""
    return [form for form in dict.fromkeys(map(normalise, _strip_decoration(quote))) if _WORD.search(form)]


def _strip_decoration(quote: str) -> list[str]:
    bare = _WRAPPING.sub("", quote)
    return [quote, _MARGIN.sub("", quote), bare, _MARGIN.sub("", bare)]


def find_misquoted(quote: str, views: list[list[Line]], claimed: int) -> list[list[Line]]:
    """The places of the closest kind of match that has any."""
    flattened = [(lines, FlatText((line.text for line in lines), _loosen)) for lines in views]
    decoded = html.unescape(_CODE_POINT.sub(lambda match: chr(int(match[1], 16)), quote))
    forms = list(dict.fromkeys([*_strip_decoration(quote), *_strip_decoration(_ESCAPED_SPACE.sub("\n", decoded))]))
    gapped = [_GAP.split(form) for form in forms]
    worded = [[part for part in parts if _LONG_WORD.search(part)] for parts in gapped]
    for parts in [*([form] for form in forms), *gapped, *worded]:
        wanted = [loose for part in parts if (loose := _loosen(part).rstrip(".:{"))]
        if found := [lines[s.first : s.last + 1] for lines, rows in flattened for s in _in_order(wanted, rows)]:
            return found
    bare = _strip_decoration(quote)[-1]
    similar = [each for lines, rows in flattened for each in _similar(bare, lines, rows, claimed)]
    best = max((likeness for likeness, _ in similar), default=0)
    return [lines for likeness, lines in similar if likeness >= max(best - _AS_GOOD, _MIN_LIKENESS)]


def cut_out_quote(quote: str, text: str) -> str | None:
    """The part of a very long line that has the quote's words, and as much punctuation around them."""
    before, *_, after = ["".join(each.split()) for each in re.split(r"\w+", quote)] * 2
    words = r"\W+".join(re.findall(r"\w+", quote))
    match = re.search(rf"(?:\W\s*){{0,{len(before)}}}{words}(?:\s*\W){{0,{len(after)}}}", text) if words else None
    return match[0].strip() if match else None


def _loosen(text: str) -> str:
    return _IGNORED.sub("", text).casefold()


def _in_order(parts: list[str], rows: FlatText) -> Iterator[Span]:
    if sum(map(str.isalnum, "".join(parts))) < _MIN_LENGTH:
        return
    spans = []
    for first in islice(rows.find(parts[0]), _MAX_STARTS):
        end = first.end
        for part in parts[1:]:
            if (at := rows.flat.find(part, end)) < 0 or rows.row_at(at) - rows.row_at(end - 1) > _MAX_ROWS_LEFT_OUT:
                break
            end = at + len(part)
        else:
            spans.append(rows.span(first.start, end))
    # Of those that end in one place, the shortest is meant.
    yield from {span.end: span for span in spans}.values()


def _similar(quote: str, lines: list[Line], rows: FlatText, claimed: int) -> Iterator[tuple[float, list[Line]]]:
    """It looks around the places of the quote's longest words."""
    wanted = _loosen(quote)
    if not 2 * _MIN_LENGTH <= len(wanted) <= _MAX_COMPARED:
        return
    words = [word for word in dict.fromkeys(_LONG_WORD.findall(quote.casefold())) if word in rows.flat]
    for word in sorted(words, key=len, reverse=True)[:_ANCHOR_WORDS]:
        for found in nsmallest(_TRIES_A_WORD, rows.find(word), key=lambda span: abs(lines[span.first].new - claimed)):
            slack = len(wanted) // 4
            start = max(found.start - wanted.find(word) - slack, 0)
            matcher = SequenceMatcher(None, rows.flat[start : start + len(wanted) + 2 * slack], wanted, autojunk=False)
            if runs := [run for run in matcher.get_matching_blocks() if run.size >= _MIN_RUN]:
                span = rows.span(start + runs[0].a, start + runs[-1].a + runs[-1].size)
                likeness = sum(run.size for run in runs) / max(len(wanted), span.end - span.start)
                yield likeness, lines[span.first : span.last + 1]
