"""A handler's own guards: its refusals, and the wrappers, decorators, dependencies and calls that lead to one."""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.code.access.callers import function_of, identifies
from gandalf.code.control import is_discarded
from gandalf.code.facts import fact
from gandalf.code.frameworks.access import ACCESS_WORDS, guards_in, is_denial, is_guard_name, names_privilege
from gandalf.code.frameworks.handlers import Framework, Handler, decorators_of
from gandalf.code.imports.callees import define_function, define_value
from gandalf.code.imports.definitions import Definition, imported_from_project
from gandalf.code.node import NOTHING, Node, SyntaxTree
from gandalf.code.project import File
from gandalf.code.scope import value_of

_SPEAKS_OF_ACCESS = lazy_regex(rf"(?i){ACCESS_WORDS}|guard|protect|private|verif|secur|signature|user_passes")
_OPENS = lazy_regex(
    r"(?i)(?:is_?)?public(?:_?(?:route|endpoint|api))?|allow_?(?:any|anon\w*|unauth\w*)|(?:skip|no|optional)_?(?:jwt)?auth\w*"
    r"|login_not_required|\w*auth\w*_(?:exempt|optional)|anonymous"
)
_LIMITS_RATE = lazy_regex(r"(?i)(?!.*(?:auth|admin)).*(?:throttl|rate_?limit)")
_PERMISSION = lazy_regex(r"(?i)role|permission|polic|scope|abilit|privilege")
_RESPONSE = lazy_regex(r"\w*Response\w*(?:\.json|\.redirect)?|HTTPException")
_STRATEGY = lazy_regex(r"(?i)jwt|bearer|local|session|basic|key|token|auth|/| ")
_IS_DATA = lazy_regex(r"(?i)schema|dto|interceptor|pipe|serializer")
_TAKES_GUARDS = lazy_regex(r"(?i)handler|request|validation|middleware|dependencies|decorators|classes|auth|guard")
_CLASS_GUARDS = ("permission_classes", "decorators", "method_decorators", "dependencies")
_CLASS_HOOKS = (
    "dispatch",
    "initial",
    "get_permissions",
    "test_func",
    "check_permissions",
    "canActivate",
    "has_permission",
)
_MAX_DEFINITIONS, _MAX_NAME = 3, 100


class Strength(IntEnum):
    NONE = 0
    UNKNOWN = 1  # it stands where a guard would, and what it does is out of sight
    LOGIN = 2
    PRIVILEGE = 3  # a role, a permission, ownership or a secret


class HandlerGuard(NamedTuple):
    strength: Strength = Strength.NONE
    name: str = ""


def strongest(guards: Iterable[HandlerGuard]) -> HandlerGuard:
    return max(guards, key=lambda each: each.strength, default=HandlerGuard())


@fact
def guards_of(file: File, handler: Handler) -> list[HandlerGuard]:
    attached = [guard_named(file, name) for name in attached_to(handler)]
    return [each for each in (*attached, *guards_within(*function_of(file, handler))) if each.strength]


def is_declared_public(handler: Handler) -> bool:
    """By `@Public()`, `AllowAny` or the like."""
    lists = [each.argument(0) for each in decorators_of(handler.function) if each.name == "permission_classes"]
    lists += [each["right"] for each in _class_settings(handler.function.tree, class_of(handler.function))]
    is_emptied = any(each.type == "array" and not each.children for each in lists)
    return is_emptied or any(_OPENS.fullmatch(name.name) for name in attached_to(handler))


def sets_own_access(code: list[Node]) -> bool:
    """It is marked as public, or has permissions in the place of the application's."""
    names = (name.text for part in code for name in part.find("identifier"))
    return any(name in ("permission_classes", "get_permissions") or _OPENS.fullmatch(name) for name in names)


def attached_to(handler: Handler) -> list[Node]:
    """The names in what wraps or decorates a handler or its class, is listed before it, or fills its parameters."""
    function, declaration = handler.function, handler.declaration
    if handler.framework is Framework.NEST or function.exact_type == "function_definition":
        owner = class_of(function)
        parts = [*applied_decorators(handler), *decorators_of(owner), owner["superclasses"]]
        parts += [*_class_settings(owner.tree, owner), *_class_hooks(owner.tree, owner)]
        if handler.framework is Framework.FASTAPI:
            parts += [each[field] for each in function["parameters"].children for field in ("type", "value")]
    elif handler.framework is Framework.EXPRESS:
        *parts, last = declaration.arguments
        parts += _wrappers(last, function) if function or last.type == "call" else ()
    elif handler.framework is Framework.TRPC:
        parts = list(_procedure(declaration.callee["object"]))
    else:
        parts = [
            each for call in declaration.find("call")[:1] if call not in function for each in _wrappers(call, function)
        ]
    return [name for part in parts for name in names_used(part)]


def applied_decorators(handler: Handler) -> list[Node]:
    """In Python, one that stands above the route's own wraps the function only after it has been registered."""
    decorators = decorators_of(handler.function)
    if handler.framework not in (Framework.FLASK, Framework.FASTAPI):
        return decorators
    routes = (
        index
        for index, each in enumerate(decorators)
        if re.fullmatch("route|api_route|get|post|put|patch|delete", each.name)
    )
    return decorators[next(routes, 0) :]


def permission_declared_by(decorator: Node) -> str:
    """`role` for NestJS's `@Roles("admin")`, which only attaches data for a guard to read."""
    found = _PERMISSION.search(decorator.name) if decorator.arguments and not decorator.name.startswith("Api") else None
    return found[0].lower() if found else ""


def class_of(function: Node) -> Node:
    body = (function.parent if function.parent.type == "decorated_definition" else function).parent
    return body.parent if body.parent.type.startswith("class") else NOTHING


def names_used(code: Node) -> list[Node]:
    """Its variables and whole dotted names, without the labels of arguments. A chain goes by its tRPC procedure too."""
    names = (each for each in code.find("identifier", "member") if each.parent["name"] is not each)
    return [each for each in names if each is code or each.parent.type != "member" or each.name.endswith("rocedure")]


@fact
def guard_named(file: File, name: Node, depth: int = _MAX_DEFINITIONS) -> HandlerGuard:
    """Known by its definition, and by its name too."""
    if len(word := name.name) > _MAX_NAME:
        return HandlerGuard()
    found = (find(file, name) for find in (define_function, define_value))
    home, definition = next((each for each in found if each.node and each.node is not name), Definition(file))
    strength = (
        strongest(_guards_defined(home, definition, depth - 1)).strength if definition and depth else Strength.NONE
    )
    if _OPENS.fullmatch(word) or _LIMITS_RATE.match(word) or word in ("UseGuards", "publicProcedure"):
        return HandlerGuard()
    if (is_guard_name(word) and not (definition and word.endswith("rocedure"))) or (strength and names_privilege(word)):
        strength = max(strength, Strength.PRIVILEGE if names_privilege(word) else Strength.LOGIN)
    if strength and _is_told_what_to_demand(name):
        strength = Strength.PRIVILEGE
    is_unseen = not definition and name.dotted.partition(".")[0] in imported_from_project(file) and _is_applied(name)
    if not strength and (is_unseen or (_SPEAKS_OF_ACCESS.search(word) and _is_applied(name))):
        strength = Strength.UNKNOWN
    return HandlerGuard(strength, name.dotted)


def _is_told_what_to_demand(name: Node) -> bool:
    """`checkAccess("charts", "delete")`, but not `AuthGuard("jwt")`."""
    first = name.parent.argument(0).constant if name.parent.callee is name else None
    return bool(first) and not _STRATEGY.search(first or "")


def _is_applied(name: Node) -> bool:
    """A type, an option, a constant or a schema that validates guards nothing."""
    if name.inside("call").name in ("Depends", "Security"):
        return True
    option = name.inside("keyword_argument", "pair").key
    is_data = name.name.isupper() or name.inside("type") or _IS_DATA.search(name.text)
    return not is_data and (not option or bool(_TAKES_GUARDS.search(option)))


def _guards_defined(file: File, definition: Node, depth: int) -> Iterator[HandlerGuard]:
    """Of a function, a class, or a value such as `t.procedure.use(isAdmin)` or `Annotated[User, Depends(…)]`."""
    if definition.type.startswith("class"):
        parts = [definition["superclasses"], *decorators_of(definition), *_class_settings(definition.tree, definition)]
        functions = _class_hooks(definition.tree, definition)
    elif definition.type == "function":
        parts, functions = (
            [each for each in definition["parameters"].children if "Depends" in each.text or "Current" in each.text],
            [definition],
        )
    else:
        parts, functions = [definition, *_procedure(definition)], definition.own("function")
    for function in functions:
        yield from guards_within(file, function, depth)
        if any(is_denial(each) for each in function.find("throw", "return_statement")):
            yield HandlerGuard(Strength.LOGIN)
    names = (name for part in parts for name in names_used(part) if name.function in (definition, definition.function))
    yield from (guard for name in names if (guard := guard_named(file, name, depth)).strength > Strength.UNKNOWN)


@fact
def guards_within(file: File, function: Node, depth: int = _MAX_DEFINITIONS) -> list[HandlerGuard]:
    body = function["body"]
    calls = (call for call in body.find("call") if identifies(file, call))
    called = [guard for call in calls if (guard := guard_named(file, call.callee, depth)).strength > Strength.UNKNOWN]
    return [*called, *(_refusals(file)[each] for each in body.among(_refusing_tests(file)))]


def ignored_refusals(file: File, function: Node) -> Iterator[Node]:
    """The calls whose value is dropped, of a guard that refuses only by the response that it returns."""
    for call in function["body"].own("call"):
        if (
            is_discarded(call)
            and identifies(file, call)
            and _only_returns_refusals(*define_function(file, call.callee))
        ):
            yield call


@fact
def _only_returns_refusals(file: File, function: Node) -> bool:
    refusals = [each["consequence"] for each in function.among(_refusing_tests(file))]
    answers = ((each.last if each.type == "block" else each) for each in refusals)
    are_returned = all(each.type == "return_statement" and _RESPONSE.fullmatch(each.first.dotted) for each in answers)
    return bool(refusals) and are_returned and not function.find("throw")


@fact
def _refusing_tests(file: File) -> list[Node]:
    return list(_refusals(file))


@fact
def _refusals(file: File) -> dict[Node, HandlerGuard]:
    tests = (
        each
        for each in guards_in(file)
        if each.node["condition"] and each.is_about_the_caller and "csrf" not in each.test.lower()
    )
    return {
        each.node: HandlerGuard(
            Strength.PRIVILEGE if each.is_about_privilege else Strength.LOGIN,
            " ".join(each.node["condition"].bare.plain.split()),
        )
        for each in tests
    }


@fact
def _class_settings(_: SyntaxTree, owner: Node) -> list[Node]:
    statements = (each.first for each in owner["body"].children if each.type == "expression_statement")
    return [each for each in statements if each["left"].text in _CLASS_GUARDS]


@fact
def _class_hooks(_: SyntaxTree, owner: Node) -> list[Node]:
    return [each for each in owner.own("function") if each["name"].text in _CLASS_HOOKS]


def _wrappers(value: Node, function: Node) -> Iterator[Node]:
    """`withAuth` and the options in `withAuth(withLog(handler), options)`."""
    if value.type == "call":
        yield value.callee
        yield from (each for argument in value.arguments for each in _wrappers(argument, function))
    elif value.type != "function" and value_of(value) is not function:
        yield from _wrappers(value_of(value), function) if function in value_of(value) else [value]


def _procedure(link: Node) -> Iterator[Node]:
    """The procedure that a chain starts from, and its middleware."""
    while link.type == "call" and link.callee.type == "member":
        yield from link.arguments if link.name == "use" else ()
        link = link.callee["object"].bare
    yield link
