"""The standalone record of deploys: git refs, which can be pushed and keep their commits from being pruned.

Under refs/gandalf/PROJECT/ENVIRONMENT, each deploy adds `at/TIME` and `was/COMMIT`. Those never move, so no push or
fetch can lose one, and the last by time is live, as in the service. `live` repeats that for scripts. Format 1 had no
`at/`.
"""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from gandalf.errors import UnavailableError
from gandalf_cli.gates.gate import DeployTarget
from gandalf_cli.git.fetching import FETCH, FETCH_SECONDS
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError, run_git

_TIME = "%Y%m%dT%H%M%S%fZ"


class WentLive(NamedTuple):
    at: datetime
    commit: str
    # The deploy's id, where that is known.
    deploy: str = ""


class _Refs(NamedTuple):
    live: str | None
    # The commits that have been live, the newest first.
    was: list[str]
    by_time: dict[str, str]


class DeployRefs:
    def __init__(self, repository: Repository, target: DeployTarget) -> None:
        self._repository = repository
        self._own, self._origins = f"refs/gandalf/{target}", f"refs/gandalf-origin/{target}"

    def live(self) -> str | None:
        return next(iter(self.history()), None)

    def history(self) -> list[str]:
        """The commits that have been live, the latest first."""
        record = self._read(self._own)
        dated = [record.by_time[time] for time in sorted(record.by_time, reverse=True)]
        return list(dict.fromkeys([*(dated or filter(None, [record.live])), *record.was]))

    def timeline(self) -> list[WentLive]:
        """The oldest first. A commit of format 1 has no time, and comes before all that have one."""
        times = self._read(self._own).by_time
        dated = [WentLive(datetime.strptime(t, _TIME).replace(tzinfo=UTC), times[t]) for t in sorted(times)]
        undated = [each for each in reversed(self.history()) if each not in times.values()]
        return [WentLive(datetime.fromtimestamp(index, UTC), each) for index, each in enumerate(undated)] + dated

    def add(self, timeline: list[WentLive]) -> None:
        """Those that this clone has the commits of."""
        for at, commit, _ in (each for each in timeline if self._repository.lookup(each.commit)):
            self._write({f"at/{at:{_TIME}}": commit, f"was/{commit}": commit, "live": commit})

    def record(self, commit: str) -> None:
        self.add([WentLive(date_after(self.timeline()), commit)])

    def fetch(self) -> None:
        """Adds the origin's record to this clone's. A clone or a plain fetch leaves these refs behind."""
        refspec = f"+{self._own}/*:{self._origins}/*"
        try:
            run_git(self._repository.root, *FETCH, "origin", refspec, timeout=FETCH_SECONDS)
        except GitError as error:
            raise UnavailableError(f"origin's record of deploys could not be read ({error})") from None
        own, theirs = self._read(self._own), self._read(self._origins)
        news = {f"at/{time}": commit for time, commit in theirs.by_time.items() if time not in own.by_time}
        self._write(news | {f"was/{commit}": commit for commit in theirs.was if commit not in own.was})
        if times := own.by_time | theirs.by_time:
            self._write({"live": times[max(times)]})
        # A record of format 1 has no times. The origin's stands, unless this clone has seen it and gone on.
        if theirs.live and not theirs.by_time:
            if times and theirs.live not in own.was:
                self.record(theirs.live)
            elif not times and (theirs.live not in own.was or own.live in theirs.was):
                self._write({"live": theirs.live})

    def is_shared(self) -> bool:
        """Whether the origin has been seen to hold a record."""
        return bool(self._read(self._origins).was)

    def _read(self, folder: str) -> _Refs:
        listing = ("for-each-ref", "--sort=-committerdate", "--format=%(refname:lstrip=4) %(objectname)", f"{folder}/")
        refs = dict(row.split(" ") for row in self._repository.git(*listing).splitlines())
        return _Refs(
            live=refs.get("live"),
            was=[commit for name, commit in refs.items() if name.startswith("was/")],
            by_time={name.removeprefix("at/"): commit for name, commit in refs.items() if name.startswith("at/")},
        )

    def _write(self, refs: dict[str, str]) -> None:
        if updates := "".join(f"update {self._own}/{name} {commit}\n" for name, commit in refs.items()):
            run_git(self._repository.root, "update-ref", "--stdin", stdin=updates.encode())


def date_after(timeline: list[WentLive]) -> datetime:
    """A deploy is dated after every known one, whatever the clocks say."""
    return max([datetime.now(UTC), *(each.at + timedelta(microseconds=1) for each in timeline)])


def list_targets(repository: Repository) -> set[DeployTarget]:
    """Those with a record in this clone or on the origin."""
    own = repository.git("for-each-ref", "--format=%(refname)", "refs/gandalf/")
    theirs = run_git(repository.root, "ls-remote", "origin", "refs/gandalf/*", timeout=FETCH_SECONDS).decode()
    return {DeployTarget(*found) for found in re.findall(r"refs/gandalf/([^/\s]+)/([^/\s]+)/", f"{own} {theirs}")}
