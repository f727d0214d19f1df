"""A `case` does its work and then falls into the next one.

Without `break` or `return`, the next case's work is done too, and often undoes this one's.

It leaves alone empty cases and a `// falls through` comment. It gives `info` where every case runs on.

In `lib/billing.ts`:
    switch (invoice.status) {
      case "paid":
        activate(account);
  +     break;
      case "unpaid":
        suspend(account);
    }
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, file_check
from gandalf.code.control import exits
from gandalf.code.patches import insert

_SWITCH = re.compile(rb"switch\b")
_ON_PURPOSE = re.compile(r"fall(?:s|ing)?.?thr|no.?break|intentional|continues? (?:in|to)", re.IGNORECASE)


@file_check(Scope.GENERAL, Category.QUALITY, Severity.ERROR, words=("switch",))
def find(file: File) -> Iterator[Violation]:
    for body in (each["body"] for each in file.tree.covering(_SWITCH) if each.type == "switch_statement"):
        working = [(case, following) for case, following in pairwise(body.children) if _statements(case)]
        last_work = max((case.start for case in body.children if _does_work(case)), default=0)
        falling = [(case, following) for case, following in working if not exits(case) and case.start < last_work]
        for case, following in falling:
            if _ON_PURPOSE.search(file.remarks(case) + file.remarks(following.first or following)):
                continue
            if (_statements(following) and not _does_work(following)) or not _is_shown(file, case, following):
                continue
            last = _statements(case)[-1]
            yield Violation(
                Location.of(file, last),
                Message("{case} falls through", case=_label(case)),
                Message("After its own work it goes on to do that of {case}.", case=_label(following)),
                Message("End it with `break` or `return`. If this is meant, say so in a `// falls through` comment."),
                [insert(last.end, f"\n{file.indent(last)}break{';' * last.text.endswith((';', '}'))}")],
                # Where every case runs on, as in a hash or a chain of upgrades, that is the design.
                certain=len(falling) < max(len(working), 3) or _is_overwritten(last, following),
            )


def _statements(case: Node) -> list[Node]:
    statements = [each for each in case.children if each is not case["value"]]
    return list(statements[0].children) if len(statements) == 1 and statements[0].type == "block" else statements


def _does_work(case: Node) -> bool:
    return any(each.type != "break_statement" for each in _statements(case))


def _is_overwritten(statement: Node, following: Node) -> bool:
    """The next case gives the same variable a value that owes nothing to this one."""
    ours, theirs = statement.first, next(iter(_statements(following)), following).first
    is_pair = ours.type == theirs.type == "assignment" and ours["left"].text == theirs["left"].text
    return is_pair and ours["left"].text not in theirs["right"].text


def _is_shown(file: File, case: Node, following: Node) -> bool:
    """In a bare diff, the blank lines after a case may stand for lines that are not shown."""
    return not case.broken and (file.is_whole or following.line - case.end_line <= 2)


def _label(case: Node) -> str:
    return f"case {case['value'].text}" if case["value"] else "default"
