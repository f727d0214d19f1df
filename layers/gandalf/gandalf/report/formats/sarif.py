"""The report as SARIF 2.1.0, for GitHub code scanning and its like."""

import re
from urllib.parse import quote

from gandalf import __version__
from gandalf.report.formats import summary
from gandalf.report.formats.annotations import CHECKS_ONLY, NOT_REHEARSED, UNREAD, UNREVIEWED, Annotation, annotate
from gandalf.report.formats.json import dump
from gandalf.report.report import Report
from gandalf.settings import Severity
from gandalf.translations import Language, Translator

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Severity.CRITICAL: "error", Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}
# Inside GitHub's bands for critical, high, medium and low.
_SCORES = {Severity.CRITICAL: "9.5", Severity.ERROR: "8.0", Severity.WARNING: "5.5", Severity.INFO: "2.0"}
_PROPERTIES = {"id", "project", "environment", "base", "head", "verdict", "complete", "passed", "checks_only"}
# These are facts about the run. As results they would be alerts that nobody can close.
_NOTICES = (CHECKS_ONLY, UNREAD, NOT_REHEARSED)
_LINK = re.compile(r"\[([^\[\]]*)\]\(")


def write(report: Report) -> str:
    annotations = list(annotate(report))
    results = [each for each in annotations if each.rule not in _NOTICES]
    gravest = {each.rule: each for each in sorted(results, key=lambda each: each.severity.rank)}
    notices = [_located(each) for each in annotations if each.rule in (*_NOTICES, UNREVIEWED)]
    rules = [_rule(each, report.language) for each in gravest.values()]
    run = {
        "tool": {"driver": {"name": "Gandalf", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": report.complete, "toolExecutionNotifications": notices}],
        "results": list(map(_result, results)),
        "properties": report.model_dump(mode="json", include=_PROPERTIES) | {"summary": summary.verdict(report)},
    }
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(annotation: Annotation, language: Language) -> dict[str, object]:
    """Its id reads as a phrase only in English."""
    phrase = re.sub("[:_]", " ", annotation.rule.partition(":")[2]).capitalize()
    security = {
        "tags": ["security", f"OWASP-{annotation.owasp}:2025"],
        "security-severity": _SCORES[annotation.severity],
    }
    command = summary.explain_command(annotation.rule)
    pointer = Translator(language).label("explained", f"`{command}`")
    explained = {"fullDescription": {"text": pointer}, "help": {"text": pointer, "markdown": pointer}}
    return {
        "id": annotation.rule,
        "shortDescription": {"text": phrase if language is Language.EN else annotation.rule},
        **(explained if command else {}),
        "defaultConfiguration": {"level": _LEVELS[annotation.severity]},
        "properties": security if annotation.owasp else {},
    }


def _result(annotation: Annotation) -> dict[str, object]:
    return {
        "ruleId": annotation.rule,
        **_located(annotation),
        "partialFingerprints": {"primaryLocationLineHash": annotation.fingerprint},
        "properties": {"severity": annotation.severity},
    }


def _located(annotation: Annotation) -> dict[str, object]:
    place = {
        "artifactLocation": {"uri": quote(annotation.file), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": annotation.line, "endLine": annotation.end_line},
    }
    return {
        "level": _LEVELS[annotation.severity],
        # Even a plain SARIF message can hold a link.
        "message": {"text": _LINK.sub(r"\\[\1\\](", annotation.message_with_sql)},
        "locations": [{"physicalLocation": place}],
    }
