"""Hunks of UTF-16 files, which a diff tool cuts at each line feed's byte and so in the middle of a character."""

import codecs

from gandalf.change.diff import Hunk, Line, LineKind, common_ends, from_utf16, number_lines, to_text

# How a diff's text holds its bytes until its hunks are decoded.
RAW = "surrogateescape"


def decode_hunk(hunk: Hunk) -> Hunk:
    """Each side is decoded apart, since a change may re-encode its file."""
    if len(hunk) > 1 and hunk[-1].text == "\0":  # the second byte of the last line feed
        hunk = hunk[:-1]
    old = [line.text for line in hunk if line.kind is not LineKind.ADDED]
    new = [line.text for line in hunk if line.kind is not LineKind.REMOVED]
    old_rows, new_rows = _decode_side(old), _decode_side(new)
    if (len(old), len(new)) != (len(old_rows), len(new_rows)):
        return _compare(hunk[0], old_rows, new_rows)
    return [
        line._replace(
            text=old_rows[line.old - hunk[0].old] if line.kind is LineKind.REMOVED else new_rows[line.new - hunk[0].new]
        )
        for line in hunk
    ]


def _decode_side(rows: list[str]) -> list[str]:
    """In the middle of a file no mark tells the byte order, and the right one gives more ASCII."""
    data = "\n".join(rows).encode(errors=RAW)
    if b"\0" not in data:
        return rows
    even = data.removesuffix(b"\0") if len(data) % 2 else data
    forms = [even]
    if data.startswith(b"\0") or data.endswith(b"\0"):
        forms += [codecs.BOM_UTF16_BE + even, codecs.BOM_UTF16_LE + data.removeprefix(b"\0")]
    text = max(filter(None, map(from_utf16, forms)), key=_count_ascii, default="").removeprefix("\ufeff")
    if not _count_ascii(text) or text.count("\n") < (len(rows) - 1) // 2:
        return [to_text(row.encode(errors=RAW)).removesuffix("\r") for row in rows]
    return [row.removesuffix("\r") for row in text.split("\n")]


def _count_ascii(text: str) -> int:
    return len(text.encode("ascii", "ignore"))


def _compare(first: Line, old: list[str], new: list[str]) -> Hunk:
    """For sides that were also cut inside a line: all between their common start and end has changed."""
    start, end = common_ends(old, new)
    parts = (
        (LineKind.CONTEXT, new[:start]),
        (LineKind.REMOVED, old[start : len(old) - end]),
        (LineKind.ADDED, new[start : len(new) - end]),
        (LineKind.CONTEXT, new[len(new) - end :]),
    )
    return list(number_lines(((kind, row) for kind, rows in parts for row in rows), first.old, first.new))
