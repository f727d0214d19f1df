"""A webhook's signature is checked against a body that was already parsed, so every event is refused.

The signature covers the bytes that were sent. Once `express.json()` has read them, or the handler has, they are gone.

It leaves alone a parser that comes after the route, has a path of its own, or keeps the bytes with `verify`.

In `server.js`:
  - app.use(express.json());
    app.post("/webhook", express.raw({ type: "application/json" }), (req, res) => {
      res.json(handle(stripe.webhooks.constructEvent(req.body, req.headers["stripe-signature"], secret)));
    });
  + app.use(express.json());
"""

from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, file_check
from gandalf.code.frameworks.handlers import handler_of
from gandalf.code.frameworks.webhooks import verifications
from gandalf.code.node import NOTHING
from gandalf.code.scope import value_of


@file_check(Scope.STRIPE, Category.QUALITY, Severity.ERROR, words=("constructEvent", "construct_event"))
def find(file: File) -> Iterator[Violation]:
    for call in verifications(file):
        body = value_of(call.argument(0)).awaited
        parser = _parser_before(file, call) if body.dotted in ("req.body", "request.body") else NOTHING
        if parser or body.dotted in ("req.json", "request.json", "request.get_json"):
            yield Violation(
                Location.of(file, parser or call),
                Message("The webhook's body is parsed before its signature is checked"),
                Message("The signature covers the bytes that were sent, so the check fails for every event."),
                Message("Give the check the raw body, and add any JSON parser after the webhook's route."),
            )


def _parser_before(file: File, call: Node) -> Node:
    """The first of the application's body parsers that the request meets, if that one is for JSON."""
    handler = handler_of(file, call.function)
    route = handler.declaration if handler else NOTHING
    uses = (each for each in file.calls("use") if each.end < route.start and each.function is route.function)
    own = (each for each in uses if each.callee["object"].text == route.callee["object"].text)
    first = next((each for each in own if each["arguments"].last.name in ("json", "raw", "text")), NOTHING)
    parser = first.argument(0)
    return first if parser.name == "json" and not parser.argument(0).entry("verify", "type") else NOTHING
