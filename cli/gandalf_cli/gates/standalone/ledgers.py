"""Which ledger a command works on, and what it may still do when the origin does not answer.

It is the team's if the origin holds one, and else this clone's own. The origin is asked once, when first needed.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from gandalf.errors import UnavailableError
from gandalf_cli.gates.gate import OUTAGE_REMEDY, DeployTarget, HeldLock, OnWait
from gandalf_cli.gates.standalone.deploy_record import DeployRecord
from gandalf_cli.gates.standalone.ledger import DamagedError, Ledger, ProjectRecord, Result
from gandalf_cli.gates.standalone.origin import GitOrigin
from gandalf_cli.gates.standalone.sharing import count_unshared, find_unshared_deploy
from gandalf_cli.gates.standalone.team_ledger import TeamLedger
from gandalf_cli.gates.standalone.team_lock import TeamLease
from gandalf_cli.git.fetching import fetch_commit
from gandalf_cli.git.repository import Repository
from gandalf_cli.terminal import say


class Ledgers:
    def __init__(self, target: DeployTarget, repository: Repository | None, emergency: bool) -> None:
        self._target, self._repository, self._emergency = target, repository, emergency
        self._origin: GitOrigin | None = None
        self._is_connected = self._has_sent = False
        self._shared: dict[str, TeamLedger] = {}

    def connect(self, in_haste: bool = False) -> None:
        if self._is_connected:
            return
        # In haste the origin may not be asked, and what was kept for a team would then seem to have none.
        self._has_sent = in_haste
        self._is_connected, self._origin = True, GitOrigin.find(self._repository)
        if origin := self._origin:
            origin.refresh(in_haste)
            if origin.problem and origin.state:
                say(f"Warning: {origin.problem}. Going by this clone's last copy.")
            elif origin.problem and not origin.has_answered:
                say(f"Warning: {origin.problem}. If your team shares its state there, this clone lacks it.")

    @property
    def origin(self) -> GitOrigin | None:
        self.connect()
        return self._origin

    @property
    def team(self) -> GitOrigin | None:
        """The origin, if it is known to hold the team's state."""
        return origin if (origin := self.origin) and origin.state else None

    @property
    def may_be_behind(self) -> bool:
        """Whether the origin is out of reach, and is not known to hold no state."""
        return bool((origin := self.origin) and origin.problem and (origin.state or not origin.has_answered))

    def of(self, project: str) -> Ledger:
        if not (team := self.team):
            return Ledger(project, self._repository)
        if project not in self._shared:
            self._shared[project] = TeamLedger(project, team)
        return self._shared[project]

    def shares(self, report_id: str) -> bool:
        ledger = self.of(self._target.project)
        return isinstance(ledger, TeamLedger) and ledger.has_report(report_id)

    def decide(self, edit: Callable[[ProjectRecord], Result]) -> Result:
        try:
            return self.of(self._target.project).update(edit)
        except UnavailableError as error:
            raise UnavailableError(f"nothing was recorded, since {error}") from None

    def send_kept(self) -> None:
        """The deploys that could not go on record before. They go on waiting if the origin will not take them."""
        record, origin = DeployRecord(self._target, self.of(self._target.project)), self.origin
        if self._has_sent or (origin and origin.state and origin.problem):
            return
        self._has_sent = True
        if origin and not (origin.state or origin.problem):
            record.unsent.clear()  # there is no team to send them to
        try:
            record.send()
        except UnavailableError as error:
            say(f"Warning: a deploy's record still waits in this clone, since {error}.")

    def shared_live(self) -> str | None:
        """The team's live commit, which is fetched if this clone lacks it."""
        try:
            self.send_kept()
            live = self.of(self._target.project).live(self._target.environment)
        except DamagedError:
            if self._emergency:
                return None
            raise
        if live and (team := self.team) and not (team.problem or team.repository.lookup(live)):
            fetch_commit(team.repository, live)
        return live

    @contextmanager
    def hold_lease(self, holder: str, timeout: float, on_wait: OnWait, token: str | None = None) -> Iterator[HeldLock]:
        """Once it is held, the state is read again: another deploy may have ended meanwhile."""
        with ExitStack() as stack:
            with self._stopping_a_deploy():
                held = HeldLock()
                if team := self.team:
                    team.require()
                    held = stack.enter_context(
                        TeamLease(team.repository, self._target, holder, token).hold(timeout, on_wait)
                    )
                    team.refresh()
                    team.require()
                else:
                    self._require_an_answer()
            yield held

    def tell_of_unshared(self) -> None:
        project, environment = self._target
        if not isinstance(ledger := self.of(project), TeamLedger):
            return
        if count := count_unshared(ledger.own.read(), ledger.shared()):
            say(f"This clone has {count} decision{'s' * (count != 1)} that the team lacks: `gandalf share` adds them.")
        if commit := find_unshared_deploy(ledger, environment):
            command = f"gandalf deployed {commit[:12]} --project {project} --environment {environment}"
            say(f"This clone has a deploy on record that the team lacks. If that commit is live: {command}")

    def _require_an_answer(self) -> None:
        """A new clone, such as a CI job's, cannot know that its team shares nothing until the origin says so."""
        origin, own = self.origin, self.of(self._target.project)
        if origin and not (self._emergency or origin.has_answered or own.history(self._target.environment)):
            origin.require()

    @contextmanager
    def _stopping_a_deploy(self) -> Iterator[None]:
        try:
            yield
        except UnavailableError as error:
            is_lost = self._origin and self._origin.has_lost_records  # the warning has said how to mend that
            problem = "the team's state must be mended first" if is_lost else error
            remedy = OUTAGE_REMEDY.removeprefix("try again, or ") if is_lost else OUTAGE_REMEDY
            raise UnavailableError(f"{problem}. Nothing was deployed: {remedy}") from None
