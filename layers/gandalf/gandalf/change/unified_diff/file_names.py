"""File names as diff headers write them: quoted, prefixed and dated."""

import codecs
import re

from gandalf.change.regex import lazy_regex
from gandalf.errors import InputError
from gandalf.translations import Message

NO_FILE = "/dev/null"

_QUOTED = r'"(?:[^"\\]|\\(?:[0-3][0-7]{2}|[abtnvfr"\\]))*+"'
_NEEDS_QUOTES = lazy_regex(r'["\\\x00-\x20\x7f]')
# git's own, those of `diff.mnemonicPrefix`, and those of `--no-index`.
_PREFIXES = lazy_regex(r"[abciow12]/")
_DATE = lazy_regex(r"(?<! ) +\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[\d. +-]*$")


def unquote(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    data = name[1:-1].encode(errors="surrogateescape")
    return codecs.decode(data, "unicode_escape").encode("latin-1").decode("utf-8", "backslashreplace")


def quote(name: str) -> str:
    escaped = _NEEDS_QUOTES.sub(lambda match: f"\\{ord(match[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def header_name(rest: str) -> str:
    """The name on a `---` or `+++` line. One that really ends in a space is followed by a tab."""
    name, tab, _date = rest.partition("\t")
    return unquote(name if tab else _DATE.sub("", name.rstrip(" ")))


def git_names(rest: str) -> tuple[str, str]:
    """The two names on a `diff --git` line. Unquoted ones can hold spaces, but differ only in a rename."""
    trimmed = rest.rstrip(" ")
    if pair := re.fullmatch(f"({_QUOTED}) (.+)", trimmed) or re.fullmatch(f'([^"]+) ({_QUOTED})', trimmed):
        return unquote(pair[1]), unquote(pair[2])
    for both in (rest, trimmed):
        old, new = both[: len(both) // 2], both[len(both) // 2 + 1 :]
        if both == f"{old} {new}" and old[2:] == new[2:]:
            return old, new
    old, _, new = trimmed.partition(" ")
    return old, new


def strip_prefixes(old: str, new: str) -> tuple[str, str]:
    """Take off `a/` and `b/`, or the two folders that `diff -r` compared, and leave a real folder named `a` alone."""
    old, new = old.removeprefix("./"), new.removeprefix("./")
    if NO_FILE in (old, new):
        name = new.removeprefix("b/") if old == NO_FILE else old.removeprefix("a/")
        return name, name
    (old_top, _, old_rest), (new_top, _, new_rest) = old.partition("/"), new.partition("/")
    if old_top != new_top and old_rest and (old_rest == new_rest or (_PREFIXES.match(old) and _PREFIXES.match(new))):
        return old_rest, new_rest
    return old, new


def check_path(path: str) -> str:
    if not path or path.endswith("/"):
        raise InputError(Message("a file in the diff has no name: make the diff again with `git diff`"))
    return path
