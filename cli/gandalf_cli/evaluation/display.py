"""What `replay` and `eval` both show: a progress bar, and findings in brief."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import click

from gandalf.report.finding import Finding
from gandalf.report.formats.summary import place
from gandalf.report.formats.text import SEVERITY_STYLES, Style
from gandalf_cli.terminal import one_line, say, wants_colour

Item = TypeVar("Item")
_LOG_LINES = 10


def track(items: Sequence[Item], name: Callable[[Item], str]) -> Iterator[Item]:
    """A terminal gets a bar, and a log gets a few lines."""
    return _with_bar(items, name) if sys.stderr.isatty() else _with_log(items, name)


def show_row(*cells: str | tuple[Style, str]) -> None:
    inked = ((Style.PLAIN, cell) if isinstance(cell, str) else cell for cell in cells)
    click.echo("  ".join(ink.paint(one_line(text), wants_colour()) for ink, text in inked).rstrip())


def show_finding(finding: Finding) -> None:
    severity = (SEVERITY_STYLES[finding.severity], f"{finding.severity:<8}")
    show_row("", severity, (Style.CYAN, place(finding)), finding.title, (Style.DIM, finding.source))


def _with_log(items: Sequence[Item], name: Callable[[Item], str]) -> Iterator[Item]:
    for index, item in enumerate(items):
        if index % (len(items) // _LOG_LINES + 1) == 0:
            say(f"{index + 1}/{len(items)} {name(item)}")
        yield item


def _with_bar(items: Sequence[Item], name: Callable[[Item], str]) -> Iterator[Item]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=len(items))
        for item in items:
            bar.update(task, description=one_line(name(item))[:50])
            yield item
            bar.advance(task)
