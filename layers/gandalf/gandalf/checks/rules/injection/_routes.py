"""What stands between a caller and the function that reads their request."""

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import File, Node, fact
from gandalf.code.access.guards import guards_of
from gandalf.code.frameworks.access import ACCESS_WORDS
from gandalf.code.frameworks.handlers import Framework, Handler, handler_of, handlers_in
from gandalf.code.frameworks.runtime import is_server_file
from gandalf.code.scope import function_name

_ADMIN = lazy_regex(r"(?i)admin|super_?user|staff")
_VALIDATES_NOTHING = lazy_regex(rf"(?i){ACCESS_WORDS}|user|protect|upload|multer|limit|cors|cache|json|urlencoded|log")


def is_sent_by_an_admin(file: File, site: Node) -> bool:
    guards = (guard.name for home, handler in _handlers_around(file, site) for guard in guards_of(home, handler))
    return any(map(_ADMIN.search, (file.path, *guards)))


def may_be_validated(file: File, site: Node) -> bool:
    """By a pattern in its route, or by what Express or Fastify runs before it."""
    handlers = [handler for _, handler in _handlers_around(file, site) if handler.framework is Framework.EXPRESS]
    before = (step.dotted for handler in handlers for step in handler.declaration.arguments[1:-1])
    return any("(" in each.route for each in handlers) or not all(map(_VALIDATES_NOTHING.search, before))


def is_only_called_by_the_server(file: File, site: Node) -> bool:
    """A server action that no page or component names may be a helper that no caller can reach."""
    names = [function_name(each.function) for _, each in _handlers_around(file, site)]
    texts = file.project.change.texts
    users = [path for name in names if name for path, text in texts.items() if name in text and path != file.path]
    return bool(users) and all(path.endswith(".ts") and is_server_file(file.neighbour(path)) for path in users)


def _handlers_around(file: File, site: Node) -> list[tuple[File, Handler]]:
    return [each for function in site.enclosing_functions() for each in _registrations(file, function)]


@fact
def _registrations(file: File, function: Node) -> list[tuple[File, Handler]]:
    """Where a function is made a handler: in its own file, or as a controller is in a file of routes."""
    if handler := handler_of(file, function):
        return [(file, handler)]
    name = function_name(function)
    texts = file.project.change.texts if name and function["parameters"].first.text.startswith("req") else {}
    routers = (file.neighbour(path) for path, text in texts.items() if "outer" in text and name in text)
    return [
        (each, handler)
        for each in routers
        for handler in handlers_in(each)
        if name in handler.declaration["arguments"].last.text
    ]
