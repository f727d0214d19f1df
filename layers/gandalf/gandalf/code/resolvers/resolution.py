"""Where an import leads."""

from collections.abc import Iterable
from typing import NamedTuple


class Resolution(NamedTuple):
    """With neither field, the import leads out of the project, or to somewhere that cannot be known."""

    path: str | None = None
    # Where the file was looked for in vain, less its extension.
    sought: str | None = None


ELSEWHERE = Resolution()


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
