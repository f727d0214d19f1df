"""What a function's tests come to once something is assumed, such as an unset variable or a request's path."""

from collections.abc import Callable

from gandalf.code.control import exits
from gandalf.code.node import NOTHING, Node
from gandalf.code.scope import value_of

_EQUAL, _UNEQUAL = ("==", "===", "is"), ("!=", "!==", "is not")
_MAX_VARIABLES = 3


def is_negation(test: Node) -> bool:
    return test.type == "unary" and (test.has_keyword("!") or test.has_keyword("not"))


def connective_of(test: Node) -> str:
    """`and`, `or` or nothing."""
    return {"&&": "and", "and": "and", "||": "or", "or": "or"}.get(test.operator, "") if test.type == "binary" else ""


def equality_of(test: Node) -> bool | None:
    """True for `a == b`, false for `a != b`, and nothing for anything else."""
    operator = test.operator or test.token("operators") if test.type == "binary" else ""
    return operator in _EQUAL if operator in (*_EQUAL, *_UNEQUAL) else None


def is_literal(node: Node) -> bool:
    return node.type in ("number", "true", "false", "null", "none", "undefined") or node.constant is not None


def operands_of(test: Node) -> list[Node]:
    """The tests that a condition is made of, without their negations."""
    test = test.awaited
    if is_negation(test):
        return operands_of(test.last)
    return [each for part in test.children for each in operands_of(part)] if connective_of(test) else [test]


def branches_of(choice: Node) -> tuple[Node, Node, Node]:
    """The condition of an `if` or a ternary, what follows if it holds, and what follows if not."""
    if choice.exact_type == "conditional_expression":
        return choice.children[1], choice.first, choice.last
    return choice["condition"], choice["consequence"], choice["alternative"]


class Assumption:
    """`knows` answers for the simple tests that it can, and the rest is worked out from those."""

    def __init__(self, knows: Callable[[Node], bool | None]) -> None:
        self._knows = knows
        self._truths: dict[tuple[Node, int], bool | None] = {}
        self._exits: dict[Node, Node] = {}

    def truth_of(self, test: Node, variables: int = _MAX_VARIABLES) -> bool | None:
        """Nothing where it may go either way."""
        if (test, variables) not in self._truths:
            self._truths[test, variables] = self._work_out(test.awaited, variables)
        return self._truths[test, variables]

    def skipped_by(self, node: Node) -> Node:
        """The `if`, ternary, `and` or `or` that keeps control from reaching a node in its function."""
        for above in node.ancestors(node.function):
            if above.type in ("if_statement", "ternary") and not above.broken:
                condition, then, _ = branches_of(above)
                if node not in condition and self.truth_of(condition) is (node not in then):
                    return above
            elif (connective := connective_of(above)) and node not in above.first:
                if self.truth_of(above.first) is (connective == "or"):
                    return above
            elif above.type == "block" and (leaving := self._first_exit(above)) and leaving.end <= node.start:
                return leaving
        return NOTHING

    def _first_exit(self, block: Node) -> Node:
        if block not in self._exits:
            tests = (each for each in block.children if each.type == "if_statement" and exits(each["consequence"]))
            self._exits[block] = next((each for each in tests if self.truth_of(each["condition"])), NOTHING)
        return self._exits[block]

    def _work_out(self, test: Node, variables: int) -> bool | None:
        if not test:
            return None
        if (known := self._knows(test)) is not None:
            return known
        if is_negation(test):
            inner = self.truth_of(test.last, variables)
            return None if inner is None else not inner
        if connective := connective_of(test):
            parts, decisive = [self.truth_of(each, variables) for each in test.children], connective == "or"
            return decisive if decisive in parts else None if None in parts else not decisive
        if test.type == "call" and test.name in ("Boolean", "bool"):
            return self.truth_of(test.argument(0), variables)
        is_variable = test.type == "identifier" and variables and value_of(test) is not test
        return self.truth_of(value_of(test), variables - 1) if is_variable else None
