"""Which files make up a project's change, through links and submodules too, and which others its audit needs."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from gandalf.change.bundle import Tree
from gandalf.change.diff import SUBMODULE_MODE, FileDiff, FileStatus, Line, link_target
from gandalf.change.hiding import IsHidden
from gandalf.change.limits import MEGABYTE
from gandalf.change.paths import is_binary, is_settings_file
from gandalf.change.priority.classifier import Classifier
from gandalf.change.priority.loaders import LOADER_SUFFIXES, find_loaders, search_words
from gandalf.change.priority.ranking import DOCS, Priority, Ranking
from gandalf.errors import InputError
from gandalf.settings import Settings
from gandalf.settings.model import compile_patterns
from gandalf.translations import Message, list_first
from gandalf_cli.git.repository import GitTree, Repository
from gandalf_cli.git.run import GitError

Note = Callable[[str], None]

# A vendored project's whole source would use up the audit's budget, and stop a deploy that only adds it.
_MAX_SUBMODULE_DIFF = 2 * MEGABYTE
_MAX_NAMED = 3
_SUBMODULE_COMMIT = re.compile(r"Subproject commit ([0-9a-f]{40,64})")
# Links may lead to each other in a circle.
_MAX_LINK_DEPTH = 4


class Collected(NamedTuple):
    files: list[FileDiff]
    # The whole texts that go with them.
    texts: dict[str, str]
    # By the old path of a file that is moved into a hidden path, its new one.
    moved: dict[str, str]
    is_skipped: bool = False


def collect(
    repository: Repository, base: str, head: str, settings: Settings, is_hidden: IsHidden, note: Note
) -> Collected:
    """The first call of `is_hidden` may be slow, so it is asked only about links and renames."""
    before, after = repository.tree(base), repository.tree(head)
    changed = repository.changed_files(base, head)
    linked, linked_texts = _through_links(changed, after, settings, is_hidden)
    files = _own_files(changed + linked, settings, before, after, note)
    texts = _evidence_of_use(files, settings, after) | linked_texts
    split = _renames_to_split(files, texts, settings, is_hidden)
    moved = {file.old_path: file.path for file in split if is_hidden(file.path) and not is_hidden(file.old_path)}
    if names := {path for file in split for path in (file.old_path, file.path)}:
        apart = repository.changed_files(base, head, renames=False)
        files = [file for file in files if file.path not in names] + [file for file in apart if file.path in names]
    classes = Classifier(settings.priority, files, texts).classify()
    # A link that is itself named like a document adds nothing to review.
    harmless = {file.path for file in linked if file.path in classes and classes[file.path].priority is Priority.SKIP}
    files = [file for file in files if file.path not in harmless]
    if not (is_skipped := all(each.priority is Priority.SKIP for each in classes.values())):
        from gandalf.context import gather_context  # a skipped change does not wait for the parsers to load

        texts |= gather_context(files, after, before, note)
    if settings.variables and not is_skipped:
        from gandalf.code.frameworks.variables.requirements import gather_variable_context

        texts |= gather_variable_context(files, after, settings)
    for inner_files, inner_texts, inner_moved, _ in [
        _in_submodule(file, repository, head, is_hidden, note) for file in files
    ]:
        # A folder that becomes a submodule has files of the same names.
        files = list({file.path: file for file in files + inner_files}.values()) if inner_files else files
        texts |= inner_texts | _evidence_of_use(inner_files, settings, after)
        moved |= inner_moved
    return Collected(files, dict(sorted(texts.items())), moved, is_skipped)


def other_owner(settings: Settings, base: Tree, head: Tree) -> Callable[[str], str | None]:
    """Gives a path's project, if that is another one. Following imports is slow, so it waits for the first call."""

    @cache
    def rule() -> Callable[[str], str | None]:
        from gandalf.code.imports.workspace import other_owners, project_paths

        if not _has_paths(settings, base, head):
            return lambda _: None
        owns, owner_of = project_paths(settings.paths, head, base), other_owners(settings.paths, base)
        return lambda path: None if owns(path) or is_settings_file(path) else owner_of(path)

    return lambda path: rule()(path) if settings.paths else None


def _has_paths(settings: Settings, base: Tree, head: Tree) -> bool:
    return any(map(compile_patterns(settings.paths).match_file, [*head.paths, *base.paths]))


def _own_files(files: list[FileDiff], settings: Settings, base: Tree, head: Tree, note: Note) -> list[FileDiff]:
    """The project's own files, and those that belong to no project."""
    if settings.paths and not _has_paths(settings, base, head):
        note(Message("`paths` matches no file, so the whole repository is audited. Its patterns start at the root."))
    owner_of, kept, left = other_owner(settings, base, head), [], defaultdict(list)
    for file in files:
        if (owner := owner_of(file.path)) and owner_of(file.old_path):
            left[owner].append(file.path)
        else:
            kept.append(file)
    for owner, paths in sorted(left.items()):
        names = list_first(paths, _MAX_NAMED)
        note(Message("Not audited here, as part of {owner}: {files}.", owner=owner, files=names))
    return kept


def _renames_to_split(
    files: list[FileDiff], texts: dict[str, str], settings: Settings, is_hidden: IsHidden
) -> list[FileDiff]:
    """A document that becomes code is shown as a deletion and a new file. So is a move into or out of hiding."""
    if not (renamed := [file for file in files if file.old_path != file.path]):
        return []
    classifier = Classifier(settings.priority, files, texts)
    classes = classifier.classify()
    return [
        file
        for file in renamed
        if classifier.becomes_code(file)
        or (classes[file.path].priority is not Priority.SKIP and is_hidden(file.old_path) != is_hidden(file.path))
    ]


def _evidence_of_use(files: list[FileDiff], settings: Settings, head: Tree) -> dict[str, str]:
    """What tells whether a file with a harmless name is harmless: its whole text, and the code that loads it."""
    ranking = Ranking(settings.priority)
    kinds = {file.path: ranking.skipped_as(file.path) for file in files if not file.binary}
    documents = [path for path, kind in kinds.items() if kind == DOCS]
    found = head.read(head.containing(sorted(search_words(documents)), LOADER_SUFFIXES))
    # Translations are large, and each of their lines speaks for itself.
    whole = [path for path, kind in kinds.items() if kind and (kind != "translations" or path.endswith(".ftl"))]
    texts = head.read(path for path in whole if not is_binary(path))
    return texts | {loader: found[loader] for loader in find_loaders(documents, found).values()}


def _in_submodule(file: FileDiff, parent: Repository, revision: str, is_hidden: IsHidden, note: Note) -> Collected:
    """What changed inside a submodule, if this clone has both of its commits. Otherwise it is reported as unread."""
    if file.new_mode != SUBMODULE_MODE or not (head := _submodule_commit(file.added)):
        return Collected([], {}, {})
    base, clones = _submodule_commit(file.removed), _submodule_clones(parent, revision, file.path)
    if not (clone := next((each for each in clones if each.lookup(head) and (not base or each.lookup(base))), None)):
        return Collected([], {}, {})
    rooted = partial(posixpath.join, file.path)
    try:
        if len(clone.diff(base := base or clone.empty_tree, head)) > _MAX_SUBMODULE_DIFF:
            raise InputError(Message("its diff is over {limit} MB", limit=_MAX_SUBMODULE_DIFF // MEGABYTE))
        # The project's patterns start at its own root, so they do not apply here.
        files, texts, moved, _ = collect(clone, base, head, Settings(), lambda path: is_hidden(rooted(path)), note)
    except InputError as error:
        note(Message("The submodule {path} was not read: {error}.", path=file.path, error=error))
        return Collected([], {}, {})
    return Collected(
        [replace(each, path=rooted(each.path), old_path=rooted(each.old_path)) for each in files],
        {rooted(path): text for path, text in texts.items()},
        {rooted(old): rooted(new) for old, new in moved.items()},
    )


def _submodule_commit(lines: list[Line]) -> str | None:
    found = _SUBMODULE_COMMIT.fullmatch(lines[0].text) if lines else None
    return found[1] if found else None


def _submodule_clones(parent: Repository, revision: str, path: str) -> Iterator[Repository]:
    """The submodule as it is checked out, and as git keeps it when it is not."""
    kept = parent.git_dir / "modules"
    listing = ("config", "--blob", f"{revision}:.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$")
    entries = (entry.partition("\n") for entry in parent.git(*listing, fine=(0, 1, 128)).split("\0"))
    names = [key.removeprefix("submodule.").removesuffix(".path") for key, _, value in entries if value == path]
    # The change writes these names, so none may lead out of its folder.
    places = [(parent.root, path, ".git"), *((kept, name, "HEAD") for name in names)]
    for home, name, marker in places:
        folder = (home / name).resolve()
        if folder.is_relative_to(home.resolve()) and (folder / marker).exists():
            with suppress(GitError):
                yield from filter(None, [Repository.find(folder)])


def _through_links(
    files: list[FileDiff], tree: GitTree, settings: Settings, is_hidden: IsHidden
) -> tuple[list[FileDiff], dict[str, str]]:
    """A link can make code of a document: an edit is repeated under the link's name, and a new target shown whole."""
    ranking, changed = Ranking(settings.priority), {file.path for file in files}
    unreviewed = [f for f in files if f.added and not ranking.is_always_reviewed(f.path)]
    new_links = [file.path for file in files if link_target(file) and ranking.is_always_reviewed(file.path)]
    if not (unreviewed or new_links) or not (links := tree.links()):
        return [], {}
    names = {name: file for file in unreviewed for name in _other_names(file.path, links) if name not in changed}
    names = {name: file for name, file in names.items() if not is_hidden(file.path)}
    targets = {_follow_links(link, links) for link in new_links} - changed
    whole = tree.read(path for path in sorted(targets) if ranking.skipped_as(path) and not is_binary(path))
    texts = tree.read({file.path for file in names.values()})
    names = {name: file for name, file in names.items() if file.path in texts and not ranking.bulk(name)}
    shown = []
    for name, file in names.items():
        status = FileStatus.ADDED if file.status is FileStatus.ADDED else FileStatus.MODIFIED
        shown.append(replace(file, path=name, old_path=name, status=status))
    shown += [FileDiff.adding(path, text) for path, text in whole.items() if text]
    return shown, whole | {name: texts[file.path] for name, file in names.items()}


def _other_names(path: str, links: Mapping[str, str], depth: int = _MAX_LINK_DEPTH) -> Iterator[str]:
    """The paths at which links show this file, or a folder above it."""
    for link, target in links.items() if depth else ():
        if f"{path}/".startswith(f"{target}/") and not link.startswith(f"{target}/"):
            name = link + path.removeprefix(target)
            yield name
            yield from _other_names(name, links, depth - 1)


def _follow_links(path: str, links: Mapping[str, str]) -> str:
    for _ in range(_MAX_LINK_DEPTH):
        link = next((link for link in links if f"{path}/".startswith(f"{link}/")), None)
        path = links[link] + path.removeprefix(link) if link else path
    return path
