"""The comments on the diff: one thread for each finding, posted once, and marked with what becomes of the finding."""

from collections.abc import Iterator
from contextlib import suppress

from gandalf.records.findings import FindingStatus, Tracked
from gandalf.report.finding import Category, Finding
from gandalf.report.formats import summary
from gandalf.report.formats.escaping import code, prose
from gandalf.report.places import each_place
from gandalf.report.report import Report
from gandalf.settings import Severity
from gandalf.translations import Translator
from gandalf_cli.pull_requests.conversation import (
    FindingWords,
    Posted,
    PullConversation,
    ThreadMark,
    ThreadState,
    with_mark,
)
from gandalf_cli.pull_requests.findings import (
    belongs_to,
    cause_of,
    choose_words,
    describe_dismissal,
    describe_waiver,
    short_id,
    split_stopping,
    write_advice,
    write_places,
)
from gandalf_cli.pull_requests.hosts.host import Lines, OutsideDiffError, ReadOnlyError
from gandalf_cli.pull_requests.placing import Placer
from gandalf_cli.pull_requests.slash_commands import ACCEPT, DISMISS, write_command

_MAX_OPEN_THREADS = 20
_MAX_PLACES_TRIED = 3
_MAX_PLACES_MARKED = 200
_OPEN = (ThreadState.NEW, ThreadState.BACK)


class FindingThreads:
    def __init__(self, conversation: PullConversation, report: Report, tracked: list[Tracked], head: str) -> None:
        self._conversation, self._host, self._report, self._head = conversation, conversation.host, report, head
        self._tracked, self._say = tracked, Translator(report.language)
        self._marks = [mark for _, mark in conversation.marked(ThreadMark)]

    def has(self, finding: Finding) -> bool:
        return any(belongs_to(finding, mark) for mark in self._marks)

    def update(self) -> None:
        """Only a change of state touches a thread, so one that a person has resolved or reopened stays so."""
        for index, (posted, mark) in enumerate(self._conversation.marked(ThreadMark)):
            state, status = self._judge(mark)
            if state is not mark.state:
                self._marks[index] = mark.copy_with(state=state)
                self._rewrite(posted, mark, state, status)

    def post_new(self, placer: Placer, can_decide: bool) -> None:
        """Taking a secret out of the code mends nothing, so its thread would never end. The summary has it."""
        stopping, others = split_stopping(self._report)
        for finding in [*stopping, *(each for each in others if each.severity is not Severity.INFO)]:
            if sum(mark.state in _OPEN for mark in self._marks) >= _MAX_OPEN_THREADS:
                return
            words = choose_words(finding, self._conversation.summary.words, self._say)
            is_withheld = words.is_withheld or finding.category is Category.SECRETS
            if not (is_withheld or self.has(finding) or self._is_waived(finding)):
                self._post(finding, words, placer, can_decide)

    def _judge(self, mark: ThreadMark) -> tuple[ThreadState, str]:
        """Its state now, and the sentence that says so. That a report lacks a finding proves nothing."""
        report, say, commit = self._report, self._say, code(self._head[:8])
        if counted := [each for each in report.findings + report.hidden if belongs_to(each, mark)]:
            if all(map(self._is_waived, counted)):
                return ThreadState.DECIDED, f"☑️ {describe_waiver(report, say)}"
            return mark.state if mark.state in _OPEN else ThreadState.BACK, say("pull.thread.back", commit=commit)
        if dismissed := next((each for each in report.dismissed if belongs_to(each.finding, mark)), None):
            return ThreadState.DECIDED, "☑️ " + describe_dismissal(dismissed, self._tracked, say)
        # The audit that saw it mended may not have come to publish, so the record counts too.
        resolved = (each.fingerprint for each in self._tracked if each.status is FindingStatus.RESOLVED)
        mended = {*map(summary.short_fingerprint, resolved), *map(short_id, each_place(report.fixed))}
        still_there = any(belongs_to(each, mark) for each in report.live + report.unchecked)
        if report.audited and not still_there and mended.issuperset(mark.places):
            return ThreadState.MENDED, say("pull.thread.mended", commit=commit)
        return mark.state, ""

    def _rewrite(self, posted: Posted, mark: ThreadMark, state: ThreadState, status: str) -> None:
        """The finding's words stay as they were posted, under one line of status."""
        words = posted.text if mark.state is ThreadState.NEW else posted.text.partition("\n\n")[2]
        if posted.thread.resolved is (state in _OPEN):
            with suppress(ReadOnlyError):  # resolving takes more rights than commenting
                self._host.set_resolved(posted.thread, state not in _OPEN)
        self._host.edit(posted.thread, posted.comment, with_mark(mark.copy_with(state=state), status, words))

    def _post(self, finding: Finding, words: FindingWords, placer: Placer, can_decide: bool) -> None:
        say = self._say
        places = [short_id(each) for each in finding.places[:_MAX_PLACES_MARKED]]
        mark = ThreadMark(project=self._conversation.project, places=places, cause=cause_of(finding))
        heading = f"**{say(f'severity.{finding.severity}').capitalize()}**{summary.SEPARATOR}{prose(words.title)}"
        several = len(finding.places) > 1 and say("places", n=len(finding.places))
        where = say("labelled", label=several, text=write_places(finding, say)) if several else ""
        explained = summary.explain_command(finding.source)
        hint = say("pull.thread.decide", dismiss=write_command(DISMISS), accept=write_command(ACCEPT)) * can_decide
        footer = summary.SEPARATOR.join(filter(None, [code(places[0]), explained and code(explained), hint]))
        for lines, suggested in self._list_anchors(finding, placer):
            with suppress(OutsideDiffError):
                blocks = [heading, *write_advice(words, say), where, suggested, f"<sub>{footer}</sub>"]
                self._host.post_inline(lines, with_mark(mark, *blocks))
                return self._marks.append(mark)
        return None

    def _list_anchors(self, finding: Finding, placer: Placer) -> Iterator[tuple[Lines, str]]:
        """The best first, each with its suggested change if it has one."""
        if suggestion := placer.suggest(finding):
            fence = self._host.suggestion_fence(suggestion.lines)
            yield suggestion.lines, "\n".join([f"```{fence}", *suggestion.rows, "```"])
        located = filter(None, map(placer.locate, finding.places))
        yield from ((lines, "") for _, lines in zip(range(_MAX_PLACES_TRIED), located, strict=False))

    def _is_waived(self, finding: Finding) -> bool:
        stops = any(each.id == finding.id for each in self._report.stopping)
        return not stops and finding.fingerprint in self._report.waived
