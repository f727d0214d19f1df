"""Where the model is served, what one run has to call it with, and how the Claude API and Bedrock differ."""

import re
import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from gandalf.errors import InputError
from gandalf.llm.answer import Json
from gandalf.report.assessment import Store
from gandalf.report.finding import Record
from gandalf.translations import Message

NO_MODEL = Message("no model is configured: set ANTHROPIC_API_KEY, or pass --checks-only")
# With the time to start and to write the report, an outage shows within 90 s.
PATIENCE = 75

_EAGER = "eager_input_streaming"
_THINKS_BY_DEFAULT = re.compile(r"claude-[a-z]+-(?:[5-9]|\d\d)\b")
_NO_ADAPTIVE_THINKING = re.compile(r"claude-[a-z]+-4-[0-5]\b")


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
        """How many seconds an answer may stall once it has begun. By default 300, as in Anthropic's SDK."""
        return self.patience * 4

    @property
    def server(self) -> str:
        """Part of a stored answer's key, so that a test server's answers are never taken for the real one's."""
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
class ModelRun:
    """Times are on the clock of `time.monotonic`."""

    store: Store
    provider: Provider | None
    # When requests fail for lack of time. The review then lists the files that it did not get to.
    deadline: float
    # When they raise `PostponedError` instead, for a caller that can run the audit again.
    postpone_at: float | None = None
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    # Ask again, whatever other audits have stored.
    fresh: bool = False
    # Set once the server has rejected a request with the optional fields. The audit's other requests go without.
    options_rejected: threading.Event = field(default_factory=threading.Event)
    # Who has cancelled the audit. Asked before each request, and every 2 s while one is awaited, by any thread.
    cancelled_by: Callable[[], str | None] = lambda: None


class ModelStatus(Record):
    name: str
    served: bool
    # `active`, `deprecated` or `retired`. Bedrock and gateways do not say.
    lifecycle: str | None = None
    retires_at: datetime | None = None
    problem: str = ""


def adapt_request(request: Json, provider: Provider) -> Json:
    """The request as this provider takes it. It asks for thinking and tool input to be streamed as they are written."""
    model = request["model"]
    tools = [tool | {_EAGER: True} for tool in request["tools"]]
    if _THINKS_BY_DEFAULT.search(model) or (provider.bedrock and not _NO_ADAPTIVE_THINKING.search(model)):
        request = request | {"thinking": {"type": "adaptive", "display": "summarized"}}
    if not provider.bedrock:
        # This puts a cache breakpoint at the end of the conversation, wherever that is.
        return request | {"tools": tools, "cache_control": {"type": "ephemeral"}}
    return request | {
        # A plain name stands for the model's global inference profile.
        "model": f"global.anthropic.{model}" if model.startswith("claude-") else model,
        # Bedrock rejects `strict` for some models and not for others. Answers are validated here in any case.
        "tools": [_without("strict", tool) for tool in tools],
    }


def without_options(request: Json) -> Json:
    """Without both optional fields, since a server names at most the first field that it rejects.

    The `fine-grained-tool-streaming` beta is no substitute: Bedrock rejects that for other models.
    """
    return _without("thinking", request) | {"tools": [_without(_EAGER, tool) for tool in request["tools"]]}


def _without(name: str, fields: Json) -> Json:
    return {each: value for each, value in fields.items() if each != name}
