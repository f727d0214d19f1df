"""The deploy lock as a ref on `origin`."""

import time
from datetime import UTC, datetime

from pydantic import AwareDatetime, ValidationError

from gandalf.report.finding import Record
from gandalf_cli.gates.gate import DeployTarget
from gandalf_cli.gates.lease import LeaseKeeper
from gandalf_cli.gates.standalone.origin import GitOrigin
from gandalf_cli.git.repository import Repository

_LEASE_SECONDS = 120
# Clocks differ, so a lock runs out when a waiter has seen it unchanged. Its own date counts only when it is this old.
_STALE_SECONDS = 900


class _Claim(Record):
    holder: str
    token: str
    at: AwareDatetime

    @property
    def age(self) -> float:
        return (datetime.now(UTC) - self.at).total_seconds()


class TeamLease(LeaseKeeper):
    renew_seconds, retry_seconds = 30, 5

    def __init__(self, repository: Repository, target: DeployTarget, holder: str, token: str | None = None) -> None:
        super().__init__(holder, token)
        # Its own view of the origin: a renewal must not move the state under an edit that is in progress.
        self._origin, self._name = GitOrigin(repository), _name_lock(target)
        # By a claim's commit, when this process first saw it.
        self._seen: dict[str, float] = {}

    def claim(self, renew: bool) -> str | None:
        origin = self._origin
        origin.refresh()
        for _ in origin.tries():
            commit, claim = _read_claim(origin, self._name)
            is_ours = claim is not None and claim.token == self.token
            if commit and claim and not is_ours and (renew or not self._has_run_out(commit, claim)):
                return f"{claim.holder} holds the deploy lock"
            if renew and not is_ours:
                return "it ran out, and another deploy has had it since"
            ours = _Claim(holder=self.holder, token=self.token, at=datetime.now(UTC))
            if origin.swap(self._name, commit, origin.commit({}, ours.model_dump_json())):
                break
        return None

    def release(self) -> None:
        self._origin.refresh()
        for _ in self._origin.tries():
            commit, claim = _read_claim(self._origin, self._name)
            if not claim or claim.token != self.token or self._origin.swap(self._name, commit, None):
                break

    def _has_run_out(self, commit: str, claim: _Claim) -> bool:
        unchanged = time.monotonic() - self._seen.setdefault(commit, time.monotonic())
        return unchanged >= _LEASE_SECONDS or claim.age > _STALE_SECONDS


def find_holder(origin: GitOrigin, target: DeployTarget) -> str | None:
    claim = _read_claim(origin, _name_lock(target))[1]
    return claim.holder if claim and claim.age <= _STALE_SECONDS else None


def _name_lock(target: DeployTarget) -> str:
    return f"locks/{target}"


def _read_claim(origin: GitOrigin, name: str) -> tuple[str | None, _Claim | None]:
    """A ref that holds no claim locks nothing."""
    commit = origin.refs.get(name)
    try:
        return commit, _Claim.model_validate_json(origin.message(commit)) if commit else None
    except ValidationError:
        return commit, None
