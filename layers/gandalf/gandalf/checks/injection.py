"""A request's text, put into SQL, a shell command or code."""

import re
from collections.abc import Iterator

from gandalf.checks.check import check
from gandalf.checks.code.faults import Fault, introduced
from gandalf.code.file import File, fact
from gandalf.code.node import NOTHING, Node
from gandalf.code.scope import binding_of, imported_modules, value_of
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_REQUEST = re.compile(
    r"(?:\w+\.)?(?:req|request)\.(?:query|body|params|json|formData|args|form|GET|POST|query_params|get_json)\b.*"
    r"|(?:.*\.)?(?:searchParams|formData)\.get"
)
_KEEPS_TEXT = re.compile(r"get|trim|strip|lower|upper|to(?:Lower|Upper)Case|toString|json|get_json|formData")
_SQL_CALLS = ("query", "execute", "exec", "raw", "unsafe", "text", "fetch", "fetchrow", "all", "run", "prepare")
_SQL = re.compile(r"(?is)\W*(?:select\b.*\bfrom|insert\s+into|update\b.*\bset|delete\s+from|with\b.*\bselect)\b")
_SHELL_CALLS = ("exec", "execSync", "system", "popen", "run", "call", "check_output", "check_call", "Popen")
_TESTS = re.compile(r"(?i)includes|^has$|test|match|valid|assert|^is|indexOf")
_MAX_HOPS = 6


@check("sql_injection", Scope.GENERAL, Category.INJECTION, Severity.CRITICAL)
@introduced(r"req|searchParams|formData|@\w+\.")
def sql_injection(file: File) -> Iterator[Fault]:
    """A value from the request is pasted into SQL."""
    for call in file.calls(*_SQL_CALLS, "$queryRawUnsafe", "$executeRawUnsafe"):
        sql = value_of(file, call.argument(0))
        if _is_sql(file, sql) and (value := _from_request(file, sql, _MAX_HOPS) or _appended(file, call)):
            explanation = Message("The caller chooses this text, so can end the statement and read or change any row.")
            yield Fault(
                call,
                Message("{value} is pasted into SQL", value=value.text),
                explanation,
                Message("Pass it as a bound parameter."),
            )


@check("command_injection", Scope.GENERAL, Category.INJECTION, Severity.CRITICAL)
@introduced(r"child_process|subprocess|os\.(?:system|popen)|\beval\(")
def command_injection(file: File) -> Iterator[Fault]:
    """A value from the request is run by a shell or by `eval`."""
    for call in file.calls("eval", *_SHELL_CALLS):
        if _runs_text(file, call) and (value := _from_request(file, call.argument(0), _MAX_HOPS)):
            explanation = Message("The caller chooses this text, so can run anything that the server can.")
            fix = Message(
                "Run a fixed program with a list of arguments and no shell. Parse data instead of evaluating it."
            )
            yield Fault(call, Message("{value} is run as a command", value=value.text), explanation, fix)


@fact
def _is_sql(file: File, text: Node) -> bool:
    return bool(_SQL.match(text.text.lstrip("f")[:2000]))


def _appended(file: File, call: Node) -> Node:
    return _additions(file).get((call.function, call.argument(0).name), NOTHING)


@fact
def _additions(file: File) -> dict[tuple[Node, str], Node]:
    """The request's text that `+=` adds to each variable."""
    additions = file.root.find("augmented_assignment", "augmented_assignment_expression")
    values = ((each, _from_request(file, each["right"], _MAX_HOPS)) for each in additions)
    return {(each.function, each["left"].text): value for each, value in values if value}


def _runs_text(file: File, call: Node) -> bool:
    if call.dotted in ("eval", "os.system", "os.popen") or call.entry("shell").text == "True":
        return True
    is_direct = call.callee.type == "identifier" or re.match(r"child_?[pP]rocess\.|cp\.", call.dotted)
    has_shell = {"child_process", "node:child_process"} & imported_modules(file)
    return bool(is_direct and has_shell) and call.name in ("exec", "execSync")


@fact
def _from_request(file: File, node: Node, hops: int) -> Node:
    """The part of an expression that holds the request's own text. Any other call is taken to make it safe."""
    node = node.awaited
    if not hops:
        return NOTHING
    if node.type in ("identifier", "shorthand"):
        name, value, _ = binding_of(file, node)
        is_raw = _from_request(file, value, hops - 1) if value else _is_route_parameter(name)
        return node if is_raw and node.text not in _tested(file, node.function) else NOTHING
    if node.type in ("member", "call") and _REQUEST.fullmatch(node.dotted):
        is_text = node.type == "member" or _KEEPS_TEXT.fullmatch(node.name)
        return node if is_text and node.text not in _tested(file, node.function) else NOTHING
    return next(filter(None, (_from_request(file, part, hops) for part in _parts(node))), NOTHING)


def _parts(node: Node) -> list[Node]:
    match node.type:
        case "string" | "concatenated_string":
            return [each.first for each in node.find("interpolation")]
        case "binary" if node.operator in ("+", "%", "||", "??", "or"):
            return list(node.children)
        case "member" | "subscript" if node.name != "length":
            return [node.first]
        case "call" if node.name == "format":
            return [each["value"] or each for each in node.arguments]
        case "call" if _KEEPS_TEXT.fullmatch(node.name):
            return [node.callee["object"]]
    return []


def _is_route_parameter(name: Node) -> bool:
    """A `str` parameter of a function that a FastAPI or Flask decorator serves."""
    decorator = name.function.parent.first.first
    is_route = decorator.type == "call" and (decorator.argument(0).constant or "").startswith("/")
    return is_route and name.parent["type"].text == "str" and name.parent["value"].name != "Depends"


@fact
def _tested(file: File, function: Node) -> set[str]:
    """What is held against a list or a pattern, or given to a validator. That it is merely present does not count."""
    scope = function or file.root
    calls = (call for call in scope.find("call") if _TESTS.search(call.name))
    members = (each.first for each in scope.find("binary") if each.has_keyword("in") or each.has_keyword("not in"))
    return {
        each.text for each in (*members, *(part for call in calls for part in (*call.arguments, call.callee["object"])))
    }
