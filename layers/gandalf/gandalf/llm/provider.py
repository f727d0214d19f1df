"""Where the model is served, and how requests to the Claude API and to Bedrock differ."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from gandalf.errors import InputError
from gandalf.llm.answer import Json
from gandalf.translations import Message

NO_MODEL = Message("no model is configured: set ANTHROPIC_API_KEY, or pass --checks-only")
# With the time to start and to write the report, an outage shows within 90 s.
PATIENCE = 75
# With the usual patience this makes 300 s, which is how long the SDK lets a stream idle.
_PATIENCES_A_PAUSE = 4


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


_EAGER = "eager_input_streaming"
_THINKS_UNASKED = re.compile(r"claude-[a-z]+-(?:[5-9]|\d\d)\b")
_NO_ADAPTIVE_THINKING = re.compile(r"claude-[a-z]+-4-[0-5]\b")


def model_id(model: str, provider: Provider) -> str:
    """On Bedrock, a plain name stands for its global inference profile."""
    return f"global.anthropic.{model}" if provider.bedrock and model.startswith("claude-") else model


def adapt_request(request: Json, provider: Provider) -> Json:
    """The request as this provider takes it. Thinking and tool input are held back unless they are asked for."""
    model = request["model"]
    tools = [tool | {_EAGER: True} for tool in request["tools"]]
    if _THINKS_UNASKED.search(model) or (provider.bedrock and not _NO_ADAPTIVE_THINKING.search(model)):
        request = request | {"thinking": {"type": "adaptive", "display": "summarized"}}
    if not provider.bedrock:
        # A cache mark that follows the conversation.
        return request | {"tools": tools, "cache_control": {"type": "ephemeral"}}
    return request | {
        "model": model_id(model, provider),
        # Bedrock rejects `strict` for some models and not for others. Answers are validated here in any case.
        "tools": [_without("strict", tool) for tool in tools],
    }


def without_options(request: Json) -> Json:
    """A server names only the first field that it rejects, if any, so both go at once.

    The `fine-grained-tool-streaming` beta is no substitute: Bedrock rejects that for other models.
    """
    return _without("thinking", request) | {"tools": [_without(_EAGER, tool) for tool in request["tools"]]}


def _without(name: str, fields: Json) -> Json:
    return {each: value for each, value in fields.items() if each != name}
