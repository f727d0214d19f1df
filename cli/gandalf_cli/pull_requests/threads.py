"""The comments on the diff: one thread for each finding, posted once, and marked with what becomes of the finding."""

from collections.abc import Iterator
from contextlib import suppress
from sys import maxsize

from gandalf.records.findings import FindingStatus, Tracked
from gandalf.report.finding import MODEL_SOURCE, Category, Finding
from gandalf.report.formats import summary
from gandalf.report.formats.escaping import code, prose
from gandalf.report.places import each_place
from gandalf.report.report import Report
from gandalf.settings import Severity
from gandalf.translations import Translator
from gandalf_cli.pull_requests.conversation import (
    FindingWords,
    PullConversation,
    ThreadMark,
    ThreadSpot,
    ThreadState,
    with_mark,
)
from gandalf_cli.pull_requests.findings import (
    belongs_to,
    cause_of,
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
from gandalf_cli.pull_requests.hosts.host import Lines, OutsideDiffError, ReadOnlyError
from gandalf_cli.pull_requests.placing import Placer

_MAX_OPEN_THREADS = 20
_MAX_PLACES_TRIED = 3
_MAX_PLACES_MARKED = 200
_OPEN = (ThreadState.NEW, ThreadState.BACK)


class FindingThreads:
    def __init__(
        self, conversation: PullConversation, report: Report, tracked: list[Tracked], placer: Placer, hint: str
    ) -> None:
        """`hint` says how to decide in a thread, if anyone can."""
        self._conversation, self._host, self._report = conversation, conversation.host, report
        self._tracked, self._placer, self._hint, self._say = tracked, placer, hint, Translator(report.language)
        self._marks = [mark for _, mark in conversation.marked(ThreadMark)]
        self._counted = report.findings + report.hidden

    def has(self, finding: Finding) -> bool:
        return any(belongs_to(finding, mark) for mark in self._marks)

    def update(self) -> None:
        """Only a change of state resolves or reopens a thread, so what a person has done to one stays so."""
        for index, (posted, was) in enumerate(self._conversation.marked(ThreadMark)):
            status, _, text = ("", "", posted.text) if was.state is ThreadState.NEW else posted.text.partition("\n\n")
            mark, text = self._restate(was, text)
            state, judged = self._judge(mark)
            self._marks[index] = mark = mark.copy_with(state=state)
            if state is not was.state and posted.thread.resolved is (state in _OPEN):
                with suppress(ReadOnlyError):  # resolving takes more rights than commenting
                    self._host.set_resolved(posted.thread, state not in _OPEN)
            if mark != was:
                body = with_mark(mark, status if state is was.state else judged, text)
                self._host.edit(posted.thread, posted.comment, body)

    def post_new(self) -> None:
        """Taking a secret out of the code mends nothing, so its thread would never end. The summary has it."""
        stopping, others = split_stopping(self._report)
        for finding in [*stopping, *(each for each in others if each.severity is not Severity.INFO)]:
            if sum(mark.state in _OPEN for mark in self._marks) >= _MAX_OPEN_THREADS:
                return
            is_withheld = self._words(finding).is_withheld or finding.category is Category.SECRETS
            if not (is_withheld or self.has(finding) or self._is_waived(finding) or self._may_repeat(finding)):
                self._post(finding)

    def _may_repeat(self, finding: Finding) -> bool:
        """Whether its line has an open thread for a finding that the same review did not raise beside it."""
        beside = (each for each in self._counted if line_of(each) == line_of(finding) and not self._is_waived(each))
        return any(self.has(each) and (each.carried_from or finding.carried_from) for each in beside)

    def _restate(self, mark: ThreadMark, text: str) -> tuple[ThreadMark, str]:
        """A rewritten line has a new ID. The thread takes that, and the new words, and drops its suggested change."""
        report = self._report
        present = [*self._counted, *(each.finding for each in report.dismissed)]
        own = [each for each in present if belongs_to(each, mark)]
        is_shown = any(short_id(each) == mark.places[0] for each in each_place(own))
        if is_shown or (not own and any(belongs_to(each, mark) for each in report.live + report.unchecked)):
            return mark, text
        if not (finding := own[0] if own else self._find_successor(mark, present)):
            return mark, text
        renewed = self._mark(finding, mark.spot).copy_with(state=mark.state)
        if self._words(finding).explanation:
            return renewed, self._write(finding, is_elsewhere=True)
        return renewed, text.replace(code(mark.places[0]), code(short_id(finding)))

    def _find_successor(self, mark: ThreadMark, findings: list[Finding]) -> Finding | None:
        """One with no thread, from the same check or the model, in the code that replaced the thread's line."""
        spot = mark.spot
        if not (free := [each for each in findings if each.source == spot.source and not self.has(each)]):
            return None
        if not (now := self._placer.follow(spot.commit, spot.lines)):
            free = [each for each in free if each.category == spot.category]
            now = Lines(spot.lines.path, 0, maxsize) if mark.state in _OPEN else spot.lines
        there = [each for each in free if any(_stands_in(place, now) for place in each.places)]
        return min(there, key=lambda f: (f.category != spot.category, abs(f.line - spot.lines.first)), default=None)

    def _judge(self, mark: ThreadMark) -> tuple[ThreadState, str]:
        """Its state now, and the sentence that says so. That a report lacks a finding proves nothing."""
        report, say, commit = self._report, self._say, code(self._placer.head[:8])
        if counted := [each for each in self._counted if belongs_to(each, mark)]:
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
            key = "pull.thread.mended.model" if mark.spot.source == MODEL_SOURCE else "pull.thread.mended"
            return ThreadState.MENDED, say(key, commit=commit)
        return mark.state, ""

    def _post(self, finding: Finding) -> None:
        for lines, suggested in self._list_anchors(finding):
            spot = ThreadSpot(commit=self._placer.head, lines=lines, source=finding.source, category=finding.category)
            mark = self._mark(finding, spot)
            with suppress(OutsideDiffError):
                self._host.post_inline(lines, with_mark(mark, self._write(finding, suggested)))
                return self._marks.append(mark)
        return None

    def _mark(self, finding: Finding, spot: ThreadSpot) -> ThreadMark:
        """`spot` stays where no place of the finding is in the diff."""
        if lines := next(filter(None, map(self._placer.locate, finding.places)), None):
            spot = spot.copy_with(commit=self._placer.head, lines=lines, category=finding.category)
        places = [short_id(each) for each in finding.places[:_MAX_PLACES_MARKED]]
        return ThreadMark(project=self._conversation.project, places=places, cause=cause_of(finding), spot=spot)

    def _write(self, finding: Finding, suggested: str = "", is_elsewhere: bool = False) -> str:
        """`is_elsewhere` if the host may show it beside code that is gone."""
        say, words = self._say, self._words(finding)
        heading = f"**{say(f'severity.{finding.severity}').capitalize()}**{summary.SEPARATOR}{prose(words.title)}"
        label = say("places", n=len(finding.places)) if finding.other_places else say("pull.thread.now") * is_elsewhere
        where = label and say("labelled", label=label, text=write_places(finding, say))
        explained = summary.explain_command(finding.source)
        footer = [code(short_id(finding)), explained and code(explained), self._hint]
        blocks = [heading, *write_advice(words, say), *show_proof(finding, say), where, suggested]
        return "\n\n".join([*filter(None, blocks), f"<sub>{summary.SEPARATOR.join(filter(None, footer))}</sub>"])

    def _words(self, finding: Finding) -> FindingWords:
        return choose_words(finding, self._conversation.summary.words, self._say)

    def _list_anchors(self, finding: Finding) -> Iterator[tuple[Lines, str]]:
        """The best first, each with its suggested change if it has one."""
        if suggestion := self._placer.suggest(finding):
            fence = self._host.suggestion_fence(suggestion.lines)
            yield suggestion.lines, "\n".join([f"```{fence}", *suggestion.rows, "```"])
        located = filter(None, map(self._placer.locate, finding.places))
        yield from ((lines, "") for _, lines in zip(range(_MAX_PLACES_TRIED), located, strict=False))

    def _is_waived(self, finding: Finding) -> bool:
        stops = any(each.id == finding.id for each in self._report.stopping)
        return not stops and finding.fingerprint in self._report.waived


def _stands_in(place: Finding, lines: Lines) -> bool:
    return place.file == lines.path and max(place.line, lines.first) <= min(max(place.line, place.end_line), lines.last)
