"""A paginated query skips rows, but does not limit how many it returns.

With `skip` or `offset` and no limit, each page holds every row from its offset to the end of the table.

It leaves alone a fixed offset.

In `lib/orders.ts`:
  - const orders = await prisma.order.findMany({ skip: page * 20 });
  + const orders = await prisma.order.findMany({ skip: page * 20, take: 20 });
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, file_check
from gandalf.code.control import is_awaited, whole_chain
from gandalf.code.frameworks.queries import is_query


@file_check(Scope.PERFORMANCE, Category.QUALITY, Severity.ERROR, words=("skip", "offset"))
def find(file: File) -> Iterator[Violation]:
    for place in (*_skipping_options(file), *_skipping_chains(file)):
        yield Violation(
            Location.of(file, place),
            Message("A paginated query has no limit"),
            Message("Every page holds all the rows from its offset to the end of the table."),
            Message("Give the page's size as `take` or `limit`."),
        )


def _skipping_options(file: File) -> list[Node]:
    options = (call.argument(0) for call in file.calls("findMany", "findAll", "findAndCountAll", "findAndCount"))
    return [
        skip.parent if skip.parent.type == "pair" else skip
        for each in options
        if each.type == "object" and not each.broken and (file.is_whole or "\n\n" not in each.text)
        if (skip := each.entry("skip", "offset")) and not _is_fixed(skip) and not each.entry("take", "limit")
        if all(entry.type != "spread_element" for entry in each.children)
    ]


def _skipping_chains(file: File) -> list[Node]:
    chains = ((call, whole_chain(call)) for call in file.calls("offset", "skip") if not _is_fixed(call.argument(0)))
    return [
        call.callee["property"] or call.callee["attribute"]
        for call, chain in chains
        if re.search(r"(?:^|\.)(?:select\w*|query|find)\.", chain.dotted)
        and not re.search(r"\.(?:limit|take|fetch)\b", chain.dotted)
        if is_awaited(chain) or chain.name in ("all", "execute", "toArray") or is_query(chain.parent.parent)
    ]


def _is_fixed(offset: Node) -> bool:
    """Skipping a fixed number of rows asks for all the rest."""
    return offset.type == "number" or offset.name.isupper()
