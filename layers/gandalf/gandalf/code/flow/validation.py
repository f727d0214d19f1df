"""The tests that a function makes of its values. That a value is there, or is a string, is no test of what it says."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.code.control import is_discarded, receiver_of
from gandalf.code.flow.wrappers import PARSES_BY_SCHEMA
from gandalf.code.frameworks.queries import is_query
from gandalf.code.node import Node
from gandalf.code.scope import names_in

_COMPARISONS = ("==", "===", "!=", "!==", "<", "<=", ">", ">=", "in", "not in")
_EMPTY = ("null", "undefined", "None", '""', "''")
_TESTS = lazy_regex(
    r"(?i)includes|has|test|(?:full)?match|search|exec|indexOf|(?:start|end)s_?with|some|every|relative_to|commonpath"
    r"|commonprefix|_?is.*|.*(?:valid|assert|check|verify|ensure|safe|allow|trust|guard|sanit).*"
)
# Whatever such a function turns out to do, it was written for this.
_VETS_BY_NAME = lazy_regex(r"(?i)safe(?!Parse)|allow|trust|sanit|ssrf|private|internal|public|signature")
_ONLY_SHAPE = ("isArray", "isinstance", "isString", "hasOwnProperty", "hasattr", "len", "Boolean", "bool", "isEmpty")
_LOOKS_UP = lazy_regex(r"_?(?:get|find|load|lookup|fetch)(?:[A-Z_].*)?|\w+(?:E|_e)xists|first|one_or_none")
_HOSTS = ("netloc", "hostname", "host", "origin")
_CONDITIONALS = ("if_statement", "elif_clause", "ternary", "while_statement", "assert_statement", "if_clause")
_MAX_TEXT = 200


class TestKind(Enum):
    TEST = auto()
    # A call that is a test only if the project's function behind it makes one.
    CALL = auto()
    # What is found by a value may vouch for it, as a row does for its id.
    LOOKUP = auto()


class Test(NamedTuple):
    kind: TestKind
    node: Node
    operands: list[Node]

    @property
    def text(self) -> str:
        return self.node.text[:_MAX_TEXT]

    @property
    def is_taken_on_trust(self) -> bool:
        """A function whose result is the value that goes on is judged by what it does, whatever its name."""
        return bool(_VETS_BY_NAME.search(self.node.name)) and (_is_condition(self.node) or is_discarded(self.node))


def tests_in(scope: Node) -> Iterator[Test]:
    """With those of nested functions."""
    conditions = (each["condition"] or each.first for each in scope.find("if_statement", "elif_clause"))
    asked = {name.text for each in conditions for name in each.find("identifier")}
    for node in scope.find("binary", "call", "switch_statement", "match_statement", "subscript", "member"):
        test = _test_by(node)
        if test and (test.kind is not TestKind.LOOKUP or _decides(node, asked)):
            yield test


def _test_by(node: Node) -> Test | None:
    match node.type:
        case "binary":
            return Test(TestKind.TEST, node, list(node.children)) if _compares_content(node) else None
        case "subscript":
            kind = TestKind.TEST if _is_condition(node) else TestKind.LOOKUP
            return Test(kind, node, [node.last]) if node.last.constant is None else None
        case "member":
            is_asked = node.name in _HOSTS and (_is_condition(node) or node.parent.exact_type == "comparison_operator")
            return Test(TestKind.TEST, node, [node]) if is_asked else None
        case "call":
            return _test_by_call(node)
    return Test(TestKind.TEST, node.first, [node.first])


def _decides(lookup: Node, asked: set[str]) -> bool:
    """Whether the function goes on only if something was found."""
    is_asked = any(name.text in asked for name in names_in(receiver_of(lookup)))
    return is_asked or _is_condition(lookup) or lookup.name.endswith(("OrThrow", "404"))


def _compares_content(node: Node) -> bool:
    if not any(map(node.has_keyword, _COMPARISONS)):
        return False
    is_presence = (node.has_keyword("in") or node.has_keyword("not in")) and (node.first.constant or "").isidentifier()
    return not is_presence and not any(each.end - each.start < 10 and each.text in _EMPTY for each in node.children)


def _test_by_call(call: Node) -> Test | None:
    name = call.name
    arguments = [each["value"] if each.type == "keyword_argument" else each for each in call.arguments]
    if name in PARSES_BY_SCHEMA:
        return None if _gives_data(call) else Test(TestKind.TEST, call, arguments)
    if "hmac" in call.dotted.lower():
        return Test(TestKind.TEST, call, arguments)
    if name in _ONLY_SHAPE or (name in ("has", "get") and call.argument(0).constant is not None):
        return None
    if _TESTS.fullmatch(name):
        return Test(TestKind.TEST, call, [*arguments, call.callee["object"]])
    if (_LOOKS_UP.fullmatch(name) and name != "fetch") or (call.parent.type != "member" and is_query(call)):
        return Test(TestKind.LOOKUP, call, [each for part in _chain(call) for each in part.arguments])
    if _is_condition(call):
        return Test(TestKind.TEST, call, arguments)
    return Test(TestKind.CALL, call, arguments) if is_discarded(call) else None


def _gives_data(call: Node) -> bool:
    """What a schema gives back is judged by the schema. Where only its verdict is used, it is a test."""
    result = receiver_of(call)
    return (
        "data" in result.text
        or f"{result.text}.data" in call.function.text
        or not (call.name.startswith("safe") or is_discarded(call))
    )


def _chain(call: Node) -> Iterator[Node]:
    while call.type == "call":
        yield call
        call = call.callee["object"].awaited


def _is_condition(node: Node) -> bool:
    while (above := node.outer.parent).type in ("await", "unary") or above.operator in ("&&", "||", "and", "or"):
        node = above
    if above.type == "ternary":  # Python's grammar names no field
        return node.outer is (above["condition"] or above.children[1])
    return above.type in _CONDITIONALS
