"""Placeholders in strings that do not interpolate."""

import re
from collections.abc import Iterator

from gandalf.checks.check import check
from gandalf.checks.code.faults import Fault, introduced
from gandalf.code.control import receiver_of
from gandalf.code.file import File, fact
from gandalf.code.node import Node
from gandalf.code.patches import Patch, insert
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_MESSAGE_KEYS = re.compile(r"(?i)subject|html|text|body|message|(?:html|text|plain)_?(?:content|body|message)")


@check("email_placeholder_unfilled", Scope.EMAIL, Category.QUALITY, Severity.WARNING)
@introduced(r"(?i)mail")
def email_placeholder_unfilled(file: File) -> Iterator[Fault]:
    """An email's text has a placeholder in a string that does not interpolate."""
    for text in file.root.find("string"):
        holder = text.parent["key"] or text.parent["name"] or text.parent["left"]
        if not _MESSAGE_KEYS.fullmatch(holder.constant or holder.name) or not _is_sent(file, text):
            continue
        pattern = r"^[\"'].*?(?<!\{)\{(\w+)[\w.]*\}" if file.is_python else r"^[\"'].*?\$\{(\w+)[^}]*\}"
        if (placeholder := re.match(pattern, text.text, re.DOTALL)) and _uses(file, placeholder[1], text.function):
            quotes = [Patch(text.start, text.start + 1, "`"), Patch(text.end - 1, text.end, "`")]
            yield Fault(
                text,
                Message("The placeholder for {name} is sent as it is written", name=placeholder[1]),
                Message("This kind of string does not interpolate, so the reader sees the placeholder."),
                Message("Make it an f-string.") if file.is_python else Message("Write it between backticks."),
                [insert(text.start, "f")] if file.is_python else quotes if "`" not in text.text else [],
            )


def _is_sent(file: File, text: Node) -> bool:
    """As it stands, or by way of a variable that is used for nothing else."""
    variable = receiver_of(text)
    uses = _uses(file, variable.text, text.function) if variable.type == "identifier" else [text]
    sent = (use.parent.type != "member" and re.search(r"(?i)mail|send", use.inside("call").dotted) for use in uses[-1:])
    return len(uses) <= 2 and any(sent)


@fact
def _uses(file: File, name: str, function: Node) -> list[Node]:
    return file.uses(name, function)
