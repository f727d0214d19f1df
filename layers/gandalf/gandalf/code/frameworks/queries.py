"""Calls that go to a database, as the common clients write them."""

import re

from gandalf.change.regex import lazy_regex
from gandalf.code.node import Node

_CLIENT = r"(?:.*\.)?(?:\w*[pP]risma\w*(?:\.client)?|db|tx|trx|database)"
_PRISMA = lazy_regex(
    rf"{_CLIENT}\.\w+\.(?:find(?:Unique|First|Many)(?:OrThrow)?|(?:create|update|delete)(?:Many)?|upsert|count|aggregate)"
)
_SUPABASE = lazy_regex(r"(?!.*storage).+\.(?:from|from_|table)\.(?:select|insert|update|upsert|delete)(?:\.\w+)*")
_SUPABASE_FUNCTION = lazy_regex(r"(?i).*supabase\w*\.rpc(?:\.\w+)*")
_DRIZZLE = lazy_regex(
    rf"{_CLIENT}\.(?:select\.from|insert\.values|update\.set|delete\.where|query\.\w+\.find\w+)(?:\.\w+)*"
)
_DRIVER = lazy_regex(
    r"(?:.*\.)?(?:db|tx|trx|pool|pg|conn|connection|cursor|cur|session)\.(?:query|exec|execute|fetchrow|fetchval|scalars?)(?:\.\w+)*"
    r"|[A-Z]\w+\.(?:findOne|findById|findByPk)"
)
_DJANGO = lazy_regex(r"[A-Z]\w+\.objects\.(?:\w+\.)*(?:get|first|exists|count|create)")


def is_query(call: Node) -> bool:
    return is_lazy_query(call) or _gets_a_model(call) or any(each.fullmatch(call.dotted) for each in (_DRIVER, _DJANGO))


def is_lazy_query(call: Node) -> bool:
    """Prisma, Supabase and Drizzle send nothing until the query is awaited."""
    dotted = call.dotted if call.type == "call" else ""
    return any(style.fullmatch(dotted) for style in (_PRISMA, _SUPABASE, _SUPABASE_FUNCTION, _DRIZZLE))


def _gets_a_model(call: Node) -> bool:
    """SQLAlchemy's `session.get(User, id)`, and not an HTTP session's `get(url)`."""
    return call.dotted.endswith(("session.get", "db.get")) and bool(re.match("[A-Z][a-z]", call.argument(0).name))
