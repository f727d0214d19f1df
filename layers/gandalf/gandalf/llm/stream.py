"""One streamed call, put together from its events.

The SDK's own accumulator mends cut JSON into a shorter list, which would lose findings in silence.
"""

import json
import socket
import threading
from collections import defaultdict
from contextlib import suppress
from typing import Any

from gandalf.change.secrets import redact
from gandalf.llm.answer import FINISHED, INVALID_JSON, REFUSED, TOO_LONG, Answer, Json, TokenCounts
from gandalf.llm.errors import ModelError, RejectedError, TransientError
from gandalf.llm.provider import Provider, without_options
from gandalf.llm.sdk import Client, explain
from gandalf.translations import Message

_WRITTEN_FIELDS = ("text", "partial_json")
_DELTA_FIELDS = (*_WRITTEN_FIELDS, "thinking", "signature")
_CHARACTERS_A_TOKEN = 3


class StreamedCall(threading.Thread):
    """A thread of its own, so that its caller can give up at a deadline or on Ctrl-C whatever the socket does."""

    def __init__(self, client: Client, provider: Provider, request: Json, plain: bool) -> None:
        super().__init__(daemon=True)
        self._client, self._provider, self._plain = client, provider, plain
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
        # The Claude API fills a pause with pings, which the SDK swallows. Bedrock and its gateways send nothing.
        timeout = self._provider.longest_pause if self._provider.bedrock or self._plain else self._provider.patience
        try:
            with self._client.messages.create(**self._request, stream=True, timeout=timeout) as stream:
                self._socket = stream.response.extensions["network_stream"].get_extra_info("socket")
                if self._abandoned:
                    return
                for event in stream:
                    self._take(event.to_dict(warnings=False))
        except (json.JSONDecodeError, LookupError, TypeError, AttributeError):
            self._error = TransientError(Message("the model's API sent something that is not an answer"))
        except Exception as error:  # noqa: BLE001 - raised again by `answer`, in the caller's thread
            self._error = explain(error, self._provider)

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
        blocks = (self._finish(index) for index in sorted(self._blocks))
        return Answer(content=[block for block in blocks if block], stop_reason=self._stop_reason, plain=self._plain)

    def _is_cut_by_thinking(self) -> bool:
        """Thinking comes as a summary at most, so it is what the rest of the answer does not account for."""
        written = sum(len("".join(parts)) for (_, name), parts in self._deltas.items() if name in _WRITTEN_FIELDS)
        thought = self._usage.get("output_tokens", 0) - written // _CHARACTERS_A_TOKEN
        return self._stop_reason == "max_tokens" and (not written or thought > self._request["max_tokens"] // 2)

    def _take(self, event: Json) -> None:
        self.events += 1
        match event["type"]:
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                for name in event["delta"].keys() & _DELTA_FIELDS:
                    self._deltas[event["index"], name].append(event["delta"][name])
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason")
                self._count(event.get("usage"))
            case "message_stop":
                self._ended = True

    def _count(self, usage: Json | None) -> None:
        self._usage |= {name: count for name, count in (usage or {}).items() if isinstance(count, int)}

    def _finish(self, index: int) -> Json | None:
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
                return {"type": "tool_use", "id": block.get("id"), "name": block.get("name"), "input": _clean(given)}
        return block if block.get("type") else None


def _parse(arguments: str) -> Json:
    """The API does not check input that it streams eagerly."""
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(arguments, object_pairs_hook=_without_repeats), dict):
            return parsed
    return {INVALID_JSON: arguments}


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """A second list of findings would replace the first."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return fields


def _clean(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _clean(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_clean(each) for each in value]
    # JSON can spell half of a surrogate pair, which no encoder then takes.
    return redact(value.encode(errors="replace").decode()) if isinstance(value, str) else value
