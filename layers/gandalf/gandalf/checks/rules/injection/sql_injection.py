"""A value from the request is pasted into SQL.

The caller chooses the text, so can end the statement and read or change any row.

It leaves alone bound values, tagged templates, and values that are converted or tested.

In `routes/orders.ts`:
    app.get("/orders", async (req, res) => {
  -   res.json(await db.query(`select * from orders where status = '${req.query.status}'`));
  +   res.json(await db.query("select * from orders where status = $1", [req.query.status]));
    });
"""

import re
from collections.abc import Iterator

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Message, Scope, Severity, Violation
from gandalf.checks.rules.injection._flows import Harm, Hazard, flow_check, if_sent, report
from gandalf.code.flow.sinks import Arrival, call_to

# Many other things have these names, so the text has to read as SQL.
_STATEMENT = call_to(
    "query execute exec raw unsafe text fetch fetchrow fetchval fetch_all fetch_one all get run prepare executemany "
    "executescript exec_driver_sql read_sql read_sql_query where andWhere orWhere",
    lambda _, call: call.argument(0).constant is None,
    takes=(0, "sql", "text", "query"),
)
_RAW = (
    call_to("$queryRawUnsafe $executeRawUnsafe whereRaw orWhereRaw orderByRaw havingRaw joinRaw groupByRaw RawSQL"),
    call_to("raw literal unsafe", lambda _, call: re.search(r"(?i)sql|knex|prisma|sequelize", call.dotted)),
)
_SQL = lazy_regex(
    r"(?is)\W*(?:select\b(?:.*\bfrom\b|.{300})|insert\s+(?:or\s+\w+\s+)?into\b|update\s+\S+\s+set\b|delete\s+from\b"
    r"|with\b.*\bselect\b|(?:create|alter|drop|truncate)\s+(?:table|schema|database|user|role|index)\b)"
    r"|[^\n]*\w\s(?:=|i?like)\s'%?$"
)


def _judge(_: File, arrival: Arrival) -> Harm:
    return if_sent(arrival, arrival.sink in _RAW or _SQL.match(arrival.flow.prefix))


_HAZARD = Hazard(
    (_STATEMENT, *_RAW),
    _judge,
    lambda value: Message("{value} is pasted into SQL", value=value),
    Message("The caller chooses this text, so can end the statement and read or change any row."),
    Message("Pass it as a bound parameter."),
)


@flow_check(Scope.GENERAL, Category.INJECTION, Severity.CRITICAL, _HAZARD)
def find(file: File) -> Iterator[Violation]:
    return report(file, _HAZARD)
