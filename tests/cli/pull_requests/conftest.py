import itertools
import re

import pytest

from tests.support.repo import Repo

_JOBS = itertools.count()


class Team:
    """A laptop, its origin, and one pull request from the branch `work`. Each job runs in a fresh clone."""

    def __init__(self, repo, gandalf, server, settings="", shared=True, fork=False, base=None):
        self.laptop, self.gandalf, self.server = repo, gandalf, server
        self.origin = Repo(repo.path.parent / "shop.git")
        repo.commit({".gandalf.toml": settings, "README.md": "Shop\n"} | (base or {}), "Start")
        repo.git("clone", "--quiet", "--bare", ".", str(self.origin.path))
        repo.git("remote", "add", "origin", str(self.origin.path))
        if shared:
            assert gandalf("share").code == 0
        repo.git("checkout", "--quiet", "-b", "work")
        self.pull = server.open(repo, "work", fork=fork)

    def push(self, files, message="Change"):
        head = self.laptop.commit(files, message)
        refs = ["HEAD:refs/heads/work"] * (not self.pull.fork) + [f"HEAD:refs/pull/{self.pull.number}/head"]
        self.laptop.git("push", "--quiet", "--force", "origin", "main", *refs)
        return head

    def clone(self, ref="main"):
        clone = Repo(self.laptop.path.parent / f"job-{next(_JOBS)}")
        self.origin.git("clone", "--quiet", ".", str(clone.path))
        if ref != "main":
            clone.git("checkout", "--quiet", "--detach", ref)
        return clone

    def check(self, *flags, env=None, clone=None, job=None):
        clone = clone or self.clone(self.pull.head)
        if self.pull.fork:
            clone.git("config", "remote.origin.pushurl", str(clone.path / "forbidden"))
        return self.gandalf("pull-request", *flags, cwd=clone.path, env=(job or self.pull.job()) | (env or {}))

    def comment(self, author, body, *flags, thread=None, env=None):
        """And what the host then runs: on GitHub the comment's job, and on GitLab nothing."""
        self.pull.say(author, body, thread)
        if self.server.name == "github":
            job = self.pull.job("pull_request_review_comment" if thread else "issue_comment")
            self.last_clone = self.clone()
            result = self.gandalf("pull-request", *flags, cwd=self.last_clone.path, env=job | (env or {}))
            assert result.code == 0, result.err

    def said(self, kind):
        """The texts of Gandalf's comments of one kind."""
        notes = (note for thread in self.pull.threads for note in thread.notes if note.author == self.server.bot)
        ordered = sorted(notes, key=lambda note: note.id)
        return [each.body.partition("\n\n")[2] for each in ordered if each.body.startswith(f"<!-- gandalf:{kind} ")]

    @property
    def summary(self):
        (text,) = self.said("summary")
        return text

    def commands(self, text=None, reason="only a test"):
        """Those that are printed, with a reason put in."""
        return [each.replace("<why>", reason) for each in re.findall(r"/gandalf \w+ \S+ <why>", text or self.summary)]

    def decisions(self, env=None):
        rows = self.gandalf("findings", "--format", "json", env=env).json["findings"]
        return [(each["status"], each["by"], each["reason"]) for row in rows for each in row["history"]]


@pytest.fixture
def make_team(repo, gandalf):
    return lambda server, **options: Team(repo, gandalf, server, **options)
