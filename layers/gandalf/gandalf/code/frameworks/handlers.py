"""The functions that a framework calls with a request."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from gandalf.change.paths import is_page, is_route
from gandalf.code.facts import fact
from gandalf.code.frameworks.runtime import has_directive
from gandalf.code.imports.definitions import declared_value, imported_modules
from gandalf.code.languages import PYTHON
from gandalf.code.node import NOTHING, Node, SyntaxTree
from gandalf.code.project import File
from gandalf.code.scope import parameters_of, value_of
from gandalf.code.symbols import DEFAULT

METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
REQUEST_NAMES = ("req", "request", "_req", "_request")
_VIEWSET_METHODS = {"list": "GET", "retrieve": "GET", "create": "POST", "update": "PUT", "partial_update": "PATCH"}
_VIEWSET_METHODS |= {"destroy": "DELETE"}
_LOADERS = {"loader": "GET", "action": "POST", "getServerSideProps": "GET", "load": "GET"}
_HOLDS_LOADERS = re.compile(r"(?:^|/)(?:routes|pages)/")
_HAS_ROUTES = re.compile(r"""\.(?:get|post|put|patch|delete|all|route)\(\s*+["'`][/*]""")
# These send requests, with the same names and paths as a router takes.
_CLIENT = re.compile(r"(?i)axios|client|http|fetch|request|agent|^(?:ky|got|cy)\b")
_MAX_WRAPPERS = 5


class Framework(Enum):
    NEXT_ROUTE = auto()  # and SvelteKit's `+server.ts`
    NEXT_API = auto()  # under `pages/api`
    NEXT_PAGE = auto()
    LOADER = auto()  # Remix's loaders and actions, SvelteKit's `load`, and `getServerSideProps`
    SERVER_ACTION = auto()
    TRPC = auto()
    EXPRESS = auto()  # and Fastify, Hono and Koa
    NEST = auto()
    DENO = auto()  # as Supabase's Edge Functions are
    FASTAPI = auto()
    FLASK = auto()
    DJANGO = auto()


class Handler(NamedTuple):
    framework: Framework
    # Nothing where it is written in another file.
    function: Node
    # What registers it, with its wrappers, middleware or decorators. In NestJS it is the route's own decorator.
    declaration: Node
    # In capitals. Empty where it takes any.
    method: str = ""
    # As it is written there. Empty where a file's path or another file gives it.
    route: str = ""


@fact
def handlers_in(file: File) -> list[Handler]:
    if not file.is_code:
        return []
    readers = (_decorated, _views) if file.language is PYTHON else (_exported, _actions, _registered, _nest)
    return [handler for read in readers for handler in read(file)]


def handler_of(file: File, function: Node) -> Handler | None:
    return _by_function(file).get(function)


def decorators_of(node: Node) -> list[Node]:
    """What decorates a function, a class or a parameter, each without its `@`."""
    if node.parent.type != "class_body":
        holders = (node.parent, node) if node.parent.type in ("decorated_definition", "export_statement") else (node,)
        return [each.first for holder in holders for each in holder.children if each.type == "decorator"]
    own = [each.first for each in node.children if each.type == "decorator"]
    return _decorators_beside(node.tree, node.parent).get(node, []) + own


@fact
def _decorators_beside(_: SyntaxTree, body: Node) -> dict[Node, list[Node]]:
    """TypeScript puts a method's decorators beside it."""
    found, waiting = {}, []
    for member in body.children:
        if member.type == "decorator":
            waiting.append(member.first)
        else:
            found[member], waiting = waiting, []
    return found


@fact
def _by_function(file: File) -> dict[Node, Handler]:
    return {handler.function: handler for handler in handlers_in(file) if handler.function}


def _unwrapped(value: Node, depth: int = _MAX_WRAPPERS) -> Node:
    """The function in `withAuth(withLog(handler))`."""
    value = value_of(value)
    if value.type != "call" or not depth:
        return value if value.type == "function" else NOTHING
    return next(filter(None, (_unwrapped(each, depth - 1) for each in reversed(value.arguments))), NOTHING)


def _exported(file: File) -> Iterator[Handler]:
    path = file.path_then
    has_methods = path.endswith(("+server.ts", "+server.js")) or (is_route(path) and "pages/api/" not in path)
    if not (has_methods or is_page(path) or _HOLDS_LOADERS.search(path)):
        return
    for name, export in file.exports.named.items():
        if has_methods and name.lower() in METHODS:
            framework, method = Framework.NEXT_ROUTE, name
        elif name == DEFAULT and is_route(path):
            framework, method = Framework.NEXT_API, ""
        elif name in (DEFAULT, "generateMetadata") and is_page(path):
            framework, method = Framework.NEXT_PAGE, "GET"
        elif name in _LOADERS and _HOLDS_LOADERS.search(path):
            framework, method = Framework.LOADER, _LOADERS[name]
        else:
            continue
        yield Handler(framework, _unwrapped(declared_value(export.node) or export.node), export.node, method)


def _actions(file: File) -> Iterator[Handler]:
    if "use server" not in file.text:
        return
    if has_directive(file.root, "use server") and not (is_page(file.path_then) or is_route(file.path_then)):
        functions = [(_unwrapped(declared_value(each.node)), each.node) for each in file.exports.named.values()]
    else:
        functions = [(each, each) for each in file.root.find("function") if has_directive(each["body"], "use server")]
    yield from (Handler(Framework.SERVER_ACTION, each, node, "POST") for each, node in functions if each)


def _registered(file: File) -> Iterator[Handler]:
    for call in file.calls("query", "mutation") if "rocedure" in file.text else ():
        if "procedure" in call.dotted.lower() and call.arguments:
            yield Handler(Framework.TRPC, _unwrapped(call.argument(0)), call, "GET" if call.name == "query" else "POST")
    for call in file.calls("serve"):
        if call.dotted in ("serve", "Deno.serve") and (function := _unwrapped(call)):
            yield Handler(Framework.DENO, function, call)
    for call in file.calls(*METHODS, "all") if _HAS_ROUTES.search(file.text) else ():
        if (route := _route_of(call)) and _takes_a_handler(call):
            method = "" if call.name == "all" else call.name.upper()
            yield Handler(Framework.EXPRESS, _unwrapped(call.arguments[-1]), call, method, route)


def _route_of(call: Node) -> str:
    """The path in `router.get("/a", f)`, or in `router.route("/a").get(f)`."""
    link, is_chained = call, call.argument(0).type != "string"
    while is_chained and link.type == "call" and link.name != "route":
        link = link.callee["object"]
    route = link.argument(0).constant or ""
    return route if link.callee.type == "member" and route.startswith(("/", "*")) else ""


def _takes_a_handler(call: Node) -> bool:
    last = call["arguments"].last.bare
    is_statement = call.parent.type in ("expression_statement", "member") and call.parent.name not in ("then", "catch")
    is_named = last.type in ("identifier", "member", "call") and is_statement and not _CLIENT.search(call.dotted)
    return last.type == "function" or (is_named and value_of(last).type != "object")


def _nest(file: File) -> Iterator[Handler]:
    for body in file.root.find("class_body") if "Controller(" in file.text or "@nestjs/" in file.text else ():
        for function in (each for each in body.children if each.type == "function"):
            for call in decorators_of(function):
                if call.name.lower() in (*METHODS, "all"):
                    method = "" if call.name == "All" else call.name.upper()
                    yield Handler(Framework.NEST, function, call.parent, method, call.argument(0).constant or "")


def _decorated(file: File) -> Iterator[Handler]:
    for definition in file.root.find("decorated_definition") if "@" in file.text else ():
        function = definition["definition"]
        calls = [each for each in decorators_of(function) if each.type == "call" and _is_route_decorator(each)]
        if calls and function.type == "function":
            call = calls[0]
            listed = [each.constant or "" for each in call.entry("methods").children] or ["GET"]
            method = call.name.upper() if call.name in METHODS else listed[0].upper() if len(listed) == 1 else ""
            framework = Framework.FLASK if call.name == "route" or _uses_flask(file) else Framework.FASTAPI
            yield Handler(framework, function, definition, method, call.argument(0).constant or "")


def _is_route_decorator(call: Node) -> bool:
    """`mock.patch("a.b")` is none."""
    route = (call.entry("path", "rule") or call.argument(0)).constant
    is_path = route is not None and route[:1] in ("", "/")
    is_on_a_router = bool(re.search(r"(?i)router|app|api|blueprint|bp", call.callee["object"].text))
    is_method = call.callee.type == "member" and call.name in (*METHODS, "route", "api_route")
    return is_method and (is_path or is_on_a_router)


def _uses_flask(file: File) -> bool:
    return any(each.startswith(("flask", "quart")) for each in imported_modules(file))


def _views(file: File) -> Iterator[Handler]:
    """Django's views, and the classes of Django, its REST framework and Flask."""
    if not re.search(r"django|rest_framework|flask", file.text):
        return
    is_flask = _uses_flask(file)
    for function in file.root.find("function"):
        declaration = function.parent if function.parent.type == "decorated_definition" else function
        name, owner = function["name"].text, declaration.parent.parent
        parameters = [each.text for each in parameters_of(function)[:2]]
        if owner.type != "class_definition":
            if not is_flask and parameters[:1] == ["request"] and _is_function_view(file, function):
                yield Handler(Framework.DJANGO, function, declaration)
        elif is_flask:
            if name in METHODS and re.search("Resource|View", owner["superclasses"].text):
                yield Handler(Framework.FLASK, function, declaration, name.upper())
        elif parameters == ["self", "request"] and "View" in owner["name"].text + owner["superclasses"].text:
            method = name.upper() if name in METHODS else _VIEWSET_METHODS.get(name, "")
            if method or any(each.name == "action" for each in decorators_of(function)):
                yield Handler(Framework.DJANGO, function, declaration, method)


def _is_function_view(file: File, function: Node) -> bool:
    """A function that its own file calls is a part of a view."""
    name = function["name"].text
    is_placed = "views" in file.path or any(each.name == "api_view" for each in decorators_of(function))
    return is_placed and not function.function and not name.startswith("_") and not file.calls(name)
