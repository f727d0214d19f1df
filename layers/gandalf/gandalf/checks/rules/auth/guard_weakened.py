"""A guard stays, and now lets in callers that it refused.

It is reported where a guard for admins gives way to one for any user, or one that is known only by its definition is
taken off; where a test refuses in fewer cases, as with `&&` for `||`; and where a query loses its filter by owner.

It leaves alone a test that is split or moved. It gives `info` if the code around is rewritten, or the change adds a
guard elsewhere.

Already in `routes/users.js`:
    router.delete("/users/:id", requireAdmin, removeUser);
In `routes/users.js`:
  - router.delete("/users/:id", requireLogin, removeUser);
  + router.delete("/users/:id", requireLogin, requireAdmin, removeUser);
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product

from gandalf.change.paths import is_tooling
from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import (
    Category,
    File,
    Location,
    Message,
    Node,
    Project,
    Scope,
    Severity,
    Violation,
    fact,
    project_check,
)
from gandalf.checks.rules.auth._edits import adds_guards, code_added, is_rewritten, lost_guards
from gandalf.code.access.callers import identifies
from gandalf.code.access.guards import Guard, Strength, guard_named, names_used, strongest
from gandalf.code.access.lookups import OWNER_COLUMN, Client, Lookup, lookups_in
from gandalf.code.conditions import Assumption, equality_of, is_literal, operands_of
from gandalf.code.frameworks.access import (
    ACCESS_WORDS,
    guards_in,
    is_denial,
    names_privilege,
    owner_of,
    owners_in,
    without_layout,
)
from gandalf.code.frameworks.runtime import changed_files, in_browser
from gandalf.code.node import NOTHING
from gandalf.code.scope import function_name

_MAY_GUARD = lazy_regex(rf"(?i){ACCESS_WORDS}|guard|protect|user|secret|depends|tenant|team|org|\bcan")
_ANSWERS_WHO_MAY = lazy_regex(
    r"_?(?:can[A-Z_]|(?i:(?:is|has|check)_?\w*(?:admin|authori[sz]ed|owner|permission|access)))\w*"
)
_CALLER = lazy_regex(r"(?i)user|session|auth|ctx|claims")
_MAX_OPERANDS, _MAX_PER_FILE = 6, 50
_FIX = Message("Restore it. If more callers are meant to get in, dismiss the finding with that reason.")


@project_check(Scope.AUTH, Category.AUTH, Severity.ERROR)
def find(project: Project) -> Iterator[Violation]:
    for file in changed_files(project):
        if not (file.diff and file.is_code and file.is_whole) or file.is_deleted or is_tooling(file.path):
            continue
        if (
            not any(_MAY_GUARD.search(line.text) for line in file.diff.removed)
            or file.root.broken
            or file.before.root.broken
        ):
            continue
        removed = {each.owner for each in lost_guards(file)}
        for owner in [each for each in _edited_owners(file) if each not in removed][:_MAX_PER_FILE]:
            was, now = _statements(file.before, owner), _statements(file, owner)
            found = (
                _weaker_guard(file, owner, was, now)
                or _weaker_test(file, owner, was, now)
                or _lost_filter(file, owner, was, now)
            )
            yield from filter(None, [found])


def _edited_owners(file: File) -> list[str]:
    """The handlers and functions that lose a line about access and still stand. The file's own code has no name."""
    before, starts = file.before, file.before.tree.line_starts
    words = ((line, _MAY_GUARD.search(line.text)) for line in (file.diff.removed if file.diff else ()))
    offsets = (
        starts[line.old - 1] + len(line.text[: word.start()].encode(errors="replace")) for line, word in words if word
    )
    owners = dict.fromkeys(owner_of(before.root.at(offset, offset + 1)) for offset in offsets)
    return [each for each in owners if not each or each in owners_in(file)]


def _statements(file: File, owner: str) -> list[Node]:
    """An owner's code, with the decorators that TypeScript puts beside it."""
    if not owner:
        return [
            each
            for each in file.root.children
            if not each.find("function")
            and not each.type.startswith("import")
            and not owner_of(each.first)
            and not owner_of(each)
        ]
    code = owners_in(file).get(owner, NOTHING)
    return [*_decorators(file)[owner], code] if code.parent.type == "class_body" else [code]


@fact
def _decorators(file: File) -> dict[str, list[Node]]:
    found = defaultdict(list)
    for decorator in file.root.find("decorator"):
        found[owner_of(decorator)].append(decorator)
    return found


def _weaker_guard(file: File, owner: str, was: list[Node], now: list[Node]) -> Violation | None:
    before, after = _applied(file.before, was), _applied(file, now)
    kept = {guard.name for guard in after.values()}
    gone = {
        node: guard for node, guard in before.items() if guard.name not in kept and guard.strength >= Strength.LOGIN
    }
    node = max(gone, key=lambda each: gone[each].strength, default=NOTHING)
    tests = (
        Guard(Strength.PRIVILEGE if each.is_about_privilege else Strength.LOGIN)
        for each in guards_in(file)
        if each.node["condition"] and any(each.node in code for code in now)
    )
    if not node or strongest([*after.values(), *tests]).strength >= gone[node].strength:
        return None
    is_known = all(guard.strength is not Strength.UNKNOWN for guard in after.values())
    explanation = Message("It was guarded by {guard}, and nothing as strong takes its place.", guard=gone[node].name)
    return _violation(file, owner, node, explanation, is_known and not is_rewritten(file, now))


def _applied(file: File, code: list[Node]) -> dict[Node, Guard]:
    names = (
        name for part in code for name in names_used(part) if _is_applied(file, name) and not in_browser(file, name)
    )
    return {name: guard for name in names if (guard := guard_named(file, name)).strength}


def _is_applied(file: File, name: Node) -> bool:
    """It is called to look at the caller, or stands outside the function's body, as a decorator or a wrapper does."""
    if name.function and name in name.function["body"]:
        return name.parent.callee is name and identifies(file, name.parent)
    return name.parent["left"] is not name and (not name.function or bool(name.inside("type", "call")))


def _weaker_test(file: File, owner: str, was: list[Node], now: list[Node]) -> Violation | None:
    before, after = _decisions(file.before, was), _decisions(file, now)
    gone = [each for text, each in before.items() if text not in after]
    new = [each for text, each in after.items() if text not in before]
    if len(gone) == len(new) == 1 and _refuses_less(gone[0], new[0]):
        explanation = Message(
            "Its test was `{test}`. The new one refuses in fewer cases.",
            test=" ".join(gone[0][0].bare.plain.split())[:200],
        )
        lines = set(range(new[0][0].line, new[0][0].end_line + 1))
        is_alone = not any(code.line <= line <= code.end_line for line in code_added(file) - lines for code in now)
        return _violation(file, owner, gone[0][0], explanation, is_alone)
    return None


def _decisions(file: File, code: list[Node]) -> dict[str, tuple[Node, bool]]:
    """Each test that decides on a caller, with the answer of it that refuses."""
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
    return {without_layout(test): (test, refuses) for test, refuses in found}


def _refuses_less(old: tuple[Node, bool], new: tuple[Node, bool]) -> bool:
    """By the truth tables of two tests of the same things, one of which is a privilege."""
    operands = {_subject(each): each for each in operands_of(old[0]) if not is_literal(each)}
    remaining = {_subject(each) for each in operands_of(new[0]) if not is_literal(each)}
    if not remaining or not remaining <= operands.keys() or len(operands) > _MAX_OPERANDS:
        return False
    at_stake = operands.keys() - remaining or remaining
    if not any(_is_about_privilege(operands[each]) for each in at_stake):
        return False
    cases = [dict(zip(operands, values, strict=True)) for values in product((False, True), repeat=len(operands))]
    answers = {(_refuses(old, case), _refuses(new, case)) for case in cases}
    return (True, False) in answers and (False, True) not in answers


def _subject(operand: Node) -> str:
    """The same for `a == b` and `a != b`."""
    return (
        " ".join(map(without_layout, operand.children)) if equality_of(operand) is not None else without_layout(operand)
    )


def _is_about_privilege(operand: Node) -> bool:
    compares = equality_of(operand) is not None and not any(map(is_literal, operand.children))
    return names_privilege(operand.text) or (compares and bool(_MAY_GUARD.search(operand.text)))


def _refuses(decision: tuple[Node, bool], case: dict[str, bool]) -> bool:
    def knows(test: Node) -> bool | None:
        if test.type in ("true", "false"):
            return test.type == "true"
        return (
            case[_subject(test)] == (equality_of(test) is not False)
            if _subject(test) in case and operands_of(test) == [test]
            else None
        )

    return Assumption(knows).truth_of(decision[0]) is decision[1]


def _lost_filter(file: File, owner: str, was: list[Node], now: list[Node]) -> Violation | None:
    before, after = (
        [each for part in code for each in lookups_in(side, part)] for side, code in ((file.before, was), (file, now))
    )
    new = Counter(map(_shape, after)) - Counter(map(_shape, before))
    gone = Counter(map(_shape, before)) - Counter(map(_shape, after))
    for lookup in (each for each in before if gone[_shape(each)]):
        table, writes, columns = _shape(lookup)
        for column, value in lookup.filters.items():
            twin = table, writes, columns - {column}
            is_owner = (
                OWNER_COLUMN.fullmatch(column) and _CALLER.search(value.text) and "insert" not in lookup.call.dotted
            )
            if is_owner and new[twin] and _count(value.text, now) < _count(value.text, was):
                client = next(each.client for each in after if _shape(each) == twin)
                is_sure = client in (Client.ORM, Client.PRIVILEGED) and not is_rewritten(file, now, allowed=0)
                explanation = Message(
                    "Its query of {table} no longer filters by {column}, so it reaches other users' rows.",
                    table=table,
                    column=column,
                )
                return _violation(file, owner, value, explanation, is_sure)
    return None


def _shape(lookup: Lookup) -> tuple[str, bool, frozenset[str]]:
    return lookup.table, lookup.writes, frozenset(lookup.filters)


def _count(text: str, code: list[Node]) -> int:
    return sum(each.plain.count(text) for each in code)


def _violation(file: File, owner: str, was: Node, explanation: Message, certain: bool) -> Violation:
    line = min(max(file.diff.head_line(was.line), 1), len(file.rows)) if file.diff else was.line
    name = owner if owner not in ("", "default") else Message("this handler")
    return Violation(
        Location(file.path, line, line, file.before.rows[was.line - 1].strip()[:1000]),
        Message("The guard of {owner} is weakened", owner=name),
        explanation,
        _FIX,
        certain=certain and not file.project.derive(adds_guards),
    )
