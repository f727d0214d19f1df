"""Failures that are answered as successes."""

import re
from collections.abc import Iterator

from gandalf.checks.check import check
from gandalf.checks.code.faults import Fault, introduced
from gandalf.code.file import File
from gandalf.code.frameworks.responses import responses_in
from gandalf.code.node import Node
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message


@check("error_with_status_200", Scope.API, Category.QUALITY, Severity.WARNING)
@introduced(r"Response|\bres\.|jsonify")
def error_with_status_200(file: File) -> Iterator[Fault]:
    """A response's body gives an error status or refuses the caller, but its real status is 200."""
    responses = (each for function in file.root.find("function") for each in responses_in(file, function))
    for response in responses:
        if not response.code and (status := _status_meant(response.body)):
            yield Fault(
                response.call,
                Message("An error is sent with status 200, not {status}", status=status),
                Message("Callers that test the status, as `response.ok` does, take this answer for a success."),
                Message("Give the response itself the status {status}.", status=status),
                response.with_status(status),
            )


def _status_meant(body: Node) -> int | None:
    fields = body.argument(0) if body.dotted == "JSON.stringify" else body
    if fields.type != "object":
        return None
    stated = fields.entry("status", "statusCode", "status_code").text
    if re.fullmatch(r"[45]\d\d", stated):
        return int(stated)
    message = (fields.entry("error").constant or "").lower()
    return {"unauthorized": 401, "not authenticated": 401, "forbidden": 403}.get(message)
