"""The files that `hide_from_model` keeps from the model."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from gandalf.change.paths import is_settings_file
from gandalf.settings.load import SETTINGS_FILE, read_hidden
from gandalf.settings.model import compile_patterns, is_pattern

IsHidden = Callable[[str], bool]

# TOML reads the `\n` of "private\notes" as a line end.
_SEPARATORS = str.maketrans({"\\": "/", "\b": "/b", "\t": "/t", "\n": "/n", "\f": "/f", "\r": "/r"})


@dataclass(frozen=True)
class Hiding:
    """All that is kept from the model in one audit."""

    # Lists of patterns from the repository's root. Each stands alone, so a `!` in one takes nothing out of another.
    lists: tuple[tuple[str, ...], ...] = ()
    # The unchanged files that the head's settings hide.
    paths: tuple[str, ...] = ()
    # The old and the new path of each file that the change moves into a hidden path.
    moved: tuple[tuple[str, str], ...] = ()
    # The settings files of which it cannot be told what they hide. While there is one, everything is hidden.
    unclear: tuple[str, ...] = ()

    @classmethod
    def of(cls, patterns: Sequence[str], folder: str = "") -> "Hiding":
        """`folder` is that of the file which holds them."""
        readings = (reading for pattern in patterns for reading in dict.fromkeys(_readings(pattern, folder)))
        return cls((found,)) if (found := tuple(filter(is_pattern, readings))) else cls()

    @classmethod
    def in_file(cls, text: str, path: str = SETTINGS_FILE) -> "Hiding":
        patterns = read_hidden(text) if text else []
        return cls(unclear=(path,)) if patterns is None else cls.of(patterns, posixpath.dirname(path))

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __or__(self, other: "Hiding") -> "Hiding":
        joined = {name: tuple(dict.fromkeys(own + getattr(other, name))) for name, own in vars(self).items()}
        return Hiding(**joined)


def hidden_by(hiding: Hiding) -> IsHidden:
    """The test of a path. A settings file is never hidden, so that a change to what is hidden is reviewed."""
    if not hiding:
        return lambda _: False
    lists, paths = [compile_patterns(list(filter(is_pattern, each))) for each in hiding.lists], set(hiding.paths)

    @cache
    def is_hidden(path: str) -> bool:
        name = path.replace("\n", "\0")  # a pattern's `**` stops at a line end
        is_named = bool(hiding.unclear) or path in paths or any(each.match_file(name) for each in lists)
        return is_named and not is_settings_file(path)

    return is_hidden


def _readings(pattern: str, folder: str) -> Iterator[str]:
    """The pattern as it is written, and as it may be meant: with `./`, backslashes or `[id]`, or from its folder."""
    yield pattern
    sign, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    for written in (body.strip(), body.translate(_SEPARATORS).strip()):
        if not written or written.startswith("#"):
            continue
        name, end = posixpath.normpath(written), "/" * written.endswith("/")
        is_anchored = "/" in written.rstrip("/") or name == "."
        homes = ("", re.sub(r"[\\*?[\]]", r"\\\g<0>", folder).replace("\n", "\0")) if is_anchored else ("",)
        for each in (name, re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", name)):
            for home in homes:
                path = posixpath.normpath(f"{home}/{each}".lstrip("/") or ".")
                start = "/" if is_anchored and "/" not in path else ""
                yield sign + ("*" if path == "." else start + path + end)
