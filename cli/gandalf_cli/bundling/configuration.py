"""Which settings a change is audited under."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, reduce
from operator import or_
from pathlib import Path, PurePosixPath

from gandalf.change.diff import to_text
from gandalf.change.hiding import Hiding
from gandalf.change.paths import is_settings_file
from gandalf.errors import InputError, UnfitChangeError
from gandalf.settings import SETTINGS_FILE, Settings, load_settings, parse_settings
from gandalf.settings.load import read_hidden
from gandalf.translations import Message
from gandalf_cli.git.repository import GitTree, Repository


@dataclass(frozen=True)
class Configuration:
    text: str = ""
    settings: Settings = field(default_factory=Settings)
    notes: Sequence[str] = ()
    # What is hidden besides what the base's files name, and what the service's admins hide. Both may be slow.
    hiding: Callable[[], Hiding] = Hiding
    overridden: Callable[[], Hiding] = Hiding
    # Whether the fix agent follows, which reads the repository even if the change gets no review.
    for_agent: bool = False
    # Whether a rehearsal is asked for, whatever the settings say.
    rehearse: bool = False
    # Whether a rehearsal may download its engine.
    install_rehearsal: bool = False
    # Other scanners' results, and whether the declared ones run.
    sarif: Sequence[Path] = ()
    runs_scanners: bool = True
    # The commit that holds the scanners' rules, if that is not the base.
    scanner_rules: str | None = None


def read_file(path: Path) -> Configuration:
    text = to_text(path.read_bytes())
    return Configuration(text, parse_settings(text, str(path)), hiding=lambda: Hiding.in_file(text))


def read_tree(tree: GitTree, prefix: str = "") -> Configuration:
    """Invalid settings are left out with a note, so that a broken file cannot block its own repair."""
    path, text = _read_nearest(tree, prefix)
    settings, problems = load_settings(text)
    notes = [
        Message("{path} in the base: {problem}. The rest of it is in force.", path=path, problem=problem)
        for problem in problems
    ]
    if problems and (meant := read_hidden(text)) and meant != settings.hide_from_model:
        notes.append(Message("{path} is taken to hide {names} from the model.", path=path, names=", ".join(meant)))
    return Configuration(text, settings, notes, lambda: Hiding.in_file(text, path))


def read_hiding(tree: GitTree, prefix: str = "", but: Container[str] = ()) -> Hiding:
    """The tools reach the whole repository, so every settings file in it counts."""
    paths = [path for path in tree.paths if path.endswith(SETTINGS_FILE) and is_settings_file(path) and path not in but]
    nearest, text = _read_nearest(tree, prefix)
    texts = {nearest: text} if paths == [nearest] else tree.read(paths)
    return reduce(or_, (Hiding.in_file(text, path) for path, text in texts.items()), Hiding())


def read_base(base: GitTree, head: GitTree, prefix: str = "", strict: bool = True) -> Configuration:
    """A change cannot relax its own audit. If `strict`, it cannot bring in settings that are invalid either."""
    chosen, (path, proposed) = read_tree(base, prefix), _read_nearest(head, prefix)
    if proposed == chosen.text:
        return chosen
    if strict:
        try:
            parse_settings(proposed, path)
        except InputError as error:
            raise UnfitChangeError(*error.args) from None
    note = Message(
        "The head's {path} is not yet in force: a change is audited under the settings of its base.", path=path
    )
    return replace(chosen, notes=[*chosen.notes, note])


def read_working_settings(repository: Repository | None, config: Path | None = None) -> Configuration:
    """The settings as they are on disk, for the commands that gate nothing."""
    path = config or find_settings(repository)
    chosen = read_file(path) if path else Configuration()
    if not repository:
        return chosen

    @cache
    def hiding() -> Hiding:
        """Today's files also hide from the audit of an old commit."""
        committed = read_hiding(repository.tree(repository.lookup("HEAD") or repository.empty_tree))
        if not (nearest := find_settings(repository)):
            return committed | chosen.hiding()
        on_disk = Hiding.in_file(to_text(nearest.read_bytes()), nearest.relative_to(repository.root).as_posix())
        return committed | chosen.hiding() | on_disk

    return replace(chosen, hiding=hiding, scanner_rules=repository.lookup("HEAD"))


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
