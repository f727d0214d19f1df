"""The refs on `origin` that hold a team's state and its locks, read by fetching and written by compare-and-swap.

Each points to a commit with no parent, so that a fresh clone fetches today's state and no history.
"""

import random
import re
import time
from collections.abc import Iterator, Mapping

from filelock import FileLock

from gandalf.errors import UnavailableError
from gandalf_cli.git.fetching import FETCH, FETCH_SECONDS, has_origin
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError, run_git
from gandalf_cli.storage import state_folder

TEAM_REFS = "refs/gandalf-team"
STATE = "state"
# This clone's copies have other names, so that no push of its refs can put an old one in place of the origin's.
_FETCHED, _LAST_STATE = "refs/gandalf-team-copy/origin", "refs/gandalf-team-copy/last"
_RACE_SECONDS = 60
_MAX_REFUSALS = 5
# An experiment, such as a commit hook, takes it on trust for this long that the origin holds no state.
_TRUSTED_SECONDS = 3600
_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Gandalf"), ("EMAIL", "gandalf@localhost"))
}
# The user's settings would also run hooks, sign, or push more.
_PUSH = (
    "-c remote.origin.mirror=false push --porcelain --no-verify --no-signed --no-follow-tags --recurse-submodules=no"
)
_LOST_RACE = re.compile(r"stale info|\block\b|failed to update ref|failed to delete|incorrect old value")
_GONE = (
    "origin no longer holds the team's state: run `gandalf share` to put this clone's copy back, "
    "or `gandalf share --stop` to go on alone"
)


class RefusedPushError(UnavailableError):
    def __init__(self, cause: object) -> None:
        in_jobs = "a GitHub job needs `contents: write`, and a GitLab job a GITLAB_TOKEN with `write_repository`"
        super().__init__(f"origin did not take the team's state ({cause}): to push it, {in_jobs}")


class GitOrigin:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        # By name under `TEAM_REFS`, as last fetched.
        self.refs: dict[str, str] = {}
        # The last state that this clone has seen. It has one only if the team shares.
        self.state: str | None = None
        # Why what is known here may be out of date.
        self.problem: str | None = None
        self._refusals = 0
        folder = state_folder(repository)
        self._lock, self._answered = FileLock(folder / "origin.lock"), folder / "origin.answered"

    @classmethod
    def find(cls, repository: Repository | None) -> "GitOrigin | None":
        return cls(repository) if repository and has_origin(repository) else None

    @property
    def has_answered(self) -> bool:
        """Whether it has ever told this clone if the team shares."""
        return self._answered.exists()

    @property
    def is_gone(self) -> bool:
        return self.problem == _GONE

    def refresh(self, on_trust: bool = False) -> None:
        """Sets `problem` where the origin does not answer, or has lost the state."""
        if on_trust and self.has_answered and time.time() - self._answered.stat().st_mtime < _TRUSTED_SECONDS:
            self._read_refs()
            if not self.state:
                return
        whole = ("-c", "fetch.negotiationAlgorithm=noop", *FETCH, "--prune", "--no-filter")
        try:
            with self._lock:
                self._ask(*whole, "origin", f"+{TEAM_REFS}/*:{_FETCHED}/*")
                self._read_refs()
                self._answered.touch()
                self._keep_state()
            self.problem = _GONE if self.state and STATE not in self.refs else None
        except (GitError, OSError) as error:
            self._read_refs()
            self.problem = f"origin could not be reached ({error})"

    def require(self) -> None:
        if self.problem:
            raise UnavailableError(self.problem)

    def tries(self) -> Iterator[None]:
        """For a loop that reads, works out a new value and swaps, until no other clone has come between."""
        deadline, pause = time.monotonic() + _RACE_SECONDS, 0.05
        while time.monotonic() < deadline:
            self.require()
            yield
            time.sleep(random.uniform(0, pause))
            pause = min(2 * pause, 2)
            self.refresh()
        raise UnavailableError("other clones kept changing the team's state, so this was not recorded: try again")

    def swap(self, name: str, old: str | None, new: str | None) -> bool:
        """False if the ref is no longer at `old`. None stands for no ref."""
        ref = f"{TEAM_REFS}/{name}"
        try:
            rows = self._ask(
                *_PUSH.split(), f"--force-with-lease={ref}:{old or ''}", "origin", f"{new or ''}:{ref}", fine=(0, 1)
            )
            outcome = next((row for row in rows.splitlines() if f":{ref}\t" in row), "!\tno answer")
            cause = outcome.rpartition("\t")[2] if outcome.startswith("!") else None
        except GitError as error:
            cause = str(error)
        if cause is None:
            self._refusals = 0
            self._note(name, new)
            return True
        self.refresh()  # it may have landed all the same
        self.require()
        # A ref can seem unmoved while another clone is moving it, but not time after time.
        self._refusals = self._refusals + 1 if (now := self.refs.get(name)) == old else 0
        if self._refusals > _MAX_REFUSALS or (self._refusals and not _LOST_RACE.search(cause.partition("(")[2])):
            raise RefusedPushError(cause)
        return now == new

    def list_files(self, commit: str) -> dict[str, str]:
        """By name, the id of each."""
        rows = (row.split(maxsplit=3) for row in self.repository.git("ls-tree", "--full-tree", commit).splitlines())
        return {name: blob for _, _, blob, name in rows}

    def read(self, blob: str) -> bytes:
        return run_git(self.repository.root, "cat-file", "blob", blob)

    def write(self, data: bytes) -> str:
        return self._make("hash-object", "-w", "--stdin", stdin=data)

    def commit(self, files: Mapping[str, str], message: str) -> str:
        tree = self._make("mktree", stdin="".join(f"100644 blob {b}\t{name}\n" for name, b in files.items()).encode())
        return self._make("commit-tree", "--no-gpg-sign", tree, stdin=message.encode())

    def message(self, commit: str) -> str:
        return self.repository.git("cat-file", "commit", commit).partition("\n\n")[2]

    def forget(self) -> None:
        self.repository.git("update-ref", "-d", _LAST_STATE)

    def _ask(self, *words: str, fine: tuple[int, ...] = (0,)) -> str:
        return run_git(self.repository.root, *words, timeout=FETCH_SECONDS, fine=fine).decode(errors="replace")

    def _make(self, *words: str, stdin: bytes) -> str:
        return run_git(self.repository.root, *words, stdin=stdin, variables=_IDENTITY).decode().strip()

    def _read_refs(self) -> None:
        listed = self.repository.git("for-each-ref", "--format=%(refname) %(objectname)", _FETCHED, _LAST_STATE)
        refs = dict(row.split(" ") for row in listed.splitlines())
        self.state = refs.pop(_LAST_STATE, None)
        self.refs = {name.removeprefix(f"{_FETCHED}/"): commit for name, commit in refs.items()}

    def _keep_state(self) -> None:
        if (fetched := self.refs.get(STATE)) and fetched != self.state:
            self.repository.git("update-ref", _LAST_STATE, fetched)
            self.state = fetched

    def _note(self, name: str, commit: str | None) -> None:
        self.refs = {key: each for key, each in (self.refs | {name: commit}).items() if each}
        with self._lock:
            self._keep_state()
