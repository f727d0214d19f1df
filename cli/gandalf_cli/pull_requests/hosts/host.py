"""What Gandalf needs of the service that hosts one pull request. GitLab calls it a merge request."""

from datetime import datetime
from typing import NamedTuple, Protocol

from gandalf.errors import InputError, UnavailableError


class ReadOnlyError(InputError):
    """The token may not do that, as in a fork's pull request."""


class OutsideDiffError(InputError):
    """The host takes no comment on that line."""


class HostDownError(UnavailableError):
    """It did not answer, or its rate limit outlasted the wait."""


class PullRequest(NamedTuple):
    number: int
    head: str
    base_branch: str
    is_open: bool


class Comment(NamedTuple):
    id: str
    # The login, and an id that does not change with it.
    author: str
    author_id: str
    body: str
    created_at: datetime
    # Someone has changed it since, and perhaps not its author.
    edited: bool
    # It was written with the account that this token belongs to.
    is_own: bool


class Thread(NamedTuple):
    id: str
    # The oldest first. Where the host has no threads on the conversation, each comment there is one.
    comments: list[Comment]
    is_inline: bool
    resolved: bool


class Lines(NamedTuple):
    """Lines of a file at the pull request's head."""

    path: str
    first: int
    last: int


class Host(Protocol):
    # The most characters that a comment may have. A longer one raises `TooLargeError`.
    max_comment: int

    def pull_request(self) -> PullRequest:
        """As it was when first asked for. Inline comments are placed on that head."""

    def current_head(self) -> str:
        """Asked for anew, to see a push that came since."""

    def threads(self) -> list[Thread]:
        """On the conversation and on the diff, the oldest first."""

    def may_write(self, comment: Comment) -> bool:
        """Whether its author may write to the repository now."""

    def post(self, body: str) -> None: ...

    def post_inline(self, lines: Lines, body: str) -> None: ...

    def suggestion_fence(self, lines: Lines) -> str:
        """The word after the backticks of a block that replaces those lines."""

    def edit(self, thread: Thread, comment: Comment, body: str) -> None: ...

    def reply(self, thread: Thread, body: str) -> None:
        """The reply to a lone comment on the conversation is a new comment there."""

    def set_resolved(self, thread: Thread, resolved: bool) -> None:
        """For an inline thread."""

    def run_check_again(self) -> bool:
        """Whether a run that has yet to audit the pull request is now on its way."""


def has_posted(host: Host, body: str, thread: Thread | None = None) -> bool:
    """Whether `body` is there, as the start of a thread or as a new reply in `thread`."""
    if thread:
        now = next((each.comments for each in host.threads() if each.id == thread.id), [])
        candidates = [each for each in now if each.id not in {known.id for known in thread.comments}]
    else:
        candidates = [each.comments[0] for each in host.threads()]
    # A host trims a comment, and GitLab drops its carriage returns.
    return any(each.is_own and each.body.split() == body.split() for each in candidates)
