"""Next.js middleware no longer guards a route that has no guard of its own.

Its matcher is narrowed, a path leaves its list of protected ones, or one joins its list of public ones. The route's own
file does not change, so nothing there shows that it is now open.

It leaves alone a route that looks at its caller, itself or in a layout, or is public by nature. It stops for an admin's
route, a dashboard, an account's pages and an API that writes, and gives `info` for the rest.

Already in `app/admin/page.tsx`:
    export default async function Page() { return <Users users={await listUsers()} />; }
Already in `middleware.ts`:
    export default function middleware(request) {
      if (!request.cookies.has("session")) return new Response(null, { status: 401 });
    }
    export const config = { matcher: ["/admin/:path*", "/billing/:path*"] };
In `middleware.ts`:
    export default function middleware(request) {
      if (!request.cookies.has("session")) return new Response(null, { status: 401 });
    }
  - export const config = { matcher: ["/billing/:path*"] };
  + export const config = { matcher: ["/admin/:path*", "/billing/:path*", "/team"] };
"""

import re
from collections.abc import Iterable, Iterator

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff, FileStatus, Line, LineKind, join_lines
from gandalf.change.paths import is_page, is_route, word
from gandalf.checks.rules import Category, File, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.auth._edits import adds_guards
from gandalf.checks.rules.auth._handlers import guard_modules
from gandalf.code.access.callers import CallerUse, use_of_caller
from gandalf.code.access.guards import Strength, guards_of
from gandalf.code.access.middleware import url_of
from gandalf.code.access.next_middleware import guard_at
from gandalf.code.access.siblings import is_public_address, writes
from gandalf.code.frameworks.handlers import handlers_in
from gandalf.code.frameworks.nextjs.app import NextApp
from gandalf.code.frameworks.nextjs.rerouting import MIDDLEWARE
from gandalf.code.frameworks.nextjs.routes import app_root, written_url
from gandalf.code.imports.graph import Graph, import_graph
from gandalf.code.revision import folder_of, join, upwards

_MAY_BE_MIDDLEWARE = re.compile(r"(?:middleware|proxy)[^/]*\.[jt]s$")
_QUOTED_PATH = re.compile(r"""(?<=["'`|!(/])/?([a-zA-Z][\w-]*)""")
_PRIVATE = re.compile(word("admin|backoffice|internal|dashboard|account|settings|billing"))
_MAX_ROUTES, _MAX_NAMED = 30, 5


def _routes_named(files: list[FileDiff], graph: Graph) -> Iterator[tuple[NextApp, FileDiff, list[str]]]:
    """For each edit of middleware, the routes with a segment that it writes or takes away. A matcher may free any."""
    for diff in (each for each in files if _MAY_BE_MIDDLEWARE.search(each.old_path)):
        app = NextApp(graph, app_root(graph.revision, diff.old_path))
        words = _quoted(diff.added) ^ _quoted(diff.removed)
        is_gone = not app.rerouting.middleware and diff.old_path in [join(app.root, each) for each in MIDDLEWARE]
        if is_gone or (words and app.rerouting.middleware and diff.status is FileStatus.MODIFIED):
            routes = [each for each in app.routes if is_route(each.path) or is_page(each.path) or "pages/" in each.path]
            is_whole = is_gone or ("(?!" in join_lines(diff.removed) and "(?!" not in join_lines(diff.added))
            named = [
                each.path
                for each in routes
                if (is_whole or words.intersection(each.pattern)) and not is_public_address(each.prefix)
            ]
            yield app, diff, sorted(named, key=lambda path: not _PRIVATE.search(path))[:_MAX_ROUTES]


def _quoted(lines: Iterable[Line]) -> set[str]:
    return {each for line in lines for each in _QUOTED_PATH.findall(line.text)}


def _layouts(graph: Graph, path: str) -> list[str]:
    folders = upwards(folder_of(path)) if is_page(path) else ()
    return [
        each
        for up in folders
        for name in ("layout.tsx", "layout.jsx", "layout.js")
        if (each := join(up, name)) in graph.revision.paths
    ]


def _needed_files(files: list[FileDiff], _: Tree, graph: Graph) -> Iterator[str]:
    for app, _diff, routes in _routes_named(files, graph):
        paths = [*app.rerouting.files, *routes, *(each for path in routes for each in _layouts(graph, path))]
        yield from (*paths, *guard_modules(graph, paths))


@project_check(Scope.AUTH, Category.AUTH, Severity.ERROR, needs=_needed_files)
def find(project: Project) -> Iterator[Violation]:
    graph = project.derive(import_graph)
    for app, diff, routes in _routes_named(list(project.change.files.values()), graph):
        is_gone = not app.rerouting.middleware
        middleware = project.head(diff.path if is_gone else app.rerouting.middleware[0])
        urls = {path: url_of(graph.revision, path) for path in routes if project.base(path).text}
        freed = (path for path, url in urls.items() if middleware.is_whole and _is_freed(middleware, url, is_gone))
        unguarded = (
            path
            for path in freed
            if not any(_looks_at_caller(project.head(each)) for each in (path, *_layouts(graph, path)))
        )
        if opened := {project.head(path): urls[path] for path in unguarded}:
            yield _violation(project.head(diff.path), diff, opened, is_gone)


def _violation(file: File, diff: FileDiff, opened: dict[File, str], is_gone: bool) -> Violation:
    urls = [written_url(each.path) for each in opened]
    edited = [*diff.removed, *diff.added] or [Line(LineKind.CONTEXT, 1, 1, file.rows[0])]
    line = next((each for each in edited if _quoted([each]).intersection(urls[0].split("/"))), edited[0])
    number = max(min(line.new, len(file.rows)), 1)
    may_be_replaced = is_gone and file.project.derive(adds_guards)
    return Violation(
        Location(file.path, number, number, line.text.strip()[:1000], is_removed=line.kind is LineKind.REMOVED),
        Message("The middleware no longer guards {url}", url=urls[0]),
        Message(
            "These routes have no guard of their own, and are now open to all: {urls}.",
            urls=", ".join(urls[:_MAX_NAMED]),
        ),
        Message("Cover them again, or guard each. If they are meant to be open, dismiss the finding with that reason."),
        impacted=[each.path for each in opened][:_MAX_NAMED],
        certain=not may_be_replaced
        and any(
            _PRIVATE.search(url) or any(writes(route, each) for each in handlers_in(route))
            for route, url in opened.items()
        ),
    )


def _is_freed(middleware: File, url: str, is_gone: bool) -> bool:
    was_guarded = guard_at(middleware.before, url) >= Strength.LOGIN
    return was_guarded and (is_gone or guard_at(middleware, url) is Strength.NONE)


def _looks_at_caller(file: File) -> bool:
    """A page in the browser may hide itself behind a hook or a component."""
    if re.search(r"use(?:Auth|Session|User)\b|<\w*(?:Protected|Guard|Require)", file.text):
        return True
    return any(guards_of(file, each) or use_of_caller(file, each) is not CallerUse.NONE for each in handlers_in(file))
