"""What the model's client is given for one audit or one fix: a provider, a store and time limits."""

import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from gandalf.llm.provider import Provider


class Store(Protocol):
    """Keeps model answers and complete assessments. A key is a kind, a slash and a SHA-256."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


@dataclass(frozen=True)
class ModelRun:
    """Times are on the clock of `time.monotonic`."""

    store: Store
    provider: Provider | None
    # When requests fail for lack of time. The review then lists the files that it did not get to.
    deadline: float
    # When they raise `PostponedError` instead, for a caller that can run the audit again.
    postpone_at: float | None = None
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    # Ask again, whatever other audits have stored.
    fresh: bool = False
    # Set once the server has rejected a request with the optional fields. The audit's other requests go without.
    options_rejected: threading.Event = field(default_factory=threading.Event)
    # Who has cancelled the audit. Asked before each request, and every 2 s while one is awaited, by any thread.
    cancelled_by: Callable[[], str | None] = lambda: None
