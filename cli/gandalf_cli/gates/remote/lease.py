"""The deploy lock in the service. It is renewed while its holder lives, and runs out soon after it dies."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from http import HTTPStatus

from gandalf.errors import UnavailableError
from gandalf_cli.gates.gate import HeldLock, OnWait
from gandalf_cli.gates.remote.client import RefusedError, ServiceClient

_SECONDS = 30
_RENEW_SECONDS = 8
_RETRY_SECONDS = 1


class LeaseKeeper:
    def __init__(self, service: ServiceClient, route: str, holder: str, token: str | None = None) -> None:
        self._service, self._route, self._token = service, route, token or secrets.token_hex(16)
        self._claim = {"token": self._token, "holder": holder, "seconds": _SECONDS}
        self._ended = threading.Event()

    @contextmanager
    def hold(self, timeout: float, on_wait: OnWait) -> Iterator[HeldLock]:
        self._acquire(time.monotonic() + timeout, on_wait)
        keeper = threading.Thread(target=self._keep, daemon=True)
        keeper.start()
        try:
            yield HeldLock(self._confirm, self._token)
        finally:
            self._ended.set()
            keeper.join(_RETRY_SECONDS)
            with suppress(UnavailableError, RefusedError):  # it runs out by itself
                once = replace(self._service, patience=0)
                once.call("DELETE", self._route, query={"token": self._token}, timeout=5)

    def _acquire(self, deadline: float, on_wait: OnWait) -> None:
        told = None
        while holder := self._ask(renew=False):
            if time.monotonic() > deadline:
                raise UnavailableError(f"the deploy lock was not freed in time ({holder}): try again later")
            if holder != told:
                on_wait(told := holder)
            time.sleep(_RETRY_SECONDS)

    def _keep(self) -> None:
        while not self._ended.wait(_RENEW_SECONDS):
            with suppress(UnavailableError, RefusedError):  # `_confirm` tells whether that lost the lease
                self._ask(renew=True)

    def _confirm(self) -> None:
        if holder := self._ask(renew=True):
            raise UnavailableError(f"the deploy lock was lost ({holder}), so nothing was deployed: deploy again")

    def _ask(self, renew: bool) -> str | None:
        """Nothing if the lease is ours, or else the service's words for who has it."""
        try:
            self._service.call("PUT", self._route, self._claim | {"renew": renew})
        except RefusedError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            return str(error.body.get("error", "another deploy holds it"))
        return None
