"""Whether a model takes a review's requests, and until when. Importing this imports the SDK."""

from dataclasses import dataclass
from datetime import datetime

import anthropic

from gandalf.llm.conversation import AnswerLimits, write_prompt
from gandalf.llm.errors import ModelError, SilenceError
from gandalf.llm.provider import Provider, adapt_request
from gandalf.llm.sdk import Client, connect, explain
from gandalf.llm.stream import StreamedCall
from gandalf.llm.tools import FileTools
from gandalf.review.requests.answers import REPORT_FINDINGS
from gandalf.settings import Effort
from gandalf.translations import Message

_TIMEOUT = 20


@dataclass(frozen=True)
class ModelStatus:
    served: bool
    # `active`, `deprecated` or `retired`. Bedrock and gateways do not say.
    lifecycle: str | None = None
    retires_at: datetime | None = None
    problem: str = ""


def describe_model(provider: Provider, model: str, max_tokens: int) -> ModelStatus:
    try:
        with connect(provider) as client:
            status = _look_up(client, model) or ModelStatus(served=True)
            if status.served:
                _try_out(client, provider, model, max_tokens)
            return status
    except ModelError as error:
        return ModelStatus(served=False, problem=str(error))
    except Exception as error:  # noqa: BLE001 - whatever went wrong is the diagnosis
        return ModelStatus(served=False, problem=str(explain(error, provider)))


def _look_up(client: Client, model: str) -> ModelStatus | None:
    if not isinstance(client, anthropic.Anthropic):
        return None
    try:
        entry = client.models.retrieve(model, timeout=_TIMEOUT)
    except anthropic.NotFoundError:
        return None
    retired = entry.lifecycle == "retired"
    problem = Message("the model is retired: change the `model` setting") if retired else ""
    return ModelStatus(not retired, entry.lifecycle, entry.retires_at, problem)


def _try_out(client: Client, provider: Provider, model: str, max_tokens: int) -> None:
    """A review's request, with its tools and its options, and with nothing to review."""
    tools, allowance = [*FileTools({}).definitions, REPORT_FINDINGS.definition], AnswerLimits(max_tokens, Effort.LOW)
    prompt = write_prompt(allowance, tools, "This is a test of the connection.", "Answer with the word OK.", [])
    for plain in (False, True):
        call = StreamedCall(client, provider, adapt_request({"model": model, **prompt}, provider), plain)
        call.start()
        call.join(_TIMEOUT)
        if call.is_alive():
            call.abandon()
            raise SilenceError
        if not call.options_rejected:
            call.answer()
            return
