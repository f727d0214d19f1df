"""The report in reviewdog's diagnostic format."""

from gandalf.report.formats.annotations import Annotation, annotate
from gandalf.report.formats.escaping import prose
from gandalf.report.formats.json import dump
from gandalf.report.report import Report
from gandalf.settings import Severity

_SEVERITIES = {Severity.CRITICAL: "ERROR", Severity.ERROR: "ERROR", Severity.WARNING: "WARNING", Severity.INFO: "INFO"}


def write(report: Report) -> str:
    return dump({"source": {"name": "gandalf"}, "diagnostics": [_diagnostic(remark) for remark in annotate(report)]})


def _diagnostic(remark: Annotation) -> dict[str, object]:
    return {
        # reviewdog posts the message as a Markdown comment.
        "message": "\n\n".join(map(prose, remark.message.split("\n\n"))),
        "location": {"path": remark.file, "range": {"start": {"line": remark.line}, "end": {"line": remark.end_line}}},
        "severity": _SEVERITIES[remark.severity],
        "code": {"value": remark.rule},
    }
