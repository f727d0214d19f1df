"""Where a handler learns who calls it, and what it does with that.

Whatever may tell of the caller is taken to, so that only a handler that surely ignores its caller is said to.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto

from gandalf.change.regex import lazy_regex
from gandalf.code.conditions import connective_of, equality_of, is_literal, is_negation
from gandalf.code.control import is_discarded, receiver_of
from gandalf.code.facts import fact
from gandalf.code.frameworks.access import is_denial, is_guard_name, names_privilege
from gandalf.code.frameworks.handlers import REQUEST_NAMES, Framework, Handler, decorators_of
from gandalf.code.imports.callees import define_function
from gandalf.code.imports.definitions import Definition, define, imported_from_project, imported_names
from gandalf.code.languages import PYTHON
from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.code.scope import binding_of, names_in, parameters_of

_IDENTIFIES = lazy_regex(
    r"(?i)cookies|headers|get\w*(?:session|auth|claims|identity)\w*|get_?token|(?:get_?|use)user|\w*current_?\w*(?:user|team)\w*"
    r"|\w*(?:verify|authenticate|authori[sz]e|permission)\w*|(?:is|has|can)_?(?:admin|role|access|auth|perm)\w*|authed"
    r"|create(?:Server|RouteHandler|Pages)\w*Client|validate_?(?:request|session|token)\w*|jwt\w*|decode_?(?:jwt|token)"
)
_REQUESTS = (*REQUEST_NAMES, "ctx", "context", "c", "event", "locals", "res", "reply")
_NOT_THE_CALLER = lazy_regex(
    r"body|json|get_json|text|query|query_params|params?|url|nextUrl|method|formData|arrayBuffer|args|form|values|files?"
    r"|FILES|GET|POST|data|path|db|prisma|drizzle|env|log|logger|ip|signal|status|sendStatus|send|code|end|valid"
    r"|redirect|render|set|setHeader|html|is_json|remote_addr|app"
)
_CREDENTIAL = lazy_regex(r"(?i)auth|token|key|secret|sig|cookie|user(?!.agent)|session|pass|hmac")
# These are handed the request for something else than its caller.
_READS_INPUT = lazy_regex(r"(?i)ip$|ip_?address|limit|^log|console|body|render|cors|json|form|redirect|messages\.|pars")
_GIVEN_INPUT = ("params", "searchParams", "input", "parsedInput", "body", "query", "next", "_")
_INPUT_DECORATORS = ("Body", "Param", "Query", "Res", "Req", "UploadedFile", "UploadedFiles", "Ip")
_DEPENDS_ON_CALLER = lazy_regex(
    r"(?:Depends|Security)\((?!\w*(?:db|database|get_(?:async_)?session)\b)|Current|Header\(|Cookie\("
)
_ABOUT_PRESENCE = lazy_regex(
    r"(?:error|response|status|success|ok|valid|message|authenticated|is_?authenticated|startsWith)"
)
_STEP_TO_CALLER = lazy_regex(r"(?i)token|header|jwt|cookie|bearer|supabase|client|key")
_SENT_PROOF = lazy_regex(r"(?!(?:access|refresh|csrf|max)_?[tT])\w*(?:[tT]oken|[sS]ecret|[sS]ignature|api_?[kK]ey)")
_VARIABLES = ("identifier", "shorthand")
_MAX_CALLS, _MAX_VARIABLES = 3, 5


class CallerUse(Enum):
    NONE = auto()
    PRESENCE = auto()  # it tests that there is one, and no more
    MORE = auto()


def function_of(file: File, handler: Handler) -> Definition:
    """Its own, or the controller that its route names, where that is in sight."""
    if handler.function or handler.framework is not Framework.EXPRESS:
        return Definition(file, handler.function)
    return define_function(file, handler.declaration.arguments[-1])


@fact
def use_of_caller(file: File, handler: Handler) -> CallerUse:
    given = list(_given_parameters(file, handler))
    file, function = function_of(file, handler)
    reads = _reads(file, function, _MAX_CALLS)
    uses = [*reads, *(use for name in given for use in _uses(file, name))]
    if (
        not function
        or (_takes_a_proof(function) and not given)
        or not all(_only_tests(file, each, _MAX_VARIABLES) for each in uses)
    ):
        return CallerUse.MORE
    return CallerUse.PRESENCE if reads or given else CallerUse.NONE


def _takes_a_proof(function: Node) -> bool:
    """A token among the request's fields stands for the caller."""
    fields = (each.constant or each.name for each in function.find("member", "shorthand_pattern", "string"))
    parameters = [name.text for name in parameters_of(function)]
    return "code" in parameters or any(_SENT_PROOF.fullmatch(each[:100]) for each in (*fields, *parameters))


@fact
def identifies(file: File, call: Node, depth: int = _MAX_CALLS) -> bool:
    """Whether a call may look at who calls: by its definition where that is in sight, or else by its name."""
    if is_guard_name(call.name):
        return True
    home, function = define_function(file, call.callee)
    if depth and any(_reads(*each, depth - 1) for each in _functions_handed(file, call)):
        return True
    if function and depth:
        return bool(_reads(home, function, depth - 1))
    if _IDENTIFIES.fullmatch(call.name):
        return True
    is_handed_request = any(each.text in _REQUESTS for each in call.arguments)
    is_unseen = (
        not call["arguments"].children and call.callee.text in imported_from_project(file) and is_discarded(call)
    )
    return (is_handed_request or is_unseen) and not _READS_INPUT.search(call.dotted)


def _functions_handed(file: File, call: Node) -> Iterator[Definition]:
    """Those that a call is given by name, alone or in an object."""
    values = (part for each in call.arguments for part in (each.children if each.type == "object" else [each]))
    found = (define(file, each["value"] or each) for each in values if (each["value"] or each).type in _VARIABLES)
    return (each for each in found if each.node.type == "function")


@fact
def _reads(file: File, function: Node, depth: int) -> list[Node]:
    body = function["body"]
    found = [call for call in body.find("call", "new_expression") if identifies(file, call, depth)]
    for name in (*_REQUESTS, "self", "g", "current_user", "session") if body else ():
        found += [each for each in file.uses(name, body) if _tells_of_caller(file, each)]
    return found + [
        each for each in body.find("this") if re.match(r"(?i)req|.*(?:user|cls|context)$", each.parent.name)
    ]


def _tells_of_caller(file: File, name: Node) -> bool:
    if name.text == "current_user":
        return name.text in imported_names(file) or name.parent["attribute"] is name
    if name.text == "session":  # `db.session` is the database's
        return "flask" in imported_names(file).get(name.text, ("",))[0] and name.parent["attribute"] is not name
    if name.text in ("res", "reply"):
        return name.parent.name == "locals"
    if name.text == "g":
        return file.language is PYTHON and not re.search("db|database|conn", name.parent.text)
    if name.text in ("c", "event", "context") and binding_of(name).value:
        return False
    part = name.outer.parent
    if part.name in ("req", "request") and part.type == "member":
        part = part.outer.parent
    if part.type == "variable_declarator":
        return not all(_NOT_THE_CALLER.fullmatch(each.key) for each in part["name"].children or [part["name"]])
    if part.type != "member" or _NOT_THE_CALLER.fullmatch(part.name):
        return False
    if part.name not in ("headers", "header", "META", "get"):
        return True
    keys = _whole(part).find("string")
    return bool(_CREDENTIAL.search(keys[0].text)) if keys else True


def _given_parameters(file: File, handler: Handler) -> Iterator[Node]:
    """Those that a wrapper, a decorator or a dependency fills."""
    function = handler.function
    for parameter in function["parameters"].children:
        if handler.framework is Framework.NEST:
            is_given = any(each.name not in _INPUT_DECORATORS for each in decorators_of(parameter))
        elif handler.framework is Framework.FASTAPI:
            alias = define(file, parameter["type"].first).node
            is_given = bool(_DEPENDS_ON_CALLER.search(parameter.text + alias.text))
        else:
            continue
        yield from names_in(parameter) if is_given else ()
    is_wrapped = function.outer.parent.type == "arguments" or function not in handler.declaration
    if is_wrapped and handler.framework not in (Framework.NEST, Framework.FASTAPI):
        yield from (each for each in parameters_of(function) if each.text not in (*_REQUESTS, *_GIVEN_INPUT))


def _uses(file: File, name: Node) -> list[Node]:
    return [each for each in file.uses(name.text, name.function) if each.start > name.start]


def _whole(node: Node) -> Node:
    """`await a.b.c()` for its `a`."""
    parent = node.outer.parent
    is_link = parent.type in ("member", "subscript", "call") and parent.first is node.outer
    return _whole(parent) if is_link or parent.type == "await" else node


@fact
def _only_tests(file: File, node: Node, variables: int) -> bool:
    """Whether all that comes of a value is a test that it is there."""
    value = _whole(node)
    parent = value.outer.parent
    if names_privilege(value.dotted) or (node.type == "call" and any(map(_is_input, node.arguments))):
        return False
    if value.awaited.type == "call" and value.awaited is not node and not _asks_only_who(file, value.awaited):
        return False
    while connective_of(parent) or parent.operator == "??" or is_negation(parent) or parent.type == "ternary":
        value, parent = parent, parent.outer.parent
    if equality_of(parent) is not None:
        return any(map(is_literal, parent.children)) and not names_privilege(parent.text)
    if parent["condition"] is value.outer or is_discarded(value) or _is_reported(file, value):
        return True
    names = names_in(receiver_of(value))
    uses = (use for name in names if not _ABOUT_PRESENCE.fullmatch(name.text) for use in _uses(file, name))
    is_plain = not any(names_privilege(name.text) for name in names)
    return bool(names and variables and is_plain) and all(_only_tests(file, use, variables - 1) for use in uses)


def _asks_only_who(file: File, call: Node) -> bool:
    """`supabase.auth.getUser()` and `header.replace(…)`, but not a query that runs as the caller."""
    return identifies(file, call) or call.name in (
        "get",
        "header",
        "startsWith",
        "replace",
        "split",
        "slice",
        "substring",
        "trim",
    )


def _is_input(argument: Node) -> bool:
    """A guard that is told of a record, or of what is needed, tests more than who calls."""
    return (
        bool(re.search(r"(?:Id|_id|\bid|[sS]lug)\b", argument.text))
        or argument.type == "array"
        or names_privilege(argument.text)
    )


def _is_reported(file: File, value: Node) -> bool:
    """It is logged, is part of the refusal, or goes to the next step of finding out who calls."""
    call = value.inside("call")
    if value in call["arguments"] and re.match(r"(?i)console|log", call.dotted):
        return True
    if value in call["arguments"] and identifies(file, call):
        return bool(_STEP_TO_CALLER.search(value.text)) and not any(map(_is_input, call.arguments))
    refusal = value.inside("if_statement")["consequence"]
    is_brief = value in refusal and len(refusal.children) <= 2 and not refusal.find("if_statement")
    return is_brief and (
        is_denial(refusal) or bool(_ABOUT_PRESENCE.fullmatch(value.name)) or value.parent.type == "return_statement"
    )
