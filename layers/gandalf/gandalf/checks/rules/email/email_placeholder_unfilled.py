"""An email's text has a placeholder in a string that does not interpolate.

`"${name}"` in quotes, or `"{name}"` with no `f` in Python, reaches the reader as it is written.

It leaves alone a string that is formatted later.

In `shop/mail.py`:
    def welcome(user):
  -     send_mail(subject="Welcome, {user.name}", to=user.email)
  +     send_mail(subject=f"Welcome, {user.name}", to=user.email)
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.code.control import receiver_of
from gandalf.code.patches import Patch, insert

_MESSAGE_KEYS = re.compile(r"(?i)subject|html|text|body|message|(?:html|text|plain)_?(?:content|body|message)")


@file_check(Scope.EMAIL, Category.QUALITY, Severity.WARNING, words=("mail", "Mail", "MAIL"))
def find(file: File) -> Iterator[Violation]:
    for text in file.root.find("string"):
        holder = text.parent["key"] or text.parent["name"] or text.parent["left"]
        if not _MESSAGE_KEYS.fullmatch(holder.constant or holder.name) or not _is_sent(file, text):
            continue
        pattern = r"^[\"'].*?(?<!\{)\{(\w+)[\w.]*\}" if file.language.has_f_strings else r"^[\"'].*?\$\{(\w+)[^}]*\}"
        if (placeholder := re.match(pattern, text.text, re.DOTALL)) and _uses(file, placeholder[1], text.function):
            quotes = [Patch(text.start, text.start + 1, "`"), Patch(text.end - 1, text.end, "`")]
            yield Violation(
                Location.of(file, text),
                Message("The placeholder for {name} is sent as it is written", name=placeholder[1]),
                Message("This kind of string does not interpolate, so the reader sees the placeholder."),
                Message("Make it an f-string.")
                if file.language.has_f_strings
                else Message("Write it between backticks."),
                [insert(text.start, "f")] if file.language.has_f_strings else quotes if "`" not in text.text else [],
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
