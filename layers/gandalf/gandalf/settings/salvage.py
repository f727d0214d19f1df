"""What can be read of a TOML text that has a syntax error: every statement but the broken ones."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_KEY = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')"""
_DOTTED = rf"{_KEY}(?:[ \t]*+\.[ \t]*+{_KEY})*+"
# A header may lack its brackets on one side. A string of several lines holds no statement, unless it is never closed.
_START = re.compile(
    rf"^[ \t]*+(?:(?P<open>\[++|(?=[\w.-]++\]))[ \t]*+(?P<table>(?![\"']){_DOTTED})[ \t]*+(?P<close>\]*+)"
    rf"|(?P<key>{_DOTTED})[ \t]*+=)"
    r"""|^[ \t]*+#.*|(?P<quotes>"{3}|'{3})(?:(?!=[ \t]*+(?P=quotes))[\s\S])*?(?P=quotes)""",
    re.MULTILINE,
)


def salvage(text: str) -> tuple[dict[str, Any], list[str]]:
    """The values, and the top-level keys of the statements that are broken or repeated."""
    values: dict[str, Any] = {}
    header, table, broken = "", values, []
    for start, statement in _statements(text):
        if start["table"]:
            is_list = max(len(start["open"]), len(start["close"])) > 1
            header, table = start["table"], _open_table(values, start["table"], is_list)
        elif not _merge(table, _parse(statement)) and not header:
            broken.append(start["key"].strip("\"'"))
    return values, broken


def _statements(text: str) -> Iterator[tuple[re.Match[str], str]]:
    starts = [match for match in _START.finditer(text) if match["table"] or match["key"]]
    ends = [*(match.start() for match in starts[1:]), len(text)]
    return ((start, text[start.start() : end]) for start, end in zip(starts, ends, strict=False))


def _parse(statement: str) -> dict[str, Any]:
    """The error may be in stray lines after a sound statement."""
    try:
        return tomllib.loads(statement)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads("\n".join(statement.split("\n")[: int(line[1]) - 1 if line else 1]) + "\n")
    return {}


def _open_table(values: dict[str, Any], name: str, is_list: bool) -> dict[str, Any]:
    """A table that cannot stand under this name is kept nowhere."""
    *above, last = (part.strip("\"'") for part in re.findall(_KEY, name))
    for part in above:
        values = inner if isinstance(inner := values.setdefault(part, {}), dict) else {}
    found = values.setdefault(last, [] if is_list else {})
    if isinstance(found, list):
        found.append(found := {})
    return found if isinstance(found, dict) else {}


def _merge(table: dict[str, Any], entry: dict[str, Any]) -> bool:
    """Whether it added anything. Of two values for a key, the first stands."""
    for key, value in entry.items():
        if key not in table:
            table[key] = value
            return True
        if isinstance(value, dict) and isinstance(table[key], dict):
            return _merge(table[key], value)
    return False
