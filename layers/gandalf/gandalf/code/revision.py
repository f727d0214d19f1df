"""A repository's files at one revision: all their paths, and the text of those that can be had."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from gandalf.change.limits import MAX_FILES
from gandalf.settings.model import compile_patterns

Read = Callable[[Iterable[str]], dict[str, str]]

_STRING = r'("(?:[^"\\\n]|\\.)*+")'
_COMMENT = re.compile(rf"{_STRING}|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[}}\]])")


class ImportTarget(NamedTuple):
    """With neither field, the import leads out of the project, or to somewhere that cannot be known."""

    path: str | None = None
    # Where the file was looked for in vain, less its extension.
    sought: str | None = None


ELSEWHERE = ImportTarget()


class Revision:
    def __init__(self, paths: Iterable[str], read: Read) -> None:
        self.paths = frozenset(paths)
        # The configuration that has been relied on. A bundle that holds it resolves the same way.
        self.consulted: set[str] = set()
        self.peek_json = cache(self._parse_json)
        self._read = read
        self._texts: dict[str, str | None] = {}

    def load(self, paths: Iterable[str]) -> dict[str, str]:
        """The text of those paths that have one. Asking for many at once is the fast way."""
        known = [path for path in paths if path in self.paths]
        if unread := [path for path in known if path not in self._texts]:
            self._texts |= dict.fromkeys(unread) | self._read(unread)
        return {path: text for path in known if (text := self._texts[path]) is not None}

    def text(self, path: str) -> str | None:
        return self._texts[path] if path in self._texts else self.load([path]).get(path)

    def config(self, path: str) -> str:
        if path in self.paths:
            self.consulted.add(path)
        return self.text(path) or ""

    def json(self, path: str) -> dict[str, Any]:
        """Empty for a file that is absent or broken. Comments and trailing commas are allowed."""
        self.config(path)
        return self.peek_json(path)

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        """Every folder, with the names of the files directly in it."""
        folders: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.paths):
            folder, _, name = path.rpartition("/")
            folders[folder].append(name)
        return {above: [] for folder in folders for above in upwards(folder)} | folders

    def named(self, *names: str) -> list[str]:
        return [join(folder, name) for folder, held in self.folders.items() for name in names if name in held]

    def nearest(self, folder: str, *names: str) -> str | None:
        """The first file with one of these names, in this folder or above it."""
        return next((path for up in upwards(folder) for name in names if (path := join(up, name)) in self.paths), None)

    def may_hold_untracked(self, path: str) -> bool:
        """Whether something could stand here that git does not list: it is ignored, or behind a link or submodule."""
        if path.startswith("..") or any(folder in self.paths for folder in upwards(folder_of(path))):
            return True
        return any(self._ignores(folder, path.removeprefix(f"{folder}/")) for folder in upwards(folder_of(path)))

    def _ignores(self, folder: str, path: str) -> bool:
        file = join(folder, ".gitignore")
        if file not in self.paths:
            return False
        ignores = _ignore_rule(self.config(file))
        return self.text(file) is None or ignores is None or ignores(path)

    def _parse_json(self, path: str) -> dict[str, Any]:
        text = (self.text(path) or "").removeprefix("\ufeff")
        if not path.endswith("package.json"):  # which is strict JSON, and a monorepo has many
            text = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))
        try:
            return as_table(json.loads(text, strict=False))
        except (ValueError, RecursionError):
            return {}


def as_table(value: object) -> dict[str, Any]:
    """Configuration is anybody's to write, so no value's type is taken on trust."""
    return value if isinstance(value, dict) else {}


def as_strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


@lru_cache(MAX_FILES)
def join(folder: str, path: str) -> str:
    joined = posixpath.normpath(f"{folder or '.'}/{path}")
    return "" if joined == "." else joined


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def upwards(folder: str) -> Iterator[str]:
    """This folder and each one above it. The root is the empty string."""
    while folder:
        yield folder
        folder = folder_of(folder)
    yield ""


@cache
def _ignore_rule(text: str) -> Callable[[str], bool] | None:
    try:
        return compile_patterns(text.split("\n")).match_file
    except (ValueError, re.error):
        return None


def best_match(keys: Iterable[str], specifier: str) -> tuple[str, str]:
    """The key that fits, and what its star stands for: an exact key, else the one with the longest prefix."""
    best = ("", "")
    for key in keys:
        if key == specifier:
            return key, ""
        prefix, star, suffix = key.partition("*")
        fits = star and specifier.startswith(prefix) and specifier[len(prefix) :].endswith(suffix)
        if fits and len(prefix) > best[0].find("*"):
            best = (key, specifier[len(prefix) : len(specifier) - len(suffix)])
    return best
