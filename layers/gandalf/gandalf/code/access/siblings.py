"""The handlers that stand beside one, and the routes that are open to all by their nature."""

import re
from bisect import bisect_left
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, TypeVar

from gandalf.change.paths import is_route, ships, word
from gandalf.change.regex import lazy_regex
from gandalf.code.access.guards import class_of, is_declared_public
from gandalf.code.facts import fact
from gandalf.code.frameworks.handlers import Framework, Handler, decorators_of, handlers_in
from gandalf.code.frameworks.nextjs.routes import written_url
from gandalf.code.imports.definitions import graph_of
from gandalf.code.project import File
from gandalf.code.revision import Revision, folder_of, join, upwards
from gandalf.code.scope import function_name

T = TypeVar("T")

_SIGNS_IN = "(?:log|sign).?(?:in|out|up|off)|register|o?auth|authenticate|sso|saml|oidc|nextauth|callbacks?|setup"
_PUBLIC = lazy_regex(
    word(
        rf"{_SIGNS_IN}|(?:web.?)?hooks?|ipn|health\w*|heartbeat|ping|ready|version|forgot|reset|recovery?"
        r"|registration|verify|verification"
        r"|confirm\w*|activate|magic|otp|refresh|invit(?:e|ation)s?|(?:un)?subscribe|newsletter|waitlist|contact|feedback|leads?"
        r"|public|shared?|embed|og|sitemap|robots|rss|feed|track\w*|click|views?|impression|beacon|telemetry|csp|manifest"
        r"|well.known|openapi|guest|anonymous|demo|token|checkout"
    )
)
_PUBLIC_AMONG_ADMINS = lazy_regex(word(rf"{_SIGNS_IN}|forgot|health"))
_FOR_ADMINS = lazy_regex(word("admins?|superadmin|backoffice|staff") + r"|(?:^|/)(?:internal|cron)(?![\w-])")
_EDGE_FUNCTION = lazy_regex(r"(?:^|/)supabase/functions/[^/_][^/]*/index\.[jt]s$")
# All of an application's routes stand in these, so they have less in common.
_HOLDS_ALL = lazy_regex(r"(?:^|/)(?:api|app|pages|v\d+|functions)$")
_READS = ("GET", "HEAD", "OPTIONS")
_CHANGES = lazy_regex(
    r"(?i)_?(?:delete|remove|destroy|update|upsert|insert|create|save|commit|add|set|send|edit)(?!Header|\w*Client)"
)
_MAX_FILES, _ENOUGH_FILES, _MAX_HANDLERS = 10, 3, 60


class Sibling(NamedTuple):
    file: File
    handler: Handler


def name_of(handler: Handler) -> str:
    """What tells it from the others of its file, in both revisions."""
    if handler.framework is Framework.EXPRESS:
        return f"{handler.method or 'ALL'} {handler.route}"
    if handler.framework is Framework.NEXT_ROUTE:
        return handler.method
    name = function_name(handler.function) if handler.function else ""
    return ".".join(filter(None, (class_of(handler.function)["name"].text, name.removeprefix("default")))) or "handler"


def title_of(file: File, handler: Handler) -> str:
    """As `name_of`, and with its URL where only the file's path gives that."""
    if handler.framework in (Framework.NEXT_ROUTE, Framework.NEXT_API) and is_route(file.path):
        return f"{handler.method} {written_url(file.path)}".strip()
    return name_of(handler)


def is_new(file: File, handler: Handler) -> bool:
    """In the base it is one that the change takes away: a fault that was there is then known wherever it moves."""
    return _held(file.before if file.is_head else file.project.head(file.path)).isdisjoint(_identities(handler))


@fact
def _held(file: File) -> set[str]:
    return {each for handler in handlers_in(file) for each in _identities(handler)}


def _identities(handler: Handler) -> list[str]:
    return [name_of(handler), *([f"{handler.method} {handler.route}"] if handler.route.strip("/") else [])]


@fact
def writes(_: File, handler: Handler) -> bool:
    """By its method, or by what it calls where it takes any, as a server action does."""
    if handler.method and handler.framework is not Framework.SERVER_ACTION:
        return handler.method not in _READS
    return any(_CHANGES.match(call.name) for call in handler.function.find("call"))


@fact
def is_public(file: File, handler: Handler) -> bool:
    return handler.method == "OPTIONS" or is_declared_public(handler) or is_public_address(_address(file, handler))


def is_public_name(name: str) -> bool:
    return is_public_address(_words(name))


def is_public_address(address: str) -> bool:
    return bool((_PUBLIC_AMONG_ADMINS if _FOR_ADMINS.search(address) else _PUBLIC).search(address))


@fact
def is_for_admins(file: File, handler: Handler) -> bool:
    return bool(_FOR_ADMINS.search(_address(file, handler)))


def _address(file: File, handler: Handler) -> str:
    """The words that say what it is for: in its path, its route and its names."""
    path = re.sub(r"^.*?(?:^|/)(?:app|pages|functions|routes|routers|src)/|\([^/]*\)|views?(?=\.py|/)", "", file.path)
    prefixes = (each.argument(0).constant or "" for each in decorators_of(class_of(handler.function)))
    return _words(" ".join((path, handler.route, name_of(handler), *prefixes)))


def _words(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"View(?:Set)?\b|_view\b", "", text)).lower()


def siblings_in_file(file: File, handler: Handler) -> list[Sibling]:
    """The nearest of its class or its router."""
    handlers = _by_router(file)[_router_of(handler)]
    place = bisect_left(handlers, handler.declaration.start, key=lambda each: each.declaration.start)
    return [Sibling(file, each) for each in _around(handlers, place, _MAX_HANDLERS) if each != handler]


def _around(items: list[T], place: int, count: int) -> list[T]:
    start = max(0, min(place - count // 2, len(items) - count))
    return items[start : start + count]


@fact
def _by_router(file: File) -> dict[str, list[Handler]]:
    routers: dict[str, list[Handler]] = {}
    for handler in sorted(handlers_in(file), key=lambda each: each.declaration.start):
        routers.setdefault(_router_of(handler), []).append(handler)
    return routers


def _router_of(handler: Handler) -> str:
    if handler.framework is Framework.EXPRESS:
        return handler.declaration.dotted.partition(".")[0]
    decorators = decorators_of(handler.function) if handler.framework in (Framework.FASTAPI, Framework.FLASK) else []
    routers = (each.callee["object"].text for each in decorators if each.argument(0).constant == handler.route)
    return class_of(handler.function)["name"].text or next(routers, "")


def siblings_in_folder(file: File, handler: Handler) -> list[Sibling]:
    graph = graph_of(file)
    files = filter(None, map(graph.file, sibling_paths(graph.revision, file.path_then)))
    alike = (
        Sibling(other, each) for other in files for each in handlers_in(other) if each.framework is handler.framework
    )
    return list(islice(alike, _MAX_HANDLERS))


def sibling_paths(revision: Revision, path: str) -> list[str]:
    """Where files are routes, those below the nearest folder that has a few. Elsewhere, those of its own folder."""
    if is_route(path) or _EDGE_FUNCTION.search(path):
        folder = shared_folder(revision, path)
        others = _routes_below(revision, folder)
    else:
        folder, ending = folder_of(path), path[path.rfind(".") :]
        others = [
            each
            for name in revision.folders.get(folder, ())
            if name.endswith(ending) and ships(each := join(folder, name))
        ]
    place = bisect_left(others, path)
    return [each for each in _around(others, place, _MAX_FILES + 1) if each != path]


def shared_folder(revision: Revision, path: str) -> str:
    found = ""
    for folder in upwards(folder_of(path)):
        if _HOLDS_ALL.search(folder) or not folder:
            return found or folder
        count = len(_routes_below(revision, folder))
        found = folder if count > 1 else found
        if count > _ENOUGH_FILES or (count > 1 and _FOR_ADMINS.fullmatch(folder.rpartition("/")[2])):
            break
    return found


def has_folder_of_its_own(file: File) -> bool:
    """Whether its siblings share a subject, such as `api/admin`, and not only the application."""
    path, revision = file.path_then, graph_of(file).revision
    if is_route(path) or _EDGE_FUNCTION.search(path):
        return not _HOLDS_ALL.search(shared_folder(revision, path))
    is_split_router = len(handlers_in(file)) == 1 and handlers_in(file)[0].framework is Framework.TRPC
    return is_split_router or bool(_FOR_ADMINS.search(folder_of(path).rpartition("/")[2].lower()))


def _routes_below(revision: Revision, folder: str) -> list[str]:
    routes = _route_files(revision)
    return routes[bisect_left(routes, f"{folder}/") : bisect_left(routes, f"{folder}0")]  # `0` follows `/`


@lru_cache(2)
def _route_files(revision: Revision) -> list[str]:
    paths = (path for path in revision.paths if "route." in path or "pages/api/" in path or "functions/" in path)
    return sorted(path for path in paths if (is_route(path) and ".test." not in path) or _EDGE_FUNCTION.search(path))
