"""Type errors that are hidden instead of mended."""

import re
from collections.abc import Iterator

from gandalf.checks.check import check
from gandalf.checks.code.faults import Fault, Text, introduced
from gandalf.code.file import File
from gandalf.code.node import Node
from gandalf.code.patches import swap
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_DIRECTIVE = re.compile(r"[/*#\s]*(@ts-(?:ignore|nocheck)\b|type: ?ignore\b(?!\[))(.*)", re.DOTALL)
_NO_REASON = re.compile(r"(?i)todo|fix ?(?:me|this|later)|for now|TS\d|does not exist on type|not assignable to")
_MIN_REASON_WORDS = 3


@check("silenced_type_error", Scope.TYPES, Category.TYPE_SAFETY, Severity.WARNING)
@introduced(r"@ts-(?:ignore|nocheck)|ignoreBuildErrors|type: ?ignore")
def silenced_type_error(file: File) -> Iterator[Fault]:
    """A type error is silenced with `@ts-ignore`, `@ts-nocheck` or `ignoreBuildErrors`."""
    for comment in file.root.find("comment") if not file.path.endswith(".d.ts") else ():
        if directive := _DIRECTIVE.match(comment.text):
            yield _silenced(file, comment, directive[1], directive[2])
    for pair in file.root.find("pair") if "next.config." in file.path else ():
        if pair.key == "ignoreBuildErrors" and pair["value"].text == "true":
            explanation = Message("The build now passes with any type error in it, such as a call that can only crash.")
            fix = Message("Mend the errors, and let the build check types.")
            yield Fault(
                pair, Message("The build ignores type errors"), explanation, fix, [swap(pair["value"], "false")]
            )


def _silenced(file: File, comment: Node, directive: str, reason: str) -> Fault:
    """It is known by the line that it silences.

    A stated reason or a module without types makes it a judgement call, and in Python those are the rule.
    """
    silenced = "".join(file.rows[comment.end_line : comment.end_line + 1]).strip()
    is_explained = len(re.findall(r"\w+", reason)) >= _MIN_REASON_WORDS and not _NO_REASON.search(reason)
    is_import = directive == "@ts-ignore" and re.search(r"^import\b|\b(?:import|require)\(", silenced)
    narrower = "type: ignore[code]" if file.is_python else "@ts-expect-error"
    return Fault(
        Text(comment.line, comment.end_line, directive + silenced),
        Message("A type error is silenced with {directive}", directive=directive),
        Message("Whatever the compiler objects to is still there, and later errors in the same place are hidden too."),
        Message(
            "Mend the types. Where they are wrong themselves, use `{narrower}` with the reason.", narrower=narrower
        ),
        certain=not (is_explained or is_import or file.is_python),
    )
