"""Where each framework puts what a caller sends."""

import re

from gandalf.change.paths import is_route
from gandalf.change.regex import lazy_regex
from gandalf.code.facts import fact
from gandalf.code.flow.model import ANY, Flow, FlowOrigin, FlowSource, FlowStep, Keys
from gandalf.code.flow.schemas import constrain_by_schema, constrain_by_type, is_injected
from gandalf.code.flow.variables import BoundParameter
from gandalf.code.frameworks.handlers import REQUEST_NAMES, Framework, Handler, decorators_of, handler_of
from gandalf.code.frameworks.queries import is_query
from gandalf.code.frameworks.runtime import in_browser
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File

# A file with none of these reads nothing of a request.
_MAY_READ_A_REQUEST = lazy_regex(
    r"req|earchParams|formData|use server|rocedure|location|[.(]query|params|Body\b|getQuery|Controller\(|@\w+\.\w+\("
)

# The parts of a request, by the keys that lead to them.
_PARTS = {
    # Express, Fastify, Koa, Hono, and the Fetch API of Next.js and Deno
    r"query|body|params?|json|text|formData|parseBody|(?:(?:nextUrl|url)\.)?searchParams": FlowSource.FIELD,
    # Django and its REST framework, Flask and Starlette. Django takes the folders off an upload's name.
    r"GET|POST|data|query_params|args|form|values|get_json|get_data": FlowSource.FIELD,
    r"files(?=\..*(?:filename|read|stream))": FlowSource.FIELD,
    # Multer takes the folders off an upload's name.
    r"path_params|view_args|files?(?=\..*originalname)": FlowSource.SEGMENT,
    r"headers?|cookies|COOKIES": FlowSource.HEADER,
}
_PART = {lazy_regex(rf"(?:{pattern})(?:\.|$)"): source for pattern, source in _PARTS.items()}
_CONTEXTS = ("c", "ctx", "context", "event", "self", "this")
_FORMS = ("searchParams", "formData")
# The page's own address, by the dotted path from a global or from a hook's result.
_ADDRESS = lazy_regex(
    r"(?:(?:window|document)\.)?location\.(?:search|hash|(?:href\.)?searchParams)|useSearchParams"
    r"|\$?page\.url\.searchParams|(?:useRouter|useRoute|this\.\$route)\.query|useLocation\.(?:search|hash)"
)
_CALLS = {
    **dict.fromkeys(
        ("getQuery", "readBody", "readFormData", "getRouterParam", "getRouterParams"), FlowSource.FIELD
    ),  # h3
    **dict.fromkeys(("headers", "cookies"), FlowSource.HEADER),  # Next.js
}
_NEST_DECORATORS = {
    "Body": FlowSource.FIELD,
    "Query": FlowSource.FIELD,
    "Param": FlowSource.FIELD,
    "Headers": FlowSource.HEADER,
}
# tRPC and the libraries that wrap server actions give the input under these names, and its schema by those calls.
_INPUTS, _SCHEMA_CALLS = ("input", "parsedInput"), ("input", "schema", "inputSchema")


@fact
def may_read_a_request(file: File) -> bool:
    written = (row for number, row in enumerate(file.text.split("\n"), 1) if number not in file.minified_lines)
    return is_route(file.path) or any(map(_MAY_READ_A_REQUEST.search, written))


def from_global(file: File, name: Node, keys: Keys) -> Flow | None:
    """A name that nothing in the file binds: Flask's `request`, a browser's `location`, or any in a bare diff."""
    source = FlowSource.ADDRESS if _ADDRESS.match(".".join((name.text, *keys))) else _by_name(file, name, keys)
    return _flow(source, name.text, keys) if source else None


def from_call(file: File, call: Node, keys: Keys) -> Flow | None:
    source = FlowSource.ADDRESS if _ADDRESS.match(".".join((call.name, *keys))) else _CALLS.get(call.dotted)
    if source:
        return _flow(source, call.name, keys)
    return (
        _flow(FlowSource.STORED, f"{file.path}:{call.start}", keys, FlowStep.at(file, call)) if is_query(call) else None
    )


def from_parameter(file: File, parameter: BoundParameter, keys: Keys) -> Flow | None:
    """Nothing for what a framework gives a handler besides the request."""
    name, function = parameter.name, parameter.function
    root, handler, path = f"{file.path}:{parameter.node.start}", handler_of(file, function), (*parameter.keys, *keys)
    declared = parameter.node["type"].text
    if (source := _by_name(file, name, keys)) and (
        name.text not in REQUEST_NAMES or _may_be_a_request(declared, handler)
    ):
        return _flow(source, root, path)
    if handler:
        return _from_handler(file, handler, parameter, _flow(FlowSource.FIELD, root, path))
    place = function.start, parameter.position, name.text
    return Flow(FlowOrigin(FlowSource.PARAMETER, root, path, place), ())


def _flow(source: FlowSource, root: str, keys: Keys, *steps: FlowStep) -> Flow:
    return Flow(FlowOrigin(source, root, tuple(key for key in keys if key != ANY)), steps)


def _as(source: FlowSource | None, flow: Flow) -> Flow | None:
    return _flow(source, flow.origin.root, flow.origin.keys) if source else None


def _by_name(file: File, name: Node, keys: Keys) -> FlowSource | None:
    """A request is known by its usual names wherever it is passed."""
    if name.text in REQUEST_NAMES:
        return _part_at(keys)
    if name.text in _CONTEXTS and keys:
        return _part_at(keys[1:]) if keys[0] in REQUEST_NAMES else None
    if name.text in _FORMS and in_browser(file, name):
        return FlowSource.ADDRESS if name.text == "searchParams" else None
    return FlowSource.FIELD if name.text in _FORMS else None


def _may_be_a_request(declared: str, handler: Handler | None) -> bool:
    """`request: ChatRequest` is a model of the body."""
    if handler and handler.framework is not Framework.FASTAPI:
        return True
    return not declared or bool(
        re.search(r"\b(?:any|(?:Next|NextApi|Http|Fastify|Vercel|Auth\w*)?Request)\b", declared)
    )


def _part_at(keys: Keys) -> FlowSource | None:
    dotted = ".".join(keys)
    return next((source for pattern, source in _PART.items() if pattern.match(dotted)), None)


def _from_handler(file: File, handler: Handler, parameter: BoundParameter, flow: Flow) -> Flow | None:
    keys = flow.origin.keys
    match handler.framework:
        case Framework.FASTAPI | Framework.FLASK | Framework.DJANGO:
            return _from_python(file, handler, parameter, flow)
        case Framework.NEST:
            return _from_nest(file, parameter, flow)
        case Framework.TRPC | Framework.SERVER_ACTION if keys[:1] and keys[0] in _INPUTS and _schema_of(handler):
            return constrain_by_schema(file, _schema_of(handler), keys[1:], flow)
        case Framework.SERVER_ACTION:
            is_wrapped = handler.function.outer.parent.type == "arguments"
            is_a_form = "FormData" in parameter.node["type"].text
            return flow if is_a_form else None if is_wrapped else _as(FlowSource.ARGUMENT, flow)
        case Framework.TRPC:
            return None
    if keys[:1] and keys[0] in REQUEST_NAMES:
        return _as(_part_at(keys[1:]), flow)
    return _as(_part_at(keys), flow) if not parameter.position or keys[:1] == ("params",) else None


def _schema_of(handler: Handler) -> Node:
    link = handler.function.outer.parent.parent
    while link.type == "call" and link.name not in _SCHEMA_CALLS:
        link = link.callee["object"]
    return link.argument(0)


def _from_nest(file: File, parameter: BoundParameter, flow: Flow) -> Flow | None:
    call = next((each for each in decorators_of(parameter.node) if each.name in _NEST_DECORATORS), NOTHING)
    if not call:
        return None
    field, keys = call.argument(0).constant, flow.origin.keys
    flow = _flow(_NEST_DECORATORS[call.name], flow.origin.root, (field, *keys) if field else keys)
    if pipes := [each.text for each in call.arguments if each.constant is None and "Validation" not in each.text]:
        return flow.tested(*pipes)
    return constrain_by_type(file, parameter.node, keys, flow)


def _from_python(file: File, handler: Handler, parameter: BoundParameter, flow: Flow) -> Flow | None:
    name, keys = parameter.name.text, flow.origin.keys
    if name in ("self", "cls"):
        return _as(FlowSource.SEGMENT, flow) if keys[:1] == ("kwargs",) else None
    if handler.framework is Framework.FASTAPI:
        if is_injected(file, parameter.node):
            return None
        is_header = re.search(r"\b(?:Header|Cookie)\(", parameter.node.text)
        source = (
            FlowSource.HEADER if is_header else FlowSource.SEGMENT if f"{{{name}}}" in file.text else FlowSource.FIELD
        )
        return constrain_by_type(file, parameter.node, keys, _flow(source, flow.origin.root, (name, *keys)))
    written = re.search(
        rf"<(?:(\w+):)?{re.escape(name)}>",
        handler.declaration.text[: handler.function.start - handler.declaration.start],
    )
    if name == "request" or (handler.route and not written):
        return None
    converter = written[1] if written else None
    flow = _flow(FlowSource.FIELD if converter == "path" else FlowSource.SEGMENT, flow.origin.root, (name, *keys))
    if converter not in (None, "path", "string"):
        return flow.tested(f"<{converter}>")
    # A route that is written elsewhere may have a converter or a pattern.
    return flow if written else flow.doubted()
