"""What one audit has to work with. Importing this does not import the model's SDK."""

import re
import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from gandalf.errors import InputError
from gandalf.report.progress import OnProgress
from gandalf.report.remembered import AuditHistory, Store
from gandalf.translations import Message

NO_MODEL = Message("no model is configured: set ANTHROPIC_API_KEY, or pass --checks-only")
# With the time to start and to write the report, an outage shows within 90 s.
PATIENCE = 75
# With the usual patience this makes 300 s, which is how long the SDK lets a stream idle.
_PATIENCES_A_PAUSE = 4


class PostponedError(Exception):
    """The audit gives up its turn unfinished. Run again under the same id, it resumes from the stored answers."""


def cancelled(who: str) -> Message:
    return Message("the audit was cancelled by {who}", who=who)


@dataclass(frozen=True)
class Provider:
    """Where the model is served. It comes from the environment or the stack, never from a repository."""

    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = None
    bedrock: bool = False
    # How many seconds the model may fail, or not begin to answer, before that is an outage.
    patience: float = PATIENCE
    # For a key that is not bound to one workspace.
    workspace_id: str | None = None

    @property
    def longest_pause(self) -> float:
        """How many seconds an answer that has begun may add nothing."""
        return self.patience * _PATIENCES_A_PAUSE

    @property
    def server(self) -> str:
        """What a stored answer belongs to: a stand-in's approval is not the real server's."""
        return f"{'bedrock' if self.bedrock else 'anthropic'} {(self.base_url or '').rstrip('/')}"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Provider | None":
        def read(name: str) -> str | None:
            return environment.get(name, "").strip() or None

        kind, patience = (read("GANDALF_PROVIDER") or "anthropic").lower(), read("GANDALF_MODEL_PATIENCE")
        if kind not in ("anthropic", "bedrock"):
            raise InputError(Message("GANDALF_PROVIDER must be `anthropic` or `bedrock`"))
        if patience and not re.fullmatch(r"[1-9][0-9]{0,4}", patience):
            raise InputError(Message("GANDALF_MODEL_PATIENCE must be a whole number of seconds, from 1 to 99999"))
        seconds = int(patience or PATIENCE)
        if kind == "bedrock":
            return cls(base_url=read("ANTHROPIC_BEDROCK_BASE_URL"), bedrock=True, patience=seconds)
        key, workspace = read("ANTHROPIC_API_KEY"), read("ANTHROPIC_WORKSPACE_ID")
        if key and workspace and not re.fullmatch(r"[\w-]+", workspace, re.ASCII):
            raise InputError(Message("ANTHROPIC_WORKSPACE_ID must be a workspace's id, which starts with `wrkspc_`"))
        return cls(key, read("ANTHROPIC_BASE_URL"), patience=seconds, workspace_id=workspace) if key else None


@dataclass(frozen=True)
class Run:
    """Times are on the clock of `time.monotonic`."""

    store: Store
    provider: Provider | None
    # When the review stops, and names what it did not reach.
    deadline: float
    # When it raises `PostponedError` instead, for a caller that can run it again.
    postpone_at: float | None = None
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    remembered: AuditHistory = field(default_factory=AuditHistory)
    on_progress: OnProgress = lambda _: None
    # Ask again, whatever other audits have stored.
    fresh: bool = False
    # Set once the server has rejected a request with the optional fields. The audit's other requests go without.
    options_rejected: threading.Event = field(default_factory=threading.Event)
    # Who has cancelled the audit. Asked before each request, and every 2 s while one is awaited, by any thread.
    cancelled_by: Callable[[], str | None] = lambda: None
    # Called before `cancelled_by` is asked for the last time, so that the caller accepts no later cancelling.
    on_concluding: Callable[[], None] = lambda: None
