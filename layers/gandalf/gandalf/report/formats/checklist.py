"""The checklist that a person pastes into a coding agent."""

from collections.abc import Iterator

from gandalf.report.finding import Finding
from gandalf.report.formats.escaping import printable, printable_lines
from gandalf.report.report import Report
from gandalf.translations import Translator


def list_tasks(report: Report) -> str:
    """Empty when there is nothing to do."""
    say = Translator(report.language)
    if not (findings := [each for each in report.listed if each.fingerprint not in report.settled]):
        return ""
    tests = say.label("checklist.tests", ", ".join(report.tests)) if report.tests else say("checklist.all_tests")
    tasks = (row for finding in findings for row in _task(finding, report, say))
    rows = [say("checklist.intro"), "", *tasks, f"- [ ] {tests}", f"- [ ] {say('checklist.again')}"]
    return "".join(f"{printable(row).rstrip()}\n" for row in rows)


def _task(finding: Finding, report: Report, say: Translator) -> Iterator[str]:
    optional = "" if finding.severity.reaches(report.fail_on) else f" ({say('checklist.optional')})"
    yield f"- [ ] {finding.id}{optional} {finding.location} — {finding.title}"
    yield from (f"      > {row}" for row in printable_lines(finding.evidence) if row)
    details = {"fails": finding.explanation, "fix": finding.fix, "impacted": ", ".join(finding.impacted)}
    labelled = (say.label(key, text) for key, text in details.items() if text)
    yield from (f"      {row}" for text in labelled for row in printable_lines(text))
