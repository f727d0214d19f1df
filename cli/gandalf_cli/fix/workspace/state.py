"""Where the agent keeps things: in the user's own state folder, never in the repository."""

import hashlib
import os
import secrets
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gandalf.errors import InputError
from gandalf.translations import Message
from gandalf_cli.git.repository import Repository
from gandalf_cli.storage import FolderStore, write_whole

_KIND = "answers"


def agent_folder(root: Path) -> Path:
    """One folder for each work tree, which only its user can read."""
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state").resolve()
    folder = home / "gandalf" / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    if folder.is_relative_to(root):
        raise InputError(f"the state folder {home} is inside the repository: set XDG_STATE_HOME to one outside it")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create {folder} ({error.strerror}): set XDG_STATE_HOME to another folder") from error
    return folder


def approval_key(root: Path, create: bool = False) -> bytes:
    """It lies outside the proposals' folders, which people pass on for their logs."""
    path = agent_folder(root) / "binding.key"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            if not create:
                raise InputError(
                    Message("{path} is gone, so the patch cannot be verified: run `gandalf fix` again", path=path)
                )
            write_whole(path, secrets.token_hex().encode())
        return path.read_bytes()


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    """A folder that is removed afterwards, or by the next run if this one is killed."""
    copies = agent_folder(root) / "copies"
    copies.mkdir(exist_ok=True)
    _sweep(copies)
    folder = copies / uuid.uuid4().hex[:12]
    with FileLock(folder.with_suffix(".lock")):
        folder.mkdir()
        try:
            yield folder
        finally:
            _discard(folder)


def remove_tree(folder: Path) -> None:
    """Tests leave read-only folders behind, which nothing can be deleted from."""
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                with suppress(OSError):
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def _sweep(copies: Path) -> None:
    for folder in [path for path in copies.iterdir() if path.is_dir()]:
        with suppress(Timeout), FileLock(folder.with_suffix(".lock"), blocking=False):
            _discard(folder)


def _discard(folder: Path) -> None:
    remove_tree(folder)
    folder.with_suffix(".lock").unlink(missing_ok=True)


class PendingAnswers:
    """Reads the usual store too. Keeps no assessment: only an audit on record knows every earlier round."""

    def __init__(self, repository: Repository) -> None:
        self._usual = FolderStore(repository)
        self._folder: Path = agent_folder(repository.root)

    def get(self, key: str) -> bytes | None:
        try:
            return (self._folder / key).read_bytes()
        except FileNotFoundError:
            return self._usual.get(key)

    def put(self, key: str, value: bytes) -> None:
        if key.startswith(f"{_KIND}/"):
            write_whole(self._folder / key, value)

    def release(self) -> None:
        """The audit of the committed patch then asks nothing that has been paid for."""
        for path in self._folder.glob(f"{_KIND}/[!.]*"):
            self._usual.put(f"{_KIND}/{path.name}", path.read_bytes())
            path.unlink()


class NoAnswers:
    """For the agent's own conversation. Whoever runs it again wants another patch, and not a replay."""

    def get(self, key: str) -> bytes | None:
        return None

    def put(self, key: str, value: bytes) -> None:
        return None
