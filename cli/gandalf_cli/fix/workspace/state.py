"""What the agent keeps between commands: in the user's own state folder, never in the repository."""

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
from gandalf_cli.storage import FolderStore, state_home, write_whole


class PendingAnswers:
    """Holds the model's answers until a patch is approved, since the usual store is under `.git`.

    It keeps no assessment: only an audit on record knows every earlier round.
    """

    def __init__(self, repository: Repository) -> None:
        self._usual, self._folder = FolderStore(repository), agent_folder(repository.root)

    def get(self, key: str) -> bytes | None:
        try:
            return (self._folder / key).read_bytes()
        except FileNotFoundError:
            return self._usual.get(key)

    def put(self, key: str, value: bytes) -> None:
        if key.startswith("answers/"):
            write_whole(self._folder / key, value)

    def release(self) -> None:
        """Moves them to the usual store, so that the audit of the committed patch pays for none again."""
        for path in self._folder.glob("answers/[!.]*"):
            self._usual.put(f"answers/{path.name}", path.read_bytes())
            path.unlink()


def agent_folder(root: Path) -> Path:
    """One folder for each work tree, which only its user can read."""
    home = state_home().resolve()
    folder = home / "gandalf" / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    if folder.is_relative_to(root):
        raise InputError(f"the state folder {home} is inside the repository: set XDG_STATE_HOME to one outside it")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create {folder} ({error.strerror}): set XDG_STATE_HOME to another folder") from error
    return folder


def approval_key(root: Path, create: bool = False) -> bytes:
    """Keys a proposal's digests. It is kept outside the proposals' folders, which people pass on for their logs."""
    path = agent_folder(root) / "binding.key"
    with FileLock(path.with_suffix(".lock")):
        if create and not path.exists():
            write_whole(path, secrets.token_hex().encode())
        if path.exists():
            return path.read_bytes()
    raise InputError(Message("{path} is gone, so the patch cannot be verified: run `gandalf fix` again", path=path))


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    """A folder that is removed afterwards, or by the next run if this one is killed."""
    copies = agent_folder(root) / "copies"
    copies.mkdir(exist_ok=True)
    for abandoned in [path for path in copies.iterdir() if path.is_dir()]:
        with suppress(Timeout), FileLock(abandoned.with_suffix(".lock"), blocking=False):
            _discard(abandoned)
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


def _discard(folder: Path) -> None:
    remove_tree(folder)
    folder.with_suffix(".lock").unlink(missing_ok=True)
