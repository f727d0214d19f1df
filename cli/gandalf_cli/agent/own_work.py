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

    def _find_base(self, repository: Repository) -> str | None:
        head = repository.lookup("HEAD")
        if not head or head not in (own := self._list_own(repository, head)):
            return None
        reached, waiting = set[str](), [head]
        while waiting:
            if (commit := waiting.pop()) not in reached:
                reached.add(commit)
                waiting += own.get(commit, [])
        if not (others := sorted((reached - own.keys()) | set(filter(None, [merge_head(repository)])))):
            return repository.empty_tree
        # What a merge brought in is no part of the work.
        first, *rest = repository.git("merge-base", "--independent", *others).split()
        return automatic_merge(repository, first, rest[0]) if rest else first

    def _list_own(self, repository: Repository, head: str) -> dict[str, list[str]]:
        """With their parents, the new commits that no remote has, or that this user has committed."""
        since = ["rev-list", "--parents", f"--max-age={self.at}", head]
        since += [f"^{self.head}"] if self.head and repository.lookup(self.head) else []
        rows = repository.git(*since, "--not", "--remotes", "--").splitlines()
        if email := re.search(r"<.+>", repository.git("var", "GIT_COMMITTER_IDENT", fine=(0, 128))):
            rows += repository.git(*since, "--fixed-strings", f"--committer={email[0]}", "--").splitlines()
        return {commit: parents for commit, *parents in map(str.split, rows)}
