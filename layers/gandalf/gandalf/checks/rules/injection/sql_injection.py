"""A value from the request is pasted into SQL.

The caller chooses the text, so can end the statement and read or change any row. The value is followed within one file.

It leaves alone bound values, tagged templates, and values that are converted or tested.

In `routes/orders.ts`:
    app.get("/orders", async (req, res) => {
  -   res.json(await db.query(`select * from orders where status = '${req.query.status}'`));
  +   res.json(await db.query("select * from orders where status = $1", [req.query.status]));
    });
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.checks.rules.injection._request_text import request_text_in
from gandalf.code.node import NOTHING
from gandalf.code.scope import value_of

_SQL_CALLS = ("query", "execute", "exec", "raw", "unsafe", "text", "fetch", "fetchrow", "all", "run", "prepare")
_SQL = re.compile(r"(?is)\W*(?:select\b.*\bfrom|insert\s+into|update\b.*\bset|delete\s+from|with\b.*\bselect)\b")


@file_check(Scope.GENERAL, Category.INJECTION, Severity.CRITICAL, words=("req", "searchParams", "formData", "@"))
def find(file: File) -> Iterator[Violation]:
    for call in file.calls(*_SQL_CALLS, "$queryRawUnsafe", "$executeRawUnsafe"):
        sql = value_of(call.argument(0))
        if _is_sql(file, sql) and (value := request_text_in(file, sql) or _appended(file, call)):
            explanation = Message("The caller chooses this text, so can end the statement and read or change any row.")
            yield Violation(
                Location.of(file, call),
                Message("{value} is pasted into SQL", value=value.text),
                explanation,
                Message("Pass it as a bound parameter."),
            )


@fact
def _is_sql(file: File, text: Node) -> bool:
    return bool(_SQL.match(text.text.lstrip("f")[:2000]))


def _appended(file: File, call: Node) -> Node:
    return _additions(file).get((call.function, call.argument(0).name), NOTHING)


@fact
def _additions(file: File) -> dict[tuple[Node, str], Node]:
    """The request's text that `+=` adds to each variable."""
    additions = file.root.find("augmented_assignment", "augmented_assignment_expression")
    values = ((each, request_text_in(file, each["right"])) for each in additions)
    return {(each.function, each["left"].text): value for each, value in values if value}
