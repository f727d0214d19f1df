"""A type error is silenced with `@ts-ignore`, `@ts-nocheck` or `ignoreBuildErrors`.

What the compiler objects to is still there, and later errors in the same place are hidden too.

It leaves alone `@ts-expect-error`. One `@ts-ignore` is `info`, unless the settings give this check a severity. It
always gives `info` with a stated reason, on an import, and for Python's bare `# type: ignore`.

In `lib/cart.ts`:
  - // @ts-nocheck
  - const total: number = form.get("total");
  + const total = Number(form.get("total"));
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, file_check
from gandalf.code.patches import swap

_WORDS = ("@ts-ignore", "@ts-nocheck", "ignoreBuildErrors", "type: ignore", "type:ignore")
_DIRECTIVE = re.compile(r"[/*#\s]*(@ts-(?:ignore|nocheck)\b|type: ?ignore\b(?!\[))(.*)", re.DOTALL)
_NO_REASON = re.compile(r"(?i)todo|fix ?(?:me|this|later)|for now|TS\d|does not exist on type|not assignable to")
_MIN_REASON_WORDS = 3


@file_check(Scope.TYPES, Category.TYPE_SAFETY, Severity.WARNING, words=_WORDS, harmless="@ts-ignore")
def find(file: File) -> Iterator[Violation]:
    for comment in file.root.find("comment") if not file.path.endswith(".d.ts") else ():
        if directive := _DIRECTIVE.match(comment.text):
            yield _silenced(file, comment, directive[1], directive[2])
    for pair in file.root.find("pair") if "next.config." in file.path else ():
        if pair.key == "ignoreBuildErrors" and pair["value"].text == "true":
            yield Violation(
                Location.of(file, pair),
                Message("The build ignores type errors"),
                Message("The build now passes with any type error in it, such as a call that can only crash."),
                Message("Mend the errors, and let the build check types."),
                [swap(pair["value"], "false")],
            )


def _silenced(file: File, comment: Node, directive: str, reason: str) -> Violation:
    """It is known by the line that it silences.

    A stated reason or a module without types makes it a judgement call, and in Python those are the rule.
    """
    silenced = "".join(file.rows[comment.end_line : comment.end_line + 1]).strip()
    is_explained = len(re.findall(r"\w+", reason)) >= _MIN_REASON_WORDS and not _NO_REASON.search(reason)
    is_import = directive == "@ts-ignore" and re.search(r"^import\b|\b(?:import|require)\(", silenced)
    return Violation(
        Location.of_lines(file, comment.line, comment.end_line, directive + silenced),
        Message("A type error is silenced with {directive}", directive=directive),
        Message("Whatever the compiler objects to is still there, and later errors in the same place are hidden too."),
        Message(
            "Mend the types. Where they are wrong themselves, use `{narrower}` with the reason.",
            narrower=file.language.narrow_ignore,
        ),
        certain=file.language.has_build and not (is_explained or is_import),
        harmless=directive == "@ts-ignore",
    )
