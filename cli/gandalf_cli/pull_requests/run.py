"""One job for a pull request: its check, or on GitHub the answer to a comment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from gandalf.change.change import Change
from gandalf.errors import InputError, UnavailableError
from gandalf.report.report import Report, list_unreviewed
from gandalf.translations import Translator
from gandalf_cli.bundling.configuration import read_tree
from gandalf_cli.gates.gate import Gate, uses_service
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.auditing import exit_code, present, run_audit
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.selection import select_change
from gandalf_cli.pipeline.target import choose_target, connect
from gandalf_cli.pull_requests.answering import Answerer
from gandalf_cli.pull_requests.conversation import AnswerMark, PullConversation, with_mark
from gandalf_cli.pull_requests.findings import name_for_head
from gandalf_cli.pull_requests.hosts.environment import find_host
from gandalf_cli.pull_requests.hosts.host import ReadOnlyError
from gandalf_cli.pull_requests.job import PullJob, fetch_merged, find_base
from gandalf_cli.pull_requests.publishing import Publisher
from gandalf_cli.pull_requests.slash_commands import ACCEPT, DISMISS, write_command
from gandalf_cli.terminal import Exit, say

_MAX_HINTS = 20


def run_job(job: PullJob, options: Options) -> Exit:
    if options.uncommitted or options.diff or options.head or options.range[2]:
        raise InputError("a pull request names its own head: leave out the flags that name one, or use `gandalf audit`")
    repository = Repository.open()
    return _answer_comments(job, options, repository) if job.is_for_comment else _Check(job, options, repository).run()


class _Check:
    """The host only hears of the verdict: whatever it does, the audit runs and gives the exit code."""

    def __init__(self, job: PullJob, options: Options, repository: Repository) -> None:
        self._job, self._repository = job, repository
        # The pull request could rename the project, and so get comments and decisions of its own.
        target = repository.lookup(f"refs/remotes/origin/{job.target_branch}") or repository.lookup(job.target_commit)
        self._options = _name_project(options, repository, target)
        self._conversation: PullConversation | None = None
        self._publisher: Publisher | None = None
        with self._telling_host():
            self._conversation = PullConversation(find_host(os.environ), str(self._options.project))
            self._say = _choose_language(self._conversation, repository, target)
            self._publisher = Publisher(self._conversation, job, self._say)
            self._publisher.announce()

    def run(self) -> Exit:
        try:
            gate, change, report = self._decide_and_audit()
        except Exception:
            if self._publisher:
                with self._telling_host():
                    self._publisher.publish_failure()
            raise
        present(report, change, gate, self._options, self._job.from_fork)
        is_published = False
        if self._publisher:
            with self._telling_host():
                self._publisher.publish(report, change, gate, self._repository)
                is_published = True
        if self._job.from_fork and not (is_published or report.passed):
            _say_comments(report, self._job, gate)
        return exit_code(report, self._options)

    def _decide_and_audit(self) -> tuple[Gate, Change, Report]:
        job, repository, options = self._job, self._repository, self._options
        head = repository.resolve("HEAD")
        base = find_base(job, repository, head) if options.base is None else options.base
        self._options = options = replace(options, base=base, head=head)
        gate = connect(options, repository)
        change = select_change(options, gate)
        self._answer(gate, change)
        return gate, change, run_audit(change, gate, options)

    def _answer(self, gate: Gate, change: Change) -> None:
        if self._conversation:
            with self._telling_host():
                audit = cache(lambda: run_audit(change, gate, self._options))
                Answerer(self._conversation, gate, self._say, self._job.head, audit).answer_all()

    @contextmanager
    def _telling_host(self) -> Iterator[None]:
        try:
            yield
        except (InputError, UnavailableError) as error:
            # The error's own remedy is to grant rights, which a fork's job never gets.
            is_expected = self._job.from_fork and isinstance(error, ReadOnlyError)
            cause = "a fork's job may not write them" if is_expected else error
            say(f"Warning: the pull request's comments are not up to date: {cause}")


def _answer_comments(job: PullJob, options: Options, repository: Repository) -> Exit:
    """This job may write, so it takes nothing from the pull request but data, and shows that to no model."""
    for name in ("ANTHROPIC_API_KEY", "GANDALF_PROVIDER"):
        os.environ.pop(name, None)
    host = find_host(os.environ)
    pull = host.pull_request()
    target = repository.lookup(f"refs/remotes/origin/{pull.base_branch}")
    options = _name_project(options, repository, target)
    conversation, gate = PullConversation(host, str(options.project)), connect(options, repository)

    @cache
    def audit_head() -> Report:
        """As a fork's own run did, which had no model either."""
        base, head = fetch_merged(job, repository, pull)
        fetched = replace(options, base=base, head=head, checks_only=options.checks_only or uses_service())
        return run_audit(select_change(fetched, gate), gate, fetched)

    tell = _choose_language(conversation, repository, target)
    answerer = Answerer(conversation, gate, tell, pull.head, audit_head)
    answerer.answer_all()
    say(f"Decisions recorded: {answerer.recorded}")
    if answerer.recorded and pull.is_open and not _run_check_again(conversation):
        host.post(with_mark(AnswerMark(project=conversation.project), tell("pull.run_by_hand")))
    return Exit.PASSED


def _run_check_again(conversation: PullConversation) -> bool:
    try:
        return conversation.host.run_check_again()
    except (InputError, UnavailableError) as error:
        say(f"Warning: the check could not be run again: {error}")
        return False


def _name_project(options: Options, repository: Repository, target: str | None) -> Options:
    return replace(options, project=choose_target(replace(options, base=None, head=target), repository).project)


def _choose_language(conversation: PullConversation, repository: Repository, target: str | None) -> Translator:
    """That of the last report, or before there is one that of the target's settings."""
    if conversation.summary.reports or not target:
        return Translator(conversation.summary.language)
    return Translator(read_tree(repository.tree(target), repository.prefix).settings.language)


def _say_comments(report: Report, job: PullJob, gate: Gate) -> None:
    """A fork's run can neither comment nor record."""
    say("")
    if not (job.hears_comments and gate.is_shared()):
        return say("No decision reaches this fork's job: a maintainer can push its commits to a branch of the project.")
    say("This fork's job records nothing. Instead, a maintainer can comment on the pull request's conversation:")
    for finding in report.stopping_joined[:_MAX_HINTS]:
        say(f"  {f'Dismiss {finding.id}:':<25}{write_command(DISMISS, name_for_head(finding, job.head))}")
    if list_unreviewed(report.files):
        say(f"  {'Accept unreviewed files:':<25}{write_command(ACCEPT, job.head[:12])}")
    return None
