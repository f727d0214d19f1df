"""A call lacks an argument or a property that the export requires, or passes one that it no longer takes.

The type check fails, or the call goes wrong when it runs. It reads calls, `new` and JSX elements, also in files that
the change does not touch.

It leaves alone an argument with a default, spread arguments, overloads and methods. It gives `info` in tests, and in
JavaScript unless the argument is surely read.

Already in `shop/cart.py`:
    from shop.money import total
    print(total([1, 2]))
Already in `shop/money.py`:
    def total(prices): ...
In `shop/money.py`:
  - def total(prices, tax): ...
  + def total(prices, tax=0): ...
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gandalf.change.paths import is_deployed
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.imports._breakage import is_silenced
from gandalf.code.imports.call_mismatches import MismatchedCall, mismatched_calls
from gandalf.code.imports.calls import Mismatch
from gandalf.code.languages import language_of
from gandalf.code.patches import Patch, swap
from gandalf.code.symbols import Signature
from gandalf.report.finding import PlaceRole
from gandalf.translations import AND

_MAY_SKIP = re.compile(r"\b(?:if|switch|try|function)\b|&&|\|\||\?|=>")


@project_check(Scope.API, Category.QUALITY, Severity.ERROR)
def find(project: Project) -> Iterator[Violation]:
    left_behind = defaultdict(list)
    for bad in mismatched_calls(project):
        if bad.before and bad.callee.path in project.change.files:
            left_behind[bad.callee.path, bad.callee.name].append(bad)
        elif not _is_untyped(bad.callee.path) or _is_fatal_in_javascript(bad):
            title = Message("A call does not fit {name}", name=bad.callee.name)
            yield _violation(project, Location.exactly(bad.path, bad.call), title, [bad])
    for (path, name), calls in left_behind.items():
        # JavaScript ignores what is left over, so that only matters where it has shifted the others.
        if calls := [bad for bad in calls if not _is_harmless(bad)]:
            signature = calls[0].callee.signature.node
            at = Location.exactly(path, signature["parameters"] or signature)
            title = Message("The signature of {name} changes, and a caller does not", name=name)
            main = replace(_violation(project, at, title, calls), role=PlaceRole.CAUSE)
            places = (_violation(project, Location.exactly(bad.path, bad.call), title, [bad]) for bad in calls)
            yield from main.with_places(f"{path} {name}", places)


def _violation(project: Project, at: Location, title: Message, calls: list[MismatchedCall]) -> Violation:
    sure = [bad for bad in calls if _surely_fails(project, bad)]
    first = (sure or calls)[0]
    place, name, path = Location.exactly(first.path, first.call), first.callee.name, first.callee.path
    sentences = [
        Message("The call at {place} {fault}.", place=place, fault=_describe(first.mismatch)),
        Message("It raises a TypeError.")
        if not language_of(first.path).has_build
        else Message("The type check fails, or the call goes wrong."),
    ]
    if first.before and first.mismatch.lacks:
        fix = Message(
            "Make each call pass what {name} takes in {path}, or give what is new a default.", name=name, path=path
        )
    else:
        fix = Message("Make each call pass what {name} takes in {path}.", name=name, path=path)
    corrections = [_correct(bad) for bad in calls]
    patches = [each for some in corrections for each in some] if all(corrections) else []
    explanation, impacted = Message.joined(sentences, " "), sorted({path, *(bad.path for bad in calls)} - {at.path})
    return Violation(at, title, explanation, fix, patches, impacted=impacted, certain=bool(sure))


def _describe(mismatch: Mismatch) -> Message:
    parts = [
        *(Message("lacks `{name}`", name=name) for name in mismatch.lacks),
        *(Message("passes `{name}`, which is not taken", name=name) for name in mismatch.unknown_keywords),
        *(Message("passes `{name}` twice", name=name) for name in mismatch.repeated),
        *([Message("passes {n} too many arguments", n=mismatch.surplus)] if mismatch.surplus else []),
    ]
    return Message.joined(parts, AND)


def _surely_fails(project: Project, bad: MismatchedCall) -> bool:
    if not is_deployed(bad.path) or is_silenced(project.head(bad.path), bad.call):
        return False
    if _is_untyped(bad.callee.path):
        return _is_fatal_in_javascript(bad)
    return not _is_untyped(bad.path) or bool(bad.before and bad.mismatch.lacks)


def _is_untyped(path: str) -> bool:
    return not language_of(path).checks_arguments


def _is_harmless(bad: MismatchedCall) -> bool:
    if not _is_untyped(bad.path) or bad.mismatch.lacks or not bad.before:
        return False
    now, was = ([each.name for each in side.signature.parameters] for side in (bad.callee, bad.before))
    return was[: len(now)] == now


def _is_fatal_in_javascript(bad: MismatchedCall) -> bool:
    return any(_is_taken_apart(bad.callee.signature, name) for name in bad.mismatch.missing)


def _is_taken_apart(signature: Signature, name: str) -> bool:
    """Any argument may be left out in JavaScript, unless the function reads into it before anything can branch."""
    body = signature.node["body"].text
    first = re.search(rf"(?<![\w$.]){re.escape(name)}(?![\w$])(\.\w|[(\[])?", body)
    return name.startswith(("{", "[")) or bool(first and first[1] and not _MAY_SKIP.search(body, 0, first.start()))


def _correct(bad: MismatchedCall) -> list[Patch]:
    """Exact where one parameter is renamed or taken away. Nothing can tell what to pass for a new one."""
    if not bad.before:
        return []
    now, was = ([each.name for each in side.signature.parameters] for side in (bad.callee, bad.before))
    gone, arguments = [name for name in was if name not in now], bad.call["arguments"].children
    if len(gone) != 1:
        return []
    index = was.index(gone[0])
    keyed = [each for each in arguments if each.type == "keyword_argument" and each["name"].text == gone[0]]
    if keyed and was[:index] + was[index + 1 :] == now[:index] + now[index + 1 :] and len(was) == len(now):
        return [swap(keyed[0].children[0], now[index], bad.path)]
    passed = keyed or [each for each in arguments[index : index + 1] if each.type != "keyword_argument"]
    if not passed or was[:index] + was[index + 1 :] != now or "(" in passed[0].text:
        return []
    place = arguments.index(passed[0])
    start = arguments[place - 1].end if place else passed[0].start
    following = arguments[1].start if len(arguments) > 1 else bad.call.end - 1
    return [Patch(start, passed[0].end if place else following, "", bad.path)]
