"""Where control goes."""

from gandalf.code.node import NOTHING, Node

LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
BRANCHES = ("if_statement", "ternary", "switch_statement", "match_statement", "binary", "catch")
JUMPS = ("return_statement", "throw", "break_statement", "continue_statement")
_NEVER_RETURN = ("redirect", "permanentRedirect", "notFound", "forbidden", "unauthorized", "exit", "abort", "fail")
_NEVER_PREFIXES = ("assertNever", "assertUnreachable", "unreachable", "exhaustive", "throw")


def exits(statement: Node) -> bool:
    """Whether control never reaches whatever comes next."""
    match statement.type:
        case "block" | "else_clause" | "finally_clause" | "switch_case" | "switch_default":
            return any(map(exits, statement.children))
        case "if_statement":
            branches = statement.children[1:]
            return statement.last.type == "else_clause" and all(exits(each["consequence"] or each) for each in branches)
        case "try_statement":
            handlers = (each.last for each in statement.children if each.type == "catch")
            return exits(statement["finalizer"]) or (exits(statement["body"]) and all(map(exits, handlers)))
        case "switch_statement":
            cases = statement["body"]
            return exits(cases.last) and not cases.own("break_statement")
        case "while_statement":
            return statement["condition"].bare.text.lower() == "true" and not statement.own("break_statement")
        case "expression_statement":
            name = statement.first.awaited.name
            return name in _NEVER_RETURN or name.startswith(_NEVER_PREFIXES)
    return statement.type in JUMPS


def returned_values(function: Node) -> list[Node]:
    body = function["body"]
    return [each.first for each in function.own("return_statement")] if body.type == "block" else [body]


def is_conditional(node: Node, within: Node) -> bool:
    return any(each.type in BRANCHES for each in node.ancestors(within))


def is_awaited(call: Node) -> bool:
    return call.outer.parent.type == "await"


def is_discarded(expression: Node) -> bool:
    """Whether an expression, awaited or not, is a statement of its own."""
    parent = expression.outer.parent
    return is_discarded(parent) if parent.type == "await" else parent.type == "expression_statement"


def receiver_of(expression: Node) -> Node:
    """The name or pattern that an expression's value, awaited or not, is assigned to."""
    parent = expression.outer.parent
    if parent.type == "await":
        return receiver_of(parent)
    return parent["name"] or parent["left"] if parent.type in ("variable_declarator", "assignment") else NOTHING


def whole_chain(call: Node) -> Node:
    """`a().b().c()`, given `a()`."""
    member = call.outer.parent
    return whole_chain(member.parent) if member.type == "member" and member.parent.callee is member else call
