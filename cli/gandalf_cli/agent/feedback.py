"""What an agent is told of a report: what it can correct, what only a person can, and nothing of how to decide."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, Field

from gandalf.errors import InputError, UnavailableError
from gandalf.report.finding import Finding
from gandalf.report.formats import rehearsal, summary
from gandalf.report.formats.checklist import write_task
from gandalf.report.formats.escaping import printable
from gandalf.report.places import join_places
from gandalf.report.report import Report, Verdict
from gandalf.translations import Translator, list_first
from gandalf_cli.fix.task import past_secrets
from gandalf_cli.gates.gate import OUTAGE_REMEDY
from gandalf_cli.pipeline.before_deploy import without_promise
from gandalf_cli.terminal import ENGLISH, describe_crash

# In characters. Claude Code passes on 10,000 of a hook's.
_MAX_PAGE = 7000
_MAX_TASK = 3000
_MAX_ROW = 400
_MAX_ROWS = 8
_MAX_NAMED = 5
# How a report's fixes and notes send a person to a decision, in both languages.
_DECISION = re.compile(r"gandalf (?:resolve|close|findings|deploy)|dismiss th\w+ finding|écartez \w+ constat", re.I)
_WHERE_FLAGS_GO = "--checks-only is a flag of `gandalf claude-hook` in .claude/settings.json, and of `gandalf mcp`."
_SENTENCE_START = re.compile(r"(?<=\. )")


class Feedback(BaseModel):
    passed: bool = Field(description="Whether the gate would let the change through.")
    complete: bool = Field(description="False if part of the change went unreviewed.")
    verdict: Verdict
    summary: str
    report_id: str
    checklist: str = Field(description="The findings to correct, the gravest first.")
    page: int
    pages: int = Field(description="Of the checklist. `read_report` gives the others.")
    for_the_person: list[str] = Field(description="What no edit mends. Tell the person about it.")
    notes: list[str] = Field(description="What the audit left out or assumed.")

    @classmethod
    def of(cls, report: Report, page: int = 1) -> "Feedback":
        pages = list(_paginate(report)) or [""]
        if not 1 <= page <= len(pages):
            raise InputError(f"the pages of this report go from 1 to {len(pages)}")
        return cls(
            passed=report.passed,
            complete=report.complete,
            verdict=report.verdict,
            summary=_shorten(_summarise(report), _MAX_ROW),
            report_id=report.id,
            checklist=pages[page - 1],
            page=page,
            pages=len(pages),
            for_the_person=limit_rows(list(_list_for_person(report))),
            notes=limit_rows(list(filter(None, map(_without_decisions, _list_notes(report))))),
        )


def mendable(report: Report, places: list[Finding]) -> list[Finding]:
    """The findings of these places that an edit can correct."""
    past = {each.fingerprint for each in past_secrets(report)}
    return join_places(each for each in places if each.fingerprint not in past)


def describe_failure(error: Exception) -> str:
    known = isinstance(error, InputError | UnavailableError | OSError)
    cause = str(error).replace(OUTAGE_REMEDY, "try again") if known else describe_crash(error)
    return _shorten(printable(cause), _MAX_ROW)


def note_other_branches(names: list[str]) -> list[str]:
    note = f"Not audited, since they are not checked out: new commits on {list_first(names, _MAX_NAMED)}."
    return limit_rows([note] if names else [])


def limit_rows(rows: list[str]) -> list[str]:
    return [_shorten(printable(row), _MAX_ROW) for row in summary.shorten(rows, _MAX_ROWS, ENGLISH)]


def _summarise(report: Report) -> str:
    if report.passed and not report.files and not report.counted:
        return f"Nothing was audited: no file differs from {(report.base or '')[:12]}."
    outcome = summary.outcome(report if report.head else without_promise(report))
    parts = [summary.verdict(report), summary.counts(report), summary.coverage(report), outcome]
    return printable(summary.SEPARATOR.join(parts))


def _paginate(report: Report) -> Iterator[str]:
    say, page = Translator(report.language), ""
    intro = f"{say('checklist.intro')}\n\n"
    for finding in mendable(report, [each for each in report.listed if each.fingerprint not in report.waived]):
        task = _shorten(write_task(finding.copy_with(fix=_without_decisions(finding.fix)), report), _MAX_TASK)
        if len(page) + len(task) > _MAX_PAGE:
            yield intro + page
            page = ""
        page += f"{task}\n"
    if page:
        tests = summary.shorten(report.tests, _MAX_NAMED, say)
        row = say.label("checklist.tests", ", ".join(tests)) if tests else say("checklist.all_tests")
        yield f"{intro}{page}- [ ] {_shorten(printable(row), _MAX_ROW)}\n"


def _list_for_person(report: Report) -> Iterator[str]:
    for cause, paths in summary.unreviewed(report).items():
        yield f"Not reviewed ({_without_decisions(cause)}): {', '.join(summary.shorten(paths, _MAX_NAMED, ENGLISH))}"
        if "--checks-only" in cause:
            yield _WHERE_FLAGS_GO
    yield from (f"{each.id} {each.file}: {each.title}. It must be revoked." for each in past_secrets(report))


def _list_notes(report: Report) -> Iterator[str]:
    yield from rehearsal.list_gaps(report).values()
    yield from summary.notes(report)
    yield from (f"Open, and already in the base: {each.location}: {each.title}" for each in report.live)
    say = Translator(report.language)
    unknown = (text for each in rehearsal.summarise_all(report, _MAX_ROWS) for text in each.unknown)
    yield from (say.label("rehearsal.left_unknown", text) for text in unknown)


def _without_decisions(text: str) -> str:
    return "".join(each for each in _SENTENCE_START.split(text) if not _DECISION.search(each)).rstrip()


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
