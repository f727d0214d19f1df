"""The names in a listing of variables: JSON, a table, an env file or a plain list."""

import json
import re
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from gandalf.errors import UnavailableError
from gandalf.translations import Message

_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]*+[A-Za-z]|\][^\x07\x1b]*+(?:\x07|\x1b\\))")
_NAME = r"[A-Za-z_][A-Za-z0-9_]*+"
# A quoted value may span lines, and hold what looks like another variable.
_VALUE = r"""[ \t]*+(?:"{3}(?s:.*?)"{3}|"(?:[^"\\]|\\(?s:.))*+"|'[^']*+'|`[^`]*+`)?.*+"""
_ASSIGNMENT = rf"[ \t]*+(?:export[ \t]++|- )?(?P<assigned>{_NAME})[ \t]*+={_VALUE}"
# Fly marks a secret that is staged with `*`, and one that only some machines have with `!`.
_ROW = r"(?:[ \t|│*!`-]*+|Secret Name: )(?P<first>[A-Z_][A-Z0-9_]*+)`?(?:$|:|\t|  | [|│#]| $).*+"
_ENTRY = re.compile(rf"(?m)^(?:{_ASSIGNMENT}|{_ROW})")
_NO_NAMES = ("NAME", "KEY", "ERROR", "WARN", "WARNING", "INFO", "NOTE", "_")
_JSON_START = re.compile(r"(?m)^[ \t]*+[\[{]")
_HOLDERS = ("envs", "secrets", "data", "result", "variables", "Variables", "vars")
_VERCEL_HEADER = re.compile(r"(?m)^ *+name {2,}+value {2}.*?(environments?)\b.*+")
_VERCEL_ROW = re.compile(rf" *+({_NAME})  ")
_VERCEL_TARGETS = re.compile(r" *+((?:[\w-]++(?:, )?)++)(?: \(([^)]*+)\))?")
_VERCEL_STAGES = ("production", "preview", "development")


class _Variable(NamedTuple):
    """Vercel says in which of its environments a variable is set, and whether only for one branch."""

    name: str
    targets: frozenset[str] = frozenset()
    branch: str = ""


def read_names(listing: str, environment: str, arguments: Container[str] = ()) -> set[str]:
    """`arguments` are those of the command that wrote it. A variable of one branch counts if they name that."""
    text = _COLOUR.sub("", listing).replace("\r", "\n")
    if (document := _find_json(text)) is not None:
        found = list(_in_json(document))
    elif header := _VERCEL_HEADER.search(text):
        found = list(_in_vercel_table(text[header.end() :], header.start(1) - header.start()))
    else:
        names = (each["assigned"] or each["first"] for each in _ENTRY.finditer(text) if each["first"] not in _NO_NAMES)
        found = list(map(_Variable, names))
    return {each.name for each in _of_target(found, environment) if not each.branch or each.branch in arguments}


def _of_target(variables: list[_Variable], environment: str) -> list[_Variable]:
    """With no target, `vercel env ls` lists the variables of all its environments."""
    targets, wanted = [each.targets for each in variables if each.targets], environment.lower()
    if not targets or (wanted not in _VERCEL_STAGES and frozenset.intersection(*targets)):
        return variables
    if wanted not in _VERCEL_STAGES and not any(wanted in each for each in targets):
        raise UnavailableError(Message("it lists several environments: name one, as in `vercel env ls production`"))
    return [each for each in variables if wanted in each.targets]


def _find_json(text: str) -> Any:
    """A tool may print a banner before it, and advice after it."""
    start = _JSON_START.search(text)
    if not start or any(
        each["assigned"] or each["first"] not in _NO_NAMES for each in _ENTRY.finditer(text, 0, start.start())
    ):
        return None
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, start.end() - 1)[0]
    except (ValueError, RecursionError):
        return None


def _in_json(document: Any) -> Iterator[_Variable]:
    for key in _HOLDERS * 2:
        if isinstance(document, dict) and isinstance(document.get(key), dict | list):
            document = document[key]
    if isinstance(document, dict):
        # An error is an object too, with keys in lower case.
        yield from map(_Variable, document) if any(key.isupper() for key in document) else ()
        return
    for entry in document:
        fields = {key.lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {"name": entry}
        name, target = fields.get("key") or fields.get("name"), fields.get("target") or []
        if isinstance(name, str):
            targets = frozenset(map(str, target if isinstance(target, list) else [target]))
            yield _Variable(name.partition("=")[0], targets, str(fields.get("gitbranch") or ""))


def _in_vercel_table(rows: str, column: int) -> Iterator[_Variable]:
    """By the column's place, since a value may hold anything. A wide character shifts it a little."""
    for row in rows.split("\n"):
        cell = row.rfind("  ", 0, column + 1)
        if (name := _VERCEL_ROW.match(row)) and (targets := _VERCEL_TARGETS.match(row, max(cell, 0))):
            yield _Variable(name[1], frozenset(targets[1].lower().split(", ")), targets[2] or "")
