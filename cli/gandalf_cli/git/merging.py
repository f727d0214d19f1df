"""Merges: a squash hides a commit's id, and a merge in progress is mostly other people's work."""

import os
from collections import Counter

from gandalf.change.diff import FileDiff
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError

_MAX_TRIED = 30


def holds_changes(repository: Repository, head: str, commit: str) -> bool:
    """Whether the head has all that the commit brought: as an ancestor, or squashed, rebased or cherry-picked."""
    if repository.contains(head, commit):
        return True
    if not (repository.lookup(commit) and (fork := repository.merge_base(head, commit))):
        return False
    brought = _changed_files(repository, fork, commit)
    # Later commits may have changed it again, as they could have after a true merge.
    since = ("--literal-pathspecs", "rev-list", "--reverse", head, f"^{fork}", "--", *list(brought)[:_MAX_TRIED])
    candidates = [head, *repository.git(*since).split()[:_MAX_TRIED]]
    is_repeated = any(_includes(brought, _changed_files(repository, fork, each)) for each in candidates)
    return is_repeated or any(_merges_to_nothing(repository, each, commit) for each in candidates)


def merge_head(repository: Repository) -> str | None:
    """During a merge, its other side."""
    # The pre-merge-commit hook runs before MERGE_HEAD is written, with the other side in a variable's name.
    named = (name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_"))
    return next(filter(None, map(repository.lookup, ["MERGE_HEAD", *named])), None)


def automatic_merge(repository: Repository, ours: str, theirs: str) -> str:
    """The tree that git would make of the two alone, with its conflicts marked."""
    try:
        return repository.git("merge-tree", "--write-tree", ours, theirs, fine=(0, 1)).partition("\n")[0] or theirs
    except GitError:  # before git 2.38
        return theirs


def _merges_to_nothing(repository: Repository, head: str, commit: str) -> bool:
    """A merge follows renamed files."""
    try:
        merged = repository.git("merge-tree", "--write-tree", head, commit).partition("\n")[0]
    except GitError:  # a conflict, or a git before 2.38
        return False
    return merged == repository.lookup(head, "tree")


def _changed_files(repository: Repository, base: str, head: str) -> dict[str, FileDiff]:
    return {file.path: file for file in repository.changed_files(base, head, renames=False)}


def _includes(wanted: dict[str, FileDiff], made: dict[str, FileDiff]) -> bool:
    def has(file: FileDiff, other: FileDiff) -> bool:
        if file.binary or not file.hunks:
            return (file.blobs, file.new_mode) == (other.blobs, other.new_mode)
        return _lines(file) <= _lines(other)

    return all(path in made and has(file, made[path]) for path, file in wanted.items())


def _lines(file: FileDiff) -> Counter[tuple[str, str]]:
    return Counter((line.kind, line.text) for line in file.added + file.removed if line.text.strip())
