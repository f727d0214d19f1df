"""A handler acts on the row that the request names, and never asks whose it is.

A client with the service key passes by row level security, and an ORM knows nothing of callers. So whoever sends
another id reads or changes another user's row. It is reported where the handler never looks at its caller, or only
tests that there is one, and the query is in the handler or in a function that it calls.

It leaves alone a handler that uses its caller in any other way, demands a privilege or a secret, or is public by
nature, and a client that runs as the caller. It gives `info` where nothing in sight shows that the table's rows have
owners.

In `app/api/invoices/[id]/route.ts`:
    export async function DELETE(request: Request, { params }: Context) {
      const user = await requireUser();
      const admin = createClient(process.env.SUPABASE_URL, process.env.SUPABASE_SERVICE_ROLE_KEY);
  -   await admin.from("invoices").delete().eq("id", params.id);
  +   await admin.from("invoices").delete().eq("id", params.id).eq("user_id", user.id);
      return new Response(null, { status: 204 });
    }
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.checks.rules.auth import missing_guard
from gandalf.checks.rules.auth._handlers import files_about_access, is_said_to_be_public, judged_handlers
from gandalf.code.access.callers import CallerUse, function_of, use_of_caller
from gandalf.code.access.guards import Strength, guards_of
from gandalf.code.access.lookups import OWNER, OWNER_COLUMN, Client, RowLookup, is_privileged, lookups_in
from gandalf.code.access.middleware import guard_before
from gandalf.code.access.siblings import is_for_admins, siblings_in_file, title_of, writes
from gandalf.code.control import is_awaited
from gandalf.code.flow.model import SENT, Flow
from gandalf.code.flow.tracing import flows_to, passed_to
from gandalf.code.frameworks.handlers import Handler
from gandalf.code.imports.callees import define_function

_ID = lazy_regex(r"_?id|pk|uuid|\w+(?:_id|Id)")
_PROVES_OR_PUBLISHES = lazy_regex(r"(?i)token|secret|code|key|hash|password|public|publish|visib|share")
_MENTIONS_OWNER = lazy_regex(rf"(?i)\b(?:{OWNER})\b['\"]?\s*[:=,}}]|\b(?:owner|user)=")
_USES_OWNER = lazy_regex(rf"(?i){OWNER}|user\??\.\w*id\b|=\s*(?:request\.|current_)user\b")
_SAVES = ("save", "commit", "delete", "destroy", "remove", "update")
_USERS = lazy_regex(r"(?i)(?:user|profile|account)s?")
_MAX_CALLS, _MAX_FOUND = 2, 20


class ReachedQuery(NamedTuple):
    """A query that a flow reaches, and where that leaves the function: at the query, or at a call."""

    at: Node
    flow: Flow
    home: File
    lookup: RowLookup
    column: str


@file_check(Scope.AUTH, Category.AUTH, Severity.ERROR, needs=files_about_access)
def find(file: File) -> Iterator[Violation]:
    for handler in judged_handlers(file):
        own = {each.strength for each in guards_of(file, handler)}
        if Strength.PRIVILEGE in own or (use := use_of_caller(file, handler)) is CallerUse.MORE:
            continue
        home, function = function_of(file, handler)
        reached = [each for each in _reaches(home, function, _MAX_CALLS) if each.flow.source in SENT]
        reached = reached if home is file else [each._replace(at=handler.declaration) for each in reached]
        if any(_PROVES_OR_PUBLISHES.search(column) for each in reached for column in each.lookup.filters):
            continue
        unscoped = [
            each
            for each in reached
            if each.lookup.client in (Client.PRIVILEGED, Client.ORM) and _ID.fullmatch(each.column)
        ]
        if unscoped and Strength.PRIVILEGE not in (guards := own | guard_before(file, handler)):
            is_open = Strength.LOGIN not in guards and use is CallerUse.NONE
            judged = [
                (
                    _is_sure(file, handler, each, is_open or not (own or use is CallerUse.PRESENCE)),
                    each.lookup.writes,
                    each,
                )
                for each in unscoped
            ]
            is_sure, _, reach = max(judged, key=lambda each: each[:2])
            is_in_sight = Strength.UNKNOWN not in guards and not is_said_to_be_public(file, handler)
            if is_sure or writes(file, handler) or not is_open or OWNER_COLUMN.fullmatch(reach.column):
                yield _violation(
                    file, handler, reach, is_open, is_sure and is_in_sight and not _is_stopped(file, handler)
                )


def _is_stopped(file: File, handler: Handler) -> bool:
    """One stop is enough for one missing guard."""
    settings = file.project.change.settings
    missing = file.is_head and missing_guard.judge(file, handler)
    return bool(missing and missing.certain) and missing_guard.find.severity_in(settings) is find.severity_in(settings)


@fact
def _reaches(file: File, function: Node, depth: int) -> list[ReachedQuery]:
    found = [
        ReachedQuery(lookup.call, flow, file, lookup, column)
        for lookup in lookups_in(file, function)
        for column, value in lookup.filters.items()
        for flow in flows_to(file, value)[:2]
    ]
    for call in (each for each in function["body"].find("call") if each.arguments) if depth else ():
        home, called = define_function(file, call.callee)
        for inner in _reaches(home, called, depth - 1) if called else ():
            origin, lookup = inner.flow.origin, inner.lookup
            if not origin.is_parameter_of(called):
                continue
            if lookup.client is Client.GIVEN and any(is_privileged(file, each) for each in call.arguments):
                lookup = lookup._replace(client=Client.PRIVILEGED)
            flows = flows_to(file, passed_to(call, called, origin), origin.keys)
            found += [inner._replace(at=call, flow=flow, lookup=lookup) for flow in flows[:2]]
    return found[:_MAX_FOUND]


def _is_sure(file: File, handler: Handler, reach: ReachedQuery, is_open: bool) -> bool:
    """Whether the row is surely someone's. Anyone may be meant to read it, if no login is asked for."""
    lookup = reach.lookup
    changes = lookup.writes or (
        writes(file, handler) and any(_goes_on(each, lookup.client) for each in (lookup.call, reach.at))
    )
    if (is_open and not changes) or (not is_open and is_for_admins(file, handler)):
        return False
    is_personal = OWNER_COLUMN.fullmatch(reach.column) or (changes and _USERS.fullmatch(lookup.table))
    return bool(is_personal) or lookup.client is Client.PRIVILEGED or _has_owners(file, handler, reach, changes)


def _goes_on(read: Node, client: Client) -> bool:
    """Whether something is done with the row once it is read."""
    later = (call for call in read.function["body"].find("call") if call.start >= read.end)
    return any(call.name in _SAVES or (client is Client.PRIVILEGED and is_awaited(call)) for call in later)


def _has_owners(file: File, handler: Handler, reach: ReachedQuery, changes: bool) -> bool:
    """A query speaks of an owner of the table or of its parent, or siblings do as they use their caller."""
    tables = {_singular(reach.lookup.table), _singular(re.sub(r"_?[iI]d$", "", reach.column))}
    if any(tables & _owned_tables(each) for each in (file, reach.home)):
        return True
    siblings = [each.handler for each in siblings_in_file(file, handler)] if changes else []
    naming = (each for each in siblings if _USES_OWNER.search(each.function.text))
    return sum(use_of_caller(file, each) is CallerUse.MORE for each in naming) > len(siblings) // 8


def _singular(table: str) -> str:
    return table.lower().replace("_", "").removesuffix("s")


@fact
def _owned_tables(file: File) -> set[str]:
    return {_singular(each.table) for each in lookups_in(file, file.root) if _MENTIONS_OWNER.search(each.call.text)}


def _violation(file: File, handler: Handler, reach: ReachedQuery, is_open: bool, certain: bool) -> Violation:
    values = {
        "table": reach.lookup.table,
        "column": reach.column,
        "place": f"{reach.home.path}:{reach.lookup.call.line}",
    }
    query = (
        Message(
            "The query at {place} picks {table} by the {column} in the request, with a client that "
            "passes by row level security.",
            **values,
        )
        if reach.lookup.client is Client.PRIVILEGED
        else Message(
            "The query at {place} picks {table} by the {column} in the request, whoever owns the row.", **values
        )
    )
    return Violation(
        Location.of(file, reach.at),
        Message("{handler} acts on anyone's {table}", handler=title_of(file, handler), table=reach.lookup.table),
        Message("{query} The handler never asks who calls it.", query=query)
        if is_open
        else Message("{query} The handler asks only that the caller is logged in.", query=query),
        Message("Limit the query to the caller's rows, or refuse a caller who does not own the row."),
        certain=certain,
    )
