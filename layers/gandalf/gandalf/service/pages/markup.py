"""The only places where untrusted text becomes HTML. None of them can make a link, an image or a tag of its own."""

from collections.abc import Sequence
from difflib import unified_diff
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename

from gandalf.change.diff import Line, LineKind
from gandalf.report.finding import Edit
from gandalf.report.formats.escaping import printable, printable_lines

# Past these, text is plain: a lexer or a Markdown parser can take seconds over minified code.
_MAX_COLOURED_LINE = 400
_MAX_PARSED = 60_000


class Row(NamedTuple):
    """A line of code, as it is shown."""

    kind: str
    old: int | None
    new: int | None
    code: Markup


def inline(text: str) -> Markup:
    """One line, where what stands between backticks is code."""
    line = printable(text)
    return Markup(_markdown().renderInline(line)) if len(line) <= _MAX_PARSED else escape(line)


def with_breaks(text: str) -> Markup:
    """What a person typed, such as a reason, with its line breaks."""
    return Markup("<br>").join(printable_lines(text.strip()))


def prose(text: str) -> Markup:
    """Paragraphs, lists and code. The rest of Markdown stays as it was typed."""
    shown = "\n".join(printable_lines(text))
    return Markup(_markdown().render(shown)) if len(shown) <= _MAX_PARSED else escape(shown)


def excerpt(text: str, path: str, first_line: int | None = None) -> list[Row]:
    lines = _colour(printable_lines(text), path)
    return [Row("context", None, first_line and first_line + at, code) for at, code in enumerate(lines)]


def correction(edit: Edit) -> list[Row]:
    """An edit may quote a whole function to change two of its lines: those are shown, with their neighbours."""
    before, after = (printable_lines(text) if text else [] for text in (edit.search, edit.replace))
    lines = list(unified_diff(before, after, n=2, lineterm=""))[3:]
    coloured = _colour(["…" if line.startswith("@") else line[1:] for line in lines], edit.path)
    kinds = ({"+": "added", "-": "removed"}.get(line[0], "context") for line in lines)
    return [Row(kind, None, None, code) for kind, code in zip(kinds, coloured, strict=True)]


def hunk(lines: Sequence[Line], path: str) -> list[Row]:
    def show(line: Line, code: Markup) -> Row:
        old = None if line.kind is LineKind.ADDED else line.old
        return Row(line.kind.name.lower(), old, None if line.kind is LineKind.REMOVED else line.new, code)

    return list(map(show, lines, _colour([printable(line.text) for line in lines], path)))


def _colour(lines: list[str], path: str) -> list[Markup]:
    lexer, text = _lexer(PurePosixPath(path).suffix), "".join(f"{line}\n" for line in lines)
    if lexer is None or len(text) > _MAX_PARSED or any(len(line) > _MAX_COLOURED_LINE for line in lines):
        return list(map(escape, lines))
    return list(map(Markup, highlight(text, lexer, HtmlFormatter(nowrap=True)).split("\n")[: len(lines)]))


@lru_cache(maxsize=64)
def _lexer(suffix: str) -> Lexer | None:
    kind = find_lexer_class_for_filename(f"file{suffix}")
    return kind(stripnl=False) if kind else None


@cache
def _markdown() -> MarkdownIt:
    parser = MarkdownIt("zero", {"breaks": True}).enable(["backticks", "fence", "list", "newline"])
    parser.render("Its first use compiles its rules, which two threads must not do at once.")
    return parser
