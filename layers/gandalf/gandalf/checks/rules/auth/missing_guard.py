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
from gandalf.code.access.guards import (
    HandlerGuard,
    Strength,
    applied_decorators,
    guard_named,
    guards_of,
    ignored_refusals,
    strongest,
)
from gandalf.code.access.middleware import guard_before
from gandalf.code.access.rest_framework import ignores_caller, is_open_by_default, model_views
from gandalf.code.access.siblings import (
    Sibling,
    has_folder_of_its_own,
    is_for_admins,
    is_new,
    is_public,
    is_public_name,
    siblings_in_file,
    siblings_in_folder,
    title_of,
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


class _Example(NamedTuple):
    """A sibling with the guard that a handler lacks."""

    name: str
    path: str
    guard: str


_FOR_WRITES = _Rule(2, 0.8)


@file_check(Scope.AUTH, Category.AUTH, Severity.ERROR, needs=files_about_access)
def find(file: File) -> Iterator[Violation]:
    yield from filter(None, (judge(file, handler) for handler in judged_handlers(file)))
    yield from _open_model_views(file) if file.is_whole and "rest_framework" in file.text else ()


@fact
def judge(file: File, handler: Handler) -> Violation | None:
    if idle := _misplaced_guard(file, handler) or _ignored_guard(file, handler):
        return idle
    return _missing_guard(file, handler) if is_new(file, handler) or _is_rewritten_unguarded(file, handler) else None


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
                Message("{guard} never runs for {handler}", guard=guard.name, handler=title_of(file, handler)),
                Message(
                    "Decorators apply from the bottom up, so the route is given the function before the guard wraps it."
                ),
                Message("Move the guard below the route's decorator."),
                certain=strongest(guards_of(file, handler)).strength < guard.strength,
            )
    return None


def _ignored_guard(file: File, handler: Handler) -> Violation | None:
    for call in ignored_refusals(file, handler.function):
        needed = guard_named(file, call.callee).strength
        others = (each.strength for each in guards_of(file, handler) if each.name != call.dotted)
        return Violation(
            Location.of(file, call),
            Message("{handler} ignores the answer of {guard}", handler=title_of(file, handler), guard=call.dotted),
            Message("The guard returns its refusal and raises no error, so the handler goes on for any caller."),
            Message("Return the guard's refusal from the handler."),
            certain=all(
                each < needed and each is not Strength.UNKNOWN for each in (*others, *guard_before(file, handler))
            ),
        )
    return None


def _open_model_views(file: File) -> Iterator[Violation]:
    views, old = model_views(file), {each["name"].text for each in model_views(file.before)}
    guarded = [each for each in views if "permission_classes" in each.text and "AllowAny" not in each.text]
    rule = _FOR_WRITES
    opened = [each for each in views if ignores_caller(each) and (not file.is_head or each["name"].text not in old)]
    if opened and len(guarded) >= max(rule.least, rule.share * (len(views) - len(opened))) and is_open_by_default(file):
        for name in (each["name"] for each in opened if not is_public_name(each["name"].text)):
            siblings = [_Example(each["name"].text, file.path, "permission_classes") for each in guarded]
            yield _violation(Location.of(file, name), name.text, siblings, Strength.LOGIN, certain=True)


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
    guarded, is_rule = _guarded_siblings(file, handler, needed)
    if guarded and (is_rule or use is not CallerUse.MORE):
        examples = [_Example(title_of(*each), each.file.path, _guard_of(each).name) for each in guarded]
        return _violation(location_of(file, handler), title_of(file, handler), examples, needed, is_sure and is_rule)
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


def _guarded_siblings(file: File, handler: Handler, needed: Strength) -> tuple[list[Sibling], bool]:
    """The nearest that mostly have a guard, and whether they amount to a rule."""
    doubtful: list[Sibling] = []
    for siblings, group in _groups(file, handler):
        alike = [each for each in siblings if _is_alike(file, handler, each)]
        guarded = [each for each in alike if _guard_of(each).strength >= needed]
        rule = _rule_for(file, handler, needed, group)
        if rule and len(guarded) >= max(rule.least, rule.share * len(alike)):
            return guarded, True
        if group is not _Group.APPLICATION and len(guarded) >= max(2, _MOST * len(alike)):
            doubtful = guarded
        if len(guarded) < len(alike):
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
    return _Rule(1, 1) if is_one_resource else _FOR_WRITES


def _is_alike(file: File, handler: Handler, sibling: Sibling) -> bool:
    """That writes are guarded says nothing of reads, and that reads are open says nothing of writes."""
    if is_public(*sibling) or not _does_work(*sibling):
        return False
    if is_for_admins(file, handler) or writes(*sibling) == writes(file, handler):
        return True
    return writes(file, handler) and _guard_of(sibling).strength >= Strength.LOGIN


def _guard_of(sibling: Sibling) -> HandlerGuard:
    return strongest(guards_of(*sibling))


def _violation(at: Location, name: str, examples: list[_Example], needed: Strength, certain: bool) -> Violation:
    usual = Counter(each.guard for each in examples).most_common(1)[0][0]
    example = next(each for each in examples if each.guard == usual)
    return Violation(
        at,
        Message("{handler} lacks the guard that its siblings have", handler=name)
        if needed is Strength.LOGIN
        else Message("{handler} lets in any user, where its siblings demand a privilege", handler=name),
        Message(
            "The handlers beside it refuse callers with `{guard}` or the like ({count} in all). Nothing as strong was "
            "found in this one, or in the middleware before it.",
            guard=usual[:80],
            count=len(examples),
        ),
        Message(
            "Guard it as {sibling} is in {path}. If it is meant to be open, dismiss the finding with that reason.",
            sibling=example.name,
            path=example.path,
        ),
        certain=certain,
    )


def _open_to_all(file: File, handler: Handler, certain: bool) -> Violation:
    return Violation(
        location_of(file, handler),
        Message("{handler} is for admins, and has no guard", handler=title_of(file, handler)),
        Message("It never asks who calls it, and no guard was found in the middleware before it."),
        Message("Refuse a caller who is not an admin."),
        certain=certain,
    )
