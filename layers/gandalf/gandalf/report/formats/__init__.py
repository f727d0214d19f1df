"""A report's output formats. Each is a module with a `write` function, imported only when it is asked for."""

from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gandalf.report.report import Report


class ReportFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    SARIF = "sarif"
    GITLAB = "gitlab"
    RDJSON = "rdjson"


def render(report: "Report", format: ReportFormat, *, colour: bool = False) -> str:
    """The whole report, ending with a newline. Only text has colours."""
    write = import_module(f"{__name__}.{ReportFormat(format)}").write
    return str(write(report, colour) if format == ReportFormat.TEXT else write(report))
