"""Queries that pick rows by a column, and whether their client passes by row level security."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.code.conditions import equality_of
from gandalf.code.control import whole_chain
from gandalf.code.facts import fact
from gandalf.code.frameworks.queries import is_query
from gandalf.code.imports.definitions import define
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.code.scope import binding_of, value_of

_OWNERS = "user|owner|author|creator|account|profile|org(?:ani[sz]ation)?|team|tenant|workspace|merchant"
OWNER = rf"(?:{_OWNERS})_?id|created_?by\w*"
OWNER_COLUMN = lazy_regex(rf"(?i)(?:\w+__)?(?:{OWNER}|user|owner|author|tenant)")
_SERVICE_KEY = lazy_regex(r"(?i)service_?(?:role|key)|supabase_secret")
_PRIVILEGED_NAME = lazy_regex(r"(?i)admin|service_?(?:role|client|supabase)|supabase_?service")
_OTHER_QUERY = lazy_regex(
    r"[A-Z]\w+\.(?:objects|query)\..*|get_object_or_404.*|(?:select|delete|update)\.where.*|.*\.(?:get_or_404|select\.from\..*)"
    r"|[A-Z]\w+\.(?:find(?:ById|One)\w*|find|findAll|(?:delete|update)(?:One|Many)|destroy)(?:\.\w+)*"
)
_ADMIN_API = lazy_regex(r".*\.auth\.admin\.(?:delete_?[uU]ser|(?:update|get)_?[uU]ser_?[bB]y_?[iI]d)")
_BY_ID = lazy_regex(r"findBy(?:Id\w*|Pk)|get|get_or_404|\w+[uU]ser\w*")
_FILTERS = lazy_regex(r"where|filter\w*|match|get|get_object_or_404|find\w*|(?:delete|update)(?:One|Many)|destroy")
_WRITES = lazy_regex(r"(?i)delete|update|upsert|insert|destroy|remove")
_STATEMENT = lazy_regex(
    r"""(?is)f?["'`\s]+(update|delete\s+from|select\s.*?\sfrom)\s+["`]?(?:public\.)?(\w+).*?\bwhere\b"""
)
_SQL_VALUE = lazy_regex(r"\?|%s|\$?\{")
_SQL_TEST = lazy_regex(r"""\b(\w{1,60})["`]? ?= ?'?(\$\d{1,2}|\?|%s|\$?\{)""")
_MAX_FACTORIES, _MAX_SQL = 3, 1000


class Client(Enum):
    ORM = auto()  # it knows nothing of callers
    PRIVILEGED = auto()
    GIVEN = auto()  # Supabase's, as a parameter
    OF_CALLER = auto()  # policies decide, as far as can be seen


class RowLookup(NamedTuple):
    call: Node
    table: str
    # The values by column. Of an insert, only the owner's.
    filters: dict[str, Node]
    writes: bool
    client: Client


@fact
def lookups_in(file: File, code: Node) -> list[RowLookup]:
    calls = (call for call in code.find("call") if whole_chain(call) is call and len(call.dotted) < 500)
    queries = (
        call
        for call in calls
        if is_query(call) or _OTHER_QUERY.fullmatch(call.dotted) or _ADMIN_API.fullmatch(call.dotted)
    )
    found = [*(_read(file, call) for call in queries), *filter(None, map(_read_sql, code.find("string")))]
    return [each for each in found if each.table]


def is_privileged(file: File, client: Node, depth: int = _MAX_FACTORIES) -> bool:
    """Made with the service key, itself or by the project's own factory. One that is out of sight goes by its name."""
    client = client.awaited
    name = client.callee or client
    home, made = define(file, name) if name.type in ("identifier", "member") else (file, NOTHING)
    if client.type == "call" and re.fullmatch(r"create_?[cC]lient", client.name) and client.argument(1):
        key = client.argument(1)
        return bool(_SERVICE_KEY.search(key.text + value_of(key).text)) and "Authorization" not in client.text
    if made.awaited.type == "call" and depth:
        return is_privileged(home, made, depth - 1)
    if made.type == "function" and depth:
        calls = (call for call in made.find("call") if re.search("(?i)client|supabase|admin", call.name))
        return {is_privileged(home, call, depth - 1) for call in calls} == {True}
    return bool(_PRIVILEGED_NAME.search(name.name))


def _read(file: File, call: Node) -> RowLookup:
    links, root = [], call
    while root.type in ("call", "member") and (root.callee or root).type == "member":
        links += [root] if root.type == "call" else []
        root = (root.callee or root)["object"].awaited
    links += [root] if root.type == "call" else []
    filters = dict(each for link in links for each in _filters(link))
    writes = any(_WRITES.search(link.name) for link in links)
    if _ADMIN_API.fullmatch(call.dotted):
        return RowLookup(call, "users", filters, writes, Client.PRIVILEGED)
    source = next((link for link in links if link.name in ("from", "from_", "table")), NOTHING)
    if table := source.argument(0).constant:
        return RowLookup(call, table, filters, writes, _client(file, source.callee["object"].awaited))
    return RowLookup(call, _model(call, links), filters, writes, Client.ORM)


def _model(call: Node, links: list[Node]) -> str:
    """The class that a query of Python's names, Drizzle's argument, or what stands before the method."""
    if call["arguments"].type == "argument_list":
        return next((name.text for name in call.find("identifier") if re.match("[A-Z][a-z]", name.text)), "")
    method = re.search(r"(\w+)\.(?:find|update|delete|upsert|destroy|count)\w*", call.dotted)
    tables = [link.argument(0).name for link in links if link.name in ("from", "update", "delete")]
    return next(filter(None, tables), method[1] if method else "")


def _read_sql(text: Node) -> RowLookup | None:
    """A statement whose values are interpolated, or bound by `?`, `%s` or `$1`."""
    statement = _STATEMENT.match(text.text[:_MAX_SQL])
    call = text.parent if text.parent.type == "call" else text.parent.parent
    if not statement or call.type != "call":
        return None
    sql, filters = text.text[:_MAX_SQL], {}
    values = [each.first for each in text.children if each.type == "interpolation"] or list(call.argument(1).children)
    for test in _SQL_TEST.finditer(sql, statement.end()):
        position = int(test[2][1:]) - 1 if test[2][1:].isdigit() else len(_SQL_VALUE.findall(sql, 0, test.start(2)))
        filters[test[1]] = values[position] if 0 <= position < len(values) else NOTHING
    return RowLookup(call, statement[2], filters, not statement[1].lower().startswith("select"), Client.ORM)


def _client(file: File, client: Node) -> Client:
    if is_privileged(file, client):
        return Client.PRIVILEGED
    return Client.GIVEN if binding_of(client).name and not binding_of(client).value else Client.OF_CALLER


def _filters(link: Node) -> Iterator[tuple[str, Node]]:
    first, arguments = link.argument(0), link.arguments
    if link.name in ("eq", "in", "in_") and first.constant:
        yield first.constant, link.argument(1)
    elif link.name in ("insert", "upsert"):
        yield from (each for each in _entries(first) if OWNER_COLUMN.fullmatch(each[0]))
    elif _BY_ID.fullmatch(link.name) and first and not link.find("keyword_argument"):
        yield "id", link.argument(1) if re.match("[A-Z][a-z]", first.name) else first
    elif where := first.entry("where"):
        yield from _entries(where)
    elif _FILTERS.fullmatch(link.name):
        yield from (
            each for argument in (arguments[:1] if first.type == "object" else arguments) for each in _entries(argument)
        )


def _entries(condition: Node) -> Iterator[tuple[str, Node]]:
    """`{ id }`, `id=…`, `eq(table.id, …)` and `Model.id == …`, however they are nested."""
    for each in value_of(condition).find("pair", "shorthand", "keyword_argument", "call", "binary"):
        if each.type == "call" and each.name in ("eq", "inArray"):
            yield each.argument(0).name, each.argument(1)
        elif equality_of(each):
            yield (each.first.argument(0) or each.first).name, each.last
        elif each.type not in ("call", "binary"):
            yield each.key, each["value"] or each
