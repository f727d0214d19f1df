"""Regular expressions that are compiled at their first use, since a run needs few of them and compiling is slow."""

import re
from typing import cast


def lazy_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return cast("re.Pattern[str]", _LazyPattern(pattern, flags))


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> object:
        setattr(self, name, found := getattr(re.compile(self.pattern, self._flags), name))
        return found
