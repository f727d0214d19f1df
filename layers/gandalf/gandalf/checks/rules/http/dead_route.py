"""A redirect, a link or a request names a path that no route of the Next.js app serves.

The build passes, and the visitor gets a 404. Taking a route away is reported too, where the app still names it.

It leaves alone a path that a rewrite serves. It gives `info` for a link in a new file, and where middleware rewrites
URLs.

Already in `app/login/page.tsx`:
    export default function Login() {}
In `app/account/page.tsx`:
    import { redirect } from "next/navigation";
  - export default () => redirect("/signin");
  + export default () => redirect("/login");
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff, FileStatus, join_lines
from gandalf.change.paths import is_deployed
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.violation import other_files
from gandalf.code.frameworks.nextjs.app import NextApp
from gandalf.code.frameworks.nextjs.broken_links import BrokenLink, broken_links
from gandalf.code.frameworks.nextjs.links import LinkKind
from gandalf.code.frameworks.nextjs.routes import app_root, route_at
from gandalf.code.imports.graph import Graph
from gandalf.code.languages import SCRIPT_SUFFIXES
from gandalf.code.patches import swap

_SAME_PAGE = (
    re.compile(r"(?:/auth)?/(?:log|sign)[-_]?in"),
    re.compile(r"(?:/auth)?/(?:sign[-_]?up|register)"),
    re.compile(r"(?:/auth)?/(?:log|sign)[-_]?out"),
)
_NAMES_URL = re.compile(r"""/(?<=["'`}]/)[\w$-]""")
_NEARLY = 0.9
_KINDS = {
    LinkKind.REDIRECT: Message("A redirect"),
    LinkKind.LINK: Message("A link"),
    LinkKind.REQUEST: Message("A request"),
}


def _routing_files(files: list[FileDiff], head: Tree, graph: Graph) -> Iterator[str]:
    """What else may answer a URL that the change writes or takes away, and the files that may link to the latter."""
    scripts = [file for file in files if file.path.endswith(SCRIPT_SUFFIXES)]
    linking = [file.path for file in scripts if _NAMES_URL.search(join_lines(file.added))]
    gone = [file.old_path for file in files if file.status in (FileStatus.DELETED, FileStatus.RENAMED)]
    roots = {path: app_root(graph.revision, path) for path in linking + gone}
    for root in sorted(set(roots.values())):
        app = NextApp(graph, root)
        lost = [route for path in gone if roots[path] == root and (route := route_at(root, path))]
        words = sorted({route.prefix for route in lost if route.pattern not in app.patterns} - {""})
        if app.routes and (words or root in map(roots.get, linking)):
            yield from app.rerouting.files
            found = head.containing(words, SCRIPT_SUFFIXES) if words else []
            yield from (path for path in found if app_root(graph.revision, path) == root)


@project_check(Scope.API, Category.QUALITY, Severity.ERROR, needs=_routing_files)
def find(project: Project) -> Iterator[Violation]:
    by_url = defaultdict(list)
    for link in broken_links(project):
        if is_deployed(link.path):
            by_url[link.app.root, link.destination.url].append(link)
    return (each for links in by_url.values() for each in _violations(project, links))


def _violations(project: Project, links: list[BrokenLink]) -> Iterator[Violation]:
    first = max(links, key=lambda link: (_is_certain(project, link), link.path in project.change.files))
    url, meant = first.destination.url, _meant(project, first) or ""
    places = [Location.exactly(link.path, link.destination.literal) for link in links]
    at = Location.exactly(first.path, first.destination.literal)
    literals = [(link.path, link.destination.literal) for link in links] if meant else []
    main = Violation(
        at,
        Message("{way} leads to {url}, which is no route", way=_KINDS[first.destination.kind], url=url),
        Message(
            "The change takes away {path}, which served it, and no rewrite or redirect does, so the answer is a 404.",
            path=first.lost.path,
        )
        if first.lost
        else Message("No page or route serves it, and no rewrite or redirect does, so the answer is a 404."),
        Message("Use `{meant}`.", meant=meant) if meant else Message("Name a route that exists, or add this one."),
        [swap(literal, literal.text.replace(url, meant, 1), path) for path, literal in literals],
        impacted=other_files(at, places),
        certain=_is_certain(project, first),
    )
    uses = (replace(main, at=at, certain=_is_certain(project, link)) for at, link in zip(places, links, strict=True))
    return main.with_places(f"{first.app.root} {url}", uses)


def _is_certain(project: Project, link: BrokenLink) -> bool:
    """A new file often links to pages that are yet to come. A proxy may answer what the browser asks for."""
    destination = link.destination
    if link.app.rerouting.may_answer(destination.url.partition("…")[0]):
        return False
    if destination.kind is LinkKind.REQUEST:
        is_own_area = any(route.pattern[:1] == destination.pattern[:1] for route in link.app.routes)
        return bool(link.lost) or is_own_area
    is_early = (
        destination.kind is LinkKind.LINK and not project.change.base_text(link.path) and not _meant(project, link)
    )
    return bool(link.lost) or (destination.routed and not is_early)


def _meant(project: Project, link: BrokenLink) -> str | None:
    """Where the route has moved, or the one route with the same meaning or nearly the same spelling."""
    url, urls = link.destination.url, link.app.urls
    if "…" in url:
        return None
    for file in project.change.files.values() if link.lost and link.lost.url else ():
        if link.lost and file.old_path == link.lost.path and file.path != file.old_path:
            moved = route_at(link.app.root, file.path)
            return moved.url if moved else None
    alike = [each for words in _SAME_PAGE if words.fullmatch(url) for each in urls if words.fullmatch(each)]
    alike = alike or get_close_matches(url, urls, cutoff=_NEARLY)
    return alike[0] if len(alike) == 1 else None
