"""Finding the commits between which a submodule moves."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.diff import SUBMODULE_MODE, FileDiff, Line
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError

_COMMIT = re.compile(r"Subproject commit ([0-9a-f]{40,64})")


class Bump(NamedTuple):
    repository: Repository
    base: str
    head: str


def find_bump(parent: Repository, revision: str, file: FileDiff) -> Bump | None:
    """Nothing, unless the file is a submodule and this clone has both of its commits. None is fetched."""
    if file.new_mode != SUBMODULE_MODE or not (head := _commit(file.added)):
        return None
    base = _commit(file.removed)
    for repository in _clones(parent, revision, file.path):
        if repository.lookup(head) and (not base or repository.lookup(base)):
            return Bump(repository, base or repository.empty_tree, head)
    return None


def _commit(lines: list[Line]) -> str | None:
    found = _COMMIT.fullmatch(lines[0].text) if lines else None
    return found[1] if found else None


def _clones(parent: Repository, revision: str, path: str) -> Iterator[Repository]:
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
            try:
                yield from filter(None, [Repository.find(folder)])
            except GitError:
                continue
