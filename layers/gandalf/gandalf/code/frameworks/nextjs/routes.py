"""The URLs that an app's files serve."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from gandalf.code.languages.javascript.packages import MANIFEST
from gandalf.code.revision import Revision, folder_of

NEXT_CONFIGS = tuple(f"next.config.{extension}" for extension in ("js", "mjs", "ts", "cjs", "mts"))
LOCALE = re.compile(r"[a-z]{2}(?:[-_][A-Za-z]{2,4})?")

_APP_FILE = re.compile(r"(?:src/)?app/(?P<folders>(?:.*/)?)(?:page|route)(?:\.\w+)?\.(?:[jt]sx?|mdx?)")
_METADATA_FILE = re.compile(r"(?:src/)?app/(?P<folders>(?:.*/)?(?:(?:apple-)?icon|\w+-image|sitemap))\d?\.\w+")
_PAGES_FILE = re.compile(r"(?:src/)?pages/(?P<folders>.*?)(?:(?:^|(?<=/))index)?(?:\.page|\.api)?\.(?:[jt]sx?|mdx?)")
_PUBLIC_FILE = re.compile(r"public/(?P<folders>.*?)(?:(?<=/)index)?\.html")
_LOCALE_PARAMETER = re.compile(r"\[(?:locale|lang|language|lng)\]")


class Wildcard(Enum):
    ONE = auto()
    ANY = auto()  # any number of segments, or none
    LOCALE = auto()  # a language, which middleware adds where a URL has none


Pattern = tuple[str | Wildcard, ...]


class RouteFile(NamedTuple):
    path: str
    pattern: Pattern

    @property
    def prefix(self) -> str:
        """The text with which every link to it starts."""
        segments = (each for each in self.pattern if each is not Wildcard.LOCALE)
        return "".join(f"/{each}" for each in takewhile(lambda each: isinstance(each, str), segments))

    @property
    def url(self) -> str | None:
        """Nothing for a route with parameters."""
        return None if {Wildcard.ONE, Wildcard.ANY} & set(self.pattern) else self.prefix or "/"


def app_root(revision: Revision, path: str) -> str:
    return folder_of(revision.nearest(folder_of(path), MANIFEST, *NEXT_CONFIGS) or "")


def route_at(root: str, path: str) -> RouteFile | None:
    if root and not path.startswith(f"{root}/"):
        return None
    inner = path.removeprefix(f"{root}/")
    in_app = _APP_FILE.fullmatch(inner) or _METADATA_FILE.fullmatch(inner)
    match = in_app or _PAGES_FILE.fullmatch(inner) or _PUBLIC_FILE.fullmatch(inner)
    folders = [each for each in match["folders"].split("/") if each] if match else []
    # A private folder serves nothing, and an intercepting route only stands in for one that exists.
    if not match or (in_app and any(each.startswith(("_", "(.")) for each in folders)):
        return None
    shown = [each for each in folders if not (in_app and each.startswith(("(", "@")))]
    return RouteFile(path, tuple(part for each in shown for part in _segment(each)))


def written_url(path: str) -> str:
    """The URL of a page's or a route's file, with parameters as its folders write them: `/notes/[id]`."""
    inner = re.sub(r"^(?:.*?/)??(?:app|pages)/(?!(?:.*/)?src/app/)|(?:(?<=/)(?:page|route|index))?\.\w+$", "", path)
    return "/" + "/".join(each for each in inner.split("/") if each and not each.startswith(("(", "@")))


@lru_cache(maxsize=4096)
def matches(link: Pattern, route: Pattern) -> bool:
    """Whether some URL fits both."""
    if not link or not route:
        return all(each in (Wildcard.ANY, Wildcard.LOCALE) for each in link + route)
    if Wildcard.ANY in (link[0], route[0]):
        return matches(link[1:], route) or matches(link, route[1:])
    if route[0] is Wildcard.LOCALE:
        return matches(link, route[1:]) or (bool(LOCALE.fullmatch(str(link[0]))) and matches(link[1:], route[1:]))
    return route[0] in (Wildcard.ONE, link[0]) and matches(link[1:], route[1:])


def _segment(folder: str) -> Pattern:
    if folder.startswith("[[..."):
        return (Wildcard.ANY,)
    if folder.startswith("[..."):
        return (Wildcard.ONE, Wildcard.ANY)
    if _LOCALE_PARAMETER.fullmatch(folder):
        return (Wildcard.LOCALE,)
    return (Wildcard.ONE,) if "[" in folder else (folder.replace("%5F", "_"),)
