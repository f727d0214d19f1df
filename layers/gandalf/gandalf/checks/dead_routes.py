"""Redirects, links and requests to a URL that a Next.js app does not serve."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches

from gandalf.change.paths import is_deployed
from gandalf.checks.check import Hit, check
from gandalf.checks.source_hits import Spot, Texts, hit_on, listed, rewrite
from gandalf.code.frameworks.nextjs.broken_links import DeadEnd, dead_ends
from gandalf.code.frameworks.nextjs.links import Way
from gandalf.code.frameworks.nextjs.routes import route_at
from gandalf.code.project import Project
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_SAME_PAGE = (
    re.compile(r"(?:/auth)?/(?:log|sign)[-_]?in"),
    re.compile(r"(?:/auth)?/(?:sign[-_]?up|register)"),
    re.compile(r"(?:/auth)?/(?:log|sign)[-_]?out"),
)
_NEARLY = 0.9
_WAYS = {Way.REDIRECT: Message("A redirect"), Way.LINK: Message("A link"), Way.REQUEST: Message("A request")}


@check("dead_route", Scope.API, Category.QUALITY, Severity.ERROR)
def dead_route(project: Project) -> Iterator[Hit]:
    """A redirect, a link or a request names a path that no route of the Next.js app serves."""
    by_url = defaultdict(list)
    for end in dead_ends(project):
        if is_deployed(end.path):
            by_url[end.site.root, end.destination.url].append(end)
    return (_hit(project, ends) for ends in by_url.values())


def _hit(project: Project, ends: list[DeadEnd]) -> Hit:
    first = max(ends, key=lambda end: (_is_certain(project, end), end.path in project.change.files))
    url, meant = first.destination.url, _meant(project, first)
    spots = [Spot(end.path, end.destination.literal) for end in ends]
    texts = Texts(
        Message("{way} leads to {url}, which is no route", way=_WAYS[first.destination.way], url=url),
        Message(
            "The change takes away {path}, which served it, and no rewrite or redirect does, so the answer is a 404: "
            "{places}.",
            path=first.lost.path,
            places=listed(spots),
        )
        if first.lost
        else Message(
            "No page or route serves it, and no rewrite or redirect does, so the answer is a 404: {places}.",
            places=listed(spots),
        ),
        Message("Use `{meant}`.", meant=meant) if meant else Message("Name a route that exists, or add this one."),
    )
    rewrites = [rewrite(*spot, spot.node.text.replace(url, meant, 1)) for spot in spots] if meant else []
    at, impacted = Spot(first.path, first.destination.literal), (spot.path for spot in spots)
    return hit_on(project, at, texts, certain=_is_certain(project, first), rewrites=rewrites, impacted=impacted)


def _is_certain(project: Project, end: DeadEnd) -> bool:
    """A new file often links to pages that are yet to come. A proxy may answer what the browser asks for."""
    destination = end.destination
    if end.site.rerouting.may_answer(destination.url.partition("…")[0]):
        return False
    if destination.way is Way.REQUEST:
        is_own_area = any(route.pattern[:1] == destination.pattern[:1] for route in end.site.routes)
        return bool(end.lost) or is_own_area
    is_early = destination.way is Way.LINK and not project.change.base_text(end.path) and not _meant(project, end)
    return bool(end.lost) or (destination.routed and not is_early)


def _meant(project: Project, end: DeadEnd) -> str | None:
    """Where the route has moved, or the one route with the same meaning or nearly the same spelling."""
    url, urls = end.destination.url, end.site.urls
    if "…" in url:
        return None
    for file in project.change.files.values() if end.lost and end.lost.url else ():
        if end.lost and file.old_path == end.lost.path and file.path != file.old_path:
            moved = route_at(end.site.root, file.path)
            return moved.url if moved else None
    alike = [each for words in _SAME_PAGE if words.fullmatch(url) for each in urls if words.fullmatch(each)]
    alike = alike or get_close_matches(url, urls, cutoff=_NEARLY)
    return alike[0] if len(alike) == 1 else None
