"""`forEach`, `filter` or the like takes an async function, and does not wait for it.

Array methods know nothing of promises. After `forEach`, or a `map` whose result is dropped, the code goes on before any
item is done. To `filter`, `some` or `find`, a promise is always true.

It leaves alone a `map` inside `Promise.all`. It gives `info` in scripts and in a browser's synchronous handlers.

In `lib/invite.ts`:
    export async function inviteAll(users) {
  -   users.forEach(async (user) => await invite(user));
  +   await Promise.all(users.map((user) => invite(user)));
    }
"""

import re
from collections.abc import Iterator

from gandalf.change.paths import is_tooling
from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.code.control import is_awaited, is_discarded
from gandalf.code.frameworks.asynchrony import gives_promise
from gandalf.code.frameworks.runtime import in_browser
from gandalf.code.imports.definitions import define
from gandalf.code.patches import Patch, insert, swap
from gandalf.code.scope import parameters_of

# One of these methods, unless it is plainly given an arrow function that is not async.
_MAY_TAKE_ASYNC = re.compile(
    r"\.\s*+(?:forEach|map|filter|find|findIndex|some|every)\b(?!\(\s*+(?:\([^()]*+\)|\w++)\s*+=>)"
)
_TESTING_METHODS = ("filter", "find", "findIndex", "some", "every")


@file_check(Scope.GENERAL, Category.RACE_CONDITION, Severity.ERROR)
def find(file: File) -> Iterator[Violation]:
    if not file.language.has_promises or not _MAY_TAKE_ASYNC.search(file.text):
        return
    for call in file.calls("forEach", "map", *_TESTING_METHODS):
        given = call.argument(0)
        home, callback = define(file, given) if given.type == "identifier" else (file, given)
        if call.callee.type != "member" or not _waits(home, callback):
            continue
        if call.name in _TESTING_METHODS:
            explanation = Message(
                "An async function returns a promise, which is always truthy, so every item passes the test."
            )
            fix = Message("Work the answers out first, with await Promise.all(items.map(…)), and test those.")
            # A stream has methods of these names that do wait.
            yield Violation(
                Location.of(file, call),
                Message("{name} takes an async test", name=call.name),
                explanation,
                fix,
                certain=not is_awaited(call),
            )
        elif is_discarded(call) or call.name == "forEach" or _is_nested_in_all(call):
            is_harmless = is_tooling(file.path) or (in_browser(file, call) and not call.function.is_async)
            yield Violation(
                Location.of(file, call),
                Message("Nothing waits for the async function given to {name}", name=call.name),
                Message(
                    "The code after this runs before any item is done. Errors go unhandled, and a serverless function "
                    "may be frozen with the work half done."
                ),
                Message("Use a for…of loop, or await Promise.all(items.map(…))."),
                _await_all(call, callback),
                certain=not is_harmless,
            )


@fact
def _waits(file: File, function: Node) -> bool:
    """An async function that starts nothing is done when it returns."""
    if not function.is_async:
        return False
    return bool(function.own("await")) or any(gives_promise(file, call) for call in function.own("call"))


def _is_nested_in_all(call: Node) -> bool:
    """`Promise.all([items.map(…)])` waits for one array, which is no promise."""
    array = call.outer.parent
    return array.type == "array" and array.parent.parent.dotted in ("Promise.all", "Promise.allSettled")


def _await_all(call: Node, callback: Node) -> list[Patch]:
    """`forEach` may be called on a set, which has no `map`."""
    if _is_nested_in_all(call):
        return [insert(call.start, "...")] if call.name == "map" else []
    if not (call.function.is_async and is_discarded(call)) or "?." in call.callee.text:
        return []
    opening = "Promise.all(" if is_awaited(call) else "await Promise.all("
    if call.name == "map":
        return [insert(call.start, opening), insert(call.end, ")")]
    patches = [swap(call.callee, f"{opening}[...{call.callee['object'].text}].map"), insert(call.end, ")")]
    return patches if len(parameters_of(callback)) <= 1 else []
