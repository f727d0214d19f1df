"""Trying one statement as somebody, and reading what PostgreSQL's answer means."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum

from gandalf.change.rehearsal import Action, ApiUser
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.rows import WITH_TRIGGERS, WITHOUT_TRIGGERS
from gandalf_cli.rehearsal.data.values import OWNER, STRANGER, User, claims_of
from gandalf_cli.rehearsal.engine.connection import Connection, EngineError, Notice, SqlAnswer, execute, literal
from gandalf_cli.rehearsal.migrations.platform import Gaps

COMMANDS = {Action.READ: "select", Action.INSERT: "insert", Action.UPDATE: "update", Action.DELETE: "delete"}
USER_OF = {ApiUser.ANON: None, ApiUser.STRANGER: STRANGER, ApiUser.OWNER: OWNER}
ROLE_OF = {ApiUser.ANON: "anon", ApiUser.STRANGER: "authenticated", ApiUser.OWNER: "authenticated"}
OUTSIDERS = (ApiUser.ANON, ApiUser.STRANGER)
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


class Aim(StrEnum):
    """What sets a probe apart from the plain action on the owner's row."""

    RANK = "rank"
    PAID = "paid"
    JOIN = "join"
    INTRUDE = "intrude"
    AUTHOR = "author"
    PUBLIC_URL = "public URL"


@dataclass(frozen=True)
class SqlTrial:
    """`verify` runs afterwards with all rights, and gives one value, which is true if the statement had its effect."""

    statement: str
    login: tuple[str, ...] = ()
    prepare: tuple[str, ...] = ()
    remember: str = ""
    verify: str = ""

    def by(self, user: User | None) -> "SqlTrial":
        role = "authenticated" if user else "anon"
        return replace(
            self, login=(f"set local role {role}", f"set local request.jwt.claims = {literal(claims_of(user))}")
        )

    def after(self, *statements: str) -> "SqlTrial":
        return replace(self, prepare=(*statements, *self.prepare))


@dataclass(frozen=True)
class SqlProbe:
    """`target` names it in the catalog, and `subject` for a reader. With no `actor`, the server did it."""

    target: str
    subject: str
    actor: ApiUser | None
    action: Action
    result: Result
    trial: SqlTrial | None = None
    answer: str = ""
    reach: Reach = Reach.NOBODY
    aim: Aim | None = None
    # The columns, as `table.column`, that it showed or changed.
    columns: list[str] = field(default_factory=list)
    effect: Action | None = None
    # A condition on the row, where the answer turned on one.
    state: str = ""

    @property
    def role(self) -> str:
        return ROLE_OF[self.actor or ApiUser.OWNER]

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


# Takes a trial and the name of its table or function.
Run = Callable[[SqlTrial, str], Tried]


def run_trial(connection: Connection, gaps: Gaps, trial: SqlTrial, name: str) -> Tried:
    """`name` is that of the table or function. Nothing of it is kept."""
    prepare = (WITHOUT_TRIGGERS, *trial.prepare, WITH_TRIGGERS)
    before = ["savepoint trial", *(prepare if trial.prepare else ()), *filter(None, [trial.remember]), *trial.login]
    after = ["reset role", trial.verify] if trial.verify else []
    answer = connection.run("; ".join([*before, trial.statement, *after, _UNDO]))
    if answer.error:
        execute(connection, _UNDO)
        is_its_own = len(answer.tags) == len(before)
        result = _meaning(answer.error, name, gaps) if is_its_own else Result.UNKNOWN
        return Tried(result, str(answer.error), answer.error)
    return _read_success(answer, answer.tags[len(before)])


def past_keys(run: Run, trial: SqlTrial, name: str) -> tuple[SqlTrial, Tried]:
    """A foreign key refuses only what the policies let through. Without the keys, one sees whose row it was."""
    tried = run(trial, name)
    if trial.statement.startswith("insert") or not (tried.error and tried.error.code == "23503"):
        return trial, tried
    trial = replace(trial, login=(WITHOUT_TRIGGERS, *trial.login))
    return trial, run(trial, name)


def _read_success(answer: SqlAnswer, tag: str) -> Tried:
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
