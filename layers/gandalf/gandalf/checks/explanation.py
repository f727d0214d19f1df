"""A check's explanation, read from its file's docstring.

The docstring holds a summary of one line, some paragraphs, and then the files of an example. Each file begins with
"In `path`:", or with "Already in `path`:" if it stands there before the change. Its lines have a margin of four
columns, in which `-` marks a line of the faulty code only, and `+` one of the corrected code only.
"""

import re
from typing import NamedTuple

from gandalf.translations import Message

_FILE_HEADING = re.compile(r"^(Already in|In) `([^`\n]+)`:\n", re.MULTILINE)
_MARGIN = 4


class Example(NamedTuple):
    """Texts by path: the project before the change, and what a faulty and a corrected change write."""

    base: dict[str, str]
    faulty: dict[str, str]
    corrected: dict[str, str]


class Explanation(NamedTuple):
    summary: Message
    paragraphs: list[Message]
    example: Example


def read_explanation(docstring: str) -> Explanation:
    prose, *files = _FILE_HEADING.split(docstring)
    example = Example({}, {}, {})
    for heading, path, listing in zip(files[::3], files[1::3], files[2::3], strict=True):
        faulty, corrected = _without(listing, "+"), _without(listing, "-")
        if faulty:
            (example.faulty if heading == "In" else example.base)[path] = faulty
        if corrected and heading == "In":
            example.corrected[path] = corrected
    summary, *paragraphs = map(_as_message, prose.strip().split("\n\n"))
    return Explanation(summary, paragraphs, example)


def _without(listing: str, sign: str) -> str:
    return "".join(row[_MARGIN:] + "\n" for row in listing.strip("\n").split("\n") if sign not in row[:_MARGIN])


def _as_message(paragraph: str) -> Message:
    """It takes no values, so its braces stand for themselves."""
    return Message(" ".join(paragraph.split()).replace("{", "{{").replace("}", "}}"))
