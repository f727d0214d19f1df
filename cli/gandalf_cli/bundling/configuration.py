"""Which settings a change is audited under."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath

from gandalf.change.diff import to_text
from gandalf.settings import SETTINGS_FILE, Settings, load_settings, parse_settings
from gandalf.translations import Message
from gandalf_cli.git.repository import GitTree, Repository


@dataclass(frozen=True)
class Configuration:
    text: str = ""
    settings: Settings = field(default_factory=Settings)
    notes: Sequence[str] = ()


def read_file(path: Path) -> Configuration:
    text = to_text(path.read_bytes())
    return Configuration(text, parse_settings(text, str(path)))


def read_tree(tree: GitTree, prefix: str = "") -> Configuration:
    """Invalid settings are left out with a note, so that a broken file cannot block its own repair."""
    path, text = _read_nearest(tree, prefix)
    settings, problems = load_settings(text)
    notes = [
        Message("{path} in the base: {problem}. The rest of it is in force.", path=path, problem=problem)
        for problem in problems
    ]
    return Configuration(text, settings, notes)


def read_base(base: GitTree, head: GitTree, prefix: str = "", strict: bool = True) -> Configuration:
    """A change cannot relax its own audit. If `strict`, it cannot bring in settings that are invalid either."""
    chosen, (path, proposed) = read_tree(base, prefix), _read_nearest(head, prefix)
    if proposed == chosen.text:
        return chosen
    if strict:
        parse_settings(proposed, path)
    note = Message(
        "The head's {path} is not yet in force: a change is audited under the settings of its base.", path=path
    )
    return Configuration(chosen.text, chosen.settings, [*chosen.notes, note])


def read_working_settings(repository: Repository | None, config: Path | None = None) -> Configuration:
    """The settings as they are on disk, for the commands that gate nothing."""
    path = config or find_settings(repository)
    return read_file(path) if path else Configuration()


def find_settings(repository: Repository | None) -> Path | None:
    """The nearest file on disk."""
    root, prefix = (repository.root, repository.prefix) if repository else (Path.cwd(), "")
    return next((root / path for path in settings_paths(prefix) if (root / path).is_file()), None)


def settings_paths(prefix: str) -> list[str]:
    """From that folder up to the root. Each project of a monorepo may have its own file, where it is deployed from."""
    return [str(folder / SETTINGS_FILE) for folder in PurePosixPath(prefix, SETTINGS_FILE).parents]


@lru_cache(maxsize=4)
def _read_nearest(tree: GitTree, prefix: str) -> tuple[str, str]:
    return next(iter(tree.read(settings_paths(prefix)).items()), (SETTINGS_FILE, ""))
