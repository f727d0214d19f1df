"""The project as the bundle shows it. Checks and the review share one, and what is derived from it."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from gandalf.change.change import Change
from gandalf.code.source import Source, read_source

T = TypeVar("T")


class Project:
    def __init__(self, change: Change) -> None:
        self.change = change
        self._base_text = cache(change.base_text)
        self._derived: dict[Callable[[Project], Any], Any] = {}

    def derive(self, build: Callable[["Project"], T]) -> T:
        """What `build` makes of this project, such as its schema or its import graph, made once."""
        if build not in self._derived:
            self._derived[build] = build(self)
        result: T = self._derived[build]
        return result

    def has_derived(self, build: Callable[["Project"], object]) -> bool:
        return build in self._derived

    def forget(self, *builds: Callable[["Project"], object]) -> None:
        for build in builds:
            self._derived.pop(build, None)

    def head(self, path: str) -> Source | None:
        """Nothing for a file that is deleted, outside the bundle or in another language."""
        text = self.change.texts.get(path)
        return None if text is None else read_source(path, text)

    def base(self, path: str) -> Source | None:
        """What the file now at `path` was in the base. A new file was empty."""
        file = self.change.files.get(path)
        return read_source(file.old_path, self._base_text(path)) if file else self.head(path)
