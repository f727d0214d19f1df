"""The library calls that give back what they are given. Any other, such as an encoder, is taken to make it safe."""

from collections.abc import Iterable
from functools import partial

from gandalf.change.regex import lazy_regex
from gandalf.code.control import returned_values
from gandalf.code.flow.expressions import (
    COMPREHENSIONS,
    Input,
    each_of,
    fill_template,
    join_paths,
    join_texts,
    put_after,
    read_key,
)
from gandalf.code.flow.model import ANY, Flow, Keys
from gandalf.code.flow.schemas import constrain_by_form, constrain_by_schema
from gandalf.code.node import Node
from gandalf.code.project import File

# Functions, by their dotted names.
_KEEPS_ITS_FIRST = lazy_regex(
    r"decodeURI(?:Component)?|unescape|String|atob|(?:Buffer|Array)\.from|JSON\.parse|Object\.(?:fromEntries|entries|keys|values)"
    r"|URL|URL\.parse|url\.parse|URLSearchParams|Promise\.(?:all|resolve)|(?:React\.)?use|structuredClone"
    r"|(?:\w+\.)*(?:unquote(?:_plus)?|urlparse|urlsplit|(?:urlsafe_)?b64decode|BytesIO|StringIO|Request)|json\.loads"
    r"|str|bytes|dict|list|set|sorted|sum|(?:os\.)?path\.(?:normalize|normpath|abspath|realpath|expanduser|dirname|relpath)"
    r"|marked(?:\.parse)?|(?:markdown2?\.)?markdown"  # these let HTML through
)
_KEEPS_ITS_SECOND = ("urljoin", "cast", "relative")
_JOINS_PATHS = lazy_regex(r"(?:(?:os\.)?path\.(?:posix\.)?)?(?:join|resolve)|(?:pathlib\.)?Path|osp\.join")
_SERIALISES = ("JSON.stringify", "json.dumps")
_MAKES_A_NUMBER = lazy_regex(
    r"Number|(?:Number\.)?parse(?:Int|Float)|Math\.(?:round|floor|ceil)|int|float|round|Decimal"
)
_GIVES_WHAT_IS_RETURNED = ("map", "flatMap", "then", "reduce", "useMemo", "computed")

# Methods, by their last names.
_KEEPS_ITS_RECEIVER = lazy_regex(
    r"trim\w*|[lr]?strip|lower|upper|to(?:Lower|Upper)Case|toString|slice|substring|substr|normalize|decode|encode"
    r"|at|flat|sort|catch|copy|dict|model_dump|to_dict|resolve|absolute|expanduser|geturl|getvalue"
    r"|items|keys|values|entries"
)
# These are to a request what its fields are.
READS_A_PART = ("json", "text", "formData", "parseBody", "get_json", "get_data", "body", "form", "read")
READS_A_KEY = ("get", "getAll", "getlist", "pop")
_READS_A_PART_BY_KEY = ("query", "param", "header")  # Hono's, as in `c.req.query("next")`
PARSES_BY_SCHEMA = ("parse", "parseAsync", "safeParse", "safeParseAsync")
# Splitting at a dot or a slash takes a name apart, and what is left cannot climb out of a folder.
_LIST_SEPARATORS = (",", " ", "\\n", ";", "|")
# A `replace` of these may take out what is dangerous, so counts as a test.
_DANGEROUS_MARKS = lazy_regex(r"""\[|\\[WD]|\\?\.\\?\.|["'].*["'].*["']|[<>%,;]|^["']\\?["'/\\]|^/\\?["']""")


def inputs_of_call(file: File, call: Node, keys: Keys) -> Iterable[Input]:
    first = call["arguments"] if call["arguments"].type in COMPREHENSIONS else call.argument(0)
    if keys[:1] in (("validated_data",), ("cleaned_data",)):
        return [Input(call.entry("data") or first, keys[1:], partial(constrain_by_form, file, call.callee, keys[1:]))]
    if _KEEPS_ITS_FIRST.fullmatch(call.dotted):
        return [Input(first, keys)]
    if _MAKES_A_NUMBER.fullmatch(call.dotted):
        return [Input(first, (), Flow.as_number)]
    if _JOINS_PATHS.fullmatch(call.dotted):
        return join_paths(call.arguments, keys)
    if call.dotted in _SERIALISES:
        return [Input(first, (ANY,), _after_something)]
    if call.name in _KEEPS_ITS_SECOND:
        return [Input(call.argument(1), keys)]
    if call.name == "useState":
        return [Input(first, keys[1:])] if keys[:1] == ("0",) else []
    if call.name in _GIVES_WHAT_IS_RETURNED:
        return each_of(returned_values(first), keys) if first.type == "function" else []
    return _inputs_of_method(file, call, first, keys) if call.callee.type == "member" else []


def _inputs_of_method(file: File, call: Node, first: Node, keys: Keys) -> Iterable[Input]:
    name, receiver = call.name, call.callee["object"]
    if name in READS_A_KEY:
        inputs = read_key(receiver, first.constant, keys)
        is_converted = call.entry("type").text in ("int", "float")  # Flask's
        return [each._replace(change=Flow.as_number) for each in inputs] if is_converted else inputs
    if name in READS_A_PART or (name in _READS_A_PART_BY_KEY and receiver.name == "req"):
        return [Input(receiver, (name, *filter(None, [first.constant]), *keys))]
    if name in PARSES_BY_SCHEMA:
        keys = keys[name.startswith("safe") :]  # these give it as `data`
        return [Input(first, keys, partial(constrain_by_schema, file, receiver, keys))]
    if name in ("replace", "replaceAll"):
        is_plain = first.type in ("string", "regex") and not _DANGEROUS_MARKS.search(first.text[:200])
        tests = [] if is_plain else [f"replace({first.text[:200]})"]
        kept = Input(receiver, keys, lambda flow: flow.tested(*tests))
        return [kept, Input(call.argument(1), (), partial(put_after, [receiver], "{}"))]
    if name == "format":
        return fill_template(receiver, call.arguments)
    if name in ("concat", "joinpath"):
        return join_texts((receiver, *call.arguments), "/" * (name == "joinpath"))
    if name == "join":  # Python's is a method of the separator
        items, between = (first, receiver) if receiver.type == "string" else (receiver, first)
        return join_texts(items.children, between.constant or "") if items.type == "array" else [Input(items)]
    return [Input(receiver, keys)] * _keeps_its_receiver(name, first)


def _keeps_its_receiver(name: str, first: Node) -> bool:
    """A filter that is written in place has its tests read. One that is named may be any."""
    if name in ("filter", "find"):
        return first.type == "function" or first.text == "Boolean"
    return first.constant in _LIST_SEPARATORS if name == "split" else bool(_KEEPS_ITS_RECEIVER.fullmatch(name))


def _after_something(flow: Flow) -> Flow:
    return flow.after("{}")
