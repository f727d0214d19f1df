"""A webhook's handler answers 200 when it has failed, so the sender never tries again.

The sender takes any 2xx answer as done, so a payment or a cancellation is lost for good. It reports a `catch` that
answers 2xx, or that only logs the failure of the whole dispatch.

It leaves alone duplicate events and side tasks. It gives `info` if a comment says why, or if the event is queued.

In `app/api/webhook/route.ts`:
    export async function POST(request: Request) {
      try {
        await fulfil(stripe.webhooks.constructEvent(await request.text(), signature, secret));
      } catch {
  -     return Response.json({ received: true });
  +     return Response.json({ received: false }, { status: 500 });
      }
    }
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.code.control import exits
from gandalf.code.frameworks.responses import Response, responses_in, returned_bodies
from gandalf.code.frameworks.webhooks import (
    MAY_RECEIVE,
    dispatches,
    in_receiver,
    is_receiver,
    reads_body,
    verifications,
)

_ON_PURPOSE = re.compile(r"(?i)\b200\b|\b2xx\b|retr(?:y|ie)|acknowledg|\back\b|non.?fatal|best.effort")
_EXPECTED = re.compile(r"Integrity|Duplicate|Unique|Already|DoesNotExist|NotFound")
_LOGS = re.compile(r"(?i)log|console|print|sentry|capture|^pass$")
_DEFERS = re.compile(r"(?i)queue|retry|dead_?letter|dlq")
_HANDLES = re.compile(r"(?i)(?:handle|process|dispatch)\w{0,20}?(?:event|webhook)")


@file_check(Scope.STRIPE, Category.QUALITY, Severity.ERROR, words=MAY_RECEIVE)
def find(file: File) -> Iterator[Violation]:
    for handler in _handlers(file):
        answers = _answers(file, handler)
        if len(answers) == 1 and answers[0].succeeds and not handler.own("throw"):
            yield _hidden_failure(file, handler, answers[0])
        elif not answers and handler.type == "catch" and _swallows(file, handler):
            yield _hidden_failure(file, handler, None)


def _handlers(file: File) -> list[Node]:
    """Each `catch`, and each branch of an `if (error)`."""
    if not is_receiver(file):
        return []
    tests = (each for each in in_receiver(file, "if_statement") if not each.inside("catch"))
    branches = [each["consequence"] for each in tests if re.search(r"(?i)err(?:or)?$", each["condition"].bare.name)]
    return in_receiver(file, "catch") + branches


def _answers(file: File, node: Node) -> list[Response]:
    return responses_in(file, node) + returned_bodies(node)


def _swallows(file: File, handler: Node) -> bool:
    """The whole dispatch, or the verification, fails into a handler that only logs."""
    attempt = handler.parent["body"]
    if exits(handler.last) or not all(_LOGS.search(each.text) for each in handler.last.children):
        return False
    is_vital = _handles_events(attempt) or attempt.among(verifications(file))
    success, failure = _last_answers(file, handler.function)
    return bool(is_vital) and failure < handler.end <= success


def _handles_events(attempt: Node) -> bool:
    return dispatches(attempt) or any(_HANDLES.match(call.name) for call in attempt.own("call"))


@fact
def _last_answers(file: File, function: Node) -> tuple[int, int]:
    """Where a function last answers with success, and with failure."""
    answers = responses_in(file, function) + returned_bodies(function["body"])
    success, failure = ([each.call.start for each in answers if each.succeeds is kind] for kind in (True, False))
    return max(success, default=0), max(failure, default=0)


def _hidden_failure(file: File, handler: Node, answer: Response | None) -> Violation:
    place = answer.call if answer else handler
    is_expected = place.inside("if_statement") in handler or (
        file.language.catches_by_type and _EXPECTED.search(handler.first.text)
    )
    is_expected = is_expected or (handler.type != "catch" and not re.search(r"(?i)error|fail", place.text))
    is_excused = _ON_PURPOSE.search(file.remarks(place)) and _failures(file) >= _failures(file.before)
    is_deferred = any(_DEFERS.search(call.dotted) for call in handler.own("call"))
    return Violation(
        Location.of(file, place),
        Message("A failed webhook is answered with success"),
        Message(
            "The sender takes any 2xx answer as done and never sends the event again, so whatever failed here is lost."
        ),
        Message("Answer with a 5xx status, or 400 for a bad signature, so that the event is sent again."),
        answer.with_status(400 if _only_verifies(file, handler.parent["body"]) else 500) if answer else [],
        certain=not (is_expected or is_excused or is_deferred),
    )


@fact
def _failures(file: File) -> int:
    return sum(not answer.succeeds for handler in _handlers(file) for answer in _answers(file, handler))


def _only_verifies(file: File, attempt: Node) -> bool:
    checks = attempt.among(verifications(file))
    return bool(checks) and all(call in checks[0] or reads_body(call) for call in attempt.find("call"))
