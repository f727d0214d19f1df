"""A loop sends one query for each item, where one query could serve them all.

Each item costs a round trip to the database, so code that is quick on test data times out on real data. It knows
Prisma, Supabase, Drizzle, Mongoose, Django, SQLAlchemy and plain drivers.

It leaves alone batches, fixed lists, seeds and scripts. It gives `info` where one query could not replace them, and in
the clean-up after a failure.

In `lib/orders.ts`:
  - const orders = [];
  - for (const id of ids) orders.push(await prisma.order.findUnique({ where: { id } }));
  + const orders = await prisma.order.findMany({ where: { id: { in: ids } } });
"""

import re
from collections import Counter
from collections.abc import Iterator

from gandalf.change.paths import is_tooling
from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.code.control import LOOPS, is_awaited, is_conditional, receiver_of, whole_chain
from gandalf.code.frameworks.queries import is_query
from gandalf.code.imports.definitions import define
from gandalf.code.scope import binding_of, function_name, names_in, value_of

_FOR = re.compile(rb"for\b")
_BOUNDED = re.compile(
    r"(?i:chunk|batch|page|attempt|retr|tables?\b|statement|quer|sql|slice|\brange\()|\b[A-Z][A-Z_]{3,}\b"
)
_ROW_BY_ROW = re.compile(r"\.(?:update\w*|upsert)\b|^(?:\w+\.){1,2}(?:execute|exec|query|fetchrow|fetchval)$")
_FOR_MANY = re.compile(r"(?:create|update|delete)Many|in_?|bulk_\w+")
_COMPREHENSIONS = ("list_comprehension", "set_comprehension", "dictionary_comprehension")
_FAILED = re.compile(r"[\w.]{0,80}[eE]rr(?:or)?")
_ON_PURPOSE = re.compile(r"sequential|in order|serial|no-await-in-loop|rate.?limit|deadlock", re.IGNORECASE)


@file_check(Scope.PERFORMANCE, Category.QUALITY, Severity.WARNING, words=("for",))
def find(file: File) -> Iterator[Violation]:
    for loop in _loops(file) if not is_tooling(file.path) else ():
        queries = [call for call in _queries(file, loop) if _varies(call, loop)]
        if queries and _is_open_ended(loop) and not _ON_PURPOSE.search(file.remarks(loop)):
            yield Violation(
                Location.of(file, queries[0]),
                Message("A query is sent for each item of a loop"),
                Message(
                    "Each item costs a round trip to the database, one after the other, so the time grows with the "
                    "data."
                ),
                Message("Send one query for all items: filter with `in`, or insert the rows together."),
                certain=_could_be_one_query(file, loop, queries[0]) and not _cleans_up(loop),
            )


def _loops(file: File) -> list[Node]:
    """Found by their keyword, which spares a walk of the whole tree."""
    nodes = dict.fromkeys(each.parent if each.type == "for_in_clause" else each for each in file.tree.covering(_FOR))
    loops = (each for each in nodes if each.type in ("for_in_statement", "for_statement", *_COMPREHENSIONS))
    return sorted(loops, key=lambda loop: loop.start)


def _queries(file: File, loop: Node) -> list[Node]:
    calls = (call for call in loop["body"].own("call") if call.inside(*LOOPS, *_COMPREHENSIONS) is loop)
    sent = (
        call for call in calls if whole_chain(call) is call and (not file.language.has_promises or is_awaited(call))
    )
    return [call for call in sent if _is_query(file, call)]


def _is_query(file: File, call: Node) -> bool:
    return is_query(call) or _only_reads(*define(file, call.callee))


@fact
def _only_reads(file: File, function: Node) -> bool:
    """A function whose one statement returns a query's rows."""
    body = function["body"]
    query = (body.first.first if body.type == "block" and len(body.children) == 1 else body).awaited
    return function.type == "function" and is_query(query) and bool(re.search(r"\.(?:find|select|get)", query.dotted))


def _varies(call: Node, loop: Node) -> bool:
    items = {name.text for name in names_in(_clause(loop)["left"])}
    return any(name.text in items or binding_of(name).name in loop for name in call.find("identifier", "shorthand"))


def _clause(loop: Node) -> Node:
    return loop.children[1] if loop.type in _COMPREHENSIONS and len(loop.children) > 1 else loop


def _is_open_ended(loop: Node) -> bool:
    """Over the items of a list that is neither written out in the code nor cut into batches."""
    items = _clause(loop)["right"].bare
    if not items:
        return ".length" in loop["condition"].text and loop["increment"].type == "update_expression"
    written = value_of(items)
    is_written_out = written.type in ("array", "object") and written.children and not written.find("spread_element")
    names = " ".join(name.text for name in names_in(_clause(loop)["left"]))
    return not (is_written_out or _BOUNDED.search(f"{names} {items.text}") or loop.has_keyword("await"))


def _could_be_one_query(file: File, loop: Node, query: Node) -> bool:
    """Not where the loop has other work to wait for, may stop early, or handles each row's failure."""
    body = loop["body"]
    waits = [each for each in body.own("await") if not _is_query(file, each.awaited)]
    is_intricate = (
        waits or body.own("break_statement", "return_statement", "try_statement") or len(_queries(file, loop)) > 2
    )
    place = function_name(loop.function)
    was_one_query = _bulk_queries(file.before)[place] > _bulk_queries(file)[place]
    is_row_by_row = any(map(_is_row_by_row, _queries(file, loop)))
    return not (is_intricate or is_conditional(query, loop)) and (was_one_query or not is_row_by_row)


def _cleans_up(loop: Node) -> bool:
    """It runs only after a failure, so ordinary requests do not wait for it."""
    test = loop.inside("if_statement")
    has_failed = loop in test["consequence"] and _FAILED.fullmatch(test["condition"].bare.text)
    return bool(has_failed or loop.inside("catch"))


@fact
def _bulk_queries(file: File) -> Counter[str]:
    calls = (call for call in file.root.find("call") if _FOR_MANY.fullmatch(call.name))
    return Counter(function_name(call.function) for call in calls)


def _is_row_by_row(query: Node) -> bool:
    """An update gives each row its own values, and a limit holds for each item.

    A nested write cannot be batched, nor one whose new row is needed.
    """
    if query.argument(0).entry("take"):
        return True
    is_select = re.search(r"(?i)^\W*select\b", query.argument(0).text)
    is_nested = any(pair.key in ("create", "createMany", "connect") for pair in query.find("pair"))
    is_kept = re.search(r"\.(?:create|insert)\b", query.dotted) and any(
        name.text != "error" and name.parent.key != "error" for name in names_in(receiver_of(query))
    )
    return is_nested or bool(is_kept or (_ROW_BY_ROW.search(query.dotted) and not is_select))
