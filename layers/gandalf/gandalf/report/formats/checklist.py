"""The checklist that a person pastes into a coding agent."""

from collections.abc import Iterator

from gandalf.report.finding import Finding, Proof
from gandalf.report.formats import summary
from gandalf.report.formats.escaping import printable, printable_lines
from gandalf.report.places import join_places
from gandalf.report.report import Report
from gandalf.translations import Translator


def list_tasks(report: Report) -> str:
    """Empty when there is nothing to do."""
    say = Translator(report.language)
    if not (findings := join_places(each for each in report.listed if each.fingerprint not in report.settled)):
        return ""
    tests = say.label("checklist.tests", ", ".join(report.tests)) if report.tests else say("checklist.all_tests")
    tasks = (row for finding in findings for row in _task(finding, report, say))
    rows = [say("checklist.intro"), "", *tasks, f"- [ ] {tests}", f"- [ ] {say('checklist.again')}"]
    return "".join(f"{printable(row).rstrip()}\n" for row in rows)


def write_task(finding: Finding, report: Report) -> str:
    """One finding's item, for an agent that can ask about its check."""
    say, command = Translator(report.language), summary.explain_command(finding.source)
    rows = [*_task(finding, report, say), *([f"      {say.label('explained', command)}"] if command else [])]
    return "\n".join(printable(row).rstrip() for row in rows)


def _task(finding: Finding, report: Report, say: Translator) -> Iterator[str]:
    optional = "" if finding.severity.reaches(report.fail_on) else f" ({say('checklist.optional')})"
    yield f"- [ ] {finding.id}{optional} {finding.location} — {finding.title}"
    yield from (f"      {row}" for row in _describe(finding, say, in_full=True))
    yield from (f"      {row}" for row in _quote_proof(summary.proof(finding), say))
    for place in finding.other_places:
        where = summary.SEPARATOR.join([place.location, *summary.place_tags(finding, place, say)])
        yield f"      {say.label('places.others', where)}"
        yield from (f"        {row}" for row in _describe(place, say, summary.has_own_words(finding, place)))
        yield from (f"        {row}" for row in _quote_proof(summary.own_proof(finding, place), say))
    if impacted := summary.impacted(finding):
        yield f"      {say.label('impacted', ', '.join(impacted))}"


def _quote_proof(proof: Proof | None, say: Translator) -> Iterator[str]:
    """Marked as quoted code, since a migration can make PostgreSQL say anything."""
    for key, text in (("proof.answer", proof.answer), ("proof.sql", proof.sql)) if proof else ():
        yield from [say.label(key, ""), *(f"> {row}" for row in printable_lines(text) if row)] if text else ()


def _describe(place: Finding, say: Translator, in_full: bool) -> Iterator[str]:
    yield from (f"> {row}" for row in printable_lines(place.evidence) if row)
    details = {"fails": place.explanation, "fix": place.fix} if in_full else {}
    details["opinion"] = summary.opinion(place, say)
    yield from (row for key, text in details.items() if text for row in printable_lines(say.label(key, text)))
