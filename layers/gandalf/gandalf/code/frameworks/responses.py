"""HTTP responses, as the common frameworks write them."""

import re
from typing import NamedTuple

from gandalf.code.control import is_awaited, receiver_of, whole_chain
from gandalf.code.facts import fact
from gandalf.code.node import NOTHING, Node
from gandalf.code.patches import Patch, insert, swap
from gandalf.code.project import File

_FETCH_STYLE = re.compile(r"(?:Next)?Response(?:\.json)?")
_CHAIN_STYLE = re.compile(r"(?:res|resp|response|reply)(?:\.\w+)*\.(?:json|send|end|sendStatus)")
_HONO_STYLE = re.compile(r"c\.(?:json|text|body)")
_PYTHON_STYLE = re.compile(r"(?:\w+\.)?(?:HttpResponse|JsonResponse|JSONResponse|PlainTextResponse|Response|jsonify)")
_SETS_STATUS = ("status", "code", "statusCode", "status_code", "writeHead")


class Response(NamedTuple):
    """`code` is the node that gives the status. Without one, the framework answers 200."""

    call: Node
    body: Node
    code: Node

    @property
    def succeeds(self) -> bool:
        return not self.code or bool(re.fullmatch(r"2\d\d|.*HTTP_2\d\d\w*|.*\.OK", self.code.text))

    def with_status(self, status: int) -> list[Patch]:
        call, dotted = self.call, self.call.dotted
        if self.code:
            return [swap(self.code, str(status))] if self.code.type == "number" else []
        if call["arguments"].type != "arguments":
            is_django = call.name in ("HttpResponse", "JsonResponse")
            return [insert(call["arguments"].last.end, f", status={status}")] if is_django and call.arguments else []
        if _CHAIN_STYLE.fullmatch(dotted):
            return [insert(call.callee["object"].end, f".status({status})")]
        second = str(status) if _HONO_STYLE.fullmatch(dotted) else f"{{ status: {status} }}"
        return [insert(self.body.outer.end, f", {second}")] if len(call.arguments) == 1 else []


def responses_in(file: File, node: Node) -> list[Response]:
    found = (_read(file, call) for call in node.own("call", "new_expression") if whole_chain(call) is call)
    return [each for each in found if each]


def returned_bodies(node: Node) -> list[Response]:
    """FastAPI and Flask answer 200 with what a route returns."""
    values = (each.first for each in node.own("return_statement"))
    is_route = node.function.parent.type == "decorated_definition"
    return [Response(value, value, NOTHING) for value in values if is_route and value.type in ("object", "string")]


def _read(file: File, call: Node) -> Response | None:
    dotted, body, second = call.dotted, call.argument(0), call.argument(1)
    if call["arguments"].type == "argument_list":
        return (
            Response(call, body, _python_status(call) or _set_apart(file, call))
            if _PYTHON_STYLE.fullmatch(dotted)
            else None
        )
    if _FETCH_STYLE.fullmatch(dotted):
        is_readable = second.type == "object" and not second.find("spread_element")
        return Response(call, body, second.entry("status") if is_readable else second)
    if _HONO_STYLE.fullmatch(dotted):
        return Response(call, body, second)
    if _CHAIN_STYLE.fullmatch(dotted) and (body or not is_awaited(call)):
        return Response(call, body, _chained_status(call) or _set_apart(file, call))
    return None


def _chained_status(call: Node) -> Node:
    link = call
    while link.type == "call" and link.name not in ("status", "code", "sendStatus"):
        link = link.callee["object"]
    return link.argument(0)


def _set_apart(file: File, call: Node) -> Node:
    """A statement that sets the status, in a block that holds the response."""
    setters = (_status_setters(file).get(block, NOTHING) for block in call.ancestors(call.function))
    return next((each for each in setters if each and (each.start < call.start or receiver_of(call))), NOTHING)


@fact
def _status_setters(file: File) -> dict[Node, Node]:
    statements = reversed(file.root.find("expression_statement"))
    targets = ((each.parent, each.first["left"] or each.first) for each in statements)
    return {block: target for block, target in targets if target.name in _SETS_STATUS}


def _python_status(call: Node) -> Node:
    listed = call.parent.children[1:2] if call.parent.type in ("expression_list", "array") else ()
    positional = [each for each in call.arguments[1:2] if each.type != "keyword_argument"]
    return call.entry("status", "status_code") or [*listed, *positional, NOTHING][0]
