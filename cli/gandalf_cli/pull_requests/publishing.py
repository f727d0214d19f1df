"""Putting an audit's outcome in the pull request, unless a newer commit has taken its place."""

from gandalf.change.change import Change
from gandalf.report.report import Report, Verdict
from gandalf.translations import Translator
from gandalf_cli.gates.gate import Gate
from gandalf_cli.git.repository import Repository
from gandalf_cli.pull_requests.answering import list_waiting
from gandalf_cli.pull_requests.conversation import PullConversation, SummaryMark, ThreadMark
from gandalf_cli.pull_requests.job import PullJob
from gandalf_cli.pull_requests.obstacles import find_obstacle
from gandalf_cli.pull_requests.placing import Placer
from gandalf_cli.pull_requests.slash_commands import ACCEPT, DISMISS, write_command
from gandalf_cli.pull_requests.summary_comment import SummaryFacts, write_notice, write_summary
from gandalf_cli.pull_requests.threads import FindingThreads
from gandalf_cli.terminal import say as log

_REPORTS_KEPT = 20
# Left free in a summary, since a notice that replaces it keeps its mark.
_ROOM_FOR_NOTICE = 500


class Publisher:
    def __init__(self, conversation: PullConversation, job: PullJob, say: Translator) -> None:
        self._conversation, self._host, self._head, self._say = conversation, conversation.host, job.head, say
        self._hears_comments = job.hears_comments

    def announce(self) -> None:
        """A job can be killed with no time to say so, and another commit's verdict must not then stand for this one."""
        if self._conversation.summary.head not in ("", self._head):
            self._put_notice("running")

    def publish_failure(self) -> None:
        self._put_notice("failed")

    def publish(self, report: Report, change: Change, gate: Gate, repository: Repository) -> None:
        if not self._is_current():
            return
        conversation, say = self._conversation, Translator(report.language)
        # The check of each project of a monorepo runs on every pull request.
        is_untouched = report.verdict is Verdict.SKIP and report.audited and (repository.prefix or not report.files)
        if is_untouched and not conversation.summary.head:
            return
        obstacle = find_obstacle(report, change, gate, say)
        then = "" if self._hears_comments else say("pull.then_run")
        how = say("pull.thread.decide", dismiss=write_command(DISMISS), accept=write_command(ACCEPT))
        hint = "" if obstacle else f"{how} {then}".rstrip()
        tracked = list(gate.findings()) if report.dismissed or any(conversation.marked(ThreadMark)) else []
        threads = FindingThreads(conversation, report, tracked, Placer(repository, change, self._head), hint)
        try:
            threads.update()
            threads.post_new()
        finally:  # the verdict matters most, and takes in the findings that got no thread
            if self._is_current():
                facts = SummaryFacts(report, change.bundle.notes, tracked, threads.has, obstacle, then)
                self._put(write_summary(facts, self._mark_for(report), self._host.max_comment - _ROOM_FOR_NOTICE))

    def _is_current(self) -> bool:
        """Reads the conversation again too."""
        self._conversation.read()
        if not (is_current := self._host.current_head() == self._head):
            log("The pull request has a newer commit, so this run leaves its comments as they are.")
        return is_current

    def _mark_for(self, report: Report) -> SummaryMark:
        conversation = self._conversation
        waiting = (each for each in list_waiting(conversation) if conversation.may_decide(each.comment))
        return conversation.summary.copy_with(
            language=report.language,
            head=self._head,
            reports=[*conversation.summary.reports, report.id][-_REPORTS_KEPT:],
            shown_to={each.key: conversation.report_shown_to(each) for each in waiting},
        )

    def _put_notice(self, key: str) -> None:
        if self._is_current():
            mark = self._conversation.summary.copy_with(head=self._head, language=self._say.language)
            self._put(write_notice(key, mark, self._say))

    def _put(self, body: str) -> None:
        """Two first runs at once may each have posted one."""
        summaries = [posted for posted, _ in self._conversation.marked(SummaryMark)]
        for posted in summaries:
            self._host.edit(posted.thread, posted.comment, body)
        if not summaries:
            self._host.post(body)
