"""The changed lines that set a value which other code may read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.diff import FileDiff, Line, LineKind, indent_of
from gandalf.change.priority.classifier import Review

_DATA = re.compile(r"\.(?:json[c5]?|ya?ml|toml|ini|cfg|conf|properties|tfvars|xml|env)\Z|(?:^|/)\.env\b", re.IGNORECASE)
_PAIR = re.compile(r"""(?<![\w$-])([A-Za-z_][\w$-]*)["']?(?:: ?(?:bool|boolean))?\s*(?::|=>?|>)(?!=)\s*([^\s,;}<]*)""")
_HEADING = re.compile(r"\s*\[+([\w.-]+)\]+\s*")
_ON_OFF = re.compile(r"""["']?(?:true|false|on|off|yes|no|enabled|disabled)["']?""", re.IGNORECASE)
_LITERAL = re.compile(r"""["'\d\[]|(?:None|null|nil)\Z""")
# Such a key says nothing by itself: the section that holds it does.
_VAGUE = frozenset(
    {"enabled", "enable", "disabled", "active", "on", "value", "default", "name", "id", "type", "key", "path", "url"}
    | {"version", "title", "description", "label", "text", "data"}
)
_MAX_ROW = 2_000
_MAX_SWITCHES = 500


class ChangedSetting(NamedTuple):
    path: str
    line: Line
    name: str
    # Whether it turns something on or off, and does not hold just any value.
    is_flag: bool


def list_changed_settings(change: Change) -> Iterator[ChangedSetting]:
    for path, file in change.files.items():
        if change.classes[path].review is not Review.SKIPPED:
            yield from _in_file(file, change.texts.get(path, "").split("\n"))


def _in_file(file: FileDiff, rows: list[str]) -> Iterator[ChangedSetting]:
    """In code, only a flag counts, or a constant that gets another value."""
    in_data = is_data(file.path)
    added, removed = ({pair for line in side for pair in _pairs(line.text)} for side in (file.added, file.removed))
    replaced = {name for name, _ in removed}
    for line in (file.added + file.removed)[:_MAX_SWITCHES]:
        other_side = removed if line.kind is LineKind.ADDED else added
        pairs = _pairs(line.text)
        if in_data and not pairs and re.search(r"[\w*]", line.text):
            pairs = [("value", "")]  # an item of a list
        for name, value in (pair for pair in pairs if pair not in other_side):
            is_flag = bool(_ON_OFF.fullmatch(value))
            is_constant = name in replaced and _LITERAL.match(value) and (name.isupper() or indent_of(line.text) == 0)
            telling = _section(line, rows, name) if name.lower() in _VAGUE else name
            if telling and (in_data or is_flag or is_constant):
                yield ChangedSetting(file.path, line, telling, is_flag)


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
