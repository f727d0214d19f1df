"""Values that stand apart from their names: under them, or after them with no sign between."""

import re
from collections.abc import Callable

from gandalf.change.diff import indent_of

# Takes a name and the match of its value, and gives the match's new text.
Mask = Callable[[str, re.Match[str]], str]

_VALUE = r"""["']?(?P<secret>[\w+/=~.!@#$%^&*?-]{8,500}+)(?=["'\s]|\Z)"""
_DOCKER = re.compile(rf"ENV[ \t]++(?P<name>\w{{3,60}}+)[ \t]++{_VALUE}")
_SQL = re.compile(
    r"\b(?:create|alter)\s++(?:role|user|login)\s[^;]{1,200}?\b(?:password|identified\s++(?:with \w++ )?by)"
    r"[\s=]++'(?P<secret>[^\s']{8,500}+)'",
    re.IGNORECASE,
)
_FIELD = re.compile(rf"""(?:[Vv]alue|[Dd]efault)["']?[ \t]*+[:=][ \t]*+{_VALUE}""")
# `name: X` just before the value, or `variable "x" {` on its line.
_BESIDE = re.compile(
    r"""(?:\b(?:[Nn]ame|[Kk]ey)["']?: *+["']?([\w.-]{3,60}+)["']?,?\s++|([\w-]{3,60}+)["']?:? *+\{ *+)["']?\Z"""
)
_HEADING = re.compile(r"""(?:- name: *+["']?([\w.-]{3,60}+)["']?|([\w-]{3,60}+)["']?(?::|[ :=]*+\{))\s*+\Z""")
_REACH = 800


def mask_declarations(text: str, mask: Mask) -> str:
    text = _DOCKER.sub(lambda match: mask(match["name"], match), text)
    lowered = text.lower()
    if "password" in lowered or "identified" in lowered:
        text = _SQL.sub(lambda match: mask("password", match), text)
    return _FIELD.sub(lambda match: mask(_owner(match), match), text)


def _owner(match: re.Match[str]) -> str:
    """The name beside a `value` or a `default`, or else the one that it is indented under."""
    if not re.search(r"\d", match["secret"]):
        return ""
    before = match.string[max(match.start() - _REACH, 0) : match.start()]
    if beside := _BESIDE.search(before[-150:]):
        return beside[1] or beside[2]
    *above, own = before.split("\n")
    if own.strip(" \t\"'"):
        return ""
    parent = next((row for row in reversed(above) if row.strip() and indent_of(row) < indent_of(own)), "")
    heading = _HEADING.search(parent[-150:])
    return heading[1] or heading[2] if heading else ""
