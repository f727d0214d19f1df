"""Code that receives another service's webhooks."""

import re

from gandalf.change.regex import lazy_regex
from gandalf.code.facts import fact
from gandalf.code.frameworks.handlers import REQUEST_NAMES
from gandalf.code.node import Node
from gandalf.code.project import File
from gandalf.code.scope import function_name, parameters_of

MAY_RECEIVE = ("req", "construct")

_PROVIDER_EVENT = lazy_regex(
    r"(?:checkout\.session|customer\.subscription|payment_intent|setup_intent|charge|invoice)\.[a-z_.]+"
    r"|subscription_(?:created|updated|cancelled)|order_created|PAYMENT\.\w+\.\w+|BILLING\.SUBSCRIPTION\.\w+"
)
_RECEIVER_PATH = lazy_regex(r"(?i)web[_-]?hooks?(?:[/_-][\w-]+)?(?:/route|/index|/\+server)?\.\w+$")
_MENTIONS = ("stripe", "webhook", "web_hook", "checkout.session.", "customer.subscription.", "payment_intent.")
_MANAGES = lazy_regex(r"get(?:Server)?Session|auth\.getUser|\bauth\(\)|current_user|\b(?:DELETE|PATCH)\b")
_BODY = ("json", "text", "body", "rawBody", "get_json", "get_data", "data", "arrayBuffer")
_BODY_READERS = ("buffer", "getRawBody", "readBody", "readRawBody")
_DISPATCH = lazy_regex(r"(?i)(?:event|evt|payload|body)\W{0,7}_?(?:type|name|event)|\btype\b.{0,9}\w\.\w")


@fact
def is_receiver(file: File) -> bool:
    """An API that lets signed-in users edit their own webhooks has the same kind of path, and is none."""
    is_named = _RECEIVER_PATH.search(file.path) and not re.search(r"(?:^|/)(?:admin|settings)/", file.path)
    if not (_mentions_webhooks(file.path) or _mentions_webhooks(file.text)):
        return False
    reads = body_reads(file)
    return bool(
        verifications(file) or (reads and (provider_events(file) or (is_named and not _MANAGES.search(file.plain))))
    )


@fact
def verifications(file: File) -> list[Node]:
    calls = file.calls("constructEvent", "constructEventAsync", "construct_event")
    return sorted(calls, key=lambda call: call.start)


@fact
def provider_events(file: File) -> list[Node]:
    """The names of payment events that the file tests for."""
    tested = (each for each in file.root.find("string") if _is_tested(each))
    return [each for each in tested if _PROVIDER_EVENT.fullmatch(each.constant or "")]


@fact
def body_reads(file: File) -> list[Node]:
    return [each for each in in_receiver(file, "member", "call", "object_pattern") if reads_body(each)]


def reads_body(node: Node) -> bool:
    if node.type == "object_pattern":
        return node.parent["value"].name in REQUEST_NAMES and any(each.key == "body" for each in node.children)
    if node.name in _BODY_READERS:
        return node.argument(0).name in REQUEST_NAMES
    return node.name in _BODY and (node.callee or node)["object"].name in REQUEST_NAMES


def in_receiver(file: File, *types: str) -> list[Node]:
    """The nodes of these types, but for those in the file's other routes."""
    others = _other_routes(file)
    return [node for node in file.root.find(*types) if not others or others.isdisjoint(node.enclosing_functions())]


def dispatches(node: Node) -> bool:
    """Whether code chooses what to do by an event's type."""
    tests = [each.first for each in node.find("switch_statement", "match_statement", "if_statement")]
    return any(_DISPATCH.search(each.text) for each in tests)


def _mentions_webhooks(text: str) -> bool:
    lowered = text.lower()
    return any(word in lowered for word in _MENTIONS)


def _is_tested(text: Node) -> bool:
    return text.parent.type in ("switch_case", "binary", "case_pattern") or text.parent["key"] is text


@fact
def _other_routes(file: File) -> set[Node]:
    signs = sorted([*verifications(file), *provider_events(file)], key=lambda each: each.start)
    routes = ((each, _route_of(file, each)) for each in file.root.find("function")) if signs else ()
    return {each for each, route in routes if route and not _mentions_webhooks(route) and not each.among(signs)}


def _route_of(file: File, function: Node) -> str:
    """The path that a function is served at, or the name of a Django view."""
    holder = function.outer.parent
    registration = holder.first.first if holder.type == "decorated_definition" else holder.parent
    path, name = registration.argument(0).constant or "", function_name(function)
    is_view = function.exact_type == "function_definition" and [each.text for each in parameters_of(function)[:1]] == [
        "request"
    ]
    return path + name if path.startswith("/") or (is_view and len(file.uses(name, file.root)) == 1) else ""
