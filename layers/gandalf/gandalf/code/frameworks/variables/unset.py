"""What becomes of code when a variable that it reads is unset."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import IntEnum

from gandalf.code.control import exits, receiver_of
from gandalf.code.facts import fact
from gandalf.code.node import NOTHING, Node, SyntaxTree
from gandalf.code.scope import binding_of, value_of

_CONVERSIONS = ("String", "str", "Number", "parseInt", "parseFloat")
_SAID_TO_BE_SET = re.compile(r"(?:!|\sas string)\)*\Z")
_NEEDS_TEXT = ("URL", "Buffer.from", "JSON.parse", "int", "float", "json.loads")
_ASSERTS = re.compile(r"assert(?:Defined|Exists|Present|NonNull\w*)?|invariant|ok")
_ABSENT = ("undefined", "null", "None", '"undefined"', "'undefined'")
_EMPTY = (*_ABSENT[:3], '""', "''", "``")
_EQUAL, _UNEQUAL = ("==", "===", "is"), ("!=", "!==", "is not")
_GIVES_UP = re.compile(r"(?:(?:process|sys|Deno|os)\.)?_?exit|throw\w*|raise\w*|fail|fatal|die")
_SERVER_ERROR = re.compile(r"\b50[03]\b")
_FAILS = re.compile(rf"exit|{_SERVER_ERROR.pattern}|\b(?:next|reject)\(\w")
_COMPLAINS = re.compile(r"\b(?:console|log|logger|logging|print|Sentry)\b")
_KEY_ERRORS = re.compile(r"KeyError|LookupError|Exception")
_SWITCH = re.compile(r"(?i)^(?:is_?)?(?:en|dis)abled$|^flag")
_SETTING = re.compile(r"(?i)env\b|environ|enabled|configured|settings\.|config\.")
_IN_PRODUCTION = re.compile(
    r"""[\w.]*(?:ENV|env|ENVIRONMENT)\s*(?:===?\s*["']prod\w*|!==?\s*["'](?:dev|test|local)\w*)["']"""
    r"|(?i:[\w.]*is_?prod\w*(?:\(\))?|(?:!|not )[\w.]*(?:is_?)?(?:dev(?:elopment)?|debug))"
)
_MAX_HOPS, _MAX_USES, _MAX_TEST = 2, 20, 300


class Need(IntEnum):
    """Of several uses of one value, the highest counts."""

    # It is passed on, and what takes it may do without.
    UNKNOWN = 0
    # The code says that it is there, or crashes without it.
    ASSUMED = 1
    # It has a default, or is tested for.
    OPTIONAL = 2
    # The code gives up without it, under some condition or with an answer.
    SUSPECTED = 3
    # The code throws or exits without it.
    ENFORCED = 4


def need_of(value: Node, hops: int = _MAX_HOPS) -> Need:
    """From what is done with an expression that is empty when its variable is unset."""
    return unless_caught(value, _need_by_use(value, hops))


def unless_caught(node: Node, need: Need) -> Need:
    """Less, in a `try` whose handler goes on. One that holds more, or complains, may be there for other errors."""
    attempt = node.inside("try_statement") if need in (Need.ASSUMED, Need.ENFORCED) else NOTHING
    handlers = (each for each in attempt.children if each.type == "catch" and node in attempt["body"])
    handler = next((each for each in handlers if _may_catch(each, node)), NOTHING)
    if not handler or handler.find("throw") or _FAILS.search(handler.text):
        return need
    if need is Need.ENFORCED:
        return Need.SUSPECTED
    return Need.OPTIONAL if len(attempt["body"].children) == 1 and not _COMPLAINS.search(handler.text) else Need.UNKNOWN


def _may_catch(handler: Node, read: Node) -> bool:
    """`except ValueError` does not catch what `os.environ["X"]` raises."""
    is_typed = handler.exact_type == "except_clause" and handler.first is not handler.last
    return not (is_typed and read.type == "subscript") or bool(_KEY_ERRORS.search(handler.first.text))


def _need_by_use(value: Node, hops: int) -> Need:
    node, parent = value.outer, value.outer.parent
    if (need := need_by_test(node)) is not None:
        return need
    if parent.operator in ("||", "??", "or"):
        return _need_with_fallback(parent, node, hops)
    if wider := _passed_on(node):
        return need_of(wider, hops)
    is_assumed = bool(_SAID_TO_BE_SET.search(node.text)) or _crashes(node)
    return max([Need(is_assumed), *(need_of(use, hops - 1) for use in _uses(value) if hops)])


def need_with_default(value: Node, default: Node, hops: int = _MAX_HOPS) -> Need:
    """An empty default only puts the question off. So does a parameter that is empty if a caller leaves it out."""
    binding = binding_of(default)
    if binding.name and not binding.value:
        default = binding.name.parent["value"] or binding.name.parent["right"]
    return max(need_of(value, hops), Need.OPTIONAL) if default.text in ("", *_EMPTY) else Need.OPTIONAL


def is_branched(node: Node) -> bool:
    """Whether it runs only under a condition, which may be that some feature is on."""
    return any(_chooses(each.parent, each) for each in (node, *node.ancestors()))


def gives_up(statement: Node) -> bool:
    """With an error or an exit, and not with a result."""
    last = statement.last if statement.type == "block" else statement
    call = last.first if last.type == "expression_statement" else last
    return last.type == "throw" or (call.type == "call" and bool(_GIVES_UP.fullmatch(call.dotted)))


def need_by_test(value: Node, holds: bool = False) -> Need | None:
    """Nothing if it stands in no test. `holds` is what the expression gives without the variable."""
    node, is_alone, is_test = value.outer, True, holds
    while True:
        parent, sign = node.parent, _sign_of(node.parent)
        other = parent.last if parent.first is node else parent.first
        if sign in ("!", "not"):
            holds, is_test = not holds, True
        elif sign in _EQUAL + _UNEQUAL:
            holds, is_test = (other.text in _ABSENT + _EMPTY) == (sign in _EQUAL), True
            if other.text not in (*_ABSENT, *_EMPTY, '"string"', "'string'"):
                return Need.OPTIONAL if other.constant is not None else Need.UNKNOWN
        elif sign in ("&&", "and"):
            is_alone, is_test = is_alone and (not holds or _is_production(other)), True
        elif sign in ("||", "or") and is_test:
            is_alone = is_alone and holds
        elif parent.parent.dotted in ("Boolean", "bool") and parent.first is node:
            parent, is_test = parent.parent, True
        elif sign != "typeof":
            return _need_at(node, holds, is_alone) or (Need.OPTIONAL if is_test else None)
        node = parent.outer


def _need_at(test: Node, holds: bool, is_alone: bool) -> Need | None:
    parent = test.parent
    is_asserted = parent.type == "assert_statement" or _ASSERTS.fullmatch(parent.parent.name)
    if is_asserted and parent.first is test and not holds:
        return Need.ENFORCED if is_alone and not is_branched(parent) else Need.SUSPECTED
    if _condition_of(parent) is not test:
        return None
    branch = parent["consequence"] if holds else parent["alternative"].last or _after_return(parent)
    inner = next((each for each in branch.children if _is_production(each["condition"])), branch)
    if gives_up(branch) or gives_up(inner["consequence"]):
        return Need.ENFORCED if is_alone and not is_branched(parent) else Need.SUSPECTED
    return Need.SUSPECTED if exits(branch) and _SERVER_ERROR.search(branch.text) else Need.OPTIONAL


def _after_return(test: Node) -> Node:
    """The `throw` of `if (x) return x; throw …`."""
    statements = test.parent.children
    is_last_test = statements[-2:-1] == (test,) and exits(test["consequence"])
    return statements[-1] if is_last_test else NOTHING


def _need_with_fallback(either: Node, node: Node, hops: int) -> Need:
    """Of two variables that stand in for each other, neither is required."""
    fallback = either.last.bare
    if either.last is node:
        return Need.OPTIONAL
    if gives_up(fallback) or gives_up(fallback.callee["body"]):
        return Need.SUSPECTED if is_branched(either) else Need.ENFORCED
    return need_with_default(either, fallback, hops)


def _passed_on(node: Node) -> Node:
    """`x?.trim()` or `Number(x)`, which are empty when `x` is."""
    parent = node.parent
    if parent.type == "member" and "?." in parent.text:
        return parent.parent if parent.parent.callee is parent else parent
    if parent.type == "named_expression":
        return parent
    is_converted = parent.parent.dotted in _CONVERSIONS and parent.first is node
    return parent.parent if is_converted and not _SAID_TO_BE_SET.search(node.text) else NOTHING


def _crashes(node: Node) -> bool:
    parent = node.parent
    return parent["object"] is node or (parent.parent.dotted in _NEEDS_TEXT and parent.first is node)


def _uses(value: Node) -> Iterator[Node]:
    """Those of the local name that it is given."""
    name = receiver_of(value) if value.type not in ("shorthand_pattern", "pair_pattern") else value["value"] or value
    if name.type in ("identifier", "shorthand_pattern"):
        spelt = name.tree.occurrences(name.text)
        first = bisect_right(spelt, name.start, key=lambda each: each.start) if name.function else 0
        yield from (each for each in spelt[first : first + _MAX_USES] if binding_of(each).name is name is not each)


def _chooses(outer: Node, inner: Node) -> bool:
    if condition := _condition_of(outer):
        is_first_branch = inner is (outer["consequence"] or outer.first)
        return inner is not condition and not (is_first_branch and _is_production(condition))
    if outer.type in ("block", "program", "module"):
        return _first_way_out(outer.tree, outer) < inner.start
    if outer.type == "object":
        return _has_switch(outer.tree, outer)
    is_right_side = outer.operator in ("&&", "and") and inner is outer.last
    return is_right_side or outer.type in ("switch_case", "case_clause", "catch")


@fact
def _has_switch(_tree: SyntaxTree, options: Node) -> bool:
    """As one provider of several has."""
    return any(_SWITCH.search(each.key) and each["value"].text != "true" for each in options.children)


@fact
def _first_way_out(_tree: SyntaxTree, block: Node) -> int:
    """Where a block first returns because of a setting."""
    tests = (each for each in block.children if _SETTING.search(each["condition"].text[:_MAX_TEST]))
    leaving = (each for each in tests if exits(each["consequence"]) and not gives_up(each["consequence"]))
    return next((each.end for each in leaving), block.end)


def _condition_of(node: Node) -> Node:
    if node.type == "ternary":
        return node["condition"] or node.children[1]
    return node["condition"] if node.type in ("if_statement", "elif_clause") else NOTHING


def _sign_of(node: Node) -> str:
    """Python's comparisons and `not` keep theirs in no field."""
    if node.type == "unary":
        return node.operator or "not"
    between = node.tree.code[node.first.end : node.last.start] if node.type == "binary" else b""
    return node.operator or " ".join(between.decode(errors="replace").split())


def _is_production(condition: Node) -> bool:
    return any(_IN_PRODUCTION.fullmatch(each.text[:_MAX_TEST]) for each in (condition.bare, value_of(condition)))
