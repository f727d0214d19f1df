"""The refs on `origin` that hold a team's state and its locks, read by fetching and written by compare-and-swap.

Each points to a commit with no parent, so that a fresh clone fetches today's state and no history.
"""

import random
import re
import secrets
import time
from collections.abc import Iterator, Mapping

from filelock import FileLock
from pydantic import ValidationError

from gandalf.errors import UnavailableError
from gandalf.report.finding import Record
from gandalf_cli.git.fetching import FETCH, FETCH_SECONDS
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import OWN_IDENTITY, GitError, run_git
from gandalf_cli.storage import state_folder

TEAM_REFS = "refs/gandalf-team"
STATE = "state"
# This clone's copies have other names, so that no push of its refs can put an old one in place of the origin's.
_FETCHED, _LAST_STATE = "refs/gandalf-team-copy/origin", "refs/gandalf-team-copy/last"
# For when the last one turns out to be damaged.
_STATE_BEFORE = "refs/gandalf-team-copy/before"
_RACE_SECONDS = 60
_MAX_REFUSALS = 5
# An experiment, such as a commit hook, waits less, and for an hour does not ask again whether the team shares.
_HASTY_SECONDS, _TRUSTED_SECONDS = 5, 3600
# The user's settings would also run hooks, sign, or push more.
_PUSH = (
    "-c remote.origin.mirror=false push --porcelain --no-verify --no-signed --no-follow-tags --recurse-submodules=no"
)
_LOST_RACE = re.compile(r"stale info|\block\b|failed to update ref|failed to delete|incorrect old value")
_GONE = (
    "origin no longer holds the team's state: if it was deleted by mistake, `gandalf share` puts this clone's copy "
    "back, and if the sharing has ended, `gandalf share --stop` ends it here too"
)
_BEHIND = "origin's state was replaced by one that lacks records which this clone has seen: `gandalf share` adds them"


class RefusedPushError(UnavailableError):
    def __init__(self, cause: object) -> None:
        in_jobs = "a GitHub job needs `contents: write`, and a GitLab job a GITLAB_TOKEN with `write_repository`"
        super().__init__(f"origin did not take the team's state ({cause}): to push it, {in_jobs}")


class StateVersion(Record):
    """A state's message. Each time that the ref is created a line begins, and each write counts in its line."""

    line: str = ""
    counts: dict[str, int] = {}

    @classmethod
    def read(cls, message: str) -> "StateVersion":
        try:
            return cls.model_validate_json(message)
        except ValidationError:
            return cls()

    def includes(self, other: "StateVersion") -> bool:
        return all(self.counts.get(line, 0) >= count for line, count in other.counts.items())

    def following(self, merged: "StateVersion | None" = None) -> "StateVersion":
        line, others = self.line or secrets.token_hex(4), merged.counts if merged else {}
        counts = others | {name: max(count, others.get(name, 0)) for name, count in self.counts.items()}
        return StateVersion(line=line, counts=counts | {line: counts.get(line, 0) + 1})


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
        self._asked = folder / "origin.asked"

    @classmethod
    def find(cls, repository: Repository | None) -> "GitOrigin | None":
        return cls(repository) if repository and repository.origin else None

    @property
    def has_answered(self) -> bool:
        """Whether it has ever told this clone if the team shares."""
        return self._answered.exists()

    @property
    def has_lost_records(self) -> bool:
        return self.problem in (_GONE, _BEHIND)

    def refresh(self, in_haste: bool = False) -> None:
        """Sets `problem` where the origin does not answer, or has lost records."""
        if in_haste and self._asked.exists() and time.time() - self._asked.stat().st_mtime < _TRUSTED_SECONDS:
            self._read_refs()
            if not self.state:
                return
        fetch = ("-c", "fetch.negotiationAlgorithm=noop", *FETCH, "--prune", "--no-filter", "origin")
        try:
            with self._lock:
                self._asked.touch()
                self._ask(*fetch, f"+{TEAM_REFS}/*:{_FETCHED}/*", seconds=_HASTY_SECONDS if in_haste else FETCH_SECONDS)
                self._read_refs()
                self._answered.touch()
                self.problem = self._find_loss()
                if not self.problem:
                    self.keep(self.refs.get(STATE))
        except (GitError, OSError) as error:
            self._read_refs()
            self.problem = f"origin could not be reached ({error})"

    def keep(self, state: str | None) -> None:
        """As the last that this clone has seen."""
        if state != self.state:
            with self._lock:
                kept = {_LAST_STATE: state, _STATE_BEFORE: state and self.state}
                rows = (f"update {ref} {each}\n" if each else f"delete {ref}\n" for ref, each in kept.items())
                run_git(self.repository.root, "update-ref", "--stdin", stdin="".join(rows).encode())
            self.state = state

    def list_copies(self) -> list[str]:
        """The states that this clone has kept, the latest first."""
        return list(filter(None, [self.state, self.repository.lookup(_STATE_BEFORE)]))

    def write_state(self, files: Mapping[str, str], merged: str | None = None) -> bool:
        """In place of the origin's as last fetched, whose records `files` must have, like those of `merged`."""
        old = self.refs.get(STATE)
        version = self._version(old).following(self._version(merged))
        if is_written := self.swap(STATE, old, new := self.commit(files, version.model_dump_json())):
            self.keep(new)
            self.problem = None
        return is_written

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
            self.refs = {key: each for key, each in (self.refs | {name: new}).items() if each}
            return True
        self.refresh()  # it may have landed all the same
        if not self.has_lost_records:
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

    def _ask(self, *words: str, fine: tuple[int, ...] = (0,), seconds: int = FETCH_SECONDS) -> str:
        # Git's helper for HTTP outlives git, unless it gives up by itself.
        patience = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": str(seconds)}
        return run_git(self.repository.root, *words, timeout=seconds, fine=fine, variables=patience).decode(
            errors="replace"
        )

    def _make(self, *words: str, stdin: bytes) -> str:
        return run_git(self.repository.root, *words, stdin=stdin, variables=OWN_IDENTITY).decode().strip()

    def _read_refs(self) -> None:
        listed = self.repository.git("for-each-ref", "--format=%(refname) %(objectname)", _FETCHED, _LAST_STATE)
        refs = dict(row.split(" ") for row in listed.splitlines())
        self.state = refs.pop(_LAST_STATE, None)
        self.refs = {name.removeprefix(f"{_FETCHED}/"): commit for name, commit in refs.items()}

    def _find_loss(self) -> str | None:
        if not self.state or (fetched := self.refs.get(STATE)) == self.state:
            return None
        if not fetched:
            return _GONE
        return None if self._version(fetched).includes(self._version(self.state)) else _BEHIND

    def _version(self, state: str | None) -> StateVersion:
        return StateVersion.read(self.message(state)) if state else StateVersion()
