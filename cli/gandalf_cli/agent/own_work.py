"""Where an agent's work begins. It may have committed some of it, and fetched other people's meanwhile."""

import re
import time
from dataclasses import replace

from gandalf.report.finding import Record
from gandalf_cli.git.merging import automatic_merge, merge_head
from gandalf_cli.git.repository import Repository
from gandalf_cli.pipeline.options import Options


class WorkStart(Record):
    head: str | None
    # In whole seconds, as git dates a commit.
    at: int

    @classmethod
    def now(cls, repository: Repository) -> "WorkStart":
        return cls(head=repository.lookup("HEAD"), at=int(time.time()))

    def options_for_work(self, options: Options, repository: Repository) -> Options:
        """For the work tree and the commits made here since. The settings are so from before the agent's commits."""
        return replace(options, worktree=True, base=options.base or self._find_base(repository))

    def list_other_branches(self, repository: Repository) -> list[str]:
        """Those with a commit that this user has made since, and that is not checked out."""
        tips = filter(None, [repository.lookup("HEAD"), self._find_head(repository)])
        form, email = "--format=%(refname:short) %(committerdate:unix) %(committeremail)", _find_email(repository)
        rows = repository.git("for-each-ref", form, *(f"--no-merged={each}" for each in tips), "refs/heads")
        branches = (row.split(" ", 2) for row in rows.splitlines())
        return [name for name, at, committer in branches if committer == email and int(at or 0) >= self.at]

    def _find_base(self, repository: Repository) -> str | None:
        if not (head := repository.lookup("HEAD")) or not (work := self._list_work(repository, head)):
            return None
        parents = {parent for each in work.values() for parent in each} - work.keys()
        if not (others := sorted(parents | set(filter(None, [merge_head(repository)])))):
            return repository.empty_tree
        # What a merge brought in is no part of the work.
        first, *rest = repository.git("merge-base", "--independent", *others).split()
        return automatic_merge(repository, first, rest[0]) if rest else first

    def _list_work(self, repository: Repository, head: str) -> dict[str, list[str]]:
        """With their parents, the agent's commits and those on top of them, which no base could leave out."""
        start = self._find_head(repository)
        new = ["rev-list", head, *([f"^{start}"] if start else [])]
        own = set(repository.git(*new, "--not", "--remotes", "--").split())
        if email := _find_email(repository):
            own.update(repository.git(*new, "--fixed-strings", f"--committer={email}", "--").split())
        if own and start:  # a rebase gives old commits a new date
            own &= set(repository.git("rev-list", "--cherry-pick", "--right-only", f"{start}...{head}", "--").split())
        oldest_first = repository.git(*new, "--timestamp", "--parents", "--topo-order", "--reverse", "--")
        work: dict[str, list[str]] = {}
        for at, commit, *parents in map(str.split, oldest_first.splitlines()):
            if (commit in own and int(at) >= self.at) or any(each in work for each in parents):
                work[commit] = parents
        return work

    def _find_head(self, repository: Repository) -> str | None:
        return repository.lookup(self.head) if self.head else None


def _find_email(repository: Repository) -> str | None:
    found = re.search(r"<.+>", repository.git("var", "GIT_COMMITTER_IDENT", fine=(0, 128)))
    return found[0] if found else None
