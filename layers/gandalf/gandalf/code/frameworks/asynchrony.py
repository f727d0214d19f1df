"""Which calls give a promise or a coroutine, and which uses need its result."""

import re

from gandalf.change.paths import ships
from gandalf.change.regex import lazy_regex
from gandalf.code.control import is_awaited, receiver_of, whole_chain
from gandalf.code.facts import fact
from gandalf.code.frameworks.queries import is_lazy_query
from gandalf.code.frameworks.runtime import changed_files
from gandalf.code.imports.definitions import define
from gandalf.code.node import Node
from gandalf.code.project import File, Project
from gandalf.code.scope import binding_of, function_name

_LIBRARY = lazy_regex(
    r".*\.(?:sendMail|sendEmail|sendTransacEmail|emails\.send|\$transaction|\$executeRaw\w*)|(?:sgMail|sendgrid)\.send"
    r"|(?:.*\.)?stripe\.(?:\w+\.){1,3}(?:create|update|retrieve|list|del|cancel)|fetch|Promise\.all"
    r"|.*\.auth\.(?:getUser|getSession|signOut|signUp|signInWith\w+|exchangeCodeForSession|admin\.\w+)"
    r"|.*\.storage\.from\.(?:upload|remove)|bcrypt\.(?:compare|hash)|(?:req|request)\.(?:json|text|formData)"
    r"|getServerSession|\w*[rR]ate[lL]imit\w*\.limit"
)
_HANDLED = lazy_regex(r"\.(?:then|catch|finally|run|all|get|prepare|toSQL|subscribe|as)\b(?<!Promise\.all)")
_SESSION_METHODS = ("commit", "execute", "exec", "flush", "refresh", "rollback", "delete", "get", "scalar", "scalars")
_PROMISE_MEMBERS = ("then", "catch", "finally", "close", "send", "cancel")
_RESULT_METHODS = ("map", "forEach", "reduce", "some", "every", "includes", "json")
_SERIALISERS = ("json", "stringify", "parse", "constructEvent")
_WRITERS = ("create", "update", "upsert", "insert")
_MAX_USES = 30


def callers_of_newly_async(project: Project) -> list[File]:
    """The unchanged files that name a function which the change makes async."""
    edited = (file for file in changed_files(project) if file.is_code and file.diff and file.diff.removed)
    gaining = (file for file in edited if file.diff and any("async" in line.text for line in file.diff.added))
    names = {name for file in gaining for name in _functions(file, True) & _functions(file.before, False)}
    change = project.change
    unchanged = (project.head(path) for path in change.texts if names and path not in change.files and ships(path))
    return [file for file in unchanged if not names.isdisjoint(re.findall(r"\w+", file.text))]


def _functions(file: File, is_async: bool) -> set[str]:
    return {function_name(each) for each in file.root.own("function") if each.is_async is is_async} - {""}


def is_handled(file: File, call: Node) -> bool:
    """By a method of the promise, or by one that runs a query at once or makes it part of another."""
    return file.language.has_promises and bool(_HANDLED.search(call.dotted))


def gives_promise(file: File, call: Node) -> bool:
    home, function = define(file, call.callee)
    if function.type == "function":
        return _returns_promise(home, function)
    return is_library_promise(call) if file.language.has_promises else _is_library_coroutine(call)


def is_library_promise(call: Node) -> bool:
    dotted, takes_callback = call.dotted, any(each.type == "function" for each in call.arguments[1:])
    is_known = call.type == "call" and (_LIBRARY.fullmatch(dotted) or is_lazy_query(call))
    return bool(is_known) and not takes_callback and not _HANDLED.search(dotted)


def is_taken_for_result(file: File, call: Node) -> bool:
    """Tested, taken apart or asked for a field, at once or by the first use of the variable that holds it."""
    if is_awaited(call) or whole_chain(call) is not call:
        return False
    holder = receiver_of(call)
    is_declared = call.outer.parent.type == "variable_declarator" or not file.language.declares_variables
    if holder.type == "identifier" and is_declared:
        uses = [use for use in _first_uses(file, holder.text, call.function) if use.start > call.end]
        is_kept = any(map(_treats_as_promise, uses)) or _is_awaited_in_markup(file, holder.text)
        return bool(uses) and not is_kept and binding_of(uses[0]).name is holder and _needs_result(uses[0])
    return holder.type == "object_pattern" or _needs_result(call)


@fact
def _returns_promise(file: File, function: Node) -> bool:
    if function.parent.type == "decorated_definition" or function.own("yield", "yield_expression"):
        return False
    body = function["body"]
    value = body.last.first if body.type == "block" and body.last.type == "return_statement" else body
    is_declared = function["return_type"].first["name"].text == "Promise" or is_library_promise(value.bare)
    return function.is_async or (is_declared and file.language.has_promises)


def _is_library_coroutine(call: Node) -> bool:
    session = binding_of(call.callee["object"]).name.parent["type"] if call.name in _SESSION_METHODS else None
    return call.dotted == "asyncio.sleep" or bool(session and "AsyncSession" in session.text)


@fact
def _first_uses(file: File, name: str, function: Node) -> list[Node]:
    return file.uses(name, function)[:_MAX_USES]


def _treats_as_promise(use: Node) -> bool:
    parent = use.outer.parent
    return parent.type == "await" or parent.name in _PROMISE_MEMBERS or use.inside("call").dotted.startswith("Promise.")


@fact
def _is_awaited_in_markup(file: File, name: str) -> bool:
    return any("#await" in file.rows[line - 1] for line in file.lines_in_markup(name))


def _needs_result(value: Node) -> bool:
    value, parent = value.outer, value.outer.parent
    match parent.type:
        case "member":
            is_called = parent.parent.callee is parent
            is_of_result = parent.name in _RESULT_METHODS if is_called else parent.name not in _PROMISE_MEMBERS
            return parent["object"] is value and is_of_result
        case "unary":
            return parent.operator in ("!", "")
        case "binary":
            return parent.operator in ("&&", "and") and _needs_result(parent)
        case "pair" | "object":
            return value.inside("arguments").parent.name in (*_SERIALISERS, *_WRITERS)
        case "arguments":
            return parent.parent.name in _SERIALISERS
        case "for_in_statement":
            return parent["right"] is value and not parent.has_keyword("await")
        case "interpolation":
            return parent.parent.parent.type != "call"  # a tag, such as `sql`, takes subqueries
    return parent["condition"] is value
