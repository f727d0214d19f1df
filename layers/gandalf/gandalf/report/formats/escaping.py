"""Escaping untrusted text for a terminal or a log (`printable`) and for Markdown (`plain`, `prose`, `code`, `fence`).

In Markdown it cannot leave its line, cell or fence, nor become HTML, a link or an image.
"""

import re

# Control characters, those that reorder or hide text, and halves of surrogate pairs, which cannot be encoded.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


_SPECIAL = re.compile(r"[\\`*\[\]<>#~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_SPAN = re.compile(r"(?<!`)`([^`|]+)`(?!`)")


def printable(text: str) -> str:
    """One line, where each control character stands as its escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_lines(text: str) -> list[str]:
    return [printable(row.removesuffix("\r")) for row in text.strip("\r\n").split("\n")]


def one_line(text: str) -> str:
    return " ".join(text.split())


def plain(text: str) -> str:
    """Safe in a table's cell too."""
    return _LIST_NUMBER.sub(r"\1\\\2", _escape(_printable_line(text)))


def prose(text: str) -> str:
    """As `plain`, but what its author put between backticks stays code."""
    parts = _SPAN.split(_printable_line(text))
    return _LIST_NUMBER.sub(r"\1\\\2", "".join(f"`{p}`" if i % 2 else _escape(p) for i, p in enumerate(parts)))


def code(text: str) -> str:
    """Readers disagree on a bar or a backtick inside a span, so text with one is escaped instead."""
    return plain(text) if not text.strip() or re.search(r"[`|]", text) else f"`{printable(text)}`"


def fence(text: str, language: str = "") -> str:
    bar = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return "\n".join([bar + (language if language.isalnum() else ""), *printable_lines(text), bar])


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text).replace("|", "&#124;")


def _printable_line(text: str) -> str:
    return printable(re.sub(r"[ \t\r\n]+", " ", text).strip())
