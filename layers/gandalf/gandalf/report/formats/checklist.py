"""The checklist that a person pastes into a coding agent."""

from collections.abc import Iterator

from gandalf.report.finding import Finding
from gandalf.report.formats import summary
from gandalf.report.formats.escaping import printable, printable_lines
from gandalf.report.report import Report
from gandalf.translations import Translator


def list_tasks(report: Report) -> str:
    """A finding that stops the deploy is listed even if `report_threshold` hides it: it has to be corrected."""
    say = Translator(report.language)
    findings = report.findings + [each for each in report.hidden if each.severity.reaches(report.fail_on)]
    findings = [each for each in findings if each.fingerprint not in report.settled]
    if not findings:
        return ""
    tests = say.label("checklist.tests", ", ".join(report.tests)) if report.tests else say("checklist.all_tests")
    rows = [
        say("checklist.intro"),
        "",
        *(row for finding in findings for row in _task(finding, report, say)),
        f"- [ ] {tests}",
        f"- [ ] {say('checklist.again')}",
    ]
    return "".join(f"{printable(row).rstrip()}\n" for row in rows)


def _task(finding: Finding, report: Report, say: Translator) -> Iterator[str]:
    optional = "" if finding.severity.reaches(report.fail_on) else f" ({say('checklist.optional')})"
    yield f"- [ ] {finding.id}{optional} {summary.place(finding)} — {finding.title}"
    yield from (f"      > {row}" for row in printable_lines(finding.evidence) if row)
    details = {"fails": finding.explanation, "fix": finding.fix, "impacted": ", ".join(finding.impacted)}
    yield from (
        f"      {row}" for key, text in details.items() if text for row in printable_lines(say.label(key, text))
    )
