"""The comments that silence a scanner and that a change adds, and its edits of a scanner's settings."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from gandalf.change.diff import FileDiff, Hunk, Line, LineKind
from gandalf.change.scanners import CONFIG_EDIT, SUPPRESSED_EDIT, SUPPRESSION, ScannerResult
from gandalf.records.locations.code_index import plain_row, unwrapped
from gandalf.settings import Severity
from gandalf.settings.presets import SILENCING
from gandalf.settings.scanners import Scanner
from gandalf.translations import Message

# What opens a comment. In Python `//` divides, and in C and JavaScript `#` starts code.
_HASH, _SLASHES = "#", r"(?<!:)//|/\*"
_WITH_HASH, _WITH_SLASHES = (".py", ".pyi"), (".js", ".jsx", ".mjs", ".ts", ".tsx", ".c", ".h", ".cc", ".cpp", ".cs")


class _Comment(NamedTuple):
    line: Line
    text: str
    with_code: str
    # The line of the code that it covers, and that code in a form that a formatter does not change.
    covers: int
    code: str


@dataclass(frozen=True)
class Suppressions:
    """Those that a change adds. `marker` gives the regular expression for them in a file."""

    lines: Mapping[str, list[int]]
    marker: Callable[[str], str]

    @classmethod
    def find(cls, files: Collection[FileDiff], marker: Callable[[str], str]) -> "Suppressions":
        """One is not new if it moved with its code, or if that was edited in place."""
        hunks = [(file.path, hunk, re.compile(marker(file.path), re.I)) for file in files for hunk in file.hunks]
        removed = Counter(c.with_code for _, hunk, pattern in hunks for c in _changed(hunk, LineKind.REMOVED, pattern))
        found: dict[str, list[int]] = defaultdict(list)
        for path, hunk, pattern in hunks:
            found[path] += _added_in(hunk, pattern, removed)
        return cls({path: lines for path, lines in found.items() if lines}, marker)

    def take_out(self, text: str, path: str) -> str:
        """Every line and column stays where it was."""
        rows = text.split("\n")
        for at in (line - 1 for line in self.lines.get(path, ()) if line <= len(rows)):
            rows[at] = re.sub(self.marker(path), lambda found: re.sub(r"\w", "z", found[0]), rows[at], flags=re.I)
        return "\n".join(rows)


def any_directive(scanner: Scanner, path: str) -> str:
    """A regular expression for each comment that reads as an order to some tool, known or not."""
    others = rf"{_HASH}|{_SLASHES}|<!--|--\s"
    opener = _HASH if path.endswith(_WITH_HASH) else _SLASHES if path.endswith(_WITH_SLASHES) else others
    order = rf"(?:[\w.-]{{1,40}}[\s:=]{{1,4}}){{0,2}}?[\w-]{{0,40}}?(?:{SILENCING}|\boff\b|\bno-?[a-z]{{2}})"
    return rf"(?:{opener})[\s*!@]{{0,8}}(?:{order}|{re.escape(scanner.name)}\b)|{scanner.marker}"


def report_suppressed_edits(
    scanner: Scanner, files: Collection[FileDiff], new: Suppressions
) -> Iterator[ScannerResult]:
    """The code that a change writes under a comment that the base had."""
    pattern = re.compile(scanner.marker, re.IGNORECASE)
    hunks = [(file, hunk) for file in files for hunk in file.hunks]
    before = {each.code for _, hunk in hunks for each in _comments(hunk, LineKind.REMOVED, pattern)}
    reported = {(path, line) for path, lines in new.lines.items() for line in lines}
    for file, each in ((file, each) for file, hunk in hunks for each in _comments(hunk, LineKind.ADDED, pattern)):
        if each.covers in file.added_numbers and each.code not in before and (file.path, each.line.new) not in reported:
            yield ScannerResult(
                rule=SUPPRESSED_EDIT,
                severity=Severity.INFO,
                path=file.path,
                line=each.covers,
                title=Message("The change writes code under a comment that silences {name}", name=scanner.name),
                explanation=Message("The comment was written for other code, and hides what is found in this."),
                fix=Message("Take the comment out, unless the scanner is wrong here too."),
            )


def report_suppressions(name: str, suppressions: Mapping[str, list[int]]) -> Iterator[ScannerResult]:
    for path, line in ((path, line) for path, lines in suppressions.items() for line in lines):
        yield ScannerResult(
            rule=SUPPRESSION,
            severity=Severity.INFO,
            path=path,
            line=line,
            title=Message("The change adds a comment that silences {name}", name=name),
            explanation=Message("Once it is deployed, what it covers is no longer reported."),
            fix=Message("Take it out, unless the scanner is wrong here."),
        )


def report_config_edit(name: str, file: FileDiff) -> ScannerResult:
    return ScannerResult(
        rule=CONFIG_EDIT,
        severity=Severity.INFO,
        path=file.path,
        line=file.added[0].new if file.added else 0,
        title=Message("The change edits the rules or settings of {name}", name=name),
        explanation=Message("This audit used those of the base. The edit holds once it is deployed."),
        fix=Message("See that it hides nothing that should be reported."),
    )


def _comments(hunk: Hunk, kind: LineKind, pattern: re.Pattern[str]) -> Iterator[_Comment]:
    """Those on the side that has the lines of this kind. One that has its line to itself covers the code below."""
    side = [line for line in hunk if line.kind in (kind, LineKind.CONTEXT) and line.text.strip()]
    for line, below in zip(side, [*side[1:], None], strict=False):
        if found := pattern.search(line.text):
            covered = below if below and not re.search(r"\w", line.text[: found.start()]) else line
            with_code = line.text.strip() + covered.text.strip() * (covered is below)
            code = unwrapped([plain_row(covered.text)])
            yield _Comment(line, line.text[found.start() :].strip(), with_code, covered.new, code)


def _changed(hunk: Hunk, kind: LineKind, pattern: re.Pattern[str]) -> Iterator[_Comment]:
    return (each for each in _comments(hunk, kind, pattern) if each.line.kind is kind)


def _added_in(hunk: Hunk, pattern: re.Pattern[str], removed: Counter[str]) -> Iterator[int]:
    """Each removed comment accounts for one added comment at most."""
    edited = defaultdict(list)
    for comment in _changed(hunk, LineKind.REMOVED, pattern):
        edited[comment.text].append(comment.with_code)
    for comment in _changed(hunk, LineKind.ADDED, pattern):
        was = comment.with_code
        while not removed[was] and edited[comment.text]:
            was = edited[comment.text].pop()
        if removed[was]:
            removed[was] -= 1
        else:
            yield comment.line.new
