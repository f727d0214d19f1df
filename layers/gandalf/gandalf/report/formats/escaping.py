"""Escaping untrusted text for a terminal or a log (`printable`) and for Markdown (`plain`, `prose`, `code`, `fence`).

In Markdown it cannot leave its line, cell or fence, nor become HTML, a link or an image. Nor can it become a mention,
a reference or a command on GitHub or GitLab.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from gandalf.change.regex import lazy_regex

# Control characters, those that reorder or hide text, and halves of surrogate pairs, which cannot be encoded.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


_SPECIAL = re.compile(r"[\\`*\[\]<>#~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_SPAN = re.compile(r"(?<!`)`([^`|]+)`(?!`)")
# Without the punctuation around it.
_WORD = lazy_regex(r"""([^ `|("'.,;?](?:[^ `|]*[^ `|)"'.,;:?!])?)""")
# The hosts look for these in the rendered text, where a backslash is gone, and everywhere but in code.
_ACTIVE = lazy_regex(
    r"""
    @ | \$ | [#!%&~^]\w | [%~]" | \*\w+:    # a mention, mathematics, an issue, a label, a milestone
    | [A-Za-z]-\d | [0-9a-fA-F]{7}          # an issue as in GH-1, a commit
    | :(?!\d+[ .,;)]?$)[^: ] | (?i:www)\.   # an address or an emoji, but no line's number
    | \[\[ | [\[{][-+]                      # GitLab's wiki links and inline diffs
    | ^/\w                                  # a command
    """,
    re.VERBOSE,
)
# GitLab finds its quick actions by a pattern, which can be wrong about where a fence ends.
COMMAND_ROW = lazy_regex(r"^/\w", re.MULTILINE)
# A host does not show a block in one of these languages as text.
_DRAWN = {"suggestion", "mermaid", "math", "geojson", "topojson", "stl", "plantuml", "glql"}


def printable(text: str) -> str:
    """One line, where each control character stands as its escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_lines(text: str) -> list[str]:
    return [printable(row.removesuffix("\r")) for row in text.strip("\r\n").split("\n")]


def one_line(text: str) -> str:
    return " ".join(text.split())


def plain(text: str) -> str:
    """Safe in a table's cell too."""
    return _write(_split_active(_printable_line(text)))


def prose(text: str) -> str:
    """As `plain`, but what its author put between backticks stays code."""
    parts = enumerate(_SPAN.split(_printable_line(text)))
    return _write(each for index, part in parts for each in ([(True, part)] if index % 2 else _split_active(part)))


def code(text: str) -> str:
    """Readers disagree on a bar or a backtick inside a span, so text with one is escaped instead."""
    return plain(text) if not text.strip() or re.search(r"[`|]", text) else f"`{printable(text)}`"


def fence(text: str, language: str = "") -> str:
    bar = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    rows = [
        bar + (language if language.isalnum() and language.lower() not in _DRAWN else ""),
        *printable_lines(text),
        bar,
    ]
    margin = " " * any(map(COMMAND_ROW.match, rows))  # a reader takes it off again
    return "\n".join(margin + row for row in rows)


def _split_active(text: str) -> Iterator[tuple[bool, str]]:
    """Its parts, each with whether it must be shown as code."""
    parts = _WORD.split(text)
    for index, part in enumerate(parts):
        yield bool(index % 2 and _ACTIVE.search(part + parts[index + 1][:1])), part


def _write(parts: Iterable[tuple[bool, str]]) -> str:
    """Two spans that touch would read as one with backticks in it, so they are joined."""
    runs = groupby((each for each in parts if each[1]), key=lambda each: each[0])
    joined = ((is_code, "".join(text for _, text in run)) for is_code, run in runs)
    return _LIST_NUMBER.sub(r"\1\\\2", "".join(f"`{text}`" if is_code else _escape(text) for is_code, text in joined))


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text).replace("|", "&#124;").replace("\\`", "&#96;")


def _printable_line(text: str) -> str:
    return printable(re.sub(r"[ \t\r\n]+", " ", text).strip())
