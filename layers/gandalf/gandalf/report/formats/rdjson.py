"""The report in reviewdog's diagnostic format."""

from gandalf.report.formats.annotations import Annotation, annotate
from gandalf.report.formats.escaping import fence, prose
from gandalf.report.formats.json import dump
from gandalf.report.report import Report
from gandalf.settings import Severity

_SEVERITIES = {Severity.CRITICAL: "ERROR", Severity.ERROR: "ERROR", Severity.WARNING: "WARNING", Severity.INFO: "INFO"}


def write(report: Report) -> str:
    return dump({"source": {"name": "gandalf"}, "diagnostics": [_diagnostic(each) for each in annotate(report)]})


def _diagnostic(annotation: Annotation) -> dict[str, object]:
    sql = [fence(annotation.sql, "sql")] if annotation.sql else []
    return {
        # reviewdog posts the message as a Markdown comment.
        "message": "\n\n".join([*map(prose, annotation.message.split("\n\n")), *sql]),
        "location": {
            "path": annotation.file,
            "range": {"start": {"line": annotation.line}, "end": {"line": annotation.end_line}},
        },
        "severity": _SEVERITIES[annotation.severity],
        "code": {"value": annotation.rule},
    }
