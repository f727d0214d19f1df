"""Which settings a change is audited under."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from gandalf.change.bundle import Tree
from gandalf.change.diff import to_text
from gandalf.settings import SETTINGS_FILE, Settings, load_settings, parse_settings
from gandalf.translations import Message
from gandalf_cli.git.repository import Repository


@dataclass(frozen=True)
class Configuration:
    text: str
    settings: Settings
    notes: list[str] = field(default_factory=list)


def read_file(path: Path) -> Configuration:
    text = to_text(path.read_bytes())
    return Configuration(text, parse_settings(text, str(path)))


def read_tree(tree: Tree, prefix: str = "") -> Configuration:
    """What is broken is left out here, so that a file cannot block its own repair."""
    path, text = _nearest(tree, prefix)
    settings, problems = load_settings(text)
    return Configuration(
        text,
        settings,
        [
            Message("{path} in the base: {problem}. The rest of it is in force.", path=path, problem=problem)
            for problem in problems
        ],
    )


def read_base(base: Tree, head: Tree, prefix: str = "", strict: bool = True) -> Configuration:
    """A change cannot relax its own audit. If `strict`, it cannot bring in settings that are invalid either."""
    chosen, (path, proposed) = read_tree(base, prefix), _nearest(head, prefix)
    if proposed == chosen.text:
        return chosen
    if strict:
        parse_settings(proposed, path)
    note = Message(
        "The head's {path} is not yet in force: a change is audited under the settings of its base.", path=path
    )
    return Configuration(chosen.text, chosen.settings, [*chosen.notes, note])


def _nearest(tree: Tree, prefix: str) -> tuple[str, str]:
    """Each project of a monorepo may keep its own file, in the folder that it is deployed from."""
    paths = [str(folder / SETTINGS_FILE) for folder in PurePosixPath(prefix, SETTINGS_FILE).parents]
    return next(iter(tree.read(paths).items()), (SETTINGS_FILE, ""))


def read_working_settings(repository: Repository | None, config: Path | None = None) -> Configuration:
    path = config or find_settings(repository)
    return read_file(path) if path else Configuration("", Settings())


def find_settings(repository: Repository | None) -> Path | None:
    """The nearest file, from the current folder up to the repository's root."""
    root, prefix = (repository.root, repository.prefix) if repository else (Path.cwd(), "")
    paths = (root / folder / SETTINGS_FILE for folder in PurePosixPath(prefix, SETTINGS_FILE).parents)
    return next((path for path in paths if path.is_file()), None)
