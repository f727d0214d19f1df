"""The tests that decide who gets in, and whether one refuses in fewer cases than another."""

from itertools import product
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import File, Node
from gandalf.code.conditions import Assumption, equality_of, is_literal, is_negation, operands_of
from gandalf.code.frameworks.access import ACCESS_WORDS, guards_in, is_denial, names_privilege, without_layout
from gandalf.code.frameworks.runtime import in_browser
from gandalf.code.scope import function_name

MAY_GUARD = lazy_regex(
    rf"(?i){ACCESS_WORDS}|guard|protect|user|secret|depends|40[13]|forbidden|polic|scope|tenant|team|org|\bcan"
)
_ANSWERS_WHO_MAY = lazy_regex(
    r"_?(?:can[A-Z_]|(?i:(?:is|has|check)_?\w*(?:admin|authori[sz]ed|owner|permission|access)))\w*"
)
_LOGIN = lazy_regex(r"(?:\w+\.)?(?:user|session)")
_CHOSEN_BY_CALLER = lazy_regex(
    r"""(?:req|request)\.(?:headers|query|args|GET|nextUrl\.searchParams)(?:\.(?:get|has)\(|\[|\.)["'\w-]+[)\]]?"""
)
_MAX_OPERANDS, _MAX_OPERAND = 6, 200


class AccessTest(NamedTuple):
    test: Node
    refusing_answer: bool


def decisions_in(file: File, code: list[Node]) -> dict[str, AccessTest]:
    """The tests that decide on a caller, by their text."""
    tests = (
        each.node for each in guards_in(file) if each.node["condition"] and any(each.node in part for part in code)
    )
    found = [
        (
            each["condition"],
            is_denial(each["consequence"]) or "edirect" in each["consequence"].text,
        )
        for each in tests
    ]
    answers = (each for part in code for each in part.find("return_statement") if not in_browser(file, each))
    found += [
        (each.first, False)
        for each in answers
        if each.first and _ANSWERS_WHO_MAY.fullmatch(function_name(each.function))
    ]
    return {without_layout(test): AccessTest(test, refuses) for test, refuses in found}


def refuses_less(old: AccessTest, new: AccessTest) -> bool:
    """By the truth tables of two tests, where a privilege is at stake and the new one names no other."""
    had, has = (
        {_subject(each): each for each in operands_of(side.test) if not is_literal(each)} for side in (old, new)
    )
    operands = has | had
    if not has or len(operands) > _MAX_OPERANDS or not all(_is_met_by_anyone(has[each]) for each in has.keys() - had):
        return False
    if not any(_is_about_privilege(had[each]) for each in had.keys() - has or had):
        return False
    cases = [dict(zip(operands, values, strict=True)) for values in product((False, True), repeat=len(operands))]
    answers = {(_refuses(old, case), _refuses(new, case)) for case in cases}
    return (True, False) in answers and (False, True) not in answers


def _is_met_by_anyone(operand: Node) -> bool:
    """`!user`, which any login gets past, and a header or a parameter that is compared with no secret."""
    if is_negation(operand.outer.parent) and _LOGIN.fullmatch(operand.dotted):
        return True
    parts = operand.children if equality_of(operand) is not None else [operand]
    return all(is_literal(each) or _CHOSEN_BY_CALLER.fullmatch(each.text[:_MAX_OPERAND]) for each in parts)


def _subject(operand: Node) -> str:
    """The same for `a == b` and `a != b`."""
    return (
        " ".join(map(without_layout, operand.children)) if equality_of(operand) is not None else without_layout(operand)
    )


def _is_about_privilege(operand: Node) -> bool:
    compares = equality_of(operand) is not None and not any(map(is_literal, operand.children))
    return names_privilege(operand.text) or (compares and bool(MAY_GUARD.search(operand.text)))


def _refuses(decision: AccessTest, case: dict[str, bool]) -> bool:
    def knows(test: Node) -> bool | None:
        if test.type in ("true", "false"):
            return test.type == "true"
        return (
            case[_subject(test)] == (equality_of(test) is not False)
            if _subject(test) in case and operands_of(test) == [test]
            else None
        )

    return Assumption(knows).truth_of(decision.test) is decision.refusing_answer
