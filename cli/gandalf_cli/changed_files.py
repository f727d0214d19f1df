"""Which files make up a project's change, and which others its audit needs."""

from collections.abc import Callable

from gandalf.change.diff import FileDiff
from gandalf.change.diff_reader import decode_diff, read_diff
from gandalf.change.path_rules import SETTINGS
from gandalf.change.priority import Classifier, Priority
from gandalf.change.tree import Tree
from gandalf.settings import Settings
from gandalf.settings.patterns import compile_patterns
from gandalf_cli.git.repository import Repository


def collect(
    repository: Repository, base: str, head: str, settings: Settings, note: Callable[[str], None]
) -> tuple[list[FileDiff], dict[str, str]]:
    """The changed files, and the whole texts that go with them."""
    before, after = repository.tree(base), repository.tree(head)
    files = _own_files(_changed_files(repository, base, head, settings), settings, before, after, note)
    return files, _gather(files, settings, before, after, note)


def _changed_files(repository: Repository, base: str, head: str, settings: Settings) -> list[FileDiff]:
    """A document that is renamed into code is shown as a new file, whole."""
    files, classifier = read_diff(decode_diff(repository.diff(base, head))), Classifier(settings.priority)
    moved = {path for file in files if classifier.becomes_code(file) for path in (file.old_path, file.path)}
    if not moved:
        return files
    apart = read_diff(decode_diff(repository.diff(base, head, renames=False)))
    return [file for file in files if file.path not in moved] + [file for file in apart if file.path in moved]


def _own_files(
    files: list[FileDiff], settings: Settings, base: Tree, head: Tree, note: Callable[[str], None]
) -> list[FileDiff]:
    if not settings.paths:
        return files
    if not any(map(compile_patterns(settings.paths).match_file, [*head.paths, *base.paths])):
        note("`paths` matches no file, so the whole repository is audited. Its patterns start at the root.")
        return files
    from gandalf.syntax.workspace import project_paths

    owns = project_paths(settings.paths, head, base)
    return [file for file in files if owns(file.path) or owns(file.old_path) or SETTINGS.search(file.path)]


def _gather(
    files: list[FileDiff], settings: Settings, base: Tree, head: Tree, note: Callable[[str], None]
) -> dict[str, str]:
    classifier = Classifier(settings.priority)
    if all(classifier.classify(file).priority is Priority.SKIP for file in files):
        return {}
    from gandalf.syntax.context import gather  # a skipped change does not wait for the parsers to load

    return gather(files, head, base, note)
