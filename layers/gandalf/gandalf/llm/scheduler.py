"""When to call the model, when to try again and when to give up. The threads of one audit share this."""

import random
import threading
import time

from gandalf.llm.errors import CancelledError, ModelError, PostponedError, SilenceError, StoppedError, TransientError
from gandalf.llm.provider import PATIENCE, ModelRun
from gandalf.translations import Message

# With waits of 1, 2, 4, 8, 16 and 16 s, the last try comes well within the usual patience.
_MAX_TRIES = 7
_MAX_WAIT = 16
# A try whose answer has begun is billed.
_MAX_BILLED_TRIES = 3
# One request may fail because of its content. When this many fail in a row, the rest would too.
_MAX_GIVEN_UP = 3
_CANCEL_POLL_SECONDS = 2
_OUT_OF_TIME = Message("the time ran out before the model had reviewed it: audit again to go on, or raise --timeout")


class CallScheduler:
    def __init__(self, run: ModelRun) -> None:
        self._run = run
        self._patience = run.provider.patience if run.provider else PATIENCE
        self._given_up = 0
        self._halted = threading.Event()
        self._cause: Exception = StoppedError()
        self._last_activity = self._last_answer = self._polled_at = float("-inf")
        self._longest_call = 0.0
        self._cancelled_by: str | None = None
        self.answers = 0

    def halt(self, cause: Exception) -> None:
        """Send nothing more. Calls that are under way have been paid for, and may finish."""
        if not self._halted.is_set():
            self._cause = cause
            self._halted.set()

    def check_start(self) -> None:
        """Raise if no call may start, or if one would likely be cut off by a postponement."""
        self.check_cancelled(afresh=True)
        if self._halted.is_set():
            raise self._cause
        self.check_time(ahead=self._longest_call)

    def check_cancelled(self, afresh: bool = False) -> None:
        if not self._cancelled_by and (afresh or time.monotonic() >= self._polled_at + _CANCEL_POLL_SECONDS):
            self._polled_at = time.monotonic()
            self._cancelled_by = self._run.cancelled_by() or self._cancelled_by
        if self._cancelled_by:
            raise CancelledError(self._cancelled_by)

    def check_time(self, ahead: float = 0) -> None:
        now, run = time.monotonic(), self._run
        if now >= run.deadline:
            raise ModelError(_OUT_OF_TIME)
        if run.postpone_at is not None and run.postpone_at < run.deadline and now + ahead >= run.postpone_at:
            raise PostponedError("the audit's turn is over")

    def note_activity(self) -> None:
        self._last_activity = time.monotonic()

    def note_answer(self, seconds: float) -> None:
        self.answers, self._given_up = self.answers + 1, 0
        self._last_answer = time.monotonic()
        self._longest_call = max(self._longest_call, seconds)

    def is_outage(self, asked_at: float, ahead: float = 0) -> bool:
        """An outage is counted from the last activity on any of the audit's calls."""
        return time.monotonic() + ahead >= max(asked_at, self._last_activity) + self._patience

    def back_off(self, error: TransientError, tries: int, billed: int, asked_at: float, tried_at: float) -> None:
        """Wait for the next try, or raise if there is to be none."""
        usual = min(2 ** (tries - 1), _MAX_WAIT) * min(self._patience / PATIENCE, 1) * random.uniform(0.75, 1)
        wait = usual if error.retry_after is None else error.retry_after
        run, now = self._run, time.monotonic()
        # Streams that start and then stall are an outage too, although each start counts as activity.
        all_silent = isinstance(error, SilenceError) and self._last_answer < tried_at
        if all_silent or tries >= _MAX_TRIES or self.is_outage(asked_at, ahead=wait) or now + wait >= run.deadline:
            self.halt(error)
        elif billed >= _MAX_BILLED_TRIES:
            self._given_up += 1
            if self._given_up >= _MAX_GIVEN_UP:
                self.halt(error)
            raise error
        end = now + wait if run.postpone_at is None else min(now + wait, run.postpone_at)
        while not self._halted.wait(min(end - time.monotonic(), _CANCEL_POLL_SECONDS)):
            if time.monotonic() >= end:
                return
            self.check_cancelled()
        raise self._cause
