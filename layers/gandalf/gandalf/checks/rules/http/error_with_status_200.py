"""A response's body gives an error status or refuses the caller, but its real status is 200.

A `status` in the body is only data. Callers, caches and monitoring go by the response's own status, and take the
failure for a success.

It leaves alone a status that is set in another statement.

In `app/api/orders/route.ts`:
    export async function GET() {
  -   return Response.json({ error: "No such order", status: 404 });
  +   return Response.json({ error: "No such order" }, { status: 404 });
    }
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, file_check
from gandalf.code.frameworks.responses import responses_in

_WORDS = ("Response", "jsonify", ".json", ".send", ".end", "c.text", "c.body")
_STATUS_KEYS = ("status", "statusCode", "status_code")
_REFUSALS = {"unauthorized": 401, "not authenticated": 401, "forbidden": 403}
_FAILURE = re.compile("|".join([r"\b[45]\d\d\b", *_REFUSALS]).encode(), re.IGNORECASE)


@file_check(Scope.API, Category.QUALITY, Severity.WARNING, words=_WORDS)
def find(file: File) -> Iterator[Violation]:
    functions = {each.function for each in file.tree.covering(_FAILURE) if each.function and _is_in_body(each)}
    in_order = sorted(functions, key=lambda function: function.start)
    for response in (each for function in in_order for each in responses_in(file, function)):
        if not response.code and (status := _status_meant(response.body)):
            yield Violation(
                Location.of(file, response.call),
                Message("An error is sent with status 200, not {status}", status=status),
                Message("Callers that test the status, as `response.ok` does, take this answer for a success."),
                Message("Give the response itself the status {status}.", status=status),
                response.with_status(status),
            )


def _is_in_body(value: Node) -> bool:
    return value.inside("pair").key in (*_STATUS_KEYS, "error")


def _status_meant(body: Node) -> int | None:
    fields = body.argument(0) if body.dotted == "JSON.stringify" else body
    if fields.type != "object":
        return None
    stated = fields.entry(*_STATUS_KEYS).text
    if re.fullmatch(r"[45]\d\d", stated):
        return int(stated)
    return _REFUSALS.get((fields.entry("error").constant or "").lower())
