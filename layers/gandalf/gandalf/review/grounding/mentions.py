"""The changed lines that name some unchanged code: by its declaration, its module, its folder or its route."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from gandalf.change.change import Change
from gandalf.change.diff import Line, LineKind
from gandalf.change.paths import is_document
from gandalf.change.priority.classifier import Review
from gandalf.review.grounding.changed_settings import is_data
from gandalf.review.grounding.non_code import INERT, PROSE, mask_inert

_IMPORT = re.compile(r"\s*(?:import\s|from\s|(?:export\b.*|\})\s*from\s|(?:\w[^(]*)?\brequire\()")
_STRING = re.compile(r"""["'`]([^\s"'`]+)["'`]""")
_VALUE = re.compile(r"[\w@./*:-]*[\w*]")
_STATIC = re.compile(r"\^?([\w.-]*\w)")
# Nearly all code lies in these, so naming one points at nothing.
_ROOTS = frozenset({"src", "lib", "app", "apps", "packages"})
_MAX_ROW = 2_000


@dataclass(frozen=True)
class UnchangedCode:
    path: str
    # The functions and classes around the code.
    declarations: frozenset[str] = frozenset()

    @property
    def module(self) -> str:
        path = PurePosixPath(self.path)
        return path.parent.name if path.stem in ("index", "__init__", "route", "page") else path.stem

    def aliases(self, rows: list[str]) -> set[str]:
        """What a file that imports the module calls it."""
        loading = [row for row in rows if self.is_imported_by(row)]
        bound = (re.search(r"(?:\bas|^\s*(?:import|const|let|var))\s+(\w+)\s*(?:from\b|=|,|$)", row) for row in loading)
        return {self.module, *(each[1] for each in bound if each)} if loading else set()

    def is_imported_by(self, row: str) -> bool:
        row = row[:_MAX_ROW]
        if self.module not in row or not _IMPORT.match(row):
            return False
        sources = _STRING.findall(row)
        return self.module in (_ends(sources) if sources else re.findall(r"\w+", row))


def find_mention(target: UnchangedCode, change: Change) -> tuple[str, Line] | None:
    """A use comes before an import, which may run the module too."""
    paths = [path for path in change.files if change.classes[path].review is not Review.SKIPPED]
    uses = ((path, line) for path in paths for line in _uses(target, path, change))
    imports = ((path, line) for path in paths for line in _imports(target, path, change))
    return next(uses, None) or next(imports, None)


def running_lines(path: str, change: Change) -> Iterator[tuple[Line, str]]:
    """The changed lines, each without its comments, imports and sentences, if anything is left."""
    file = change.files[path]
    for lines, text in ((file.added, change.texts.get(path, "")), (file.removed, change.base_text(path))):
        masked = dict(enumerate(mask_inert(path, text).split("\n"), 1)) if lines else {}
        for line in lines:
            marks = masked.get(line.new if line.kind is LineKind.ADDED else line.old) or mask_inert(path, line.text)
            pairs = zip(line.text[:_MAX_ROW], marks, strict=False)
            code = "".join(" " if mark in (INERT, PROSE) else char for char, mark in pairs)
            if re.search(r"\w", code):
                yield line, code


def _uses(target: UnchangedCode, path: str, change: Change) -> Iterator[Line]:
    file, text = change.files[path], change.texts.get(path, "")
    own = path == target.path
    folders = set(PurePosixPath(target.path).parent.parts) - set(PurePosixPath(path).parent.parts) - _ROOTS
    places = set() if own else {target.module, *folders}
    aliases = target.aliases(text.split("\n"))
    declared = {name for name in target.declarations if own or aliases or not _declares(text, name)}
    changed = "\n".join(line.text for line in file.added + file.removed)
    if not any(name in changed for name in places | aliases | declared):
        return
    for line, code in running_lines(path, change):
        references = (_VALUE if is_data(path) else _STRING).findall(code)
        # Without an import, a name may be anybody's, unless it is called or rendered by itself.
        pattern = r"\w+" if own or aliases else r"(?<![\w.])\w+(?=\()|(?<=<)\w+"
        names = {name for name in re.findall(pattern, _STRING.sub("", code)) if name in aliases | declared}
        if places & _ends(references) or any(not _declares(code, name) for name in names):
            yield line


def _imports(target: UnchangedCode, path: str, change: Change) -> list[Line]:
    """Only one that comes or goes: another name in the list of an import loads nothing new."""
    file = change.files[path]
    added, removed = (
        [each for each in side if target.is_imported_by(each.text)] for side in (file.added, file.removed)
    )
    return [] if (added and removed) or is_document(path) else added + removed


def _ends(references: list[str]) -> set[str]:
    """What each leads to: `admin` for `/api/admin/:id`, and `ops` and `urls` for `ops.urls`."""
    segments = ([match[1] for part in each.split("/") if (match := _STATIC.match(part))] for each in references)
    return {
        name for each in segments if each for name in (each[-1], each[-1].rpartition(".")[0], *each[-1].split("."))
    } - {""}


def _declares(code: str, name: str) -> bool:
    return bool(re.search(rf"\b(?:def|function|func|fn|class|const|let|var)\s+{re.escape(name)}\b", code))
