"""The deploy lock of one clone. The system frees it once its holder has died and its deploy command has ended."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from gandalf.errors import UnavailableError
from gandalf_cli.gates.gate import DeployTarget, HeldLock, OnWait
from gandalf_cli.git.repository import Repository
from gandalf_cli.storage import state_folder, write_whole


class DeployLock:
    def __init__(self, target: DeployTarget, repository: Repository | None) -> None:
        folder, name = state_folder(repository) / "locks" / target.project, target.environment
        self._lock, self._holder = FileLock(folder / f"{name}.lock"), folder / f"{name}.holder"
        # The process that runs the deploy command holds this one.
        self.running = FileLock(folder / f"{name}.running")

    def holder(self) -> str | None:
        if not self._holder.parent.exists():
            return None
        try:
            with self._lock.acquire(blocking=False), self.running.acquire(blocking=False):
                return None
        except Timeout:
            return self._holder.read_text("utf-8") if self._holder.exists() else "another deploy"

    @contextmanager
    def hold(self, holder: str, timeout: float, on_wait: OnWait) -> Iterator[HeldLock]:
        if other := self.holder():
            on_wait(f"{other} holds the deploy lock")
        try:
            with self._lock.acquire(timeout=timeout):
                with self.running.acquire(timeout=timeout), suppress(OSError):  # the lock works without the name
                    write_whole(self._holder, holder.encode())
                yield HeldLock()
        except Timeout:
            raise UnavailableError(f"{self.holder()} still holds the deploy lock: try again later") from None
