"""The code that runs before a file's handlers, and that may guard them: where it is, and what it demands."""

import re
from collections.abc import Iterator
from functools import lru_cache

from gandalf.change.paths import is_page, is_route
from gandalf.change.regex import lazy_regex
from gandalf.code.access.guards import HandlerGuard, Strength, class_of, guard_named, guards_within, names_used
from gandalf.code.access.next_middleware import guard_at
from gandalf.code.facts import fact
from gandalf.code.frameworks.access import ACCESS_WORDS
from gandalf.code.frameworks.handlers import Framework, Handler, decorators_of
from gandalf.code.frameworks.mounts import declares_routes, guards_and_mounts, likely_mounters
from gandalf.code.frameworks.nextjs.rerouting import Rerouting
from gandalf.code.frameworks.nextjs.routes import Wildcard, app_root, route_at
from gandalf.code.imports.definitions import graph_of
from gandalf.code.imports.graph import Graph
from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.code.revision import Revision, folder_of, join

_MAX_FILES, _MAX_HOOKS = 8, 40
_SVELTEKIT_ROUTE = lazy_regex(r"(?:^|/)routes/(?:.*/)?\+(?:server|(?:page|layout)\.server)\.[jt]s\Z")
_NUXT_ROUTE = lazy_regex(r"((?:.*/)?server)/(?:api|routes)/.*\.[jt]s\Z")
_NO_CODE = lazy_regex(r"\s*(?:$|//|/\*|\*|# )")
# The rows that set guards for the whole application.
_NEST_GUARD = re.compile(r"useGlobalGuards|APP_GUARD|use(?:Class|Existing):.*Guard|\.apply\(")
_DJANGO_GUARD = re.compile(r"(?:Auth|Login)\w*Middleware|\.permissions\.")
_DJANGO_SETTINGS = lazy_regex(r"(?:^|/)settings(?:/(?:__init__|base|common|prod|production))?\.py$")
_ONLY_IDENTIFIES = lazy_regex(
    r"contrib\.auth\.middleware\.Auth|AllowAny|Throttl|APP_GUARD\W*$|import |(?i:logger|cors)"
)
_SETS_A_GUARD = lazy_regex(rf"(?i){ACCESS_WORDS}|guard")
_HAVE_ROUTERS = (Framework.EXPRESS, Framework.FASTAPI, Framework.FLASK, Framework.DJANGO)
_GUARDS_NOTHING = lazy_regex(
    r"(?i)rout|limit|cors|csrf|session(?:middleware)?$|controller|^app$|_?bp$|blueprint|as_view$"
)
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
        return [join(folder, name) for name in revision.folders.get(folder, [])[:_MAX_FILES]]
    return []


def global_guards(revision: Revision, file: File) -> Iterator[tuple[str, re.Pattern[str]]]:
    """The files in which NestJS or Django is given guards for the whole application, with the pattern of such a row."""
    if file.is_code and "@Controller(" in file.text:
        roots = (_nearest(revision, file.path, name) for name in ("main.ts", "app.module.ts"))
        yield from ((path, _NEST_GUARD) for path in dict.fromkeys([*roots, *_modules_with_guards(revision)]) if path)
    elif _uses_django(file) and declares_routes(file):
        yield from ((path, _DJANGO_GUARD) for path in django_settings(revision, file.path))


def django_settings(revision: Revision, path: str) -> list[str]:
    nearest = _nearest(revision, path, "settings.py")
    return [nearest] if nearest else _all_settings(revision)


@lru_cache(2)
def _all_settings(revision: Revision) -> list[str]:
    return sorted(path for path in revision.paths if "settings" in path and _DJANGO_SETTINGS.search(path))[:_MAX_FILES]


@lru_cache(2)
def _modules_with_guards(revision: Revision) -> list[str]:
    """`APP_GUARD` holds for the whole application, whichever module provides it."""
    modules = revision.load(sorted(path for path in revision.paths if path.endswith(".module.ts")))
    return [path for path, text in modules.items() if "APP_GUARD" in text][:_MAX_FILES]


def _uses_django(file: File) -> bool:
    return "django" in file.text or "rest_framework" in file.text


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
            [revision.nearest(folder_of(file.path), "urls.py") if _uses_django(file) else None],
        ),
    ]


def guard_before(file: File, handler: Handler) -> set[Strength]:
    """What is demanded of a caller before the handler and its own guards run."""
    graph = graph_of(file)
    if _is_out_of_sight(file):
        return {Strength.UNKNOWN}
    if handler.framework in (Framework.NEXT_ROUTE, Framework.NEXT_API):
        paths = Rerouting(graph, app_root(graph.revision, file.path)).middleware
        return {guard_at(file.neighbour(path), url_of(graph.revision, file.path)) for path in paths}
    if handler.framework not in _HAVE_ROUTERS:
        return {each.strength for each in _of_application(file)}
    if len(guarding := _guarding_calls(file)) > _MAX_HOOKS:
        return {Strength.UNKNOWN}
    calls = ((home, call) for home, call in guarding if _runs_before(file, handler, home, call))
    guards = (*guards_of_application(file), *(each for home, call in calls for each in _demands(home, call)))
    return {each.strength for each in guards}


def guards_of_application(file: File) -> set[HandlerGuard]:
    """Those of its settings, which go by their rows, and those of its hooks."""
    return _of_application(file) | _of_hooks(file)


@fact
def guards_of_routers(file: File) -> set[HandlerGuard]:
    """Of those in the file and above it, whichever of its routes they hold for."""
    return {each for home, call in _guarding_calls(file) for each in _demands(home, call)}


@fact
def _is_out_of_sight(file: File) -> bool:
    graph = graph_of(file)
    return not all(map(graph.file, middleware_paths(graph, file))) or bool(server_hooks(graph.revision, file.path))


@fact
def _of_application(file: File) -> set[HandlerGuard]:
    entries = (
        entry.strip()
        for path, pattern in global_guards(graph_of(file).revision, file)
        for row in rows_matching(file.neighbour(path).text, pattern).values()
        for entry in re.split(r"""["'],""", row)
        if pattern.search(entry)
    )
    guards = (each for each in entries if _SETS_A_GUARD.search(each) and not _ONLY_IDENTIFIES.search(each))
    own = (each for each in guards if ".permissions." not in each or "rest_framework" in file.text)
    return {HandlerGuard(Strength.PRIVILEGE if "IsAdmin" in each else Strength.LOGIN, each) for each in own}


@fact
def _guards_and_mounts(file: File) -> list[tuple[File, Node]]:
    graph = graph_of(file)
    found = dict.fromkeys(guards_and_mounts(graph, file.path_then))
    return [(home, call) for path, call in found if (home := graph.file(path))]


@fact
def _guarding_calls(file: File) -> list[tuple[File, Node]]:
    calls = _guards_and_mounts(file)
    wrapping = (each for each in calls if "path" not in each[1].name or each[1].argument(1).type == "call")
    return [(home, call) for home, call in wrapping if _demands(home, call)]


def _runs_before(file: File, handler: Handler, home: File, call: Node) -> bool:
    """`router.use("/admin", guard)` holds for the routes below that path which follow it, and a `path` for its view."""
    if call.name in ("path", "re_path"):
        view = (class_of(handler.function) or handler.function)["name"].text
        return bool(home.uses("include", call)) or view in call.text
    prefix = re.split(r"[*:]", call.argument(0).constant or "")[0].rstrip("/")
    is_above = call.start <= handler.declaration.start and handler.route.startswith(prefix)
    return is_above or call.name != "use" or home is not file


@fact
def _of_hooks(file: File) -> set[HandlerGuard]:
    """Those of Flask and FastAPI, in this file and in those that put the application together."""
    graph = graph_of(file)
    mounters = map(graph.file, likely_mounters(graph.revision, file))
    homes = filter(None, {file, *mounters, *(home for home, _ in _guards_and_mounts(file))})
    return {each for home in homes for each in _of_decorated_hooks(home)}


@fact
def _of_decorated_hooks(file: File) -> set[HandlerGuard]:
    functions = file.root.find("function") if any(map(file.has_word, _BEFORE_REQUEST)) else []
    hooks = [each for each in functions if any(found.name in _BEFORE_REQUEST for found in decorators_of(each))]
    applied = (guard_named(file, each.callee or each) for hook in hooks for each in decorators_of(hook))
    return {
        guard for guard in (*applied, *(each for hook in hooks for each in guards_within(file, hook))) if guard.strength
    }


@fact
def _demands(file: File, hook: Node) -> set[HandlerGuard]:
    """Of the names and the functions that a call such as `use` or `include_router` is given."""
    names = (each for each in names_used(hook["arguments"]) if each.function is hook.function)
    named = [guard_named(file, each) for each in names if not _GUARDS_NOTHING.search(each.text)]
    written = [guard for each in hook["arguments"].own("function") for guard in guards_within(file, each)]
    # A router that is mounted under a condition may be served in development alone.
    is_optional = hook.name in ("include_router", "register_blueprint") and hook.inside("if_statement")
    return {guard for guard in (*named, *written) if guard.strength} | (
        {HandlerGuard(Strength.UNKNOWN)} if is_optional else set()
    )


def _nearest(revision: Revision, path: str, name: str) -> str | None:
    """Above the file, or else the only one: Django keeps its settings in a folder beside the applications."""
    named = revision.named(name)
    return revision.nearest(folder_of(path), name) or (named[0] if len(named) == 1 else None)
