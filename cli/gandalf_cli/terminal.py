"""Writing to a person at a terminal, or to a program that reads JSON."""

import json
import os
import re
import sys
from collections.abc import Sequence
from enum import IntEnum

import click

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")

json_option = click.option(
    "--format",
    "as_json",
    type=click.Choice(["text", "json"]),
    default="text",
    callback=lambda _context, _option, value: value == "json",
    help="The form of the output.",
)
EXPLAINED = """\b
Exit codes:
  0  passed, skipped, or done
  1  a finding at or above `fail_on`
  2  bad usage, settings or input
  3  part went unreviewed, or the service did not answer"""


def one_line(text: str) -> str:
    """Paths, subjects and titles come from anyone, and must not drive the terminal."""
    return _CONTROL.sub(" ", text)


def say(message: str) -> None:
    """Progress and remarks go to standard error, which leaves standard output to the result."""
    click.echo(one_line(message), err=True)


def show(message: str) -> None:
    click.echo(one_line(message))


def show_json(value: object) -> None:
    from pydantic import BaseModel
    from pydantic_core import to_jsonable_python

    def plain(part: object) -> object:
        """Only a model's own method builds the serializer that it has put off."""
        return part.model_dump(mode="json") if isinstance(part, BaseModel) else to_jsonable_python(part)

    click.echo(json.dumps(value, default=plain, indent=2, ensure_ascii=False))


def show_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        show("  ".join(map(str.ljust, row, widths)).rstrip())


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


class Exit(IntEnum):
    PASSED = 0
    STOPPED = 1
    BAD_INPUT = 2
    UNREVIEWED = 3
    INTERRUPTED = 130
