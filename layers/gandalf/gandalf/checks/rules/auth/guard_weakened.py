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

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from gandalf.change.paths import is_tooling, word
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
    project_check,
)
from gandalf.checks.rules.auth._decisions import MAY_GUARD, decisions_in, refuses_less
from gandalf.checks.rules.auth._edits import (
    adds_guards,
    applied_guards,
    code_added,
    decorators_by_owner,
    is_guarded_from_above,
    is_rewritten,
    lost_guards,
    statements_of,
)
from gandalf.code.access.guards import HandlerGuard, Strength, permission_declared_by, strongest
from gandalf.code.access.lookups import OWNER_COLUMN, Client, RowLookup, lookups_in
from gandalf.code.access.rest_framework import default_permission
from gandalf.code.control import is_discarded, receiver_of
from gandalf.code.frameworks.access import (
    guards_in,
    is_denial,
    is_guard_name,
    owner_of,
    owners_in,
    without_layout,
)
from gandalf.code.frameworks.handlers import handler_of
from gandalf.code.frameworks.runtime import changed_files, in_browser
from gandalf.code.languages import PYTHON
from gandalf.code.node import NOTHING

_CALLER = lazy_regex(r"(?i)user|session|auth|ctx|claims")
_VERIFIES_TOKEN = lazy_regex(r"(?i)(?:.*\.)?(?:(?:jwt\w*|jsonwebtoken)\.verify\w*|jwtVerify)")
_DECODES_TOKEN = lazy_regex(r"(?i)(?:.*\.)?(?:(?:jwt\w*|jsonwebtoken)\.decode|decodeJwt|jwt_?decode)")
_SKIPS_SIGNATURE = lazy_regex(r"""verify(?:_signature)?["']?\s*[:=]\s*False""")
_FOR_DEVELOPMENT = lazy_regex(word("dev|development|local|testing|ci"))
_MAX_PER_FILE = 50
_FIX = Message("Restore it. If more callers are meant to get in, dismiss the finding with that reason.")


@project_check(Scope.AUTH, Category.AUTH, Severity.ERROR)
def find(project: Project) -> Iterator[Violation]:
    for file in changed_files(project):
        if not (file.diff and file.is_code and file.is_whole) or file.is_deleted or is_tooling(file.path):
            continue
        written = (line for line in file.diff.removed if line.old not in file.before.minified_lines)
        if not any(MAY_GUARD.search(line.text) for line in written) or file.root.broken or file.before.root.broken:
            continue
        yield from _weaker_default(file)
        removed = {each.owner for each in lost_guards(file)}
        for owner in [each for each in _edited_owners(file) if each not in removed][:_MAX_PER_FILE]:
            was, now = statements_of(file.before, owner), statements_of(file, owner)
            rules = (_weaker_guard, _lost_permission, _weaker_test, _unraised_refusal, _unverified_token, _lost_filter)
            yield from islice(filter(None, (rule(file, owner, was, now) for rule in rules)), 1)


def _weaker_default(file: File) -> Iterator[Violation]:
    """Settings for development may be open, and a default that is gone may have moved to another file."""
    (was, before), (now, after) = default_permission(file.before), default_permission(file)
    if now and before > after and Strength.UNKNOWN not in (before, after):
        explanation = Message("It was guarded by {guard}, and nothing as strong takes its place.", guard=was.first.text)
        is_live = not (_FOR_DEVELOPMENT.search(file.path) or now.inside("if_statement"))
        yield _violation(file, "DEFAULT_PERMISSION_CLASSES", was.first, explanation, is_live)


def _edited_owners(file: File) -> list[str]:
    """The handlers and functions that lose a line about access and still stand. The file's own code has no name."""
    before, starts = file.before, file.before.tree.line_starts
    words = ((line, MAY_GUARD.search(line.text)) for line in (file.diff.removed if file.diff else ()))
    offsets = (
        starts[line.old - 1] + len(line.text[: found.start()].encode(errors="replace"))
        for line, found in words
        if found
    )
    owners = dict.fromkeys(owner_of(before.root.at(offset, offset + 1)) for offset in offsets)
    return [each for each in owners if not each or each in owners_in(file)]


def _weaker_guard(file: File, owner: str, was: list[Node], now: list[Node]) -> Violation | None:
    before, after = applied_guards(file.before, was), applied_guards(file, now)
    kept = {guard.name for guard in after.values()}
    gone = {
        node: guard for node, guard in before.items() if guard.name not in kept and guard.strength >= Strength.LOGIN
    }
    node = max(gone, key=lambda each: gone[each].strength, default=NOTHING)
    tests = (
        HandlerGuard(Strength.PRIVILEGE if each.is_about_privilege else Strength.LOGIN)
        for each in guards_in(file)
        if each.node["condition"] and any(each.node in code for code in now)
    )
    if not node or strongest([*after.values(), *tests]).strength >= gone[node].strength:
        return None
    is_known = all(guard.strength is not Strength.UNKNOWN for guard in after.values())
    # A call whose answer was kept may only have told who calls, on a route that was open all along.
    is_optional = gone[node].strength is Strength.LOGIN and bool(node.function and receiver_of(node.parent))
    explanation = Message("It was guarded by {guard}, and nothing as strong takes its place.", guard=gone[node].name)
    is_replaced = is_rewritten(file, now) or is_guarded_from_above(file, owner, gone[node])
    return _violation(
        file, owner, node, explanation, is_known and not (is_optional or is_replaced or _fetches_data(node))
    )


def _fetches_data(name: Node) -> bool:
    """A call that is made for its answer guards only that answer, which goes with it."""
    call = name.parent
    is_in_body = bool(name.function) and name in name.function["body"]
    is_asked = call in call.inside("if_statement")["condition"]
    return is_in_body and not (is_guard_name(name.name) or is_discarded(call) or is_asked or receiver_of(call))


def _lost_permission(file: File, owner: str, was: list[Node], now: list[Node]) -> Violation | None:
    """NestJS's guard of roles lets everyone through a route that names none."""
    if file.language is PYTHON or not (declared := _permissions(file.before, owner)):
        return None
    before, after = ({each.first.name for each in decorators_by_owner(side)[owner]} for side in (file.before, file))
    if _permissions(file, owner) or _permissions(file, owner.rpartition(".")[0]) or not after <= before:
        return None
    was_on, is_on = (Counter(map(without_layout, side.root.find("decorator"))) for side in (file.before, file))
    is_moved = was_on[without_layout(declared[0])] <= is_on[without_layout(declared[0])]
    explanation = Message(
        "It was guarded by {guard}, and nothing as strong takes its place.", guard=declared[0].plain[:80]
    )
    return _violation(file, owner, declared[0], explanation, not (is_moved or is_rewritten(file, now, allowed=0)))


def _permissions(file: File, owner: str) -> list[Node]:
    return [each for each in decorators_by_owner(file)[owner] if permission_declared_by(each.first)]


def _weaker_test(file: File, owner: str, was: list[Node], now: list[Node]) -> Violation | None:
    before, after = decisions_in(file.before, was), decisions_in(file, now)
    gone = [each for text, each in before.items() if text not in after]
    new = [each for text, each in after.items() if text not in before]
    if len(gone) == len(new) == 1 and refuses_less(gone[0], new[0]):
        explanation = Message(
            "Its test was `{test}`. The new one refuses in fewer cases.",
            test=" ".join(gone[0].test.bare.plain.split())[:200],
        )
        lines = set(range(new[0].test.line, new[0].test.end_line + 1))
        is_alone = not any(code.line <= line <= code.end_line for line in code_added(file) - lines for code in now)
        return _violation(file, owner, gone[0].test, explanation, is_alone)
    return None


def _unraised_refusal(file: File, owner: str, was: list[Node], now: list[Node]) -> Violation | None:
    """In a function that does nothing but guard, a `return` stops no request."""
    thrown = (each for part in was for each in part.find("throw") if is_denial(each))
    refusals = {without_layout(each.inside("if_statement")["condition"]): each for each in thrown}
    for test in (each for part in now for each in part.find("if_statement")):
        refusal, ending = refusals.get(without_layout(test["condition"])), test["consequence"].own("return_statement")
        if not (refusal and ending) or handler_of(file, test.function) or test.own("throw"):
            continue
        rest = [each for each in test.function["body"].children if each.start >= test.end]
        is_same = without_layout(ending[0].first) == without_layout(refusal.first)
        if (is_same or not (ending[0].first or rest)) and not any(each.find("call") for each in rest):
            explanation = Message("It now returns where it raised an error, so the request goes on.")
            is_alone = not any(each is not file and code_added(each) for each in changed_files(file.project))
            return _violation(file, owner, refusal, explanation, is_alone and len(code_added(file)) <= _height(test))
    return None


def _height(node: Node) -> int:
    return node.end_line - node.line + 1


def _unverified_token(file: File, owner: str, was: list[Node], now: list[Node]) -> Violation | None:
    before, after = ([call for part in code for call in part.find("call")] for code in (was, now))
    verified, decoded = _token_readers(before, verifying=True), _token_readers(after, verifying=False)
    is_swapped = len(decoded) > len(_token_readers(before, verifying=False)) and not _token_readers(
        after, verifying=True
    )
    if not (verified and is_swapped) or in_browser(file, decoded[0]):
        return None
    explanation = Message("It now decodes the token without verifying its signature, so anyone can forge one.")
    new = {call.dotted for call in after} - {call.dotted for call in (*before, *decoded)}
    return _violation(file, owner, verified[0], explanation, not new)


def _token_readers(calls: list[Node], verifying: bool) -> list[Node]:
    """Python's `decode` verifies unless it is told not to, and so does one that is given a secret."""

    def verifies(call: Node) -> bool:
        is_given_a_key = call["arguments"].type == "argument_list" or call.argument(0).type == "object"
        return bool(
            _VERIFIES_TOKEN.fullmatch(call.dotted) or (is_given_a_key and not _SKIPS_SIGNATURE.search(call.plain))
        )

    readers = (
        each for each in calls if _VERIFIES_TOKEN.fullmatch(each.dotted) or _DECODES_TOKEN.fullmatch(each.dotted)
    )
    return [each for each in readers if verifies(each) is verifying]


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


def _shape(lookup: RowLookup) -> tuple[str, bool, frozenset[str]]:
    return lookup.table, lookup.writes, frozenset(lookup.filters)


def _count(text: str, code: list[Node]) -> int:
    return sum(each.plain.count(text) for each in code)


def _violation(file: File, owner: str, was: Node, explanation: Message, certain: bool) -> Violation:
    line = min(max(file.diff.head_line(was.line), 1), len(file.rows)) if file.diff else was.line
    name = owner if owner not in ("", "default") else Message("this handler")
    return Violation(
        Location(file.path, line, line, file.before.rows[was.line - 1].strip()[:1000], is_removed=True),
        Message("The guard of {owner} is weakened", owner=name),
        explanation,
        _FIX,
        certain=certain and not file.project.derive(adds_guards),
    )
