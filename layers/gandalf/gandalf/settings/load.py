"""Reading `.gandalf.toml`: strictly where a person can mend it, and leniently where it is committed already."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gandalf.errors import InputError, explain
from gandalf.settings.model import Section, Settings
from gandalf.translations import COLON, SEMICOLON, Message

SETTINGS_FILE = ".gandalf.toml"

_RETIRED = {"temperature": Message("the API no longer takes a temperature: remove it, and steer with `effort`")}
# A byte that is not UTF-8 arrives as `\xe9`.
_STRAY_BYTE = re.compile(r"\\\\|\\x([89a-f][0-9a-f])")
# Their defaults are the lax choice, so a key or a value that cannot be read is taken for the strict one.
_SAFEGUARDS = ("require_review", "admin_resolves_only")
# The whole is the default, so a part of one of these lists would audit less.
_SELECTIONS = ("scopes", "paths")
_HIDING = "hide_from_model"
# How alike a misspelt key is to its setting.
_NEAR = 0.8

_KEY = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')"""
_DOTTED = rf"{_KEY}(?:[ \t]*+\.[ \t]*+{_KEY})*+"
# A header may lack its brackets on one side. A string of several lines holds no statement, unless it is never closed.
_START = (
    rf"^[ \t]*+(?:(?P<open>\[++|(?=[\w.-]++\]))[ \t]*+(?P<table>(?![\"']){_DOTTED})[ \t]*+(?P<close>\]*+)"
    rf"|(?P<key>{_DOTTED})[ \t]*+=)"
    r"""|^[ \t]*+#.*|(?P<quotes>"{3}|'{3})(?:(?!=[ \t]*+(?P=quotes))[\s\S])*?(?P=quotes)"""
)


def load_settings(text: str, overrides: Mapping[str, Any] | None = None) -> tuple[Settings, list[Message]]:
    """Return the settings and their problems. Only what is broken is left out, so that it can be repaired."""
    values, problems = read_values(text)
    return Settings.model_validate({**values, **(overrides or {})}), problems


def parse_settings(text: str, source: str = SETTINGS_FILE) -> Settings:
    settings, problems = load_settings(text)
    if problems:
        raise InputError(Message.joined([source, Message.joined(problems, SEMICOLON)], COLON))
    return settings


def read_values(text: str) -> tuple[dict[str, Any], list[Message]]:
    """Return the valid keys that a file sets, and what is wrong with the others."""
    text = _decoded(text)
    try:
        written, broken, problems = tomllib.loads(text), list[str](), list[Message]()
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        written, broken = _salvage(_with_plain_line_ends(text))
        problems = [_syntax_problem(error)]
        written.pop("enabled", None)  # a guess at a broken file does not switch the auditor off
    values, invalid = keep_valid(written)
    unread = {*broken, *written.keys() - values.keys()}
    return values | {key: True for key in _SAFEGUARDS if key in map(_nearest_setting, unread)}, problems + invalid


def read_hidden(text: str) -> list[str] | None:
    """The patterns that a file means to hide, however it spells or places the key. None if that cannot be told."""
    text = _decoded(text)
    try:
        statements = [tomllib.loads(text)]
    except (tomllib.TOMLDecodeError, RecursionError):
        statements = list(_salvage_hiding(_with_plain_line_ends(text)))
        if not all(statements):
            return None
    entries = list(_hidden_entries(statements))
    return list(map(str, entries)) if all(type(each) in (str, int) for each in entries) else None


def _means_hiding(key: str) -> bool:
    if key in Settings.model_fields:
        return key == _HIDING
    return bool(
        re.match(r"(?i)hid(?:e|den)[_ -]?from", key) or difflib.get_close_matches(key.lower(), [_HIDING], 1, _NEAR)
    )


def _hidden_entries(value: object, is_under_key: bool = False) -> Iterator[object]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _hidden_entries(inner, is_under_key or _means_hiding(key))
    elif isinstance(value, list):
        for inner in value:
            yield from _hidden_entries(inner, is_under_key)
    elif is_under_key:
        yield value


def _salvage_hiding(text: str) -> Iterator[dict[str, Any]]:
    """Each statement that starts with the key, or nothing in its place if it is broken or may go on below."""
    starts = [*(match.start() for match in _statements(text)), len(text)]
    for word in re.finditer(r"""^[ \t\["']*+([\w-]++)""", text, re.MULTILINE):
        if _means_hiding(word[1]):
            statement = text[word.start() : next(start for start in starts if start > word.start())]
            try:
                yield {key: value for key, value in tomllib.loads(statement).items() if value != {}}
            except (tomllib.TOMLDecodeError, RecursionError):
                yield {}


def _decoded(text: str) -> str:
    return _STRAY_BYTE.sub(_as_windows_1252, text).replace("\0", "").lstrip("\ufeff\xff\xfe")


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _statements(text: str) -> list[re.Match[str]]:
    return [match for match in re.finditer(_START, text, re.MULTILINE) if match["table"] or match["key"]]


def _nearest_setting(key: str) -> str:
    """The setting of which a key is a near miss, in any case and with any separators."""
    near = difflib.get_close_matches(key.lower(), Settings.model_fields, n=1, cutoff=_NEAR)
    return near[0] if near else key


def keep_valid(values: Mapping[str, Any]) -> tuple[dict[str, Any], list[Message]]:
    """A bad entry of a table or a list is left out alone."""
    kept = deepcopy(dict(values))
    problems = list(map(_problem, errors := _errors(kept)))
    while errors:
        # From the end and from within, so that no deletion shifts another's index.
        for *above, last in sorted({_written_part(kept, detail["loc"]) for detail in errors}, reverse=True):
            del reduce(getitem, above, kept)[last]
        errors = _errors(kept)
    return kept, problems


def _errors(values: dict[str, Any]) -> list[ErrorDetails]:
    try:
        Settings.model_validate(values)
    except ValidationError as error:
        return error.errors()
    return []


def _written_part(values: Any, location: tuple[Any, ...]) -> tuple[Any, ...]:
    """As much of an error's location as is written, which for a missing key is its table."""
    if location[0] in _SELECTIONS:
        return location[:1]
    for depth, part in enumerate(location):
        if not (part in values if isinstance(values, dict) else isinstance(values, list) and isinstance(part, int)):
            return location[:depth]
        values = values[part]
    return location


def _as_windows_1252(escape: re.Match[str]) -> str:
    return bytes.fromhex(escape[1]).decode("cp1252", "replace") if escape[1] else escape[0]


def _syntax_problem(error: Exception) -> Message:
    if place := re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", str(error)):
        problem, line, column = place.groups()
        return Message(
            "not valid TOML: {problem} (at line {line}, column {column})", problem=problem, line=line, column=column
        )
    return Message("not valid TOML: {error}", error=error)


def _problem(detail: ErrorDetails) -> Message:
    key = ".".join(str(part) for part in detail["loc"])
    if detail["type"] != "extra_forbidden" or key in _RETIRED:
        return Message("`{key}`: {problem}", key=key, problem=_RETIRED.get(key) or explain(detail))
    tables = _tables_of_keys(str(detail["loc"][0]))
    if not (near := difflib.get_close_matches(str(detail["loc"][-1]).lower(), tables, n=1)):
        return Message("unknown key `{key}`: remove it", key=key)
    if table := tables[near[0]]:
        return Message(
            "unknown key `{key}` (did you mean `{near}` under `[{table}]`?)", key=key, near=near[0], table=table
        )
    return Message("unknown key `{key}` (did you mean the top-level `{near}`?)", key=key, near=near[0])


def _tables_of_keys(written_in: str) -> dict[str, str]:
    """By each key, its table, which is empty at the top level. Of two with that key, the one that it is written in."""
    sections = {name: value for name, value in Settings() if isinstance(value, Section)}
    in_order = sorted(sections, key=lambda name: name == written_in)
    nested = {key: name for name in in_order for key in type(sections[name]).model_fields}
    return nested | dict.fromkeys(Settings.model_fields, "")


def _salvage(text: str) -> tuple[dict[str, Any], list[str]]:
    """For a text with a syntax error: the sound statements' values, and the broken or repeated top-level keys."""
    values: dict[str, Any] = {}
    header, table, broken = "", values, []
    starts = _statements(text)
    for start, end in zip(starts, [*(match.start() for match in starts[1:]), len(text)], strict=False):
        if start["table"]:
            is_list = max(len(start["open"]), len(start["close"])) > 1
            header, table = start["table"], _open_table(values, start["table"], is_list)
        elif not _merge(table, _parse(text[start.start() : end])) and not header:
            broken.append(start["key"].strip("\"'"))
    return values, broken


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
