"""Where a repository is hosted."""

import re
import subprocess
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError, run_git

# A URL, or the short form of SSH. A user's name and password are matched, and never kept.
_URL = re.compile(r"(?P<scheme>https?|ssh|git)://(?:[^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/(?P<path>[\w./-]+)", re.A)
_SHORT = re.compile(r"(?:[^/@]+@)?(?P<host>[\w.-]+):/?(?P<path>\w[\w./-]*)", re.A)
_ASK_SECONDS = 10


class Platform(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"

    @property
    def label(self) -> str:
        return "GitHub Actions" if self is Platform.GITHUB else "GitLab CI"

    @property
    def server(self) -> str:
        """The one that its makers run."""
        return f"https://{self}.com"


class RemoteAddress(NamedTuple):
    """A repository's address on the web."""

    server: str
    path: str

    @classmethod
    def parse(cls, url: str) -> "RemoteAddress | None":
        if not (found := _URL.fullmatch(url) or _SHORT.fullmatch(url)):
            return None
        parts = found.groupdict("")
        if parts.get("scheme", "").startswith("http"):
            server = f"{parts['scheme']}://{parts['host']}{parts['port']}"
        else:
            server = f"https://{_real_host(parts['host'])}"
        return cls(server.lower(), parts["path"].strip("/").removesuffix(".git"))

    @property
    def platform(self) -> Platform | None:
        return next((each for each in Platform if each in self.server), None)


def _real_host(name: str) -> str:
    """An alias in the settings of SSH means nothing to a job. `ssh -G` prints them, and connects to nothing."""
    with suppress(OSError, subprocess.SubprocessError):
        settings = subprocess.run(["ssh", "-G", "--", name], capture_output=True, timeout=_ASK_SECONDS).stdout
        if found := re.search(rb"^hostname ([\w.-]+)", settings, re.MULTILINE):
            name = found[1].decode()
    # These serve SSH on port 443.
    return {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}.get(name, name)


def origin_url(repository: Repository) -> str:
    """With git's `insteadOf` applied, if it stands for a server."""
    meant = repository.origin and repository.git("ls-remote", "--get-url", "origin")
    return meant if _URL.fullmatch(meant) or _SHORT.fullmatch(meant) else repository.origin


def detect_platform(repository: Repository) -> Platform | None:
    """From the origin's name, or else from the files of the one that is in use."""
    if (origin := RemoteAddress.parse(origin_url(repository))) and origin.platform:
        return origin.platform
    marks = {Platform.GITHUB: ".github/workflows", Platform.GITLAB: ".gitlab-ci.yml"}
    found = [platform for platform, mark in marks.items() if (repository.root / mark).exists()]
    return found[0] if len(found) == 1 else None


def default_branch(repository: Repository) -> str:
    """The origin is asked first, since a clone's `origin/HEAD` may be missing or out of date."""
    with suppress(GitError):
        listing = run_git(repository.root, "ls-remote", "--symref", "origin", "HEAD", timeout=_ASK_SECONDS)
        if found := re.match(r"ref: refs/heads/(\S+)", listing.decode(errors="replace")):
            return found[1]
    known = repository.git("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", fine=(0, 1))
    return known.removeprefix("refs/remotes/origin/") or current_branch(repository) or "main"


def current_branch(repository: Repository) -> str:
    return repository.git("branch", "--show-current")
