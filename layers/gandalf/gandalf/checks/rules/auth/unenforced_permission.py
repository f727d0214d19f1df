"""A NestJS route declares a permission, and lacks the guard that enforces it.

A decorator such as `@Roles()` only attaches data to the route, which a guard must read. The guard is learnt from the
other routes that have the decorator: it is the one whose name, like the decorator's, speaks of roles or permissions.

It leaves alone a route whose controller has the guard, and a guard that is set for the whole application.

In `src/users.controller.ts`:
    @Controller("users")
    export class UsersController {
      @Get()
      @Roles("admin")
      @UseGuards(JwtGuard, RolesGuard)
      list() { return this.users.list(); }

      @Delete(":id")
      @Roles("admin")
  -   @UseGuards(JwtGuard)
  +   @UseGuards(JwtGuard, RolesGuard)
      remove(@Param("id") id: string) { return this.users.remove(id); }
    }
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.checks.rules.auth._handlers import files_about_access
from gandalf.code.access.guards import class_of, permission_declared_by
from gandalf.code.access.middleware import global_guards, rows_matching
from gandalf.code.access.siblings import name_of, siblings_in_folder
from gandalf.code.frameworks.handlers import Framework, Handler, decorators_of, handlers_in
from gandalf.code.imports.definitions import define, graph_of


@file_check(Scope.AUTH, Category.AUTH, Severity.ERROR, words=("@Controller(",), needs=files_about_access)
def find(file: File) -> Iterator[Violation]:
    for handler in handlers_in(file) if file.is_whole else ():
        for decorator in _decorators(handler) if handler.framework is Framework.NEST else ():
            subject = permission_declared_by(decorator)
            if not subject or _enforcer(handler, subject) or _has_composed_guards(file, handler):
                continue
            if (guard := _usual_enforcer(file, decorator.name, subject)) and not _may_be_global(file, subject):
                guards = [each for each in decorators_of(handler.function) if each.name == "UseGuards"]
                yield Violation(
                    Location.of(file, guards[0] if guards else handler.declaration),
                    Message("Nothing enforces the permission that {handler} declares", handler=name_of(handler)),
                    Message(
                        "@{decorator} only attaches data to the route. The other routes that have it also have "
                        "{guard}, "
                        "which reads it.",
                        decorator=decorator.name,
                        guard=guard,
                    ),
                    Message("Add {guard} to this route's @UseGuards.", guard=guard),
                )
                break


def _decorators(handler: Handler) -> list[Node]:
    return [*decorators_of(handler.function), *decorators_of(class_of(handler.function))]


def _has_composed_guards(file: File, handler: Handler) -> bool:
    """A decorator of the project's own may apply guards, as one made by `applyDecorators` does."""
    return any("UseGuards" in define(file, each.callee).node.text for each in _decorators(handler))


def _enforcer(handler: Handler, subject: str) -> str:
    guards = (guard.name for each in _decorators(handler) if each.name == "UseGuards" for guard in each.arguments)
    return next((name for name in guards if subject in name.lower()), "")


@fact
def _usual_enforcer(file: File, decorator: str, subject: str) -> str:
    own = handlers_in(file)
    others = [*own, *(each.handler for each in siblings_in_folder(file, own[0]))]
    declaring = (each for each in others if any(found.name == decorator for found in _decorators(each)))
    return next(filter(None, (_enforcer(each, subject) for each in declaring)), "")


@fact
def _may_be_global(file: File, subject: str) -> bool:
    graph = graph_of(file)
    for path, pattern in global_guards(graph.revision, file):
        home = graph.file(path)
        if home is None or (rows_matching(home.text, pattern) and re.search(rf"(?i){subject}\w*Guard", home.text)):
            return True
    return False
