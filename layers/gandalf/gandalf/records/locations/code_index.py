"""Finding a piece of code in a change's base or head, even if it was moved, commented or reformatted."""

import hashlib
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, FileStatus, Line, LineKind, indent_of
from gandalf.change.priority.classifier import Review
from gandalf.report.fingerprint import known_rows
from gandalf.report.flat_text import FlatText

# In a longer row, such as a minified file's, code is found wherever it stands.
LONG_ROW = 400
_COMMENT = re.compile(r"^\s*(?://|#|--|/\*|\*\s|\*/).*|\s(?://|(?:#|--)\s|/\*.*\*/\s*$).*")
_WORD = re.compile(r"\w\w")
_CONTROL = re.compile(r"\s*(?:if|elif|else|for|while|do|try|catch|except|finally|with|switch|case)\b")
# A formatter that wraps a statement adds and drops these.
_WRAPPING = str.maketrans("", "", ",;()")
# Lines may be put between those of a piece of code, and it is still there.
_MAX_GAP = 10


class Occurrence(NamedTuple):
    line: int
    end_line: int
    # Digests of the row above, and of the headers of the function and class around it. They tell it from its copies.
    above: str = ""
    scope: str = ""


class _Row(NamedTuple):
    number: int
    code: str
    text: str


class CodeRows:
    """A text's rows of code, with their numbers."""

    def __init__(self, numbered: Iterable[tuple[int, str]]) -> None:
        self._rows = [_Row(number, code, text) for number, text in numbered if text and (code := plain_row(text))]
        self._at: dict[str, list[int]] = defaultdict(list)
        for index, row in enumerate(self._rows):
            self._at[row.code].append(index)
        self.find = cache(self._find)

    def between(self, first: int, last: int) -> tuple[str, ...]:
        return tuple(row.code for row in self._rows[self._index(first) : self._index(last + 1)])

    def quote(self, place: Occurrence, code: tuple[str, ...]) -> str:
        """The rows of `code` as they are written there, or the code itself where it is a part of a long row."""
        rows = self._rows[self._index(place.line) : self._index(place.end_line + 1)]
        if any(len(row.code) > LONG_ROW for row in rows):
            return "\n".join(code)
        is_rewrapped = not set(code) <= {row.code for row in rows}
        return "\n".join(row.text for row in rows if is_rewrapped or row.code in code).strip()

    @cached_property
    def by_digest(self) -> dict[str, str]:
        return {digest(code): code for code in self._at}

    def scope_at(self, line: int) -> str:
        return self._nesting[at][0] if (at := self._index(line)) < len(self._rows) else ""

    def has_scope(self, scope: str) -> bool:
        return any(each == scope for each, _ in self._nesting)

    def layout(self, place: Occurrence) -> dict[int, tuple[str, str]]:
        """For each line at or near `place`, a digest of its code and one of its position: which side, how deep."""
        start, end = self._index(place.line), self._index(place.end_line + 1)
        layout = {}
        for index in range(max(start - _MAX_GAP, 0), min(end + _MAX_GAP, len(self._rows))):
            row = self._rows[index]
            # In the code itself the kind of quote marks counts, since that can be the fault in SQL or a shell.
            quote_marks = re.findall("['\"]", _strip_comment(row.text))
            side = "above" if index < start else "below" if index >= end else quote_marks
            layout[row.number] = digest(row.code), digest(f"{side}{self._nesting[index][1]}")
        return layout

    def _index(self, line: int) -> int:
        return bisect_left(self._rows, line, key=lambda row: row.number)

    def _find(self, code: tuple[str, ...]) -> list[Occurrence]:
        if not code:
            return []
        spans = dict(self._row_by_row(code))
        covered = {index for first, last in spans.items() for index in range(first, last + 1)}
        spans |= {first: last for first, last in self._rewrapped(unwrapped(code)) if first not in covered}
        return [self._place(first, last) for first, last in sorted(spans.items())]

    def _place(self, first: int, last: int) -> Occurrence:
        above = digest(self._rows[first - 1].code) if first else ""
        return Occurrence(self._rows[first].number, self._rows[last].number, above, self._nesting[first][0])

    def _row_by_row(self, code: tuple[str, ...]) -> Iterator[tuple[int, int]]:
        for first in self._at.get(code[0], ()):
            last = first
            for row in code[1:]:
                following = [each.code for each in self._rows[last + 1 : last + 1 + _MAX_GAP]]
                if row not in following:
                    break
                last += 1 + following.index(row)
            else:
                yield first, last

    def _rewrapped(self, code: str) -> Iterator[tuple[int, int]]:
        for first, last, start, end in self.flat.find(code) if code else ():
            whole_rows = (self.flat.start_of(first), self.flat.start_of(last + 1)) == (start, end)
            if whole_rows or len(self._rows[first].code) > LONG_ROW:
                yield first, last

    @cached_property
    def flat(self) -> FlatText:
        return FlatText(unwrapped([row.code]) for row in self._rows)

    @cached_property
    def _nesting(self) -> list[tuple[str, int]]:
        """Each row's scope and depth, as its indentation shows them. A bracket that starts a row ends no header."""
        nesting, around = [], [(-1, "")]
        for row in self._rows:
            indent, is_bracket = indent_of(row.text), row.code[0] in ")]}{"
            while around[-1][0] >= indent + is_bracket:
                around.pop()
            scope = around[-1][1]
            nesting.append((scope, len(around)))
            if not is_bracket:
                around.append((indent, scope if _CONTROL.match(row.text) else digest(scope + row.code)))
        return nesting


class ChangeIndex:
    """A change's files and changed lines, each indexed once, when first needed."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.head = cache(lambda path: CodeRows(known_rows(change, path)))
        self.base = cache(lambda path: CodeRows(_base_rows(change, path)))
        self.added = cache(lambda path: CodeRows((line.new, line.text) for line in change.files[path].added))
        self.changed = cache(lambda path: self._changed_lines(change.files[path]))
        self._digests = cache(lambda path: self._digest_rows(change.files[path]))
        self._old_names = {f.path: f.old_path for f in change.files.values() if f.status is FileStatus.RENAMED}
        self._new_names = {old: new for new, old in self._old_names.items()}
        self._paths = set(change.bundle.paths or ())

    @cached_property
    def lines(self) -> set[str]:
        """A digest of each changed line of code."""
        files = [self.change.files[path] for path in self.code_paths]
        moves = [key for file in files if not file.hunks for _, key in self._changed_lines(file)]
        return set(moves).union(*(side.values() for file in files for side in self._digests(file.path).values()))

    @cached_property
    def code_paths(self) -> list[str]:
        return [path for path in self.change.files if self.change.classes[path].review is Review.MODEL]

    def line_digest(self, path: str, kind: LineKind, row: str) -> str:
        """It uses the file's name in the base, so that renaming the file does not make its lines new."""
        return digest(f"{self._old_names.get(path, path)}\0{kind}{plain_row(row)}")

    def new_name(self, path: str) -> str:
        return path if path in self.change.files else self._new_names.get(path, path)

    def lacks(self, path: str) -> bool:
        return self.change.bundle.paths is not None and path not in self._paths

    def _changed_lines(self, file: FileDiff) -> list[tuple[Line, str]]:
        """Each with its digest. A move or a new mode counts as one line."""
        if not file.hunks:
            return [(Line(LineKind.ADDED, 1, 1, ""), digest(f"{file.path}\0{file.old_path}\0{file.new_mode}"))]
        digests = self._digests(file.path)
        return [(line, key) for line in file.lines if (key := digests.get(line.kind, {}).get(line.text))]

    def _digest_rows(self, file: FileDiff) -> dict[LineKind, dict[str, str]]:
        """The `line_digest` of each distinct changed row that has a word in it."""
        digests = {}
        for kind, lines in ((LineKind.ADDED, file.added), (LineKind.REMOVED, file.removed)):
            prefix, rows = f"{self._old_names.get(file.path, file.path)}\0{kind}", {line.text for line in lines}
            digests[kind] = {row: digest(prefix + code) for row in rows if _WORD.search(code := plain_row(row))}
        return digests


def plain_row(row: str) -> str:
    """A row without what a formatter or a comment changes."""
    return "".join(_strip_comment(row).split()).replace("'", '"').rstrip(";,")


def plain_rows(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(plain_row, text.split("\n"))))


def unwrapped(rows: Iterable[str]) -> str:
    """Plain rows as one text, the same wherever a formatter breaks it."""
    return "".join(rows).translate(_WRAPPING)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:10]


def _strip_comment(row: str) -> str:
    # Few rows have a comment, and the pattern is slow.
    return _COMMENT.sub("", row) if "//" in row or "#" in row or "*" in row or "--" in row else row


def _base_rows(change: Change, path: str) -> Iterable[tuple[int, str]]:
    if (file := change.files.get(path)) and not change.is_whole(path):
        return ((line.old, line.text) for line in file.lines if line.kind is not LineKind.ADDED)
    return enumerate(change.base_text(path).split("\n"), 1)
