"""The code that runs before a file's handlers, and that may guard them: where it is, and what it demands."""

import re
from collections.abc import Iterator

from gandalf.change.paths import is_page, is_route
from gandalf.change.regex import lazy_regex
from gandalf.code.access.guards import Strength, guard_named, guards_within, names_used
from gandalf.code.access.next_middleware import guard_at
from gandalf.code.facts import fact
from gandalf.code.frameworks.handlers import Framework, Handler, decorators_of
from gandalf.code.frameworks.mounts import declares_routes, guards_and_mounts, likely_mounters
from gandalf.code.frameworks.nextjs.rerouting import Rerouting
from gandalf.code.frameworks.nextjs.routes import Wildcard, app_root, route_at
from gandalf.code.imports.definitions import graph_of
from gandalf.code.imports.graph import Graph
from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.code.revision import Revision, folder_of, join

_MAX_NUXT_FILES = 8
_SVELTEKIT_ROUTE = lazy_regex(r"(?:^|/)routes/(?:.*/)?\+(?:server|(?:page|layout)\.server)\.[jt]s\Z")
_NUXT_ROUTE = lazy_regex(r"((?:.*/)?server)/(?:api|routes)/.*\.[jt]s\Z")
_NO_CODE = lazy_regex(r"\s*(?:$|//|/\*|\*|# )")
# By a sign of the framework in a route's file: the files that set guards for the whole application, and those rows.
_GLOBAL_GUARDS = {
    "@Controller(": (("main.ts", "app.module.ts"), re.compile(r"useGlobalGuards|APP_GUARD|useClass:.*Guard|\.apply\(")),
    "django": (("settings.py",), re.compile(r"(?:Auth|Login)\w*Middleware|rest_framework\.permissions")),
}
_ONLY_IDENTIFIES = lazy_regex(
    r"contrib\.auth\.middleware\.Auth|AllowAny|Throttl|APP_GUARD\W*$|import |(?i:logger|cors)"
)
_GUARDS_NOTHING = lazy_regex(r"(?i)rout|limit|cors|csrf|session(?:middleware)?$|controller|^app$|_?bp$|blueprint")
_BEFORE_REQUEST = ("before_request", "before_app_request", "middleware")


def next_root(revision: Revision, path: str) -> str | None:
    """The folder of the Next.js app that may serve this file."""
    root = app_root(revision, path) if is_route(path) or is_page(path) or "pages/" in path else None
    return root if root is not None and route_at(root, path) else None


def url_of(revision: Revision, path: str) -> str:
    """One that a Next.js app's file serves, with `_` for each parameter."""
    route = route_at(app_root(revision, path), path)
    segments = (
        (each if isinstance(each, str) else "_" for each in route.pattern if each is not Wildcard.LOCALE)
        if route
        else ()
    )
    return "/" + "/".join(segments) if route else ""


def server_hooks(revision: Revision, path: str) -> list[str]:
    """The files that SvelteKit or Nuxt runs before every request."""
    if _SVELTEKIT_ROUTE.search(path):
        return list(filter(None, [revision.nearest(folder_of(path), "hooks.server.ts", "hooks.server.js")]))
    if (route := _NUXT_ROUTE.match(path)) and revision.nearest(route[1], "nuxt.config.ts", "nuxt.config.js"):
        folder = f"{route[1]}/middleware"
        return [join(folder, name) for name in revision.folders.get(folder, [])[:_MAX_NUXT_FILES]]
    return []


def global_guards(revision: Revision, file: File) -> Iterator[tuple[str, re.Pattern[str]]]:
    """The files in which NestJS or Django is given guards for the whole application, with the pattern of such a row."""
    for sign, (names, pattern) in _GLOBAL_GUARDS.items():
        if file.is_code and sign in file.text and (sign != "django" or declares_routes(file)):
            yield from ((path, pattern) for name in names if (path := _nearest(revision, file.path, name)))


def rows_matching(text: str, pattern: re.Pattern[str]) -> dict[int, str]:
    rows = enumerate(text.split("\n"), 1)
    return {number: row for number, row in rows if pattern.search(row) and is_code_row(row)}


def is_code_row(row: str) -> bool:
    return not _NO_CODE.match(row)


def middleware_paths(graph: Graph, file: File) -> list[str]:
    """The files that `guard_before` reads, known without parsing any."""
    revision, root = graph.revision, next_root(graph.revision, file.path)
    return [
        *(Rerouting(graph, root).middleware if root is not None else ()),
        *server_hooks(revision, file.path),
        *(path for path, _ in global_guards(revision, file)),
        *likely_mounters(revision, file),
        *filter(
            None,
            [
                revision.nearest(folder_of(file.path), "urls.py")
                if "django" in file.text or "rest_framework" in file.text
                else None
            ],
        ),
    ]


def guard_before(file: File, handler: Handler) -> set[Strength]:
    """What is demanded of a caller before the handler and its own guards run."""
    graph = graph_of(file)
    if any(graph.file(path) is None for path in middleware_paths(graph, file)) or server_hooks(
        graph.revision, file.path
    ):
        return {Strength.UNKNOWN}
    if handler.framework in (Framework.NEXT_ROUTE, Framework.NEXT_API):
        paths, url = Rerouting(graph, app_root(graph.revision, file.path)).middleware, url_of(graph.revision, file.path)
        return {guard_at(file.neighbour(path), url) for path in paths}
    rows = (
        row
        for path, pattern in global_guards(graph.revision, file)
        for row in rows_matching(file.neighbour(path).text, pattern).values()
        if not _ONLY_IDENTIFIES.search(row)
    )
    found = {
        Strength.PRIVILEGE if "IsAdmin" in row else Strength.LOGIN
        for row in rows
        if "rest_framework" not in row or "rest_framework" in file.text
    }
    if handler.framework in (Framework.EXPRESS, Framework.FASTAPI, Framework.FLASK, Framework.DJANGO):
        found |= _of_routers(file) | {
            each for call in _hooks(file) if _runs_before(call, handler) for each in _demands(file, call)
        }
    return found


def _hooks(file: File) -> list[Node]:
    return [call for path, call in _guards_and_mounts(file) if path == file.path_then]


@fact
def _guards_and_mounts(file: File) -> list[tuple[str, Node]]:
    return list(guards_and_mounts(graph_of(file), file.path_then))


def _runs_before(hook: Node, handler: Handler) -> bool:
    """`router.use("/admin", guard)` holds for the routes below that path which are declared after it."""
    prefix = re.split(r"[*:]", hook.argument(0).constant or "")[0].rstrip("/")
    return hook.name != "use" or (hook.start <= handler.declaration.start and handler.route.startswith(prefix))


@fact
def _of_routers(file: File) -> set[Strength]:
    """Where the file's router is mounted, and the hooks of Flask and FastAPI."""
    graph = graph_of(file)
    elsewhere = [(graph.file(path), call) for path, call in _guards_and_mounts(file) if path != file.path_then]
    mounters = map(graph.file, likely_mounters(graph.revision, file))
    homes = filter(None, {file, *mounters, *(home for home, _ in elsewhere)})
    found = {each for home, call in elsewhere if home for each in _demands(home, call)}
    return found | {each for home in homes for each in _of_decorated_hooks(home)}


@fact
def _of_decorated_hooks(file: File) -> set[Strength]:
    functions = file.root.find("function") if any(map(file.has_word, _BEFORE_REQUEST)) else []
    hooks = [each for each in functions if any(found.name in _BEFORE_REQUEST for found in decorators_of(each))]
    applied = (guard_named(file, each.callee or each) for hook in hooks for each in decorators_of(hook))
    return {guard.strength for guard in (*applied, *(each for hook in hooks for each in guards_within(file, hook)))}


def _demands(file: File, hook: Node) -> set[Strength]:
    """Of the names and the functions that a call such as `use` or `include_router` is given."""
    names = (each for each in names_used(hook["arguments"]) if each.function is hook.function)
    named = [guard_named(file, each) for each in names if not _GUARDS_NOTHING.search(each.text)]
    written = [guard for each in hook["arguments"].own("function") for guard in guards_within(file, each)]
    return {guard.strength for guard in (*named, *written)}


def _nearest(revision: Revision, path: str, name: str) -> str | None:
    """Above the file, or else the only one: Django keeps its settings in a folder beside the applications."""
    named = revision.named(name)
    return revision.nearest(folder_of(path), name) or (named[0] if len(named) == 1 else None)
