"""Where a router is mounted and guarded: Express, Fastify, Hono, Koa, FastAPI, Flask, Django and Nest."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from gandalf.change.regex import lazy_regex
from gandalf.code.frameworks.access import ACCESS_WORDS
from gandalf.code.imports.dependants import is_index
from gandalf.code.imports.graph import Graph
from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.code.revision import Revision, folder_of, join, upwards

_ROUTES = lazy_regex(
    r"""\.(?:get|post|put|patch|delete|all|route)\(\s*+["'`]/|\b(?:APIRouter|Router|Blueprint|Hono)\b[(<]"""
    r"|\burlpatterns\b|\bdjango\.(?:http|shortcuts|views)\b|\brest_framework\b"
)
_MAKES_ROUTER = lazy_regex(r"\b(?:APIRouter|Router|Blueprint|Hono)\b[(<]|\bFastify(?:Instance|Plugin)|\bfastify\.")
_ENTRY_STEMS = ("main", "app", "server", "api", "router", "routes", "index", "__init__")
_MOUNTS = ("use", "route", "register", "mount", "include_router", "register_blueprint", "path", "re_path")
_MAY_MOUNT = lazy_regex(rf"\b(?:{'|'.join(_MOUNTS)})\(")
# What these add runs before the routes that are declared after them, or before all of the router's.
_HOOKS = ("use", "addHook", "add_middleware", "before_request", "useGlobalGuards", "APIRouter", "FastAPI")
_ABOUT_ACCESS = lazy_regex(rf"{ACCESS_WORDS}|guard|protect|verify|csrf|rate.?limit|dependencies", re.IGNORECASE)
# An application, a router of routers, and a file of routes.
_MAX_DEPTH = 3


def declares_routes(file: File) -> bool:
    return file.is_code and bool(_ROUTES.search(file.text))


def likely_mounters(revision: Revision, file: File) -> list[str]:
    """The files above a router's that, by their names, may put the application together. The nearest come first."""
    if not _MAKES_ROUTER.search(file.text):
        return []
    endings = (".py",) if file.path.endswith(".py") else (".ts", ".js", ".mjs")
    names = [stem + ending for stem in _ENTRY_STEMS for ending in endings]
    return [
        path for up in upwards(folder_of(file.path)) for name in names if (path := join(up, name)) in revision.paths
    ]


def guards_and_mounts(graph: Graph, path: str, depth: int = _MAX_DEPTH) -> Iterator[tuple[str, Node]]:
    """The guards of a file's router, the calls that mount it, and the same for the files that those stand in."""
    yield from ((path, call) for call in hooks_in(graph.file(path)))
    for importer in graph.members if depth else ():
        if importer != path and (mounts := list(_mounts(graph, importer, path))):
            yield from ((importer, call) for call in mounts)
            yield from guards_and_mounts(graph, importer, depth - 1)


def hooks_in(file: File | None) -> list[Node]:
    """Those that are about access. `app.use("/auth", authRoutes)` only mounts another router."""
    calls = file.calls(*_HOOKS) if file else []
    own = (call for call in calls if "route" not in call["arguments"].last.dotted.lower())
    return [call for call in own if _ABOUT_ACCESS.search(call["arguments"].plain)]


def _mounts(graph: Graph, importer: str, path: str) -> Iterator[Node]:
    file = graph.file(importer)
    if not (file and _MAY_MOUNT.search(file.text) and _is_named_in(file, path)):
        return
    for link in (link for link in graph.links(importer) if path in graph.targets(link)):
        # Of `from routers import a, b`, only one name is this file.
        bindings = [
            each for each in link.statement.bindings if link.target == path or path.endswith(f"/{each.name}.py")
        ]
        uses = [use for each in bindings for use in file.uses(each.local, file.root)]
        for node in (link.statement.node, *uses):
            calls = (each for each in node.ancestors(node.function) if each.type == "call" and each.name in _MOUNTS)
            if (call := next(calls, None)) and node in call["arguments"]:
                yield call


def _is_named_in(file: File, path: str) -> bool:
    """A file that cannot import this one is not parsed. An alias may stand for an index's folder."""
    return is_index(path) or PurePosixPath(path).stem in file.text
