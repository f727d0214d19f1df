"""The deploy lock of a whole team. It is renewed while its holder lives, and runs out soon after that dies."""

import secrets
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from gandalf.errors import InputError, UnavailableError
from gandalf_cli.gates.gate import HeldLock, OnWait
from gandalf_cli.terminal import say

_FIRST_PAUSE = 0.2


class LeaseKeeper(ABC):
    renew_seconds: float
    # The longest pause between two tries.
    retry_seconds: float

    def __init__(self, holder: str, token: str | None = None) -> None:
        """With the `token` of a lease that is held, this process takes over from its holder."""
        self.holder, self.token = holder, token or secrets.token_hex(16)
        self._ended, self._one_call = threading.Event(), threading.Lock()

    @abstractmethod
    def claim(self, renew: bool) -> str | None:
        """Nothing if the lease is ours, or else a sentence about who has it."""

    @abstractmethod
    def release(self) -> None: ...

    @contextmanager
    def hold(self, timeout: float, on_wait: OnWait) -> Iterator[HeldLock]:
        self._acquire(time.monotonic() + timeout, on_wait)
        keeper = threading.Thread(target=self._keep_renewing, daemon=True)
        keeper.start()
        try:
            yield HeldLock(self._confirm, self.token)
        finally:
            self._ended.set()
            keeper.join(self.retry_seconds)
            with suppress(UnavailableError, InputError):  # it runs out by itself
                self.release()

    def _acquire(self, deadline: float, on_wait: OnWait) -> None:
        announced, pause = None, _FIRST_PAUSE
        while holder := self.claim(renew=False):
            if time.monotonic() > deadline:
                raise UnavailableError(f"the deploy lock was not freed in time ({holder})")
            if holder != announced:
                on_wait(announced := holder)
            time.sleep(pause)
            pause = min(2 * pause, self.retry_seconds)

    def _keep_renewing(self) -> None:
        while not self._ended.wait(self.renew_seconds):
            with suppress(UnavailableError, InputError):  # `_confirm` tells whether that lost the lease
                self._renew()

    def _renew(self) -> str | None:
        with self._one_call:
            return self.claim(renew=True)

    def _confirm(self) -> None:
        if holder := self._renew():
            raise UnavailableError(f"the deploy lock was lost ({holder}), so nothing was deployed: deploy again")


@contextmanager
def hold_in_emergency(
    own: AbstractContextManager[HeldLock], team: AbstractContextManager[HeldLock]
) -> Iterator[HeldLock]:
    """Holds this clone's lock and the team's, as far as they can be had."""
    with ExitStack() as stack:
        with suppress(OSError):  # a full disk does not stop an override that can be recorded elsewhere
            stack.enter_context(own)
        try:
            token = stack.enter_context(team).lease_token
        except UnavailableError:
            token = None
            say("Going on without the team's deploy lock: make sure that nobody else is deploying.")
        yield HeldLock(lease_token=token)
