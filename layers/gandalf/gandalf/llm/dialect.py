"""Where the Claude API and Bedrock differ in what they take, and what a server may not take at all."""

import re

from gandalf.llm.answer import Json
from gandalf.llm.run import Provider

_EAGER = "eager_input_streaming"
_THINKS_UNASKED = re.compile(r"claude-[a-z]+-(?:[5-9]|\d\d)\b")
_NO_ADAPTIVE_THINKING = re.compile(r"claude-[a-z]+-4-[0-5]\b")


def model_id(model: str, provider: Provider) -> str:
    """On Bedrock, a plain name stands for its global inference profile."""
    return f"global.anthropic.{model}" if provider.bedrock and model.startswith("claude-") else model


def adapt(request: Json, provider: Provider) -> Json:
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
