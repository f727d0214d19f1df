"""A guard is written in a handler, and switched off: it stands in a comment, or behind a constant.

A guard that is commented out for a test, or given `&& false`, looks present to whoever skims the code. This finds one
in new code, where `guard_removed` has nothing to compare with.

It leaves alone a comment in a handler that has a live guard as strong, or that middleware covers.

In `app/api/users/route.ts`:
    export async function DELETE(request: Request) {
  -   // await requireAdmin();
  +   await requireAdmin();
      return Response.json(await removeUser(await request.json()));
    }
"""

import re
from collections.abc import Iterator
from itertools import groupby

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, file_check
from gandalf.checks.rules.auth._edits import lost_guards
from gandalf.checks.rules.auth._handlers import files_about_access, judged_handlers
from gandalf.code.access.guards import Strength, guards_of
from gandalf.code.access.middleware import guard_before
from gandalf.code.access.siblings import name_of
from gandalf.code.conditions import Assumption
from gandalf.code.frameworks.access import ACCESS_WORDS, guards_in, is_denial, is_guard_name, names_privilege, owner_of
from gandalf.code.frameworks.handlers import Handler, decorators_of

_SPEAKS_OF_ACCESS = lazy_regex(rf"(?i){ACCESS_WORDS}|guard|protect|\b40[13]\b|forbidden")
_COMMENTED_CODE = lazy_regex(
    r"(?m)(?://|#|/\*)[ \t]*(?:if[ (]|@\w|await |const |\w[\w.]*(?:\(|,|[ \t]*\*/)|dependencies)"
    r"|/\*\s+(?:if|const|await) "
)
_CONSTANT_TEST = lazy_regex(r"(?:&&|\band|\|\||\bor)\s+(?:[fF]alse|[tT]rue)\b|\bif\W+[fF]alse\b")
_MARKS = lazy_regex(r"(?m)^[ \t]*(?://+|#|/\*+) ?|\*/$")
_APPLIES = lazy_regex(r"@?(?:UseGuards\(|dependencies=\[Depends\()?(\w+)(?:[(,)].*)?")
_MAX_COMMENT = 4000


@file_check(Scope.AUTH, Category.AUTH, Severity.ERROR, needs=files_about_access)
def find(file: File) -> Iterator[Violation]:
    if not (_COMMENTED_CODE.search(file.text) or _CONSTANT_TEST.search(file.text)):
        return
    for handler in judged_handlers(file):
        disabled = [*_commented_out(file, handler), *_never_refusing(handler)]
        if not disabled or (
            file.is_head and owner_of(handler.declaration) in {each.owner for each in lost_guards(file)}
        ):
            continue
        node, strength = max(disabled, key=lambda each: each[1])
        own = (
            each.strength
            for each in guards_of(file, handler)
            if node.type == "comment" or not _CONSTANT_TEST.search(each.name)
        )
        live = {*own, *guard_before(file, handler)}
        if max(live, default=Strength.NONE) < strength:
            yield Violation(
                Location.of_lines(file, node.line, node.line, node.text),
                Message("A guard is switched off in {handler}", handler=name_of(handler)),
                Message("The guard is written here and never runs, so the callers that it would refuse get through."),
                Message("Switch it on. If this is meant to be open, delete it."),
                certain=Strength.UNKNOWN not in live,
            )


def _never_refusing(handler: Handler) -> Iterator[tuple[Node, Strength]]:
    constants = Assumption(lambda test: {"true": True, "false": False}.get(test.type))
    for test in handler.function.find("if_statement"):
        if constants.truth_of(test["condition"]) is False and is_denial(test["consequence"]):
            yield test, _strength(test["condition"].text)


def _commented_out(file: File, handler: Handler) -> Iterator[tuple[Node, Strength]]:
    for comments in _comment_blocks(file, handler):
        text = _MARKS.sub("", "\n".join(each.text for each in comments))[:_MAX_COMMENT]
        if not _SPEAKS_OF_ACCESS.search(text):
            continue
        in_body = comments[0] in handler.function["body"] or comments[0].parent is handler.function
        for index, row in enumerate(rows := text.split("\n")):
            at = comments[min(index, len(comments) - 1)]
            applied = _APPLIES.fullmatch(row.strip())
            if (
                applied
                and is_guard_name(applied[1])
                and (row.strip()[0] == "@" or (not in_body and at in handler.declaration))
            ):
                yield at, _strength(row)
            elif in_body and (guard := _guard_at(file, rows, index)):
                yield at, guard


def _guard_at(file: File, rows: list[str], index: int) -> Strength:
    """Of the statement that begins in this row of a comment, if it is code."""
    if not re.match(r"\s*(?:if[ (]|await \w|(?:const \w+ = await )?(?:require|ensure|assert)\w*\()", rows[index]):
        return Strength.NONE
    indent = len(rows[index]) - len(rows[index].lstrip())
    code = File(file.path, "\n".join(row[indent:] for row in rows[index : index + 8]))
    statement = code.root.first
    guards = [
        each for each in guards_in(code) if each.node in statement and each.is_about_the_caller and not statement.broken
    ]
    return (Strength.PRIVILEGE if guards[0].is_about_privilege else Strength.LOGIN) if guards else Strength.NONE


def _comment_blocks(file: File, handler: Handler) -> list[list[Node]]:
    """The runs of comments in a handler, among its decorators and just above them."""
    first = min(each.line for each in (handler.declaration, *decorators_of(handler.function)))
    last = max(handler.declaration.end_line, handler.function.end_line)
    is_apart = (
        handler.function and handler.function not in handler.declaration and handler.declaration.type != "decorator"
    )
    comments = handler.function.find("comment") if is_apart else file.comments_between(first - 1, last)
    return [[each for _, each in run] for _, run in groupby(enumerate(comments), lambda each: each[1].line - each[0])]


def _strength(text: str) -> Strength:
    return Strength.PRIVILEGE if names_privilege(text) else Strength.LOGIN
