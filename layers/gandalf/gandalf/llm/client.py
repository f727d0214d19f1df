"""Asking the model. A stored answer is reused, and a new request stays within the budget and the deadline."""

import hashlib
import json
import threading
import time
from collections.abc import Callable
from typing import Self

from gandalf.llm.answer import Answer, Json, TokenCounts
from gandalf.llm.api.failures import explain
from gandalf.llm.api.stream import StreamedCall
from gandalf.llm.api.transport import Transport, connect
from gandalf.llm.cost import Budget
from gandalf.llm.errors import AccessError, SilenceError, StoppedError, TransientError
from gandalf.llm.provider import NO_MODEL, ModelRun, Provider, adapt_request
from gandalf.llm.scheduler import CallScheduler
from gandalf.report.assessment import load_stored
from gandalf.report.report import Usage
from gandalf.settings import Settings

_POLL_SECONDS = 0.1
# How long other calls wait to learn whether the server takes the first. A rejection comes sooner than an answer.
_FIRST_CALL_SECONDS = 5


class Model:
    """The model, for one audit or one fix. Threads may share it. Use it in a `with` block."""

    def __init__(self, settings: Settings, run: ModelRun, spent: Usage | None = None) -> None:
        self._settings, self._run, self.max_tokens = settings, run, settings.max_tokens
        self.budget, self._scheduler = Budget(settings, spent or Usage()), CallScheduler(run)
        self._transport: Transport | None = None
        self._connecting = threading.Lock()
        self._first: StreamedCall | None = None
        self._first_at = 0.0
        self._counted: set[str] = set()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Break off the requests that are under way."""
        self._closed = True
        self._scheduler.halt(StoppedError())
        if self._transport:
            self._transport.client.close()

    @property
    def _provider(self) -> Provider:
        if not self._run.provider:
            raise AccessError(NO_MODEL)
        return self._run.provider

    def ask(self, prompt: Json, reuse: Callable[[Answer], bool], plain: bool = False) -> Answer:
        """`prompt` is a Messages request without `model`.

        `reuse` says whether to take an answer that another audit stored. A resumed audit always takes its own.
        `plain` leaves out the fields that some servers reject. It does not change the key of the stored answer.
        """
        request = adapt_request({"model": self._settings.model, **prompt}, self._provider)
        body = json.dumps(request, sort_keys=True).encode()
        key = f"answers/{hashlib.sha256(self._provider.server.encode() + body).hexdigest()}"
        answer = load_stored(self._run.store, key, Answer)
        if answer and answer.paid_by == self._run.id:
            self.budget.charge([] if key in self._counted else answer.bills)
            if answer.plain and not plain:
                self._run.options_rejected.set()
        elif answer and not self._run.fresh and reuse(answer):
            self.budget.count_stored_answer()
        else:
            answer = self._send_with_retries(request, len(body), plain)
            self._run.store.put(key, answer.model_dump_json().encode())
        self._counted.add(key)
        return answer

    def _send_with_retries(self, request: Json, size: int, plain: bool) -> Answer:
        bills: list[TokenCounts] = []
        asked_at, tries, answers = time.monotonic(), 0, self._scheduler.answers
        while True:
            tried_at = time.monotonic()
            try:
                with self.budget.reserve(size, request["max_tokens"]):
                    answer = self._send_once(request, plain, bills, asked_at)
                return answer.copy_with(bills=bills, paid_by=self._run.id)
            except AccessError as error:
                self._scheduler.halt(error)
                raise
            except TransientError as error:
                # While other calls get through, the server is only busy, so the count of tries starts again.
                tries, answers = (tries + 1 if answers == self._scheduler.answers else 1), self._scheduler.answers
                self._scheduler.back_off(error, tries, len(bills), asked_at, tried_at)

    def _send_once(self, request: Json, plain: bool, bills: list[TokenCounts], asked_at: float) -> Answer:
        self._scheduler.check_start()
        call = self._start(request, plain)
        started = time.monotonic()
        try:
            self._await_end(call, asked_at)
        finally:
            call.abandon()
            bills += call.bills
            self.budget.charge(call.bills)
        if call.options_rejected:
            self._run.options_rejected.set()
            return self._send_once(request, True, bills, asked_at)
        answer = call.answer()
        self._scheduler.note_answer(time.monotonic() - started)
        return answer

    def _await_end(self, call: StreamedCall, asked_at: float) -> None:
        seen, moved_at = 0, time.monotonic()
        while call.is_alive():
            call.join(_POLL_SECONDS)
            if call.events > seen:
                seen, moved_at = call.events, time.monotonic()
                self._scheduler.note_activity()
            if self._closed:
                raise StoppedError
            if call.is_alive():
                self._scheduler.check_cancelled()
                self._scheduler.check_time()
                stalled = time.monotonic() - moved_at >= self._provider.longest_pause
                if stalled or (not seen and self._scheduler.is_outage(asked_at)):
                    raise SilenceError

    def _start(self, request: Json, plain: bool) -> StreamedCall:
        with self._connecting:
            try:
                self._transport = self._transport or connect(self._provider)
            except Exception as error:
                raise explain(error, self._provider) from error
            self._await_first()
            plain = plain or self._run.options_rejected.is_set()
            call = StreamedCall(self._transport, request, plain)
            call.start()
            if not (self._first or plain):
                self._first, self._first_at = call, time.monotonic()
        return call

    def _await_first(self) -> None:
        """Wait to see if the server takes the optional fields. If the first call fails otherwise, the next is first."""
        if not (first := self._first) or first.events:
            return
        while first.is_alive() and not first.events and time.monotonic() < self._first_at + _FIRST_CALL_SECONDS:
            first.join(_POLL_SECONDS / 10)
        if first.options_rejected:
            self._run.options_rejected.set()
        if not (first.is_alive() or first.events):
            self._first = None
        self._scheduler.check_start()
