"""A new handler lacks the guard that its siblings have, and no middleware covers it.

Its siblings are the other handlers of its file, class or router, and then those of its folder. A guard is whatever
refuses a caller there, followed into its definition. A handler that only asks for a login is reported where all its
siblings ask for a privilege, and so is a guard that stands above a Flask or FastAPI route's decorator, where it never
runs.

It leaves alone what is public by nature, such as a login, a health check or a webhook, and what is marked so, as by
`@Public()` or `AllowAny`. It gives `info` if the siblings are few or disagree, or a comment says that it is public.

Already in `app/api/admin/users/route.ts`:
    export async function GET() {
      await requireAdmin();
      return Response.json(await listUsers());
    }
In `app/api/admin/orders/route.ts`:
    export async function GET() {
  +   await requireAdmin();
      return Response.json(await listOrders());
    }
"""

import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from gandalf.change.paths import is_route
from gandalf.checks.rules import Category, File, Location, Message, Scope, Severity, Violation, fact, file_check
from gandalf.checks.rules.auth._edits import is_rewritten, lost_guards
from gandalf.checks.rules.auth._handlers import files_about_access, is_said_to_be_public, judged_handlers, location_of
from gandalf.code.access.callers import CallerUse, use_of_caller
from gandalf.code.access.guards import Guard, Strength, applied_decorators, guard_named, guards_of, strongest
from gandalf.code.access.middleware import guard_before
from gandalf.code.access.siblings import (
    Sibling,
    has_folder_of_its_own,
    is_for_admins,
    is_new,
    is_public,
    name_of,
    siblings_in_file,
    siblings_in_folder,
    writes,
)
from gandalf.code.frameworks.access import owner_of
from gandalf.code.frameworks.handlers import Framework, Handler, decorators_of

_ONLY_ANSWER = {"json", "status", "send", "end", "text", "redirect", "render", "render_template", "url_for", "jsonify"}
_TAKES_ID = re.compile(r"\b(?:id|pk|slug)\b|\w(?:Id|_id)\b")
_MOST = 0.6


class _Group(Enum):
    """What a handler shares with some siblings."""

    FILE = auto()
    FOLDER = auto()
    APPLICATION = auto()


class _Rule(NamedTuple):
    """How many of a handler's siblings must have a guard, for its lack to be a fault."""

    least: int
    share: float


@file_check(Scope.AUTH, Category.AUTH, Severity.ERROR, needs=files_about_access)
def find(file: File) -> Iterator[Violation]:
    for handler in judged_handlers(file):
        if misplaced := _misplaced_guard(file, handler):
            yield misplaced
        elif (is_new(file, handler) or _is_rewritten_unguarded(file, handler)) and (
            missing := _missing_guard(file, handler)
        ):
            yield missing


def _is_rewritten_unguarded(file: File, handler: Handler) -> bool:
    """`guard_removed` cannot tell whether a rewrite still needs the guard, and the siblings can."""
    owner = owner_of(handler.function)
    return any(each.owner == owner for each in lost_guards(file)) and is_rewritten(file, [handler.function])


def _misplaced_guard(file: File, handler: Handler) -> Violation | None:
    applied = applied_decorators(handler)
    for decorator in (each for each in decorators_of(handler.function) if each not in applied):
        if (guard := guard_named(file, decorator.callee or decorator)).strength >= Strength.LOGIN:
            return Violation(
                Location.of(file, decorator),
                Message("{guard} never runs for {handler}", guard=guard.name, handler=name_of(handler)),
                Message(
                    "Decorators apply from the bottom up, so the route is given the function before the guard wraps it."
                ),
                Message("Move the guard below the route's decorator."),
                certain=strongest(guards_of(file, handler)).strength < guard.strength,
            )
    return None


def _missing_guard(file: File, handler: Handler) -> Violation | None:
    own = {each.strength for each in guards_of(file, handler)}
    if own & {Strength.PRIVILEGE, Strength.UNKNOWN} or not _does_work(file, handler):
        return None
    use, for_admins = use_of_caller(file, handler), is_for_admins(file, handler)
    if use is CallerUse.MORE and not for_admins and (own or not writes(file, handler)):
        return None
    before = guard_before(file, handler)
    if Strength.PRIVILEGE in before:
        return None
    needed = Strength.PRIVILEGE if Strength.LOGIN in own | before else Strength.LOGIN
    is_sure = use is CallerUse.NONE or (use is CallerUse.PRESENCE and needed is Strength.PRIVILEGE)
    is_sure = is_sure and Strength.UNKNOWN not in before and not is_said_to_be_public(file, handler)
    guards, is_rule = _guards_of_siblings(file, handler, needed)
    if guards and (is_rule or use is not CallerUse.MORE):
        return _violation(file, handler, guards, needed, is_sure and is_rule)
    if for_admins and use is CallerUse.NONE and needed is Strength.LOGIN:
        # Only in Next.js is all that runs before a handler known.
        return _open_to_all(file, handler, is_sure and "/admin/" in file.path and is_route(file.path))
    return None


@fact
def _does_work(_: File, handler: Handler) -> bool:
    """One that answers with a constant has nothing to guard."""
    function = handler.function
    calls = {call.name for call in function["body"].find("call")}
    return not function or bool(function.find("await") or calls - _ONLY_ANSWER)


def _guards_of_siblings(file: File, handler: Handler, needed: Strength) -> tuple[list[Guard], bool]:
    """Those of the nearest siblings that mostly have one, and whether they amount to a rule."""
    doubtful: list[Guard] = []
    for siblings, group in _groups(file, handler):
        alike = [each for each in siblings if _is_alike(file, handler, each)]
        guards = [guard for each in alike if (guard := _guard_of(each)).strength >= needed]
        rule = _rule_for(file, handler, needed, group)
        if rule and len(guards) >= max(rule.least, rule.share * len(alike)):
            return guards, True
        if group is not _Group.APPLICATION and len(guards) >= max(2, _MOST * len(alike)):
            doubtful = guards
        if len(guards) < len(alike):
            break
    return doubtful, False


def _groups(file: File, handler: Handler) -> Iterator[tuple[list[Sibling], _Group]]:
    near = siblings_in_file(file, handler)
    yield near, _Group.FILE
    wider = _Group.FOLDER if has_folder_of_its_own(file) else _Group.APPLICATION
    yield [*near, *siblings_in_folder(file, handler)], wider


def _rule_for(file: File, handler: Handler, needed: Strength, group: _Group) -> _Rule | None:
    """Many a read is open on purpose, and so is many a POST. Few of a resource's other methods are."""
    is_write = writes(file, handler)
    if group is _Group.APPLICATION:
        return _Rule(6, 0.85) if is_write and needed is Strength.LOGIN else None
    if is_for_admins(file, handler):
        return _Rule(1, 0.75)
    if needed is Strength.PRIVILEGE:
        return _Rule(4, 1) if is_write or _TAKES_ID.search(handler.function.text) else None
    if not is_write:
        return _Rule(4, 1)
    is_one_resource = group is _Group.FILE and handler.framework is Framework.NEXT_ROUTE and handler.method != "POST"
    return _Rule(1, 1) if is_one_resource else _Rule(2, 0.8)


def _is_alike(file: File, handler: Handler, sibling: Sibling) -> bool:
    """That writes are guarded says nothing of reads, and that reads are open says nothing of writes."""
    if is_public(*sibling) or not _does_work(*sibling):
        return False
    if is_for_admins(file, handler) or writes(*sibling) == writes(file, handler):
        return True
    return writes(file, handler) and _guard_of(sibling).strength >= Strength.LOGIN


def _guard_of(sibling: Sibling) -> Guard:
    return strongest(guards_of(*sibling))


def _violation(file: File, handler: Handler, guards: list[Guard], needed: Strength, certain: bool) -> Violation:
    name, guard = name_of(handler), Counter(each.name for each in guards).most_common(1)[0][0][:80]
    return Violation(
        location_of(file, handler),
        Message("{handler} lacks the guard that its siblings have", handler=name)
        if needed is Strength.LOGIN
        else Message("{handler} lets in any user, where its siblings demand a privilege", handler=name),
        Message(
            "The handlers beside it refuse callers with `{guard}` or the like ({count} in all). Nothing as strong was "
            "found in this one, or in the middleware before it.",
            guard=guard,
            count=len(guards),
        ),
        Message("Add the same guard. If this is meant to be open, dismiss the finding with that reason."),
        certain=certain,
    )


def _open_to_all(file: File, handler: Handler, certain: bool) -> Violation:
    return Violation(
        location_of(file, handler),
        Message("{handler} is for admins, and has no guard", handler=name_of(handler)),
        Message("It never asks who calls it, and no guard was found in the middleware before it."),
        Message("Refuse a caller who is not an admin."),
        certain=certain,
    )
