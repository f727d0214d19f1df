"""The report as a GitLab Code Quality artifact."""

from gandalf.report.formats.annotations import Annotation, annotate
from gandalf.report.formats.json import dump
from gandalf.report.report import Report
from gandalf.settings import Severity

_SEVERITIES = {Severity.CRITICAL: "blocker", Severity.ERROR: "major", Severity.WARNING: "minor", Severity.INFO: "info"}


def write(report: Report) -> str:
    return dump([_issue(annotation) for annotation in annotate(report)])


def _issue(annotation: Annotation) -> dict[str, object]:
    return {
        "description": " ".join(annotation.message.replace("\n\n", " — ", 1).split()),
        "check_name": annotation.rule,
        "fingerprint": annotation.fingerprint,
        "severity": _SEVERITIES[annotation.severity],
        "location": {"path": annotation.file, "lines": {"begin": annotation.line, "end": annotation.end_line}},
    }
