"""A file in any language as its functions and its other top-level statements, going by indentation."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.diff import indent_of
from gandalf.change.regex import lazy_regex
from gandalf.report.flat_text import normalise
from gandalf.review.grounding.non_code import IGNORED, mask_non_code

_MAX_HEADER = 300
_STARTS = lazy_regex(r"\s*(?!(?:end|else|elif|elsif|except|finally|rescue|ensure)\b)(?:[\w@$\"']|#?\[\w)")
_DECORATOR = lazy_regex(r"\s*(?:@[\w.]+\s*(?:\(|$)|#?\[\w.*\]\s*$)")
_CONTAINER = lazy_regex(r"\s*(?:\w+ ){0,3}(?:class|module|namespace|impl|object)\s")
_FUNCTION = lazy_regex(
    r"\s*(?:[\w()]+ ){0,3}?(?:def|function\*?|func(?: \([^()]*\))?|fun|fn) (?:self\.)?(\w+)"
    r"|\s*(?:\w+ ){0,2}(\w+)\s*(?::[^=]+)?=\s*(?:async\s*)?(?:function\b|\w+\s*=>|\((?:.*=>|[{\s]*$))"
    r"|\s+(?:[\w<>\[\],.?]+ )*(?!(?:if|for|while|switch)\b)(\w+)\([^()]*\)[^=;{}]*\{\s*$"
)
_DECLARED = lazy_regex(r"\s*(?:\w+ ){0,2}?(?:(?:class|type|interface|enum|struct) (\w+)|(\w+)\s*(?::[^=]+)?:?=(?!=))")
_STRING = lazy_regex(r"""'[^'\n]*'|"[^"\n]*\"""")
_SENTENCE = lazy_regex(r"(?i)(?!(?:select|insert|update|delete|call) )(?:[^\W\d_]++[,.:!]? )++[^\W\d_]*+[.:!]?")


class CodeUnit(NamedTuple):
    """A function with its decorators, or a statement. A class is its header, and each member is a unit of its own."""

    # By line number, without comments and imports.
    rows: dict[int, str]
    # What it declares, if anything.
    name: str
    is_function: bool

    @property
    def flat(self) -> str:
        return normalise("".join(self.rows.values()))

    @property
    def is_member(self) -> bool:
        return self.rows[min(self.rows)][0].isspace()

    @property
    def is_plain_function(self) -> bool:
        """A method, a decorated function and a default export may be called with no mention of their names."""
        return self.is_function and bool(re.match(r"(?!export default|func \()\w", self.rows[min(self.rows)]))

    @property
    def uses(self) -> set[str]:
        """Its words, but for the name that it declares."""
        words = Counter(re.findall(r"\w+", without_sentences("\n".join(self.rows.values()))))
        return set(words - Counter([self.name]))


def without_sentences(code: str) -> str:
    """A string of plain words names nothing. A query, a path or a template may."""
    return _STRING.sub(lambda found: '""' if _SENTENCE.fullmatch(found[0][1:-1]) else found[0], code)


def split_units(path: str, text: str) -> list[CodeUnit]:
    masked = mask_non_code(path, text)
    running = "".join(" " if mark == IGNORED else each for each, mark in zip(text, masked, strict=False)).split("\n")
    shapes = {
        number: shape
        for number, row in enumerate(masked.replace(IGNORED, " ").split("\n"), 1)
        if (shape := row[:_MAX_HEADER]).strip() or running[number - 1].strip()
    }
    return [
        _name_unit({number: running[number - 1] for number in numbers}, header) for numbers, header in _group(shapes)
    ]


def defines(row: str, name: str) -> bool:
    """Whether the row is the header of a function of that name."""
    header = _FUNCTION.match(row[:_MAX_HEADER])
    return bool(header and name in header.groups())


def _group(shapes: dict[int, str]) -> Iterator[tuple[list[int], str]]:
    """The line numbers of each unit, with its first row that is no decorator."""
    numbers: list[int] = []
    header, depth = "", 0
    for number, row in shapes.items():
        starts = _STARTS.match(row)
        if starts and header and (indent_of(row) <= depth or _CONTAINER.match(header)):
            yield numbers, header
            numbers, header = [], ""
        depth = depth if numbers else indent_of(row)
        if starts and not header and indent_of(row) <= depth and not _DECORATOR.match(row):
            header = row
        numbers.append(number)
    if numbers:
        yield numbers, header


def _name_unit(rows: dict[int, str], header: str) -> CodeUnit:
    function = _FUNCTION.match(header)
    declared = function or _DECLARED.match(header)
    return CodeUnit(rows, declared[declared.lastindex or 0] if declared else "", bool(function))
