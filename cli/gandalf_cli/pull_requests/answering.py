"""Acting on the `/gandalf` comments that have no answer yet, and answering each once."""

from collections.abc import Callable, Iterator
from datetime import timedelta

import click

from gandalf.errors import InputError, UnavailableError
from gandalf.records.findings import FindingStatus
from gandalf.records.rules.decisions import is_placeholder
from gandalf.report.finding import Finding
from gandalf.report.formats.escaping import code, prose
from gandalf.report.formats.summary import short_fingerprint
from gandalf.report.report import Report, list_unreviewed
from gandalf.translations import Translator, clip
from gandalf_cli.gates.gate import Gate, uses_service
from gandalf_cli.pipeline.options import MAX_REASON
from gandalf_cli.pipeline.target import ask_decision_reason
from gandalf_cli.pull_requests.conversation import (
    AnswerMark,
    Posted,
    PullConversation,
    SummaryMark,
    ThreadMark,
    read_mark,
    with_mark,
)
from gandalf_cli.pull_requests.findings import MAX_TITLE, belongs_to, name_for_head
from gandalf_cli.pull_requests.obstacles import origin_answers
from gandalf_cli.pull_requests.slash_commands import (
    ACCEPT,
    DISMISS,
    SlashCommand,
    misplaces_command,
    read_commands,
    write_command,
)
from gandalf_cli.terminal import say as log

_MAX_COMMANDS = 50
_MAX_STRANGERS_TOLD = 3
# Between the host's clock and the one that dated a decision.
_CLOCK_SKEW = timedelta(seconds=5)


class _RefusedError(Exception):
    """With the answer, in Markdown."""


def list_waiting(conversation: PullConversation) -> list[Posted]:
    return [each for each in conversation.unanswered() if read_commands(each.comment.body)]


class Answerer:
    """`audit_head` is for a command whose writer had no summary to read, as in a fork's pull request."""

    def __init__(
        self, conversation: PullConversation, gate: Gate, say: Translator, head: str, audit_head: Callable[[], Report]
    ) -> None:
        self._conversation, self._host, self._gate, self._say = conversation, conversation.host, gate, say
        self._head, self._audit_head = head, audit_head
        self.recorded = 0

    def answer_all(self) -> None:
        conversation, waiting = self._conversation, list_waiting(self._conversation)
        for posted in (each for each in waiting if conversation.may_decide(each.comment)):
            self._reply(posted, list(self._act_on(posted)))
        for posted in (each for each in conversation.unanswered() if misplaces_command(each.comment.body)):
            if conversation.may_decide(posted.comment) and not self._is_answered_elsewhere(posted):
                self._reply(posted, [self._say("pull.refused.misplaced")])
        if strangers := [each for each in waiting if not conversation.may_decide(each.comment)]:
            self._turn_away(strangers)

    def _reply(self, posted: Posted, rows: list[str]) -> None:
        if rows:
            self._conversation.read()  # another job may have been quicker
            if posted.key not in self._conversation.answered:
                mark = AnswerMark(project=self._conversation.project, answers=[posted.key])
                text = "\n".join(f"- {row}" for row in rows) if rows[1:] else rows[0]
                self._host.reply(posted.thread, with_mark(mark, text))

    def _turn_away(self, comments: list[Posted]) -> None:
        """Each of the first few strangers is told once. Other comments are only noted, so that they never count."""
        conversation, noted = self._conversation, []
        told = [mark.stranger for _, mark in conversation.marked(AnswerMark) if mark.stranger]
        for posted in comments:
            if posted.comment.author in told or len(told) >= _MAX_STRANGERS_TOLD:
                noted.append(posted.key)
                continue
            told.append(posted.comment.author)
            mark = AnswerMark(project=conversation.project, answers=[posted.key], stranger=posted.comment.author)
            text = self._say("pull.refused.own" if posted.comment.is_own else "pull.refused.stranger")
            self._host.reply(posted.thread, with_mark(mark, text))
        conversation.read()
        refusals = [(answer, mark) for answer, mark in conversation.marked(AnswerMark) if mark.stranger]
        for answer, mark in refusals[-1:] if noted else ():
            body = with_mark(mark.copy_with(answers=[*mark.answers, *noted]), answer.text)
            if len(body) <= self._host.max_comment:
                self._host.edit(answer.thread, answer.comment, body)

    def _act_on(self, posted: Posted) -> Iterator[str]:
        say, commands = self._say, read_commands(posted.comment.body)
        commands = [each for each in commands if not self._is_for_another_project(posted, each)]
        if commands and posted.comment.edited:
            yield say("pull.refused.edited")
        elif len(commands) > _MAX_COMMANDS:
            yield say("pull.refused.many", most=_MAX_COMMANDS)
        elif commands and not self._gate.is_shared():
            outage = say.label("pull.refused", say("pull.refused.outage"))
            yield say("pull.not_shared") if origin_answers(self._gate) else outage
        else:
            # A report can be accepted once its findings are settled, which the same comment may do.
            in_order = sorted(commands, key=lambda each: bool(self._report_named(each)) or self._names_head(each))
            yield from (self._answer(posted, each) for each in in_order)

    def _answer(self, posted: Posted, command: SlashCommand) -> str:
        say = self._say
        # The name has passed a pattern that leaves room for no words.
        label = say("pull.refused") + (f" ({code(command.name[:12])})" if command.name else "")
        try:
            self._gate.user = posted.comment.author
            done = self._record(posted, command)
        except _RefusedError as refusal:
            return say("labelled", label=label, text=refusal)
        except InputError as error:
            return say("labelled", label=label, text=prose(clip(say.retell(str(error)), MAX_TITLE)))
        except UnavailableError as error:
            log(f"Warning: {error}")  # it may name a private address
            return say("labelled", label=label, text=say("pull.refused.outage"))
        finally:
            self._gate.user = None
        self.recorded += 1
        return done

    def _record(self, posted: Posted, command: SlashCommand) -> str:
        say, who = self._say, code(posted.comment.author)
        thread = read_mark(posted.thread.comments[0])
        if command.verb not in (DISMISS, ACCEPT) or not (command.name or isinstance(thread, ThreadMark)):
            raise _RefusedError(say("pull.refused.usage", **{v: write_command(v, "ID") for v in (DISMISS, ACCEPT)}))
        if command.verb == ACCEPT and (self._report_named(command) or self._names_head(command)):
            named = self._report_named(command)
            report = self._gate.report(named) if named and self._gate.shares(named) else None
            if not (report or self._names_head(command)):
                raise _RefusedError(say("pull.refused.unknown"))
            report = report or self._audit_head()
            return say("pull.done.files", who=who, n=self._accept_files(report, self._read_reason(posted, command)))
        shown = self._conversation.report_shown_to(posted)
        was_shown = bool(shown) and self._gate.shares(shown)
        report = self._gate.report(shown) if was_shown else self._audit_head()
        reason = self._read_reason(posted, command)
        place = self._find(report, command, thread if isinstance(thread, ThreadMark) else None, was_shown)
        status = FindingStatus.FALSE_POSITIVE if command.verb == DISMISS else FindingStatus.ACCEPTED_RISK
        if not self._is_on_record(posted, place, status, reason):
            self._gate.decide(place.fingerprint, status, reason, report.id)
        return say(f"pull.done.{status}", who=who, id=code(short_fingerprint(place.fingerprint)))

    def _read_reason(self, posted: Posted, command: SlashCommand) -> str:
        """Once the pull request's findings are on record, so that a secret which it quotes is known."""
        try:
            reason = ask_decision_reason("" if is_placeholder(command.reason.upper()) else command.reason, self._gate)
        except click.UsageError:
            raise _RefusedError(self._say("pull.refused.reason", most=MAX_REASON)) from None
        # The service records a named token's own name, whoever it speaks for.
        return f"{reason} ({posted.comment.author})" if uses_service() else reason

    def _find(self, report: Report, command: SlashCommand, thread: ThreadMark | None, was_shown: bool) -> Finding:
        """The place that the command names. A finding's first stands for the others."""
        findings = [*report.findings, *report.hidden, *(each.finding for each in report.dismissed)]
        if not command.name:
            found = [each for each in findings if thread and belongs_to(each, thread)][:1]
        elif command.name[1] == "-":  # each report has its own numbers, and a monorepo has several summaries
            is_clear = was_shown and not any(self._conversation.marked(SummaryMark, elsewhere=True))
            letter, number = command.name.upper().split("-")
            found = [each for each in findings if is_clear and each.id == f"{letter}-{int(number):02}"][:1]
        else:
            places = (place for each in findings for place in (each, *each.other_places))
            found = [each for each in places if each.fingerprint.partition(":")[2].startswith(command.name)]
        if len(found) != 1:
            raise _RefusedError(self._say("pull.refused.unknown"))
        # A push since could have added places that the writer has not seen.
        if not was_shown and found[0].other_places and not (command.commit and self._head.startswith(command.commit)):
            again = write_command(command.verb, name_for_head(found[0], self._head))
            raise _RefusedError(self._say("pull.refused.places", n=len(found[0].places), command=again))
        return found[0]

    def _accept_files(self, report: Report, reason: str) -> int:
        """Resolving a report would let its findings through too, so each needs a decision of its own first."""
        if not (files := list_unreviewed(report.files)):
            raise _RefusedError(self._say("pull.refused.no_files"))
        dismissed = {each.fingerprint for each in self._gate.findings() if each.status.dismisses}
        if any(each.fingerprint not in dismissed for each in report.stopping):
            raise _RefusedError(self._say("pull.refused.findings_first"))
        self._gate.resolve(report.id, reason, everywhere=True)
        return len(files)

    def _is_on_record(self, posted: Posted, place: Finding, status: FindingStatus, reason: str) -> bool:
        """A job may have ended between its record and its answer, and someone may have undone the decision since."""
        history = next((each.history for each in self._gate.findings() if each.fingerprint == place.fingerprint), [])
        since = [each for each in history if each.at >= posted.comment.created_at - _CLOCK_SKEW]
        return any((each.status, each.reason) == (status, reason) for each in since)

    def _report_named(self, command: SlashCommand) -> str | None:
        reports = self._conversation.summary.reports if command.name else []
        return next((each for each in reports if each.startswith(command.name)), None)

    def _names_head(self, command: SlashCommand) -> bool:
        """A fork's report stays in its own job, so its commit stands for it. Eight digits could be forged."""
        return len(command.name) >= 12 and self._head.startswith(command.name)

    def _is_for_another_project(self, posted: Posted, command: SlashCommand) -> bool:
        def knows(summary: SummaryMark) -> bool:
            names = (*summary.words, *summary.reports) if command.name else ()
            return any(each.startswith(command.name[:12]) for each in names)

        if not command.name and isinstance(thread := read_mark(posted.thread.comments[0]), ThreadMark):
            return thread.project != self._conversation.project
        own = self._conversation.summary
        others = [mark for _, mark in self._conversation.marked(SummaryMark, elsewhere=True)]
        if not own.reports:  # the pull request does not touch it, or else no project has a summary
            return any(each.reports for each in others)
        return not knows(own) and (self._is_answered_elsewhere(posted) or any(map(knows, others)))

    def _is_answered_elsewhere(self, posted: Posted) -> bool:
        return any(posted.key in mark.answers for _, mark in self._conversation.marked(AnswerMark, elsewhere=True))
