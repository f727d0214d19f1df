"""What the client keeps on disk."""

import os
import uuid
from pathlib import Path

from gandalf.change.diff import to_text
from gandalf_cli.git.repository import Repository


def state_folder(repository: Repository | None) -> Path:
    """Under `.git`, where it cannot dirty the work tree. Outside a repository, the user's own."""
    return (repository.git_dir if repository else state_home()) / "gandalf"


def state_home() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")


def read_text(path: Path) -> str:
    """Empty where there is no such file."""
    return to_text(path.read_bytes()) if path.is_file() else ""


def write_whole(path: Path, data: bytes) -> None:
    """A reader sees the old content or the new, whenever the writer dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    draft.write_bytes(data)
    draft.replace(path)


class FolderStore:
    """The engine's store. It keeps only the `kinds` of key that it is given."""

    def __init__(self, repository: Repository | None, kinds: tuple[str, ...] = ("answers/", "assessments/")) -> None:
        self._folder, self._kinds = state_folder(repository) / "store", kinds

    def get(self, key: str) -> bytes | None:
        path = self._folder / key
        return path.read_bytes() if key.startswith(self._kinds) and path.is_file() else None

    def put(self, key: str, value: bytes) -> None:
        if key.startswith(self._kinds):
            write_whole(self._folder / key, value)
