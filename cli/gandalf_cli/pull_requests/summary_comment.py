"""The text of the one comment that gives a pull request's verdict."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from gandalf.change.rehearsal import RehearsalOutcome
from gandalf.records.findings import Tracked
from gandalf.report.finding import Category, Finding
from gandalf.report.formats import rehearsal, summary
from gandalf.report.formats.escaping import code, fence, prose
from gandalf.report.formats.markdown import write_rehearsals
from gandalf.report.report import Dropped, Report, Verdict, list_unreviewed
from gandalf.translations import Message, Translator, clip, recognise
from gandalf_cli.pull_requests.conversation import FindingWords, SummaryMark, with_mark
from gandalf_cli.pull_requests.findings import (
    MAX_TITLE,
    choose_words,
    describe_dismissal,
    describe_waiver,
    line_of,
    short_id,
    show_proof,
    split_stopping,
    write_advice,
    write_places,
)
from gandalf_cli.pull_requests.slash_commands import ACCEPT, DISMISS, write_command

# How many stopping findings to list, tried in turn until the comment fits. Any other list is shorter.
_SIZES = (400, 200, 100, 50, 20, 8, 4, 1, 0)
_MAX_OTHERS = 20
_MAX_SENTENCE = 600
_MAX_UNREAD = 5
# Its first two groups. The first alone could be all digits, which reads as the start of a reason.
_REPORT_ID = 13
_NOT_IN_FORCE = "The head's {path} is not yet in force"
Item = TypeVar("Item")


@dataclass(frozen=True)
class SummaryFacts:
    report: Report
    # The client's own, such as that the head's settings are not in force. A report's may name a live finding.
    notes: Sequence[str] = ()
    tracked: Sequence[Tracked] = ()
    has_thread: Callable[[Finding], bool] = field(default=lambda _: False)
    # Why no decision could be kept, with the remedy, in Markdown. Empty if one can.
    obstacle: str = ""
    # What must follow a comment, on a host where that starts no job.
    then: str = ""


def write_summary(facts: SummaryFacts, mark: SummaryMark, limit: int) -> str:
    """Whole items are left out until it fits, and are counted. The limit is held in bytes, which suits either host."""
    drafts = (_Draft(facts, mark, most).write() for most in _SIZES)
    return next(text for text in drafts if len(text.encode()) <= limit)


def write_notice(key: str, mark: SummaryMark, say: Translator) -> str:
    """In place of a verdict: that an audit is `running`, or has `failed`."""
    heading = f"### {say(f'pull.{key}')}"
    return with_mark(mark, heading, say(f"pull.{key}.long", commit=code(mark.head[:8]), project=code(mark.project)))


class _Draft:
    def __init__(self, facts: SummaryFacts, mark: SummaryMark, most: int) -> None:
        self._facts, self._report, self._mark, self._say = facts, facts.report, mark, Translator(facts.report.language)
        self._most, self._few = most, min(most // 4, _MAX_OTHERS)
        self._stopping, self._others = split_stopping(facts.report)
        self._words: dict[str, FindingWords] = {}
        self._is_cut = False

    def write(self) -> str:
        report, say = self._report, self._say
        dismissed = self._list(report.dismissed, lambda each: f"{self._name(each.finding)} — {self._why(each)}")
        others = self._list(self._others, lambda each: self._describe(each, code(short_id(each))))
        unexplained = [each for each in self._stopping if self._advice(each)]
        notes = [self._retell(each) for each in self._facts.notes]
        blocks = [
            *self._write_verdict(),
            *self._write_stopping(),
            *self._write_unreviewed(),
            "" if report.passed else self._facts.obstacle or self._facts.then,
            *([f"**{say('dismissed')}**", dismissed] if dismissed else []),
            _fold(say("pull.explained", n=len(unexplained)), self._list(unexplained, self._describe)),
            _fold(say("pull.others", n=len(self._others)), others),
            _fold(say("rehearsal.title"), self._write_rehearsals()),
            *(f"> {prose(clip(note, _MAX_SENTENCE))}" for note in self._cut(notes, self._few)),
            say("pull.cut") if self._is_cut else "",
            f"<sub>{self._write_footer()}</sub>",
        ]
        return with_mark(self._mark.copy_with(words=self._words), *blocks)

    def _write_verdict(self) -> Iterator[str]:
        """The files that pass unread are counted under it, apart from those that it lists as not reviewed."""
        report, say = self._report, self._say
        if report.passed:
            sign = "✅" if report.verdict in (Verdict.APPROVED, Verdict.SKIP) else "🟡"
        else:
            sign = "⛔" if self._stopping else "⚠️"
        verdict = say(f"verdict.{report.verdict}") + f" ({say('checks_only')})" * report.lacks_review
        verdict = ", ".join(filter(None, [verdict, summary.unrehearsed(report)]))
        yield f"### {sign} {say('labelled', label='Gandalf', text=verdict)}"
        if not report.passed:
            yield prose(clip(summary.outcome(report), _MAX_SENTENCE))
        elif report.resolution:
            yield f"{say('pull.passes')} {describe_waiver(report, say)}"
        else:
            yield say("pull.passes" if report.audited else "pull.passes.unaudited")
        if unread := [code(clip(path, MAX_TITLE)) for path in summary.unread(report)]:
            yield say("pull.unread", n=len(unread), paths=", ".join(summary.shorten(unread, _MAX_UNREAD, say)))
        yield from map(prose, self._cut(list(rehearsal.list_gaps(report).values()), self._most))

    def _write_rehearsals(self) -> str:
        """The verdict has all there is to say of a folder that was not rehearsed, unless it lists unknowns."""
        report = self._report
        told = [each for each in report.rehearsals if each.unknown or each.outcome is RehearsalOutcome.REHEARSED]
        blocks = write_rehearsals(report.copy_with(rehearsals=self._cut(told, self._few)), self._few)
        return "\n\n".join(filter(None, blocks))

    def _write_stopping(self) -> Iterator[str]:
        say, can_decide = self._say, not self._facts.obstacle
        by_line: dict[str, list[Finding]] = {}
        for each in (shown := self._cut(self._stopping, self._most)):
            is_withheld = choose_words(each, self._mark.words, say).is_withheld
            by_line.setdefault(each.fingerprint if is_withheld else line_of(each), []).append(each)
        heading = [["", say("pull.finding"), say("pull.to_dismiss") if can_decide else "ID"], ["---"] * 3]
        if shown:
            yield "\n".join(f"| {' | '.join(row)} |" for row in [*heading, *map(self._write_row, by_line.values())])
        if more := len(self._stopping) - len(shown):
            yield f"… {say('more', n=more)}"
        if can_decide:
            ways = ("pull.how.secret" if each.category is Category.SECRETS else "pull.how" for each in shown)
            yield from map(say, dict.fromkeys(ways))

    def _write_row(self, findings: list[Finding]) -> list[str]:
        """Nothing shows that those on one line are one fault, so each keeps its title and needs its own decision."""
        severities = dict.fromkeys(f"**{self._say(f'severity.{each.severity}')}**" for each in findings)
        titles = [*map(self._title, findings[:-1]), self._name(findings[-1], "<br>")]
        names = (name if self._facts.obstacle else write_command(DISMISS, name) for name in map(short_id, findings))
        return ["<br>".join(cell) for cell in (severities, titles, map(code, names))]

    def _write_unreviewed(self) -> Iterator[str]:
        report, say = self._report, self._say
        if not (count := len(list_unreviewed(report.files))):
            return

        def describe(cause: tuple[str, list[str]]) -> str:
            paths = summary.shorten([code(clip(path, MAX_TITLE)) for path in cause[1]], max(self._few, 1), say)
            return f"{', '.join(paths)} — {prose(clip(cause[0], _MAX_SENTENCE))}"

        yield f"**{say('unreviewed', n=count)}**"
        yield self._list(list(summary.unreviewed(report).items()), describe)
        if not (report.passed or self._facts.obstacle):
            yield say("pull.accept_later" if self._stopping else "pull.accept", n=count)
            yield fence(write_command(ACCEPT, report.id[:_REPORT_ID]))

    def _retell(self, note: str) -> str:
        """The pull request that adds Gandalf always has the note on settings, and its reader knows no head or base."""
        if isinstance(known := recognise(note), Message) and known.template.startswith(_NOT_IN_FORCE):
            return self._say("pull.settings_later", path=known.values["path"])
        return self._say.retell(note)

    def _write_footer(self) -> str:
        report, say = self._report, self._say
        commit = say("pull.commit", commit=code(self._mark.head[:8]))
        name = f"{say('report')} {code(report.id[:_REPORT_ID])}"
        return summary.SEPARATOR.join([commit, code(report.project), summary.coverage(report), name])

    def _title(self, finding: Finding) -> str:
        words = choose_words(finding, self._mark.words, self._say)
        self._words.setdefault(short_id(finding), words._replace(explanation="", fix=""))
        return prose(words.title)

    def _name(self, finding: Finding, separator: str = summary.SEPARATOR) -> str:
        is_withheld = choose_words(finding, self._mark.words, self._say).is_withheld
        return self._title(finding) + ("" if is_withheld else separator + write_places(finding, self._say))

    def _why(self, dismissed: Dropped) -> str:
        return describe_dismissal(dismissed, self._facts.tracked, self._say)

    def _advice(self, finding: Finding) -> list[str]:
        """A thread has its own."""
        words = choose_words(finding, self._mark.words, self._say)
        if self._facts.has_thread(finding) or words.is_withheld:
            return []
        return [*write_advice(words, self._say, inline=True), *show_proof(finding, self._say, inline=True)]

    def _describe(self, finding: Finding, *more: str) -> str:
        heading = summary.SEPARATOR.join(
            [f"**{self._say(f'severity.{finding.severity}')}**", self._name(finding), *more]
        )
        if advice := self._advice(finding):
            self._words[short_id(finding)] = choose_words(finding, self._mark.words, self._say)
        return "<br>".join([heading, *advice])

    def _list(self, items: Sequence[Item], describe: Callable[[Item], str]) -> str:
        rows = [describe(each) for each in self._cut(items, self._few)]
        rows += [self._say("more", n=len(items) - len(rows))] if len(rows) < len(items) else []
        return "\n".join(f"- {row}" for row in rows)

    def _cut(self, items: Sequence[Item], most: int) -> Sequence[Item]:
        self._is_cut |= len(items) > most
        return items[:most]


def _fold(title: str, body: str) -> str:
    return body and f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
