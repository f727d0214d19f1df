"""What one audit has to work with. Importing this does not import the model's SDK."""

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
    # When the review stops, and names what it did not reach.
    deadline: float
    # When it raises `PostponedError` instead, for a caller that can run it again.
    postpone_at: float | None = None
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    # Ask again, whatever other audits have stored.
    fresh: bool = False
    # Set once the server has rejected a request with the optional fields. The audit's other requests go without.
    options_rejected: threading.Event = field(default_factory=threading.Event)
    # Who has cancelled the audit. Asked before each request, and every 2 s while one is awaited, by any thread.
    cancelled_by: Callable[[], str | None] = lambda: None
