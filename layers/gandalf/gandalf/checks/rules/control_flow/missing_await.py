"""A promise is dropped, or used as if it were its result.

The code goes on before the work is done, its failure goes unnoticed, and a serverless function may end first. It
reports a promise that is tested or read as its result, a lazy query or a coroutine that is dropped, and a promise that
server code drops. When a function becomes async, its callers outside the change count too.

It leaves alone `void`, `.catch()`, logging and tracking, and a "fire and forget" comment. It gives `info` for a
function that catches its own errors, or that may fill a returned stream.

In `lib/login.ts`:
    export async function logIn(user, password) {
  -   if (bcrypt.compare(password, user.hash)) return startSession(user);
  +   if (await bcrypt.compare(password, user.hash)) return startSession(user);
    }
"""

import re
from collections import Counter
from collections.abc import Iterator

from gandalf.change.paths import is_tooling
from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.checks.violation import is_changed
from gandalf.code.control import is_awaited
from gandalf.code.frameworks.asynchrony import (
    callers_of_newly_async,
    gives_promise,
    is_handled,
    is_taken_for_result,
)
from gandalf.code.frameworks.queries import is_lazy_query
from gandalf.code.frameworks.runtime import in_browser, on_server
from gandalf.code.imports.definitions import define
from gandalf.code.patches import insert
from gandalf.code.scope import function_name

_WORDS = ("async", "await", "supabase", "prisma", "import", "require", "fetch", "Promise", "db.", ".from(")
_ON_PURPOSE = re.compile(
    r"(?i)fire.{1,5}forget|background|\b(?:\w{2,5}n.t|not|no|non|without)\b.{1,12}(?:wait|block)|floating|best.effort"
)
_INCIDENTAL = re.compile(
    r"^(?:log(?!in|out)|track|capture|report|notify|emit|prefetch|preload|warm|revalidate|refresh|touch|fetch$)"
    r"|Log(?![a-z])|Notif|Activity|Audit|Analytic|Metric|Telemetry|Cache|Last(?:Used|Seen|Active|Login)"
)
# What a call of this name does must be done, and known to be done, before the code goes on.
_CONSEQUENTIAL = re.compile(
    r"(?:send\w*[mM]ail|send_?[iI]nvit|assert|verify|require|ensure|validate|save|insert|upsert|update|delete|commit"
    r"|charge|refund|upload|write_?[fF]ile)"
)
_READS = re.compile(r"find(?:One|Many|First|Unique|All|By)|(?:fetch|load|query)(?![a-z])")
_RUNS_ON = Message(
    "The code goes on before this is done. A failure goes unnoticed, and a serverless function may end first."
)


def _callers(file: File) -> list[File]:
    return file.project.derive(callers_of_newly_async)


@file_check(Scope.GENERAL, Category.RACE_CONDITION, Severity.WARNING, words=_WORDS, affected=_callers)
def find(file: File) -> Iterator[Violation]:
    for call in file.root.find("call"):
        if call.outer.parent.type == "expression_statement":
            if not (is_awaited(call) or is_handled(file, call)):
                yield from _dropped(file, call)
        elif is_taken_for_result(file, call):
            if gives_promise(file, call) or _was_awaited_for_reason(file, call, _READS):
                why = Message("This is the promise, not its result: it is truthy, and has no other fields.")
                yield _unawaited(file, call, why)
        elif _escapes_its_try(call) and _lost_await(file, call) and gives_promise(file, call):
            why = Message("It fails after the function has returned, so this `try` catches nothing.")
            yield _unawaited(file, call, why)


def _dropped(file: File, call: Node) -> Iterator[Violation]:
    if not file.language.has_promises and gives_promise(file, call):
        why = Message("Calling a coroutine function only makes the coroutine: its body never runs.")
        yield _unawaited(file, call, why)
    elif file.language.has_promises and is_lazy_query(call):
        yield _unawaited(file, call, Message("This query is sent only when it is awaited, so it never runs."))
    elif (call.function.is_async or _lost_await(file, call)) and not _INCIDENTAL.search(call.name):
        certain = _was_awaited_for_reason(file, call, _CONSEQUENTIAL) or _is_worth_waiting_for(file, call)
        is_suspect = certain or (not in_browser(file, call) and gives_promise(file, call))
        if is_suspect and not _ON_PURPOSE.search(file.remarks(call)):
            yield _unawaited(file, call, _RUNS_ON, certain)


def _is_worth_waiting_for(file: File, call: Node) -> bool:
    """A function that catches its own errors may well be left to run, and a script waits for it before it ends."""
    if _lost_await(file, call):
        return gives_promise(file, call)
    if in_browser(file, call) or is_tooling(file.path) or not gives_promise(file, call):
        return False
    if call.function.among(file.calls("TransformStream", "PassThrough")):
        return False  # it may fill a stream that nobody reads until this function returns
    home, function = define(file, call.callee)
    matters = not function or on_server(file, call) or _CONSEQUENTIAL.match(call.name)
    return bool(matters) and not _catches(home, function)


@fact
def _catches(file: File, function: Node) -> bool:
    return any(each.type == "try_statement" and not each.own("throw") for each in function["body"].children)


def _was_awaited_for_reason(file: File, call: Node, names: re.Pattern[str]) -> bool:
    """For a function that is out of sight. Many an `await` is removed because it was needless."""
    is_likely = names.match(call.name) and not define(file, call.callee).node
    return bool(is_likely) and _lost_await(file, call)


def _lost_await(file: File, call: Node) -> bool:
    if not (file.before.text and is_changed(file, call)):
        return False
    place = (function_name(call.function), call.dotted)
    return _awaits(file.before)[place] > _awaits(file)[place]


@fact
def _awaits(file: File) -> Counter[tuple[str, str]]:
    return Counter((function_name(each.function), each.dotted) for each in file.root.find("await") if each.dotted)


def _escapes_its_try(call: Node) -> bool:
    attempt = call.inside("try_statement") if call.outer.parent.type == "return_statement" else None
    return bool(attempt and attempt["handler"] and call in attempt["body"]) and not is_awaited(call)


def _unawaited(file: File, call: Node, explanation: Message, certain: bool = True) -> Violation:
    is_chained = call.outer.parent.type == "member"
    patches = [insert(call.start, "(await "), insert(call.end, ")")] if is_chained else [insert(call.start, "await ")]
    fix = Message("Await it. If it is meant to run on its own, handle its errors and say so with `void` or a task.")
    title = Message("{name}() is not awaited", name=call.dotted)
    return Violation(
        Location.of(file, call), title, explanation, fix, patches if call.function.is_async else [], certain=certain
    )
