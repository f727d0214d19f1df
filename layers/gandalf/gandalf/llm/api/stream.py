"""One streamed request, and the answer that its events add up to.

JSON that is cut short is never repaired: that would give a shorter list of findings, and nobody would know.
"""

import json
import socket
import threading
from collections import defaultdict
from contextlib import suppress
from typing import Any

from gandalf.change.secrets import redact
from gandalf.llm.answer import FINISHED, INVALID_JSON, REFUSED, TOO_LONG, Answer, Json, TokenCounts
from gandalf.llm.api.failures import explain
from gandalf.llm.api.transport import Transport
from gandalf.llm.errors import ModelError, RejectedError, TransientError
from gandalf.llm.provider import without_options
from gandalf.translations import Message

_WRITTEN_FIELDS = ("text", "partial_json")
_DELTA_FIELDS = (*_WRITTEN_FIELDS, "thinking", "signature")
_CHARACTERS_A_TOKEN = 3


class StreamedCall(threading.Thread):
    """It runs in a thread, so that its caller can give up at a deadline or on Ctrl-C even while the socket blocks."""

    def __init__(self, transport: Transport, request: Json, plain: bool) -> None:
        super().__init__(daemon=True)
        self._transport, self._plain = transport, plain
        self._request = without_options(request) if plain else request
        self._blocks: dict[int, Json] = {}
        self._deltas: dict[tuple[int, str], list[str]] = defaultdict(list)
        self._usage: dict[str, int] = {}
        self._stop_reason: str | None = None
        self._ended = False
        self._error: ModelError | None = None
        self._socket: socket.socket | None = None
        self._abandoned = False
        self.events = 0

    @property
    def bills(self) -> list[TokenCounts]:
        """A call that breaks off has been billed at least for what it reported."""
        return [TokenCounts(**self._usage)] if self.events else []

    @property
    def options_rejected(self) -> bool:
        """Gateways reword errors, so any rejection may be for the optional fields."""
        return not self._plain and isinstance(self._error, RejectedError)

    def run(self) -> None:
        provider = self._transport.provider
        # The Claude API fills a pause with pings. Bedrock and its gateways send nothing.
        timeout = provider.longest_pause if provider.bedrock or self._plain else provider.patience
        try:
            with self._transport.stream(self._request, timeout) as (response, events):
                self._socket = response.extensions["network_stream"].get_extra_info("socket")
                if self._abandoned:
                    return
                for event in events:
                    self._add_event(event)
        except (json.JSONDecodeError, LookupError, TypeError, AttributeError):
            self._error = TransientError(Message("the model's API sent something that is not an answer"))
        except Exception as error:  # noqa: BLE001 - raised again by `answer`, in the caller's thread
            self._error = explain(error, provider)

    def abandon(self) -> None:
        """The model writes, and bills, until the connection ends. Closing it would not end a read that is waiting."""
        self._abandoned = True
        if self.is_alive() and not self._ended and (connection := self._socket):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def answer(self) -> Answer:
        if self._error:
            raise self._error
        if not self._ended or not self._stop_reason:
            raise TransientError(Message("the model's answer broke off before its end"))
        if self._stop_reason in (*TOO_LONG, REFUSED):
            return Answer(content=[], stop_reason=self._stop_reason, cut_by_thinking=self._is_cut_by_thinking())
        if self._stop_reason not in FINISHED:
            raise TransientError(Message("the model stopped without finishing ({why})", why=self._stop_reason[:40]))
        blocks = (self._finish_block(index) for index in sorted(self._blocks))
        return Answer(content=[block for block in blocks if block], stop_reason=self._stop_reason, plain=self._plain)

    def _is_cut_by_thinking(self) -> bool:
        """The API shows at most a summary of the thinking, so its size is the output tokens less the answer's."""
        written = sum(len("".join(parts)) for (_, name), parts in self._deltas.items() if name in _WRITTEN_FIELDS)
        thought = self._usage.get("output_tokens", 0) - written // _CHARACTERS_A_TOKEN
        return self._stop_reason == "max_tokens" and (not written or thought > self._request["max_tokens"] // 2)

    def _add_event(self, event: Json) -> None:
        self.events += 1
        usage = (event["message"] if event["type"] == "message_start" else event).get("usage") or {}
        self._usage |= {name: count for name, count in usage.items() if isinstance(count, int)}
        match event["type"]:
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                for name in event["delta"].keys() & _DELTA_FIELDS:
                    self._deltas[event["index"], name].append(event["delta"][name])
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason")
            case "message_stop":
                self._ended = True

    def _finish_block(self, index: int) -> Json | None:
        """Thinking is signed, and must go back untouched. All else is redacted before anything keeps it."""
        block = self._blocks[index]

        def whole(name: str) -> str:
            return (block.get(name) or "") + "".join(self._deltas[index, name])

        match block.get("type"):
            case "text":
                return {"type": "text", "text": redact(whole("text"))} if whole("text").strip() else None
            case "thinking":
                return {"type": "thinking", "thinking": whole("thinking"), "signature": whole("signature")}
            case "tool_use":
                given = _parse(whole("partial_json")) if whole("partial_json") else block.get("input") or {}
                return {
                    "type": "tool_use",
                    "id": block.get("id"),
                    "name": block.get("name"),
                    "input": _redact_json(given),
                }
        return block if block.get("type") else None


def _parse(arguments: str) -> Json:
    """The API does not check input that it streams eagerly."""
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(arguments, object_pairs_hook=_refuse_repeated_keys), dict):
            return parsed
    return {INVALID_JSON: arguments}


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> Json:
    """A second list of findings would replace the first."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return fields


def _redact_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _redact_json(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_redact_json(each) for each in value]
    # JSON can spell half of a surrogate pair, which no encoder then takes.
    return redact(value.encode(errors="replace").decode()) if isinstance(value, str) else value
