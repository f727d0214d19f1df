"""The comments of a pull request, and what Gandalf remembers in its own.

Each of Gandalf's comments opens with a hidden mark. One that stands anywhere else, or in another's comment, is text.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple, TypeVar

from pydantic import Field, TypeAdapter

from gandalf.report.finding import Record
from gandalf.translations import Language
from gandalf_cli.pull_requests.hosts.host import Comment, Host, Lines, Thread

_MARK = re.compile(r"<!-- gandalf:\w+ ([A-Za-z0-9+/=]+) -->\s*")


class Mark(Record):
    # Each project of a monorepo has its own comments.
    project: str


class FindingWords(NamedTuple):
    title: str
    explanation: str = ""
    fix: str = ""
    # Its fault is in the base too, and so may be deployed. A comment is mailed, indexed and kept: it says no more.
    is_withheld: bool = False


class SummaryMark(Mark):
    kind: Literal["summary"] = "summary"
    language: Language = Language.EN
    head: str = ""
    # The latest reports that it has shown, the last one last.
    reports: list[str] = []
    # By the key of a command that still waits, the report that was shown when it was written. Empty if none was.
    shown_to: dict[str, str] = {}
    # By short fingerprint. The shared state keeps no words, so a later job may have no others.
    words: dict[str, FindingWords] = {}


class ThreadState(StrEnum):
    NEW = "new"
    BACK = "back"
    MENDED = "mended"
    DECIDED = "decided"


class ThreadSpot(Record):
    """Where its finding stood, so that the one on the rewritten line can be told."""

    commit: str
    lines: Lines
    source: str
    category: str


class ThreadMark(Mark):
    kind: Literal["finding"] = "finding"
    # Short fingerprints, and a digest of the cause that they share.
    places: list[str]
    cause: str = ""
    spot: ThreadSpot
    state: ThreadState = ThreadState.NEW


class AnswerMark(Mark):
    kind: Literal["answer"] = "answer"
    # The keys of the comments that it answers.
    answers: list[str] = []
    # The login of their author, if that is someone who may not decide.
    stranger: str = ""


AnyMark = SummaryMark | ThreadMark | AnswerMark
_READER: TypeAdapter[AnyMark] = TypeAdapter(Annotated[AnyMark, Field(discriminator="kind")])
Kind = TypeVar("Kind", SummaryMark, ThreadMark, AnswerMark)


class Posted(NamedTuple):
    thread: Thread
    comment: Comment

    @property
    def key(self) -> str:
        """GitHub numbers the comments on the diff apart from the others."""
        return f"{'d' if self.thread.is_inline else 'c'}{self.comment.id}"

    @property
    def text(self) -> str:
        """What follows the mark."""
        return _MARK.sub("", self.comment.body, count=1).replace("\r\n", "\n")


def with_mark(mark: AnyMark, *blocks: str) -> str:
    hidden = f"<!-- gandalf:{mark.kind} {b64encode(mark.model_dump_json().encode()).decode()} -->"
    return "\n\n".join(filter(None, [hidden, *blocks]))


def read_mark(comment: Comment) -> AnyMark | None:
    if comment.is_own and (found := _MARK.match(comment.body)):
        with suppress(ValueError):
            return _READER.validate_json(b64decode(found[1]))
    return None


class PullConversation:
    """As it stood when it was last read."""

    def __init__(self, host: Host, project: str) -> None:
        self.host, self.project = host, project
        self._writers: dict[str, bool] = {}
        self.read()

    def read(self) -> None:
        comments = (Posted(thread, comment) for thread in self.host.threads() for comment in thread.comments)
        in_order = sorted(comments, key=lambda each: each.comment.created_at)
        self._comments = [(each, read_mark(each.comment)) for each in in_order]

    def marked(self, kind: type[Kind], elsewhere: bool = False) -> Iterator[tuple[Posted, Kind]]:
        """This project's, or with `elsewhere` those of the other projects."""
        for posted, mark in self._comments:
            if isinstance(mark, kind) and (mark.project != self.project) is elsewhere:
                yield posted, mark

    @property
    def summary(self) -> SummaryMark:
        return next((mark for _, mark in self.marked(SummaryMark)), SummaryMark(project=self.project))

    @property
    def answered(self) -> set[str]:
        return {key for _, mark in self.marked(AnswerMark) for key in mark.answers}

    def unanswered(self) -> list[Posted]:
        """The comments that are not Gandalf's and have no answer, the oldest first."""
        answered = self.answered
        return [posted for posted, mark in self._comments if not mark and posted.key not in answered]

    def report_shown_to(self, posted: Posted) -> str:
        """The id of the report that the summary had when the comment was written, if it had one."""
        summary = self.summary
        return summary.shown_to.get(posted.key, summary.reports[-1] if summary.reports else "")

    def may_decide(self, comment: Comment) -> bool:
        """Other programs may write as Gandalf's account, and may repeat what a stranger has written."""
        if comment.author_id not in self._writers:
            self._writers[comment.author_id] = not comment.is_own and self.host.may_write(comment)
        return self._writers[comment.author_id]
