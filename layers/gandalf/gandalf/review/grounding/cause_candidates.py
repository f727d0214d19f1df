"""The changed lines that can turn on a defect in unchanged code: they name that code, or they set a value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, Line, LineKind, indent_of
from gandalf.change.paths import is_document
from gandalf.change.priority.classifier import Review
from gandalf.change.regex import lazy_regex
from gandalf.review.grounding.non_code import IGNORED, PROSE, mask_non_code

_IMPORT = lazy_regex(r"\s*(?:import\s|from\s|(?:export\b.*|\})\s*from\s|(?:\w[^(]*)?\brequire\()")
_STRING = lazy_regex(r"""["'`]([^\s"'`]+)["'`]""")
_VALUE = lazy_regex(r"[\w@./*:-]*[\w*]")
_QUALIFIED_CALL = lazy_regex(r"\b(\w+)(?:\.|::)(\w+)\(")
_STATIC = lazy_regex(r"\^?([\w.-]*\w)")
# Nearly all code lies in these, so naming one points at nothing.
_ROOTS = frozenset({"src", "lib", "app", "apps", "packages"})
_DATA = lazy_regex(r"\.(?:json[c5]?|ya?ml|toml|ini|cfg|conf|properties|tfvars|xml|env)\Z|(?:^|/)\.env\b", re.IGNORECASE)
_PAIR = lazy_regex(r"""(?<![\w$-])([A-Za-z_][\w$-]*)["']?(?:: ?(?:bool|boolean))?\s*(?::|=>?|>)(?!=)\s*([^\s,;}<]*)""")
_HEADING = lazy_regex(r"\s*\[+([\w.-]+)\]+\s*")
_ON_OFF = lazy_regex(r"""["']?(?:true|false|on|off|yes|no|enabled|disabled)["']?""", re.IGNORECASE)
_LITERAL = lazy_regex(r"""["'\d\[]|(?:None|null|nil)\Z""")
# Such a key says nothing by itself: the section that holds it does.
_VAGUE = frozenset(
    {"enabled", "enable", "disabled", "active", "on", "value", "default", "name", "id", "type", "key", "path", "url"}
    | {"version", "title", "description", "label", "text", "data"}
)
_MAX_SETTING_LINES = 500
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
        return self.module in (_last_segments(sources) if sources else re.findall(r"\w+", row))


def find_mention(target: UnchangedCode, change: Change) -> tuple[str, Line] | None:
    """A changed line that uses the code, or else one that imports it, since that may run it too."""
    paths = [path for path in change.files if change.classes[path].review is not Review.SKIPPED]
    uses = ((path, line) for path in paths for line in _uses(target, path, change))
    imports = ((path, line) for path in paths for line in _imports(target, path, change))
    return next(uses, None) or next(imports, None)


def running_lines(path: str, change: Change) -> Iterator[tuple[Line, str]]:
    """The changed lines, each without its comments, imports and sentences, if anything is left."""
    file = change.files[path]
    for lines, text in ((file.added, change.texts.get(path, "")), (file.removed, change.base_text(path))):
        masked = dict(enumerate(mask_non_code(path, text).split("\n"), 1)) if lines else {}
        for line in lines:
            marks = masked.get(line.new if line.kind is LineKind.ADDED else line.old) or mask_non_code(path, line.text)
            pairs = zip(line.text[:_MAX_ROW], marks, strict=False)
            code = "".join(" " if mark in (IGNORED, PROSE) else char for char, mark in pairs)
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
        # In Go and its kin, a package is a folder, and a call names it.
        names |= {name for owner, name in _QUALIFIED_CALL.findall(code) if owner in places and name in declared}
        if places & _last_segments(references) or any(not _declares(code, name) for name in names):
            yield line


def _imports(target: UnchangedCode, path: str, change: Change) -> list[Line]:
    """Only an import that is added or removed: another name in the list of an import loads nothing new."""
    file = change.files[path]
    added = [line for line in file.added if target.is_imported_by(line.text)]
    removed = [line for line in file.removed if target.is_imported_by(line.text)]
    return [] if (added and removed) or is_document(path) else added + removed


def _last_segments(references: list[str]) -> set[str]:
    """What each leads to: `admin` for `/api/admin/:id`, and `ops` and `urls` for `ops.urls`."""
    segments = ([match[1] for part in each.split("/") if (match := _STATIC.match(part))] for each in references)
    ends = (each[-1] for each in segments if each)
    return {name for end in ends for name in (end, end.rpartition(".")[0], *end.split(".")) if name}


def _declares(code: str, name: str) -> bool:
    return bool(re.search(rf"\b(?:def|function|func|fn|class|const|let|var)\s+{re.escape(name)}\b", code))


class ChangedSetting(NamedTuple):
    path: str
    line: Line
    name: str
    # Whether it turns something on or off, and does not hold just any value.
    is_flag: bool


def list_changed_settings(change: Change) -> Iterator[ChangedSetting]:
    for path, file in change.files.items():
        if change.classes[path].review is not Review.SKIPPED:
            yield from _settings_in(file, change.texts.get(path, "").split("\n"))


def _settings_in(file: FileDiff, rows: list[str]) -> Iterator[ChangedSetting]:
    """In code, only a flag counts, or a constant that gets another value."""
    in_data = is_data(file.path)
    added, removed = ({pair for line in side for pair in _pairs(line.text)} for side in (file.added, file.removed))
    replaced = {name for name, _ in removed}
    for line in (file.added + file.removed)[:_MAX_SETTING_LINES]:
        other_side = removed if line.kind is LineKind.ADDED else added
        pairs = _pairs(line.text)
        if in_data and not pairs and re.search(r"[\w*]", line.text):
            pairs = [("value", "")]  # an item of a list
        for name, value in (pair for pair in pairs if pair not in other_side):
            is_flag = bool(_ON_OFF.fullmatch(value))
            is_constant = name in replaced and _LITERAL.match(value) and (name.isupper() or indent_of(line.text) == 0)
            key = _section(line, rows, name) if name.lower() in _VAGUE else name
            if key and (in_data or is_flag or is_constant):
                yield ChangedSetting(file.path, line, key, is_flag)


def _pairs(row: str) -> list[tuple[str, str]]:
    """An object that opens is matched up to its brace, so that the pairs within it are found too."""
    return _PAIR.findall(row[:_MAX_ROW].replace("{", "{ "))


def _section(line: Line, rows: list[str], name: str) -> str | None:
    if outer := [key for key, value in _pairs(line.text.partition(name)[0]) if value == "{"]:
        return outer[-1]
    unclosed = 0
    for row in reversed(rows[: line.new - 1]):
        unclosed += row.count("{") - row.count("}")
        if heading := _HEADING.fullmatch(row):
            return heading[1].rpartition(".")[2]
        if unclosed > 0 or (row.strip() and indent_of(row) < indent_of(line.text)):
            return next((key for key, _ in _pairs(row)), None)
    return None


def is_data(path: str) -> bool:
    return bool(_DATA.search(path))
