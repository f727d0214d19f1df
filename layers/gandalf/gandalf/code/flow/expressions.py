"""What each kind of expression makes its value from, and what it does to a flow on the way."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from gandalf.code.facts import fact
from gandalf.code.flow.model import ANY, Flow, Keys
from gandalf.code.node import Node, SyntaxTree
from gandalf.code.project import File
from gandalf.code.scope import value_of

COMPREHENSIONS = ("generator_expression", "list_comprehension", "set_comprehension")
_HOLD_THEIR_LAST = (
    *("spread_element", "list_splat", "dictionary_splat", "jsx_expression", "keyword_argument"),
    *("assignment", "named_expression", "type_assertion"),
)
# A caller cannot make these hold a place, markup or a command.
_HARMLESS_KEYS = ("length", "size", "type", "content_type", "protocol", "scheme", "suffix", "stem", "port")
# These are the whole text of a URL, and of a wrapped value.
_SAME_VALUE_KEYS = ("href", "value")
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[sr]|\{\w*(?:![rs])?\}")
_MAX_PARTS = 40


class Input(NamedTuple):
    """The part at `keys` of another expression."""

    node: Node
    keys: Keys = ()
    change: Callable[[Flow], Flow] = lambda flow: flow


def inputs_of(file: File, node: Node, keys: Keys) -> Iterable[Input]:
    """Of the part at `keys`, in anything but a variable or a call."""
    match node.type:
        case "member" | "subscript":
            return read_key(node.first, node.name or node.last.constant, keys)
        case "string" | "concatenated_string":
            return join_texts(_text_parts(node))
        case "binary":
            return _operands(file, node, keys)
        case "ternary":
            return each_of(node.children[1:] if node["condition"] else node.children[::2], keys)
        case "object":
            return _entries(node, keys)
        case "array" | "expression_list":
            is_one = bool(keys) and keys[0].isdecimal()
            return each_of(node.children[int(keys[0][:9]) :][:1] if is_one else node.children, keys[is_one:])
    inner = node["body"] if node.type in COMPREHENSIONS else node.last
    return [Input(inner, keys)] if node.type in (*COMPREHENSIONS, *_HOLD_THEIR_LAST) else []


def each_of(nodes: Iterable[Node], keys: Keys) -> list[Input]:
    return [Input(node, keys) for node in nodes]


def read_key(holder: Node, key: str | None, keys: Keys) -> list[Input]:
    """An item that is chosen as the code runs is as its whole list is."""
    if key in _HARMLESS_KEYS and keys in ((), (ANY,)) and holder.name not in ("query", "body", "params"):
        return []
    return [Input(holder, (key, *keys) if key and key not in _SAME_VALUE_KEYS else keys)]


def join_texts(parts: Sequence[Node], between: str = "") -> Iterator[Input]:
    for index, part in enumerate(parts):
        yield Input(part, (), partial(put_after, parts[: min(index, _MAX_PARTS)], between))


def join_paths(parts: Sequence[Node], keys: Keys) -> Iterable[Input]:
    """A path's `name` has no folder in it."""
    return [] if keys[:1] == ("name",) else join_texts(parts, "/")


def fill_template(template: Node, values: Iterable[Node]) -> Iterator[Input]:
    """Python's `%` and `format`. Values are taken to fill the places in their order."""
    text = _sketch(template)
    places = [match.start() for match in _PLACEHOLDER.finditer(text)]
    for index, value in enumerate(values):
        named = text.find(f"{{{value.key}}}") if value.type == "keyword_argument" else -1
        end = named if named >= 0 else places[index] if index < len(places) else len(text)
        yield Input(value, (ANY,), partial(Flow.after, text=text[:end]))


def put_after(parts: Iterable[Node], between: str, flow: Flow) -> Flow:
    return flow.after("".join(_sketch(each) + between for each in parts))


def _operands(file: File, node: Node, keys: Keys) -> Iterable[Input]:
    left, right = node.first, node.last
    match node.operator:
        case "||" | "??" | "or":
            return each_of((left, right), keys)
        case "&&" | "and":
            return [Input(right, keys)]
        case "+":
            return join_texts((left, right))
        case "%":
            return fill_template(left, right.children if right.type == "array" else [right])
        case "/" if not file.language.runs_in_browsers:  # as `pathlib` joins
            return join_paths((left, right), keys)
        case "*" | "-" | "/":
            return [Input(each, (), Flow.as_number) for each in (left, right)]
    return []


def _entries(node: Node, keys: Keys) -> list[Input]:
    """An object is not the text that it holds, so only a key leads into it."""
    if keys == (ANY,):
        return each_of((each["value"] or each for each in node.children), keys)
    if keys and (value := node.entry(keys[0])):
        return [Input(value, keys[1:])]
    return each_of((each for each in node.children if keys and each.type in _HOLD_THEIR_LAST), keys)


def _sketch(node: Node) -> str:
    """A text as it is written, with `{name}` for each part that is not a constant."""
    return _sketch_in(node.tree, node) if node else ""


@fact
def _sketch_in(_tree: SyntaxTree, node: Node) -> str:
    parts, waiting = list[str](), [node]
    for _ in range(_MAX_PARTS):
        if not waiting:
            break
        value = value_of(written := waiting.pop())
        if value.type in ("string", "concatenated_string") or (value.type == "binary" and value.operator == "+"):
            waiting += reversed(_text_parts(value)[:_MAX_PARTS])
        else:
            is_text = value.type in ("string_fragment", "string_content", "escape_sequence")
            parts.append(value.text if is_text else f"{{{written.bare.name or written.bare.first.name}}}")
    return "".join(parts) + "{}" * bool(waiting)


def _text_parts(node: Node) -> list[Node]:
    """Of a string, or of a sum of strings."""
    parts = (each for each in node.children if each.type not in ("string_start", "string_end"))
    return [each.first if each.type == "interpolation" else each for each in parts]
