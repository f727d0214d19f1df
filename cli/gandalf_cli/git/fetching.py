"""Fetching from the origin just what is asked for."""

from contextlib import suppress

from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError, run_git

# The user's settings would also fetch or prune tags, move other refs, or start a collection.
FETCH = (
    *("fetch", "--quiet", "--no-tags", "--no-prune-tags", "--no-write-fetch-head"),
    *("--recurse-submodules=no", "--no-auto-gc", "--refmap="),
)
FETCH_SECONDS = 20


def fetch_commit(repository: Repository, commit: str) -> bool:
    """A host still has a commit whose branch was deleted after a pull request."""
    with suppress(GitError):
        run_git(repository.root, *FETCH, "--end-of-options", "origin", commit, timeout=FETCH_SECONDS)
    return repository.lookup(commit) is not None
