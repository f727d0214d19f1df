"""What a command gives back: text for a person, JSON for a program, and an exit code."""

import json
import os
import re
import sys
from collections.abc import Sequence
from enum import IntEnum

import click

from gandalf.translations import Language, Translator

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
ENGLISH = Translator(Language.EN)

json_option = click.option(
    "--format",
    "as_json",
    type=click.Choice(["text", "json"]),
    default="text",
    callback=lambda _context, _option, value: value == "json",
    help="The form of the output.",
)
EXIT_CODES_HELP = """\b
Exit codes:
  0  passed, skipped, or done
  1  a finding at or above `fail_on`
  2  bad usage, settings or input
  3  part went unreviewed, or the service did not answer"""


class Exit(IntEnum):
    """These are a public contract."""

    PASSED = 0
    STOPPED = 1
    BAD_INPUT = 2
    UNREVIEWED = 3
    INTERRUPTED = 130


def without_controls(text: str) -> str:
    """Paths, subjects and titles come from anyone, and must not drive the terminal."""
    return _CONTROL.sub(" ", text)


def say(message: str) -> None:
    """Progress and remarks go to standard error, which leaves standard output to the result."""
    click.echo(without_controls(message), err=True)


def show(message: str) -> None:
    click.echo(without_controls(message))


def show_json(value: object) -> None:
    from pydantic import BaseModel
    from pydantic_core import to_jsonable_python

    def plain(part: object) -> object:
        """Only a model's own method builds the serializer that it has put off."""
        return part.model_dump(mode="json") if isinstance(part, BaseModel) else to_jsonable_python(part)

    click.echo(json.dumps(value, default=plain, indent=2, ensure_ascii=False))


def show_table(rows: Sequence[Sequence[str]], if_empty: str = "") -> None:
    """`if_empty` is shown instead of a header that has no row under it."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in [[if_empty]] if if_empty and len(rows) == 1 else rows:
        show("  ".join(map(str.ljust, row, widths)).rstrip())


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def describe_crash(error: Exception) -> str:
    """Without the error's own text, which could quote a secret. Under GANDALF_DEBUG the error is raised instead."""
    if os.environ.get("GANDALF_DEBUG"):
        raise error
    return f"internal error ({type(error).__name__}): set GANDALF_DEBUG=1 to see where"
