"""Testing whether a model accepts a review's requests, and finding out when it retires."""

from gandalf.llm.api.failures import explain
from gandalf.llm.api.stream import StreamedCall
from gandalf.llm.api.transport import ClaudeApi, Transport, connect
from gandalf.llm.conversation import write_prompt
from gandalf.llm.errors import SilenceError
from gandalf.llm.file_tools import FILE_TOOLS
from gandalf.llm.provider import ModelStatus, Provider, adapt_request
from gandalf.review.requests.answers import REPORT_FINDINGS
from gandalf.settings import Effort
from gandalf.translations import Message

_TIMEOUT = 20
_RETIRED = Message("the model is retired: change the `model` setting")


def describe_model(provider: Provider, model: str, max_tokens: int) -> ModelStatus:
    try:
        transport = connect(provider)
        with transport.client:
            entry = transport.look_up_model(model, _TIMEOUT) if isinstance(transport, ClaudeApi) else {}
            status = ModelStatus(
                name=model, served=True, lifecycle=entry.get("lifecycle"), retires_at=entry.get("retires_at")
            )
            if status.lifecycle == "retired":
                return status.copy_with(served=False, problem=_RETIRED)
            _send_test_request(transport, model, max_tokens)
            return status
    except Exception as error:  # noqa: BLE001 - whatever went wrong is the diagnosis
        return ModelStatus(name=model, served=False, problem=str(explain(error, provider)))


def _send_test_request(transport: Transport, model: str, max_tokens: int) -> None:
    """A review's request, with its tools and its options, and with nothing to review."""
    tools, system = [*FILE_TOOLS, REPORT_FINDINGS.definition], "This is a test of the connection."
    prompt = write_prompt(max_tokens, Effort.LOW, tools, system, "Answer with the word OK.", [])
    for plain in (False, True):
        call = StreamedCall(transport, adapt_request({"model": model, **prompt}, transport.provider), plain)
        call.start()
        call.join(_TIMEOUT)
        if call.is_alive():
            call.abandon()
            raise SilenceError
        if not call.options_rejected:
            call.answer()
            return
