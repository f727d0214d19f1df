"""Trying one statement as somebody, and reading what PostgreSQL's answer means."""

import re
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum

from gandalf.change.rehearsal import Action, Actor
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.values import OWNER, STRANGER, User, claims_of
from gandalf_cli.rehearsal.engine.connection import Answer, Connection, EngineError, Notice, execute, literal
from gandalf_cli.rehearsal.migrations.platform import Gaps

COMMANDS = {Action.READ: "select", Action.INSERT: "insert", Action.UPDATE: "update", Action.DELETE: "delete"}
USER_OF = {Actor.ANON: None, Actor.STRANGER: STRANGER, Actor.OWNER: OWNER}
ROLE_OF = {Actor.ANON: "anon", Actor.STRANGER: "authenticated", Actor.OWNER: "authenticated"}
OUTSIDERS = (Actor.ANON, Actor.STRANGER)
# A mistake in the schema, which no choice of rows avoids.
_BROKEN = ("42", "54001", "0A000", "3F000", "2F005", "27000")
_UNDO = "rollback to trial; release trial"


class Result(StrEnum):
    ALLOWED = "allowed"
    DENIED = "denied"
    NOT_GRANTED = "not granted"
    BROKEN = "broken"
    UNKNOWN = "unknown"


class Reach(IntEnum):
    """How widely something is allowed."""

    NOBODY = 0
    # Only with a row that was invented for the user, and that few may have, such as one in a table of admins.
    PRIVILEGED = 1
    SOME_ROWS = 2
    # With rows of the user's own, such as a team.
    MEMBERS = 3
    EVERYONE = 4


@dataclass(frozen=True)
class Trial:
    """`verify` runs afterwards with all rights, and gives one value, which is true if the statement had its effect."""

    statement: str
    login: tuple[str, ...] = ()
    prepare: tuple[str, ...] = ()
    remember: str = ""
    verify: str = ""

    def by(self, user: User | None) -> "Trial":
        role = "authenticated" if user else "anon"
        return replace(
            self, login=(f"set local role {role}", f"set local request.jwt.claims = {literal(claims_of(user))}")
        )

    def after(self, *statements: str) -> "Trial":
        return replace(self, prepare=(*statements, *self.prepare))


@dataclass(frozen=True)
class Probe:
    """`target` names it in the catalog, and `subject` for a reader. With no `actor`, the server did it."""

    target: str
    subject: str
    actor: Actor | None
    action: Action
    result: Result
    trial: Trial | None = None
    answer: str = ""
    reach: Reach = Reach.NOBODY
    # What sets it apart from the plain action: a column to raise, or a team to join.
    aim: str = ""
    # The columns, as `table.column`, that it showed or changed.
    columns: list[str] = field(default_factory=list)
    effect: Action | None = None

    @property
    def role(self) -> str:
        return ROLE_OF[self.actor or Actor.OWNER]

    @property
    def is_allowed(self) -> bool:
        return self.result is Result.ALLOWED

    @property
    def is_refused(self) -> bool:
        return self.result in (Result.DENIED, Result.NOT_GRANTED)


@dataclass(frozen=True)
class Tried:
    result: Result
    said: str
    error: Notice | None = None
    value: str | None = None


def run_trial(connection: Connection, gaps: Gaps, trial: Trial, name: str) -> Tried:
    """`name` is that of the table or function. Nothing of it is kept."""
    prepare = ("set local session_replication_role = replica", *trial.prepare, "reset session_replication_role")
    before = ["savepoint trial", *(prepare if trial.prepare else ()), *filter(None, [trial.remember]), *trial.login]
    after = ["reset role", trial.verify] if trial.verify else []
    answer = connection.run("; ".join([*before, trial.statement, *after, _UNDO]))
    if answer.error:
        execute(connection, _UNDO)
        is_its_own = len(answer.tags) == len(before)
        result = _meaning(answer.error, name, gaps) if is_its_own else Result.UNKNOWN
        return Tried(result, str(answer.error), answer.error)
    return _read_success(answer, answer.tags[len(before)])


def _read_success(answer: Answer, tag: str) -> Tried:
    if len(answer.rows) != 1:
        raise EngineError(Message("PostgreSQL stopped answering"))
    found = answer.rows[0][0]
    said = f"count: {found}" if tag.startswith("SELECT") else tag
    return Tried(Result.DENIED if found in (None, "0", "f") else Result.ALLOWED, said, value=found)


def _meaning(error: Notice, name: str, gaps: Gaps) -> Result:
    """Only a refusal of this very object means denied."""
    if error.code == "42501":
        if re.fullmatch(rf"permission denied for (?:sequence .*|(?:\w+ ){{1,2}}{re.escape(name)})", error.message):
            return Result.NOT_GRANTED
        is_elsewhere = re.match(r"permission denied for |new row violates row-level", error.message)
        return Result.BROKEN if is_elsewhere and not error.message.endswith(f'"{name}"') else Result.DENIED
    is_broken = error.code.startswith(_BROKEN) or "is not assigned yet" in error.message
    is_setting = "unrecognized configuration parameter" in error.message
    return Result.BROKEN if is_broken and not (is_setting or gaps.explains(error)) else Result.UNKNOWN
