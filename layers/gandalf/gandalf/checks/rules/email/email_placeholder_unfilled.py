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
_BRACES = re.compile(r"[\"'].*?(?<!\{)\{(\w+)[\w.]*\}", re.DOTALL)
_DOLLAR_BRACES = re.compile(r"[\"'].*?\$\{(\w+)[^}]*\}", re.DOTALL)


@file_check(Scope.EMAIL, Category.QUALITY, Severity.WARNING, words=("mail", "Mail", "MAIL"))
def find(file: File) -> Iterator[Violation]:
    for text in file.root.find("string"):
        holder = text.parent["key"] or text.parent["name"] or text.parent["left"]
        if not _MESSAGE_KEYS.fullmatch(holder.constant or holder.name) or not _is_sent(file, text):
            continue
        placeholder = (_BRACES if file.language.has_f_strings else _DOLLAR_BRACES).match(text.text)
        if placeholder and _uses(file, placeholder[1], text.function):
            yield Violation(
                Location.of(file, text),
                Message("The placeholder for {name} is sent as it is written", name=placeholder[1]),
                Message("This kind of string does not interpolate, so the reader sees the placeholder."),
                *_interpolating(file, text),
            )


def _interpolating(file: File, text: Node) -> tuple[Message, list[Patch]]:
    if file.language.has_f_strings:
        return Message("Make it an f-string."), [insert(text.start, "f")]
    backticks = [Patch(text.start, text.start + 1, "`"), Patch(text.end - 1, text.end, "`")]
    return Message("Write it between backticks."), backticks if "`" not in text.text else []


def _is_sent(file: File, text: Node) -> bool:
    """As it stands, or by way of a variable that is used for nothing else."""
    variable = receiver_of(text)
    uses = _uses(file, variable.text, text.function) if variable.type == "identifier" else [text]
    sent = (use.parent.type != "member" and re.search(r"(?i)mail|send", use.inside("call").dotted) for use in uses[-1:])
    return len(uses) <= 2 and any(sent)


@fact
def _uses(file: File, name: str, function: Node) -> list[Node]:
    return file.uses(name, function)
