"""What a change does through symbolic links."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from gandalf.change.diff import LINK_MODE, FileDiff, FileStatus, Line, LineKind, link_target, resolve_link, to_text
from gandalf.change.paths import is_binary
from gandalf.change.priority.ranking import Ranking
from gandalf.settings import Settings
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import run_git

# Links may lead to each other in a circle.
_MAX_DEPTH = 4


def through_links(
    files: list[FileDiff], repository: Repository, head: str, settings: Settings
) -> tuple[list[FileDiff], dict[str, str]]:
    """A link can make code of a document: an edit is repeated under the link's name, and a new target shown whole."""
    ranking, changed = Ranking(settings.priority), {file.path for file in files}
    unreviewed = [file for file in files if file.added and not ranking.is_always_reviewed(file.path)]
    new_links = [file.path for file in files if link_target(file) and ranking.is_always_reviewed(file.path)]
    if not (unreviewed or new_links) or not (links := _read_links(repository, head)):
        return [], {}
    tree = repository.tree(head)
    names = {name: file for file in unreviewed for name in _other_names(file.path, links) if name not in changed}
    targets = {_follow(link, links) for link in new_links} - changed
    whole = tree.read(path for path in sorted(targets) if ranking.skipped_as(path) and not is_binary(path))
    texts = tree.read({file.path for file in names.values()})
    names = {name: file for name, file in names.items() if file.path in texts and not ranking.bulk(name)}
    repeated = [replace(file, path=name, old_path=name, status=_in_place(file)) for name, file in names.items()]
    shown = [_as_new(path, text) for path, text in whole.items() if text]
    return repeated + shown, whole | {name: texts[file.path] for name, file in names.items()}


def _in_place(file: FileDiff) -> FileStatus:
    return FileStatus.ADDED if file.status is FileStatus.ADDED else FileStatus.MODIFIED


def _as_new(path: str, text: str) -> FileDiff:
    rows = enumerate(text.removesuffix("\n").split("\n"), 1)
    return FileDiff(path, path, FileStatus.ADDED, [[Line(LineKind.ADDED, 1, number, row) for number, row in rows]])


def _read_links(repository: Repository, revision: str) -> dict[str, str]:
    """Each link's target, from the root."""
    listing = run_git(repository.root, "ls-tree", "-r", "-z", "--full-tree", revision).split(b"\0")
    entries = [entry.partition(b"\t") for entry in listing if entry.startswith(LINK_MODE.encode())]
    if not entries:
        return {}
    blobs = b"".join(about.split()[2] + b"\n" for about, _, _ in entries)
    rest, links = run_git(repository.root, "cat-file", "--batch", stdin=blobs), {}
    for _, _, path in entries:
        header, _, rest = rest.partition(b"\n")
        if (size := header.split()[-1]).isdigit():
            links[to_text(path)] = resolve_link(to_text(path), to_text(rest[: int(size)]))
            rest = rest[int(size) + 1 :]
    return links


def _other_names(path: str, links: Mapping[str, str], depth: int = _MAX_DEPTH) -> Iterator[str]:
    """The paths at which links show this file, or a folder above it."""
    for link, target in links.items() if depth else ():
        if f"{path}/".startswith(f"{target}/") and not link.startswith(f"{target}/"):
            name = link + path.removeprefix(target)
            yield name
            yield from _other_names(name, links, depth - 1)


def _follow(path: str, links: Mapping[str, str]) -> str:
    for _ in range(_MAX_DEPTH):
        link = next((link for link in links if f"{path}/".startswith(f"{link}/")), None)
        path = links[link] + path.removeprefix(link) if link else path
    return path
